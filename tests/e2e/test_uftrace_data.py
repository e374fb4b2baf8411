"""Traces that Debian's uftrace records, read by both tools."""
import json
import os
import re
import struct

import pytest

from harness.paths import PROGRAMS
from harness.process import run
from harness.tracer import parse_call_counts
from harness.tree import parse_duration

DATA = ("-d", "uftrace.data")


def uftrace(tracer, *words):
    return run(["uftrace", *words], tracer.folder).check().out


def ours(tracer, *words):
    result = tracer.run(*words, *DATA).check()
    assert not result.err
    return result.out


def record_mixed(tracer, *words, flags="", options=()):
    """With an argument, the program has one thread and every call returns."""
    program = tracer.build("reading/mixed.c", f"cc -g -pg -pthread {flags}")
    uftrace(tracer, "record", *options, program, *words)


def record_typed(tracer, *options, words=()):
    program = tracer.build("reading/typed.cpp", "c++ -g -pg", libraries=["plugin -g -pg -DPLUGIN"])
    uftrace(tracer, "record", *options, program, *words)


def thread_file(tracer):
    (path,) = tracer.folder.glob("uftrace.data/[0-9]*.dat")
    return path


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_replay_is_the_same_to_the_nanosecond(tracer, flags):
    record_mixed(tracer, "plain", flags=flags)
    words = ("replay", "-f", "duration,time")
    assert "linux:schedule" in ours(tracer, *words)
    assert ours(tracer, *words) == uftrace(tracer, *words)
    line = int(re.search(r"twig \[.*mixed\.c:(\d+)\]", ours(tracer, "report", "--srcline"))[1])
    assert (PROGRAMS / "reading/mixed.c").read_text().splitlines()[line - 1].startswith("void twig(")


@pytest.mark.parametrize("words", ["", "twig", "ping", "-f +self", "-f self,total pong",
                                   "-f none -D 3", "-N pong -f none"])
def test_graph_is_the_same(tracer, words):
    def without_addresses(text):
        return re.sub(r"session: \w+|0x\w+", "", text)

    record_mixed(tracer, "plain", options=["--no-event"])
    words = ("graph", *words.split())
    assert without_addresses(ours(tracer, *words)) == without_addresses(uftrace(tracer, *words))


def test_threads_children_and_longjmp(tracer):
    record_mixed(tracer)
    theirs = parse_call_counts(uftrace(tracer, "report", "-f", "call", "--no-event"))
    counts = tracer.call_counts(*DATA)
    assert [counts[name] for name in ("leaf", "ping", "usleep")] == [theirs["leaf"], theirs["ping"], 11]
    assert counts["main"] == counts["fork"] == counts["_setjmp"] == 1
    text = ours(tracer, "replay", "-f", "none", "--no-event")
    assert "main() { /* inherited */\n  fork() { /* inherited */\n" in text
    assert "  } /* jump: unwound */\n} /* main */\n" in text
    assert ours(tracer, "graph", "--task", "-f", "none") == (
        "========== TASK GRAPH ==========\nmixed\n +-mixed\n |\n +----mixed\n\n")


@pytest.mark.release_only
def test_task_graph_gives_lifetimes(tracer):
    program = tracer.build_text("idle.c", """#include <unistd.h>
        void work(void) {}
        __attribute__((no_instrument_function)) int main(void) { work(); usleep(2000); work(); }""", "cc -pg")
    uftrace(tracer, "record", "--no-event", "--no-libcall", program)
    assert ours(tracer, "graph", "--task") == uftrace(tracer, "graph", "--task")
    tracer.record("--no-libcall", program)
    assert parse_duration(tracer.output("graph", "--task")) >= 2_000_000


def test_exec_of_a_program_with_the_same_name(tracer):
    (tracer.folder / "next").mkdir()
    second = tracer.build_text("same.c", "void second() {} int main() { second(); return 3; }")
    second.rename(tracer.folder / "next/same")
    first = tracer.build_text("same.c", '#include <unistd.h>\nint main() { execl("next/same", "", NULL); }')
    run(["uftrace", "record", first], tracer.folder)
    counts = tracer.call_counts(*DATA)
    assert (counts["main"], counts["execl"], counts["second"]) == (2, 1, 1)
    assert "exited with code: 3" in ours(tracer, "info")


