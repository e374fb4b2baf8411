"""To a shell or a supervisor, `record` is the program: in its signals, its stops, its death and its files."""
import contextlib
import ctypes
import fcntl
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import process
from harness.live import wait_until
from harness.targets import ARMV7, X86_64
from harness.terminal import in_terminal

CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
STOPS = [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGSTOP]
PATIENCE_S = 30


class Job:
    """A process group in our own session, as a shell makes. Only such a one can be stopped with SIGTSTP."""

    def __init__(self, child):
        self.child = child
        self.pid = child.pid
        self.program_pid = int(self.line().removeprefix("pid "))

    def line(self):
        assert select.select([self.child.stdout], [], [], PATIENCE_S)[0], "the program says nothing"
        return self.child.stdout.readline().decode().strip()

    def send(self, order, number):
        self.child.stdin.write(f"{order} {int(number)}\n".encode())

    def order(self, order, number):
        self.send(order, number)
        assert self.line() == "done"

    def next_change(self):
        """What a shell would hear."""
        changes = []
        flags = os.WSTOPPED | os.WEXITED | os.WNOHANG
        wait_until(lambda: changes.append(os.waitid(os.P_PID, self.pid, flags)) or changes[-1], "a change")
        return changes[-1].si_code, changes[-1].si_status

    def finish(self):
        """The status, and whatever else the program has printed."""
        rest = self.child.communicate(timeout=PATIENCE_S)[0]
        return self.child.returncode, rest.decode()


@contextlib.contextmanager
def job(tracer, *words, target=X86_64, launcher=(), **how):
    program = tracer.build("recording/signalled.c", "cc -O2 -pg", target)
    with subprocess.Popen(["env", "--default-signal", *launcher, tracer.path, *words, program],
                          cwd=tracer.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          process_group=0, **how) as child:
        try:
            yield Job(child)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


@pytest.fixture(params=["here", "on a board"])
def record(request):
    return ["record", *(request.getfixturevalue("sshd").remote() if request.param != "here" else [])]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_arrives_once_and_stops_nothing(tracer, record, send):
    with job(tracer, *record) as running:
        for number in CATCHABLE:
            running.order("catch", number)
        for number in CATCHABLE:
            send(running.pid, number)
            assert running.line() == f"signal {int(number)} 0"
        assert running.finish() == (0, "")
    assert tracer.call_counts()["on_signal"] == len(CATCHABLE)


def test_real_time_signals_keep_their_number_order_and_values(tracer, record):
    number = signal.SIGRTMIN + 3
    with job(tracer, *record) as running:
        running.order("catch", number)
        for value in range(1, 201):
            assert ctypes.CDLL(None).sigqueue(running.pid, number, ctypes.c_void_p(value)) == 0
        assert [running.line() for _ in range(200)] == [f"signal {number} {n}" for n in range(1, 201)]
        for send in [os.kill, os.killpg, os.killpg] * 20:
            send(running.pid, number)
        assert [running.line() for _ in range(60)] == [f"signal {number} 0"] * 60
        running.order("catch", number + 1)
        os.kill(running.pid, number + 1)  # Any that came twice would come before this one.
        assert running.line() == f"signal {number + 1} 0"


def test_signals_reach_an_emulated_program_and_it_stops_and_dies(tracer):
    with job(tracer, "record", target=ARMV7) as running:
        running.order("catch", signal.SIGALRM)
        os.kill(running.pid, signal.SIGALRM)
        assert running.line() == "signal 14 0"
        running.send("raise", signal.SIGSTOP)
        assert running.next_change() == (os.CLD_STOPPED, signal.SIGSTOP)
        os.kill(running.pid, signal.SIGCONT)
        assert running.line() == "done"
        os.kill(running.pid, signal.SIGTERM)
        assert running.next_change() == (os.CLD_KILLED, signal.SIGTERM)


def test_a_signal_to_the_parent_reaches_ours(tracer):
    got = []
    previous = signal.signal(signal.SIGUSR1, lambda *_: got.append(1))
    try:
        with job(tracer, "record") as running:
            running.order("parent", signal.SIGUSR1)
            wait_until(lambda: got, "the signal came")
            assert running.finish() == (0, "")
    finally:
        signal.signal(signal.SIGUSR1, previous)


