"""What the runtime does by itself: it drops filtered calls, and keeps its own ring. Each test stops the
recorder, so a program that needed it would hang."""
import contextlib
import re

import pytest

from harness.live import recording, stopped, wait_until
from harness.targets import X86_64

MORE_THAN_A_RING = 100_000


def check_calls_are_dropped(tracer, options, target=X86_64, build="cc -O2 -pg -pthread"):
    with recording(tracer, *options.split(), target=target, build=build) as running:
        with stopped(running):
            running.order("handle", MORE_THAN_A_RING)
        running.order("slow", 1)
        assert running.finish() == 0
    return " ".join(call.shape() for roots in tracer.replay("--no-event").threads.values() for call in roots)


@pytest.mark.parametrize("options, tree", [
    ("-F nap", "nap"), ("-N obey", "main"), ("-D 2", "main(obey obey obey)"),
    ("-H handle|tick", "main(obey obey obey(nap))"), ("-T obey@depth=1", "main(obey obey obey)"),
    ("--disable -T nap@trace_on", "nap tick"), ("-T obey@trace_off -T nap@trace_on", "main(nap tick)")])
def test_filtered_calls_never_reach_the_recorder(tracer, options, tree):
    assert check_calls_are_dropped(tracer, options) == tree


@pytest.mark.release_only
@pytest.mark.parametrize("build, options", [("cc -O2 -pg -pthread", ""), ("cc -O2 -pthread", "-P .")])
def test_the_same_on_each_machine(tracer, target, build, options):
    assert check_calls_are_dropped(tracer, f"-F nap {options}", target, build) == "nap"


def test_a_brief_function_of_notrace_is_not_reported_either(tracer, target):
    with recording(tracer, "-N", "handle", target=target) as running:
        running.order("handle", 3 * MORE_THAN_A_RING)  # It proves brief, unless the emulator is slow.
        with stopped(running) if target == X86_64 else contextlib.nullcontext():
            running.order("handle", MORE_THAN_A_RING)
        running.order("slow", 1)  # The first call of `nap` is reported, and must be beneath its caller.
        running.order("tick", 1)
        assert running.finish() == 0
    assert tracer.replay().only("main").shape() == "main(obey obey obey obey obey(tick))"


def overwritten_calls(running):
    return sum(int(count.replace(",", ""))
               for count in re.findall(r"left out calls \(([\d,]+)\): they were overw", running.messages()))


def test_a_ring_never_waits_and_keeps_its_callers(tracer, target):
    calls = 1_000_000 if target == X86_64 else 200_000
    with recording(tracer, "--ring", "16K", target=target) as running:
        with stopped(running):
            running.order("slow", 20)
            running.order("handle", calls)
        running.send("crash")
        running.finish()
    main = tracer.replay().only("main")
    obeyed = [call for call in main.children if call.name == "obey"]
    assert [call.ending for call in obeyed] == ["", "still running"]
    assert obeyed[1].shape() == "obey:still running(crash:still running)"
    assert main.duration_ns > obeyed[0].duration_ns + 20e6, "it started before the slow call"
    assert obeyed[0].children[0].is_event and len(obeyed[0].children) > 400
    assert sum(tracer.call_counts().values()) + overwritten_calls(running) == 1 + 4 + 3 + 2 * calls + 1
    assert "tracer:wait" not in running.messages()


def test_thinning_counts_tail_calls(tracer):
    program = tracer.build_text("tails.c", """
        __attribute__((noipa)) int last(int n) { return n + 1; }
        __attribute__((noipa)) int middle(int n) { return n % 3 ? last(n) : last(last(n)); }
        __attribute__((noipa)) int first(int n) { return middle(n); }
        int main(void) { for (int i = 0; i < 600000; i++) first(i); }""", "cc -O2 -pg")
    summary = tracer.record("--no-libcall", "--ring", "4K", program).err
    overwritten = int(re.search(r"left out calls \(([\d,]+)\)", summary)[1].replace(",", ""))
    assert overwritten + sum(tracer.call_counts().values()) == 1 + 600_000 * 3 + 200_000
    assert [call.shape() for call in tracer.replay().only("main").children if not call.is_event][-3:] == [
        "first(middle(last last))", "first(middle(last))", "first(middle(last))"]


def test_a_snapshot_is_kept_until_the_recorder_takes_it(tracer):
    with recording(tracer, "--ring", "16K", "-T", "handle@snapshot=200ms") as running:
        with stopped(running):
            running.order("handle", 500_000)
            running.order("slow", 200)
            running.order("tick", 2_000_000)
        wait_until(lambda: tracer.call_counts()["nap"], "the snapshot")
        assert running.finish() == 0
    before, slow = [call for call in tracer.replay().find("obey") if "handle" in call.shape()][-2:]
    assert slow.shape() == "obey(handle(nap tick))" and len(before.children) > 400


@pytest.mark.release_only
def test_a_ring_never_waits_for_calls_that_cannot_be_thinned(tracer):
    with recording(tracer, "--ring", "16K") as running:
        with stopped(running):
            running.order("jump", 4_000_000)
        running.order("slow", 1)
        assert running.finish() == 0
    assert tracer.replay().only("main").shape().endswith("escape:unwound) obey(handle(nap tick)))")