@pytest.mark.parametrize("options", [
    "-a",
    "-A . -R app::.*",
    "-A app::scalars@arg2/x16,arg1/c -A app::sc.*@arg2/i16,arg4/u,fparg1/32 -R app::paint@retval/x32 -a",
    "-A app::wide@arg1%rdi,arg1%rsi,arg2%rdi -A open@typed,arg1/s -A mmap@libc,arg1 -A plug@arg1",
    "--match glob -A app::s*@arg1/i8 -T app::paint@arg1,retval",
])
def test_values_are_the_same(tracer, options):
    record_typed(tracer, "--no-event", *options.split())
    words = ("replay", "-f", "none")
    assert re.search(r"app::\w+\([^)]", ours(tracer, *words)) and "plug(" in ours(tracer, *words)
    assert ours(tracer, *words) == uftrace(tracer, *words)


def test_depth_beyond_ten_bits(tracer):
    record_typed(tracer, "--max-stack=5000", "--no-event", words=["deep"])
    calls = [json.loads(line) for line in ours(tracer, "dump", "--json", "-F", "main").splitlines()]
    assert [call["depth"] for call in calls] == list(range(2501, -1, -1))
    assert {call["ending"] for call in calls} == {"returned"}


def test_says_what_it_skips(tracer):
    record_typed(tracer, "-T", "app::paint@read=proc/statm", "-A", "app::scalars@arg1,arg2")
    expected = parse_call_counts(uftrace(tracer, "report", "-f", "call", "--no-event"))
    info = tracer.folder / "uftrace.data/info"
    info.write_bytes(info.read_bytes().replace(b"app::scalars@arg1,arg2", b"app::scalars@arg1"))
    with thread_file(tracer).open("ab") as records:
        last_time = struct.unpack("<QQ", thread_file(tracer).read_bytes()[-16:])[0]
        records.write(struct.pack("<QQ", last_time, 99 << 16 | 5 << 3 | 3))  # An event of an unknown kind.
        records.write(struct.pack("<QQ", 0, 7 << 16 | 5 << 3 | 2))  # Seven were lost.
    result = tracer.run("report", "-f", "call", "--no-event", *DATA).check()
    assert re.findall(r"skipped (.*?):", result.err) == ["records (7)", "events (1)", "values (1)"]
    assert parse_call_counts(result.out) == expected
    assert "uftrace lost them" in tracer.output("info", *DATA)


def test_lost_records_are_a_gap(tracer):
    record_mixed(tracer, "plain", options=["--no-event"])
    records = thread_file(tracer).read_bytes()
    before, after = (struct.unpack_from("<Q", records, offset)[0] for offset in (144, 320))
    ten_were_lost = struct.pack("<QQ", 0, 10 << 16 | 5 << 3 | 2)
    thread_file(tracer).write_bytes(records[:160] + ten_were_lost + records[320:])
    result = tracer.run("report", "--format", "csv", *DATA).check()
    assert f"calls were lost,{after - before}," in result.out and "counts are partial" in result.err


def test_reads_on_after_damage(tracer):
    record_mixed(tracer, "plain")
    records = thread_file(tracer).read_bytes()
    thread_file(tracer).write_bytes(records[:160] + bytes(48) + records[208:-20])
    result = tracer.run("replay", *DATA).check()
    assert re.search(r"skipped bytes of \d+\.dat \(60\): the file is damaged", result.err)
    assert "odd9() {" in result.out and "main: still running" in result.out


@pytest.mark.parametrize("name, change, message", [
    ("info", lambda data: b"", "no valid `info` file"),
    ("info", lambda data: data[:8] + b"\x09" + data[9:], "version 9"),
    ("info", lambda data: data[:14] + b"\x02" + data[15:], "big-endian"),
    ("task.txt", lambda data: b"", "task.txt is missing or names no thread"),
])
def test_refusals(tracer, name, change, message):
    record_mixed(tracer, "plain")
    path = tracer.folder / "uftrace.data" / name
    path.write_bytes(change(path.read_bytes()))
    result = tracer.run("report", *DATA)
    assert result.status == 1 and message in result.err and "uftrace.data" in result.err