@pytest.mark.parametrize("command", ["record", "live"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGABRT, signal.SIGKILL, signal.SIGRTMIN + 1])
def test_record_dies_as_the_program_did_but_leaves_no_core(tracer, command, number):
    with job(tracer, command, "-d", "tracer.data",
             launcher=["sh", "-c", 'ulimit -c $(ulimit -Hc); exec "$@"', "sh"]) as running:
        process.run(["prlimit", "--core=0", "--pid", str(running.program_pid)], tracer.folder).check()
        running.send("raise", number)
        assert running.next_change() == (os.CLD_KILLED, number)
        assert (b"main() {" in running.child.stdout.read()) == (command == "live")
    assert f"terminated by signal: {int(number)}" in tracer.output("info")


@pytest.mark.parametrize("number", STOPS)
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_job_stops_with_the_program_and_goes_on(tracer, number, send):
    with job(tracer, "record") as running:
        for _ in range(2):
            running.send("raise", number)
            assert running.next_change() == (os.CLD_STOPPED, number)
            send(running.pid, signal.SIGCONT)
            assert running.line() == "done"
        assert running.finish() == (0, "")


def check_child_of_stopped_job(tracer, *options):
    program = tracer.build_text("leaves.c", """
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void step(void) {}
        void afterwards(void) {}
        int main(int count, char** words) {
          if (fork()) return raise(SIGSTOP), wait(NULL), 0;
          getchar();
          for (int i = 0; i < 500000; i++) step();
          if (system(words[1])) return 1;
          puts("done"), fflush(stdout), getchar();
          afterwards();
        }""")
    started = tracer.build_text("started.c", "void elsewhere(void) {} int main(void) { elsewhere(); }")
    with subprocess.Popen([tracer.path, "record", *options, program, started], cwd=tracer.folder,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0,
                          process_group=0) as child:
        try:
            os.waitid(os.P_PID, child.pid, os.WSTOPPED)
            child.stdin.write(b"x")
            assert select.select([child.stdout], [], [], PATIENCE_S)[0], "the child waits"
            assert "State:\tT" in Path(f"/proc/{child.pid}/status").read_text()
            os.killpg(child.pid, signal.SIGCONT)
            summary = child.communicate(b"x", timeout=PATIENCE_S)[1].decode()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
    counts = tracer.call_counts()
    assert (counts["step"], counts["elsewhere"], counts["afterwards"]) == (500000, 1, 1)
    assert child.returncode == 0 and "dropped" not in summary


@pytest.mark.release_only
def test_a_child_runs_on_and_is_traced_while_the_job_is_stopped(tracer):
    check_child_of_stopped_job(tracer)


@pytest.mark.release_only
def test_so_it_is_on_a_board(tracer, sshd):
    check_child_of_stopped_job(tracer, *sshd.remote())


@pytest.mark.release_only
def test_nothing_outlives_a_record_that_is_killed_while_stopped(tracer):
    with job(tracer, "record") as running:
        running.send("raise", signal.SIGSTOP)
        running.next_change()
        children = Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text().split()
        deputy = os.pidfd_open(int(children[-1]))
        wait_until(lambda: Path(f"/proc/{children[-1]}/comm").read_text() == "tracer-deputy\n", "its name")
        os.kill(running.pid, signal.SIGKILL)
        assert select.select([deputy], [], [], PATIENCE_S)[0]
        os.close(deputy)


def test_a_program_on_a_board_is_stopped_and_continued(tracer, sshd):
    with job(tracer, "record", *sshd.remote()) as running:
        os.killpg(running.pid, signal.SIGTSTP)
        assert running.next_change() == (os.CLD_STOPPED, signal.SIGTSTP)
        assert "State:\tT" in Path(f"/proc/{running.program_pid}/status").read_text()
        os.killpg(running.pid, signal.SIGCONT)
        running.order("work", 1)
        assert running.finish() == (0, "")


