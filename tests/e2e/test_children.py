"""A child that a signal ends counts like the main process."""
import os
import re

import pytest

from harness.mock_board import shell_as_board
from harness.namespaces import in_namespaces
from harness.targets import X86_64

CRASH = r"process \d+ \(\S+\) was ended by SIGSEGV"


def build(tracer, target=X86_64):
    return tracer.build("recording/children.c", "cc -pg -pthread", target)


def crashes(tracer):
    listed = re.findall(CRASH, tracer.output("info"))
    assert re.findall(CRASH, tracer.output("replay")) == listed
    return len(set(listed)), len(listed)


def test_a_crash_is_told_however_the_parent_waits(tracer, target):
    program = build(tracer, target)
    result = tracer.record(program, "wait", *[] if target.qemu else [program])
    assert result.out == "right\n"
    count = 7 if target.qemu else 9
    assert crashes(tracer) == (count, count)
    assert re.search(CRASH + r".*\n.*open calls.*\n +boom\n +crashing_child\n", result.err), result.err
    assert f"{count - 3} more processes crashed" in result.err


@pytest.mark.release_only
@pytest.mark.parametrize("place", ["board", "namespace"])
def test_a_crash_is_told_from_elsewhere(tracer, place):
    program = build(tracer)
    words = shell_as_board(tracer) if place == "board" else ["--force", *in_namespaces("-pf")]
    assert tracer.record(*words, program, "wait", program).out == "right\n"
    assert crashes(tracer) == (9, 9)


def test_a_new_kernel_tells_of_a_crash_that_the_parent_ignores(tracer):
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    result = tracer.record(build(tracer), "ignore")
    assert len(re.findall(CRASH, result.err)) == (version >= (6, 15))


def test_an_orphans_crash_is_told_and_fails_the_gate(tracer):
    assert re.search(CRASH, tracer.record(build(tracer), "orphan").err)
    gate = tracer.run("report", "--diff", "tracer.data", "--fail-above", "10%")
    assert gate.status == 1 and re.search(CRASH, gate.err)


@pytest.mark.release_only
@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("has_perf", [False, True])
def test_a_killed_child_keeps_its_time_and_gets_none_as_a_zombie(tracer, is_remote, has_perf):
    options = [*shell_as_board(tracer) * is_remote, *["--no-sched"] * (not has_perf)]
    result = tracer.record(*options, build(tracer), "kill")
    least, most = map(int, result.out.split())
    [spin] = tracer.replay().find("spin")
    # Without perf, it depends on when the recorder last got to look.
    assert least * (0.999 if has_perf else 0.25) <= spin.duration_ns <= most * 1.001
    assert "SIGKILL" in tracer.output("info") and "SIGKILL" not in result.err


def test_waiting_is_a_cancellation_point(tracer, target):
    assert tracer.record(build(tracer, target), "cancel").out == "right\n"


@pytest.mark.release_only
def test_a_library_may_have_a_wait_of_its_own(tracer):
    program = tracer.build_text("own.c", """
        #ifdef LIBRARY
        long wait(long seconds, double scale, long extra) { return seconds * scale + extra; }
        #else
        long wait(long, double, long);
        int main(void) { return wait(0, 2, 1) + wait(3, 2, 1) != 8; }
        #endif""", "cc -pg -L. -lown -Wl,-rpath,$ORIGIN", libraries=["own -DLIBRARY"])
    tracer.record(program)


@pytest.mark.parametrize("options, arguments, remark, innermost", [
    ([], ["abort"], "which crashed", "abort"),
    (["--no-sched"], [], "which probably crashed", "boom"),
])
def test_the_thread_that_crashed_comes_first(tracer, options, arguments, remark, innermost):
    result = tracer.run("record", *options, build(tracer), "threads", *arguments)
    first = re.search(r"open calls in thread (\d+)(.*), innermost first:\n +(\w+)\n +culprit\n", result.err)
    assert first and first.start() == result.err.index("open calls"), result.err
    assert (first[2], first[3]) == (f", {remark}", innermost)
    assert f"in thread {first[1]}" in tracer.output("info")