def test_a_pipe_in_the_folder_is_not_waited_for(tracer):
    record_mixed(tracer, "plain")
    (tracer.folder / "uftrace.data/mixed.sym").unlink()
    os.mkfifo(tracer.folder / "uftrace.data/mixed.sym")
    assert "<mixed+0x" in tracer.output("report", *DATA)


def test_points_to_a_folder_that_was_not_named(tracer):
    record_mixed(tracer, "plain")
    assert "-d uftrace.data" in tracer.run("report").err


def test_octal_values_read_as_octal(tracer):
    """uftrace 0.13 lacks that format, and stores the same bytes for hexadecimal."""
    uftrace(tracer, "record", "-A", "show@arg2/x32", tracer.build("values/constants.c"))
    info = tracer.folder / "uftrace.data/info"
    info.write_bytes(info.read_bytes().replace(b"arg2/x32", b"arg2/o32"))
    assert "show(0755)" in ours(tracer, "replay")


@pytest.mark.release_only
def test_saved_options_apply_unless_others_are_given(tracer):
    record_mixed(tracer, "plain", options=["--no-event", "-t", "1ns"])
    saved = tracer.folder / "uftrace.data/default.opts"
    assert saved.read_text() == "-t 1ns\n"
    for text in ("-t 250us", "-D 2"):
        saved.write_text(text + "\n")
        assert ours(tracer, "replay", "-f", "duration") == uftrace(tracer, "replay", "-f", "duration")
        assert "odd9" in ours(tracer, "replay")
        assert tracer.call_counts(*DATA)["leaf"] < 8 == tracer.call_counts(*DATA, "-t1ns", "-D20")["leaf"]


def test_saved_options_that_make_no_sense_are_skipped(tracer):
    record_mixed(tracer, "plain", options=["--no-event"])
    whole = ours(tracer, "replay")
    for text in ("-t", "-D 1 -t soon", "-D 1 --logfile log", "-D 1 " * 1000):
        (tracer.folder / "uftrace.data/default.opts").write_text(text)
        result = tracer.run("replay", *DATA).check()
        assert result.out == whole and "skipped default.opts: " in result.err


def record_pause(tracer):
    """Returns the thread's id, and a time in `rest` after which it goes on for a millisecond."""
    program = tracer.build_text("pause.c", """#include <unistd.h>
        void rest(void) { usleep(1000); }
        int main(void) { rest(); }""", "cc -pg")
    uftrace(tracer, "record", "--no-event", "--no-libcall", program)
    return int(thread_file(tracer).stem), struct.unpack_from("<Q", thread_file(tracer).read_bytes(), 16)[0]


def test_external_data_and_the_note(tracer):
    seconds, nanoseconds = divmod(record_pause(tracer)[1] + 100, 10**9)
    folder = tracer.folder / "uftrace.data"
    (folder / "extern.dat").write_text(f"# A comment\n{seconds}.{nanoseconds:09} door opened\n")
    (folder / "note.txt").write_text("before the fix\n")
    theirs, shown = (re.findall(r"(\S+) \| +(.*)", read(tracer, "replay", "-f", "time"))
                     for read in (uftrace, ours))
    assert shown[2] == (f"{seconds}.{nanoseconds:09}", "/* external-data (door opened) */")
    assert theirs == [*shown[:2], (shown[2][0], "/* external-data: door opened */"), *shown[3:]]
    assert "before the fix" in uftrace(tracer, "info") and "before the fix" in ours(tracer, "info")

    (folder / "extern.dat").write_bytes(b"soon\n9999999999.5 late\n1 \x1b[2J\xff\n")
    result = tracer.run("replay", *DATA).check()
    assert "skipped lines of extern.dat (2)" in result.err and "rest()" in result.out
    assert "external-data" in result.out and "\x1b" not in result.out


KERNEL = 0xffff_8000_0000_0000


