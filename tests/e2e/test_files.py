"""No file of the user's is lost, and what is made from a run is for its owner alone."""
import base64
import os
import re
import shutil
import signal
import stat
import subprocess
import zlib

import pytest

from harness import process
from harness.live import recording, wait_until
from harness.paths import ROOT

SAMPLE = (ROOT / "tests/data/format-1.data").read_bytes()
EXPORTS = [["dump", "--chrome"], ["dump", "--callgrind"], ["view", "--no-open"]]


@pytest.fixture
def program(tracer):
    return tracer.build("core/dummy.c")


def files(tracer):
    return {path.name: path.read_bytes() for path in tracer.folder.iterdir() if path.is_file()}


def in_shell(tracer, script, *words):
    """`$0` is tracer."""
    return process.run(["bash", "-c", script, tracer.path, *words], tracer.folder)


@pytest.mark.parametrize("script, says", [
    ('"$0" record -d notes "$1"', "notes is not a trace"),
    ('"$0" live -d notes "$1"', "notes is not a trace"),
    ('"$0" record -d "$1" "$1"', "dummy is not a trace"),
    ('"$0" record -d link "$1"', "link is not a trace"),
    ('"$0" record -d /dev/fd/3 "$1" 3>>notes', "/dev/fd/3 is not a trace"),
    ('"$0" record --keep-pid "$1"', "tracer.data.old is not a trace"),
    ('"$0" record -d loop "$1"', "Too many levels"),
    ('"$0" record -d - "$1"', "standard output is the program's"),
    ('"$0" record -d /dev/full "$1"', "is full"),
    ('"$0" live -d /dev/null "$1"', "can't be read back"),
])
def test_record_refuses_before_the_program_starts(tracer, program, script, says):
    for name, contents in [("notes", b"mine"), ("tracer.data", SAMPLE), ("tracer.data.old", b"mine too")]:
        (tracer.folder / name).write_bytes(contents)
    (tracer.folder / "link").symlink_to("notes")
    (tracer.folder / "loop").symlink_to("loop")
    before = files(tracer)
    result = in_shell(tracer, script, program)
    assert (result.status, result.out) == (125, "") and says in result.err, result.err
    assert files(tracer) == before


def test_a_program_that_fails_to_start_leaves_both_traces(tracer, program):
    broken = tracer.build("recording/library_calls.c", "cc -pg -L. -lone -ltwo",
                          libraries=["one -pg -DINSTRUMENTED", "two -DORDINARY"])
    (tracer.folder / "libtwo.so").unlink()
    tracer.record(program)
    tracer.record(program)
    before = files(tracer)
    for command in ["record", "live"]:
        result = tracer.run(command, "-d", "tracer.data", broken)
        assert result.status == 127 and "still the earlier trace" in result.err and "main" not in result.out
    assert files(tracer) == before


