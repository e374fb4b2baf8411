"""--gdb and --keep-pid."""
import shlex
import signal
import subprocess

import pytest

from harness import process
from harness.debugging import check_debugging
from harness.targets import X86_64

ARGUMENTS = ["", "a b", "it's", "$HOME", "*", ">x"]


@pytest.fixture
def obey(tracer):
    return tracer.build("remote/obey.c", "cc -g -pg -pthread")


def test_backtrace_next_and_finish(tracer, target):
    check_debugging(tracer, target)


def test_the_same_through_ssh(tracer, sshd):
    check_debugging(tracer, X86_64, *sshd.remote())


@pytest.mark.parametrize("is_remote", [False, True])
def test_debugged_program_gets_its_arguments_and_symbols(tracer, sshd, obey, is_remote):
    process.run(["strip", "-o", "a name", obey], tracer.folder).check()
    gdb = shlex.join(["gdb", "-nx", "-batch", "-ex", "break main", "-ex", "continue", "-ex", "continue"])
    result = tracer.record(*(sshd.remote() if is_remote else []), "--gdb-command", gdb, "--with-syms", obey,
                           "./a name", "arguments", *ARGUMENTS)
    assert "\0".join(["", "arguments", *ARGUMENTS, ""]) in result.out
    assert "main (argc=8" in result.out


def test_missing_gdb_is_named(tracer, obey):
    result = tracer.run("record", "--gdb", obey, env={"PATH": str(tracer.folder)})
    assert result.status == 125 and "Install the package gdb" in result.err


def keeping_pid(tracer, *words):
    return process.started([tracer.path, "record", "--keep-pid", *words], tracer.folder,
                           stdout=subprocess.PIPE,
                           stderr=subprocess.PIPE)


def test_program_keeps_the_pid_and_gives_the_status(tracer, obey):
    with keeping_pid(tracer, obey, "wait") as child:
        assert int(child.stdout.readline()) == child.pid
        assert open(f"/proc/{child.pid}/task/{child.pid}/children").read() == ""
        child.terminate()
        assert child.wait(30) == -signal.SIGTERM
        process.run(["flock", "tracer.data", "true"], tracer.folder).check()
        replayed = tracer.run("replay").check()
        assert "tracer: recorded" in child.stderr.read().decode()
    assert f"{child.pid}] | main() {{" in replayed.out and "no end" not in replayed.err
    assert "not the program's parent" in tracer.output("info")


def test_kept_pid_reports_a_program_that_cannot_start(tracer):
    program = tracer.build("core/dummy.c", "cc -pg -Wl,--dynamic-linker=/no/such/ld.so")
    result = tracer.run("record", "--keep-pid", program)
    assert result.status == 127 and "interpreter is missing" in result.err
    assert not list(tracer.folder.glob("*.data")) + list(tracer.folder.glob(".tracer*"))


def test_kept_pid_is_for_this_machine(tracer, obey):
    result = tracer.run("record", "--keep-pid", "--gdb", obey)
    assert result.status == 125 and "--keep-pid can't go with" in result.err
