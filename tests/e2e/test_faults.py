"""The program, the recorder or the machine fails, and the others carry on."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness.live import recording, stopped, wait_until
from harness.namespaces import SYSTEM_V, in_namespaces

MORE_THAN_A_RING = 300_000


def test_a_crash_keeps_every_call_and_shows_the_open_ones(tracer, target):
    with recording(tracer, target=target, launcher=["prlimit", "--core=0"]) as running:
        running.order("tick", 1000)
        running.send("crash")
        assert running.finish() == -signal.SIGSEGV
    assert re.search(r"SIGSEGV.*\n.*innermost first:\n.* crash\n.* obey\n.* main\n", running.messages())
    assert tracer.call_counts()["tick"] == 1000
    assert tracer.replay().only("crash").ending == "still running"


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the recorder", "to the group"])
def test_an_interrupt_reaches_the_program_once(tracer, send):
    with recording(tracer) as running:
        running.order("catch")
        send(running.recorder.pid, signal.SIGINT)
        wait_until(lambda: tracer.run("report").out.count("on_interrupt"), "the handler ran")
        running.send("exit", 10)
        assert running.finish() == 11


def test_ctrl_c_ends_the_program_and_finishes_the_trace(tracer):
    with recording(tracer) as running:
        running.order("tick", 5)
        os.killpg(running.recorder.pid, signal.SIGINT)
        assert running.recorder.wait() == -signal.SIGINT
    result = tracer.run("report", "-f", "call").check()
    assert re.search(r" 5 +tick", result.out) and not result.err


def segments_of(creator):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return [row for row in rows if row[4] == str(creator)]


@pytest.mark.parametrize("launcher", [[], SYSTEM_V], ids=["memfd", "System V"])
def test_the_program_outlives_a_killed_recorder(tracer, launcher):
    with recording(tracer, launcher=launcher) as running:
        running.order("tick", 1000)
        wait_until(lambda: "tick" in tracer.run("report").out, "the calls can be read during the recording")
        assert bool(segments_of(running.recorder.pid)) == bool(launcher)
        running.recorder.kill()  # Not reaped, so it still has its pid.
        running.order("tick", MORE_THAN_A_RING)
        running.order("crowd", 40)
        running.finish()
        wait_until(lambda: not segments_of(running.recorder.pid), "the shared memory went")
    result = tracer.run("report", "-f", "call").check()
    assert re.search(r" 1000 +tick", result.out) and "tracer.data" in result.err


def test_no_call_is_dropped_while_the_recorder_is_stopped(tracer):
    with recording(tracer) as running:
        running.order("tick", 1)
        running.recorder.send_signal(signal.SIGSTOP)
        running.send("tick", MORE_THAN_A_RING)
        wait_until(lambda: "futex" in Path(f"/proc/{running.pid}/wchan").read_text()
                   or Path(f"/proc/{running.pid}/syscall").read_text().startswith("202 "), "the ring filled")
        running.recorder.send_signal(signal.SIGCONT)
        assert running.finish() == 0
    assert tracer.call_counts()["tick"] == 1 + MORE_THAN_A_RING


def test_a_full_disk_is_named_and_the_program_runs_on(tracer):
    (tracer.folder / "small").mkdir()
    launcher = in_namespaces("--mount", f"mount -t tmpfs -o size=64k none {tracer.folder}/small")
    with recording(tracer, "-d", "small/trace", launcher=launcher) as running:
        running.order("tick", 10 * MORE_THAN_A_RING)
        running.send("exit", 3)
        assert running.finish() == 125
    assert "the disk that holds small/trace is full" in running.messages()
    assert "status was 3" in running.messages()


@pytest.mark.release_only
def test_a_file_size_limit_leaves_a_readable_trace(tracer):
    with recording(tracer, launcher=["prlimit", "--fsize=1000000"]) as running:
        running.order("tick", 30 * MORE_THAN_A_RING)
        assert running.finish() == 125
    assert "tracer.data can't be written" in running.messages()
    assert tracer.call_counts()["tick"] > 0


def test_full_shared_memory_is_named_and_the_threads_run_on(tracer):
    launcher = [*in_namespaces("--ipc", "echo 2 > /proc/sys/kernel/shmmni"), *SYSTEM_V]
    with recording(tracer, launcher=launcher) as running:
        running.order("crowd", 40)
        assert running.finish() == 0
    left_out = re.search(r"left out threads \((\d+)\): shared memory is full", running.messages())
    assert left_out and tracer.call_counts()["visit"] == 40 - int(left_out[1])


@pytest.mark.parametrize("interrupted", [False, True])
def test_record_waits_for_a_daemon_and_says_so(tracer, interrupted):
    with recording(tracer) as running:
        running.order("daemon", 5)
        wait_until(lambda: f"that it left running (pid {running.pid})" in running.messages(), "the message")
        running.order("tick", 7)
        if interrupted:
            running.recorder.send_signal(signal.SIGINT)
            running.recorder.wait()
            running.order("tick", MORE_THAN_A_RING)
        assert running.finish() == 5
    assert tracer.call_counts()["tick"] == 7


def zero_some_events(pid):
    """Those of a ring's first lap are odd words."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    slab = re.search(r"(\w+)-(\w+) rw-s (?!0+ ).*tracer", maps)
    begin, end = int(slab[1], 16), int(slab[2], 16)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        are_odd = bytes(byte & 1 for byte in os.pread(memory.fileno(), end - begin, begin)[::8])
        os.pwrite(memory.fileno(), bytes(80), begin + 8 * (are_odd.rindex(b"\1" * 1000)))


def test_a_program_that_writes_over_its_ring_runs_on(tracer):
    with recording(tracer) as running:
        with stopped(running):
            running.order("tick", 1000)
            zero_some_events(running.pid)
        running.send("tick", MORE_THAN_A_RING)
        assert running.finish() == 0
    assert "a thread's buffer was written over" in running.messages()
    assert 0 < tracer.call_counts()["tick"] < 1000