def test_traces_without_calls_push_out_no_good_one(tracer, program):
    (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    for _ in range(2):
        tracer.record("--no-event", "-t", "1h", program)
    assert (tracer.folder / "tracer.data.old").read_bytes() == SAMPLE and not tracer.call_counts()


def test_a_trace_that_is_being_recorded_is_left_alone(tracer, program):
    (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    with recording(tracer) as running:
        for _ in range(2):
            refused = tracer.run("record", program)
            assert refused.status == 125 and f"process {running.recorder.pid}" in refused.err
        running.order("tick", 3)
        assert running.finish() == 0
    assert tracer.call_counts()["tick"] == 3 and (tracer.folder / "tracer.data.old").read_bytes() == SAMPLE


def test_a_file_that_comes_late_is_left_alone(tracer, program):
    (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    script = f"echo mine >tracer.data; exec {program}"
    result = tracer.record("--force", "--no-libcall", "sh", "-c", script)
    (other,) = tracer.folder.glob("tracer.data.*")
    assert f"to {other.name} (" in result.err and tracer.call_counts("-d", other)["g"] == 1
    assert (tracer.folder / "tracer.data").read_text() == "mine\n"


def test_a_trace_that_was_deleted_is_no_success(tracer):
    with recording(tracer) as running:
        wait_until((tracer.folder / "tracer.data").exists, "the trace is there")
        (tracer.folder / "tracer.data").unlink()
        assert running.finish() == 125
    assert "was deleted" in running.messages()


def test_a_killed_recorder_leaves_nothing_behind(tracer):
    (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    with process.started([tracer.path, "record", "--force", "--no-libcall", "sh", "-c", "echo; read line"],
                         tracer.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
    assert files(tracer) == {"tracer.data": SAMPLE}


def test_links_are_followed_and_stay(tracer, program):
    (tracer.folder / "store").mkdir()
    (tracer.folder / "store/next").symlink_to("trace")
    (tracer.folder / "tracer.data").symlink_to("store/next")
    (tracer.folder / "page").symlink_to("store/page")
    for _ in range(2):
        tracer.record(program)
        tracer.output("view", "--no-open", "-o", "page")
    assert sorted(os.listdir(tracer.folder / "store")) == ["next", "page", "trace", "trace.old"]
    assert (tracer.folder / "tracer.data").is_symlink() and (tracer.folder / "page").is_symlink()


def test_a_trace_can_go_down_a_pipe_or_to_a_descriptor(tracer, program):
    piped = in_shell(tracer, '"$0" record -d /dev/fd/3 "$1" 3>&1 >&2 | "$0" replay -d -', program).check()
    assert "g() {" in piped.out
    assert "g() {" in in_shell(tracer, '"$0" live -d /dev/fd/3 "$1" 3>trace', program).check().out
    assert stat.S_IMODE((tracer.folder / "trace").stat().st_mode) == 0o600


@pytest.mark.parametrize("has_earlier", [False, True])
def test_a_reader_waits_for_a_recorder_that_is_finishing(tracer, has_earlier):
    if has_earlier:
        (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    with recording(tracer) as running:
        running.order("tick", 5)
        wait_until(lambda: "tick" in tracer.run("report").out, "the trace can be read during the recording")
        running.order("tick", 1)
        running.recorder.send_signal(signal.SIGSTOP)
        running.send("exit")
        wait_until(lambda: "State:\tZ" in open(f"/proc/{running.pid}/status").read(), "the program ended")
        with process.started([tracer.path, "info"], tracer.folder, stdout=subprocess.PIPE,
                             stderr=subprocess.PIPE) as reader:
            assert b"waiting for the recorder" in reader.stderr.readline()
            running.recorder.send_signal(signal.SIGCONT)
            assert b"exited with code: 0" in reader.communicate()[0]


def test_kept_pid_needs_no_flock(tracer, program):
    result = in_shell(tracer, 'for i in 1 2 3 4 5; do "$0" record --keep-pid "$1" $i 2>>log; "$0" info; done',
                      program).check()
    assert not result.err and all(f"{program} {number}\n" in result.out for number in range(1, 6))


@pytest.mark.parametrize("export", EXPORTS, ids=" ".join)
@pytest.mark.parametrize("script", ['"$0" "$@" -d - -o trace <trace', 'cat trace | "$0" "$@" -d - -o trace',
                                    '"$0" "$@" -d other -o trace', 'ln -s trace a; "$0" "$@" -d trace -o a'])
def test_an_export_replaces_no_trace(tracer, export, script):
    for name in ["trace", "other"]:
        (tracer.folder / name).write_bytes(SAMPLE)
    assert in_shell(tracer, script, *export).status == 2
    assert (tracer.folder / "trace").read_bytes() == SAMPLE


def test_an_export_replaces_no_program(tracer, program):
    (tracer.folder / "trace").write_bytes(SAMPLE)
    assert "is a program" in tracer.run("dump", "--chrome", "-d", "trace", "-o", program).err
    assert (tracer.folder / program).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("export", EXPORTS, ids=" ".join)
@pytest.mark.parametrize("trap", ["trap '' XFSZ", "ulimit -c 0"], ids=["fails", "is killed"])
def test_an_export_that_is_not_finished_leaves_the_previous_one(tracer, export, trap):
    (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    (tracer.folder / "out").write_text("previous")
    before = files(tracer)
    assert in_shell(tracer, f'{trap}; exec prlimit --fsize=100 "$0" "$@" -o out', *export).status
    assert files(tracer) == before


def test_an_export_to_standard_output_adds_to_a_log(tracer):
    (tracer.folder / "tracer.data").write_bytes(SAMPLE)
    in_shell(tracer, 'echo first >log; "$0" dump --mermaid -o /dev/stdout >>log').check()
    assert (tracer.folder / "log").read_text() == "first\n" + tracer.output("dump", "--mermaid")


def test_all_is_private_and_under_sudo_the_callers(tracer, program):
    shutil.copy(ROOT / "tests/data/format-1.data", tracer.folder / "open.data")
    in_shell(tracer, """set -e; umask 0; touch page old; chmod 666 open.data; export SUDO_UID=1234 SUDO_GID=56
                        "$0" record "$1"; "$0" live -d old "$1"; "$0" view --no-open -o page
                        "$0" dump -d - -o piped <tracer.data; "$0" dump -d open.data -o export""",
             program).check()
    owner = (1234, 56) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for name in ["tracer.data", "old", "page", "piped", "export"]:
        status = (tracer.folder / name).stat()
        assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o600, *owner), name


def exported(tracer, *words):
    """A page's data is compressed."""
    text = tracer.output(*words, "-o", "-")
    if words[0] != "view":
        return text
    return zlib.decompress(base64.b64decode(max(re.findall(r"[A-Za-z0-9+/=]+", text), key=len))).decode()


def test_exports_have_the_arguments_only_if_asked(tracer, program):
    tracer.record(program, "--password=hunter2")
    for export in EXPORTS:
        assert "hunter2" in exported(tracer, *export, "--command-line")
    others = ["--perfetto", "--speedscope", "--svg", "--flame-graph", "--graphviz", "--mermaid", "--json"]
    for export in [*EXPORTS, ["view", "--diff", "tracer.data"], *(["dump", name] for name in others)]:
        assert "hunter2" not in exported(tracer, *export)
    assert "hunter2" in tracer.output("info")


@pytest.mark.release_only
def test_a_file_system_without_nameless_files_or_links(tracer, program):
    """As FAT is."""
    (tracer.folder / "fat.c").write_text("""
        #define _GNU_SOURCE
        #include <errno.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        #include <linux/fcntl.h>
        int open(const char* path, int flags, int mode) {
          if ((flags & O_TMPFILE) == O_TMPFILE) return errno = EOPNOTSUPP, -1;
          return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
        }
        int open64(const char*, int, int) __attribute__((alias("open")));
        int link(const char* from, const char* to) { return errno = EPERM, -1; }
        int linkat(int a, const char* from, int b, const char* to, int c) { return errno = EPERM, -1; }""")
    in_shell(tracer, """set -e; cc -shared -fPIC fat.c -o fat.so; export LD_PRELOAD=$PWD/fat.so
                        for i in 1 2 3; do "$0" record "$1"; "$0" dump -o out; done
                        trap '' XFSZ; ! prlimit --fsize=10 "$0" dump -o out""", program).check()
    assert sorted(files(tracer)) == ["dummy", "fat.c", "fat.so", "out", "tracer.data", "tracer.data.old"]
    assert (tracer.folder / "out").read_text() == tracer.output("dump")
