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