def event_format(name, number, fields, text):
    common = [("unsigned short common_type", 0, 2), ("unsigned char common_flags", 2, 1),
              ("unsigned char common_preempt_count", 3, 1), ("int common_pid", 4, 4)]
    line = "\tfield:{};\toffset:{};\tsize:{};\tsigned:0;\n"
    parts = ("".join(line.format(*field) for field in part) for part in (common, fields))
    return f"name: {name}\nID: {number}\nformat:\n" + "\n".join(parts) + f"\nprint fmt: {text}\n"


def record_with_kernel(tracer):
    """Adds the files of `-K 2 -E disk:seek@kernel`, which takes root and a kernel with function_graph."""
    tid, time = record_pause(tracer)
    folder = tracer.folder / "uftrace.data"
    call = [("unsigned long func", 8, 8), ("int depth", 16, 4)]
    formats = {
        "header_page": "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                       "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                       "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n",
        "ftrace/funcgraph_entry/format": event_format("funcgraph_entry", 11, call, '"%d", REC->depth'),
        "ftrace/funcgraph_exit/format": event_format("funcgraph_exit", 10, call, '"%d", REC->depth'),
        "disk/seek/format": event_format("seek", 12, call, '"track=%d", REC->depth')}
    (folder / "kernel_header").write_text("PAGE_SIZE: 4096\nLONG_SIZE: 8\nENDIAN: LE\n" + "".join(
        f"TRACEFS: events/{path}: {len(text)}\n{text}" for path, text in formats.items()))
    (folder / "kallsyms").write_text("".join(
        f"{KERNEL + 256 * index:x} T {name}\n" for index, name in enumerate(["sys_sync", "flush", "_etext"])))
    # The call moves to another CPU, so its exits are in another file.
    for cpu, events in enumerate([[(11, 0, 0), (11, 256, 1), (12, 0, 7)], [(10, 256, 1), (10, 0, 0)]]):
        data = b"".join(struct.pack("<IHxxIQi", 1000 << 5 | 5, kind, tid, KERNEL + offset, depth)
                        for kind, offset, depth in events)
        page = struct.pack("<QQ", time + cpu * 10_000, len(data)) + data
        (folder / f"kernel-cpu{cpu}.dat").write_bytes(page.ljust(4096, b"\0"))
    info = bytearray((folder / "info").read_bytes())
    info[16] |= 1 << 2  # It has the kernel's records.
    (folder / "info").write_bytes(info)
    return folder


def test_kernel_functions_and_tracepoints(tracer):
    record_with_kernel(tracer)
    assert tracer.replay(*DATA).only("main").shape() == "main(rest(sys_sync(flush)))"
    assert "/* disk:seek (track=7) */" in ours(tracer, "replay")
    assert ours(tracer, "replay", "-f", "duration") == uftrace(tracer, "replay", "-f", "duration")
    assert tracer.call_counts(*DATA, "--kernel-only", "--no-event") == {"sys_sync": 1, "flush": 1}


def test_damage_to_the_kernels_files_leaves_the_programs_calls(tracer):
    folder = record_with_kernel(tracer)
    cut, unknown = "the ends of the kernel's files", "the kernel's events (1)"
    far = b"offset:2000000000;\tsize:4;    "  # libtraceevent reads there, and crashes.
    for name, change, skipped in [
            ("kernel-cpu1.dat", lambda data: data[:100], cut),
            ("kernel-cpu1.dat", lambda data: data[:8] + b"\xff\xff\xff\x03" + data[12:], cut),
            ("kernel-cpu0.dat", lambda data: data[:11] + b"\x80" + data[12:], "the kernel's records (1)"),
            ("kernel_header", lambda data: data.replace(b"ID: 12", b"ID: 13"), unknown),
            ("kernel_header", lambda data: data.replace(b"4096", b"0"), cut),
            ("kernel_header", lambda data: data.replace(b"offset:16;\tsize:4;\tsigned:0;", far), cut)]:
        whole = (folder / name).read_bytes()
        (folder / name).write_bytes(change(whole))
        result = tracer.run("report", "-f", "call", *DATA).check()
        assert parse_call_counts(result.out)["rest"] == 1
        assert f"skipped {skipped}" in result.err
        (folder / name).write_bytes(whole)