@pytest.mark.parametrize("number, status", [(signal.SIGCONT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_record_goes_on_when_the_program_alone_is_continued_or_killed(tracer, number, status):
    with job(tracer, "record") as running:
        os.kill(running.program_pid, signal.SIGSTOP)
        assert running.next_change() == (os.CLD_STOPPED, signal.SIGSTOP)
        running.send("work", 300_000)
        os.kill(running.program_pid, number)
        assert running.finish()[0] == status


def test_a_stopped_group_goes_on_when_record_alone_is_continued(tracer):
    with job(tracer, "record") as running:
        os.killpg(running.pid, signal.SIGSTOP)
        assert running.next_change() == (os.CLD_STOPPED, signal.SIGSTOP)
        os.kill(running.pid, signal.SIGCONT)
        assert running.finish() == (0, "")


@contextlib.contextmanager
def at_a_prompt(tracer):
    with in_terminal(["bash", "--norc", "-i"], tracer.folder, {"PS1": "ready ", "HISTFILE": ""}) as terminal:
        terminal.wait_for("^ready")
        yield terminal


@pytest.mark.parametrize("options", [[], ["--keep-pid"]])
def test_keys_in_a_real_shell(tracer, options):
    program = tracer.build("recording/signalled.c", "cc -O2 -pg")
    command = shlex.join([str(tracer.path), "record", *options, str(program)])
    (tracer.folder / "loop").write_text(f"for i in 1 2; do {command}; done; touch went_on")
    with at_a_prompt(tracer) as terminal:
        terminal.press("bash Space loop Enter", r"^pid \d+")
        terminal.press("C-z", "Stopped")
        terminal.press("fg Enter", "^bash loop")
        terminal.press("work Space 1 Enter", "^done")
        terminal.press("C-c", "tracer: next")
        terminal.press("echo Space =$? Enter", "=130")
    assert not (tracer.folder / "went_on").exists()


def is_at_end(stream):
    return select.select([stream], [], [], PATIENCE_S)[0] and not os.read(stream.fileno(), 1)


@pytest.mark.parametrize("options", [[], ["--keep-pid"], ["-d", "/dev/fd/{trace}"]])
def test_what_the_program_closes_is_closed(tracer, options):
    ours, theirs = socket.socketpair()
    with open(tracer.folder / "lock", "w") as lock, open(tracer.folder / "tracer.data", "w") as trace, ours:
        fcntl.flock(lock, fcntl.LOCK_EX)
        numbers = lock.fileno(), theirs.fileno(), trace.fileno()
        with job(tracer, "record", *(word.format(trace=trace.fileno()) for word in options),
                 pass_fds=numbers, stderr=subprocess.PIPE) as running:
            lock.close()
            theirs.close()
            assert process.run(["flock", "-n", "lock", "true"], tracer.folder).status == 1
            for number in (*numbers, 2):
                running.order("close", number)
            process.run(["flock", "-n", "lock", "true"], tracer.folder).check()
            assert is_at_end(ours) and is_at_end(running.child.stderr)
            running.send("close", 1)
            assert is_at_end(running.child.stdout) and running.child.poll() is None
            assert running.finish() == (0, "")
            wait_until(lambda: not tracer.run("report").err, "the trace is whole")


def test_output_from_a_board_ends_when_the_program_closes_it(tracer, sshd):
    with job(tracer, "record", *sshd.remote(), stderr=subprocess.DEVNULL) as running:
        running.send("close", 1)
        assert is_at_end(running.child.stdout) and running.child.poll() is None


def test_a_writer_learns_that_the_program_has_closed_its_input(tracer):
    script = "exec <&-; echo closed; exec sleep 100"
    with process.started([tracer.path, "record", "--force", "sh", "-c", script], tracer.folder, bufsize=0,
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        with pytest.raises(BrokenPipeError):
            child.stdin.write(b"more")


def test_the_summary_reaches_a_pipe_that_the_program_kept(tracer):
    with job(tracer, "record", stderr=subprocess.PIPE) as running:
        assert not select.select([running.child.stderr], [], [], 0.6)[0]
        assert b"tracer: recorded" in running.child.communicate(timeout=PATIENCE_S)[1]


def test_a_lock_that_belongs_to_the_process_lasts(tracer):
    launcher = [sys.executable, "-c", "import fcntl, os, sys; fd = os.open('lock', os.O_RDWR | os.O_CREAT);"
                "fcntl.lockf(fd, fcntl.LOCK_EX); os.set_inheritable(fd, True);"
                "os.execv(sys.argv[1], sys.argv[1:])"]
    with job(tracer, "record", launcher=launcher), open(tracer.folder / "lock", "w") as lock:
        with pytest.raises(BlockingIOError):
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize("target", [X86_64, ARMV7], ids=["here", "emulated"])
def test_the_job_stops_with_gdb(tracer, target):
    program = tracer.build("recording/signalled.c", "cc -O2 -pg", target)
    command = shlex.join([str(tracer.path), "record", "--gdb", str(program)])
    (tracer.folder / "debug").write_text(f"exec {command}")
    with at_a_prompt(tracer) as terminal:
        terminal.press("sh Space debug Enter", r"^\(gdb\)")
        terminal.press("C-z", "Stopped")
        terminal.press("fg Enter", "^sh debug")
        terminal.press("print Space 6*7 Enter", "= 42")
