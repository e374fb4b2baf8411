"""The trigger `late=`. tests/unit/runs_test.cpp has the periods, and the rules for which start is late."""
import pytest

from harness.live import recording, wait_until


@pytest.mark.parametrize("trigger", ["tick@late=100ms", "tick@late=100ms,snapshot"])
def test_a_late_start_takes_a_snapshot(tracer, trigger):
    with recording(tracer, "--ring", "64K", "-T", trigger) as running:
        running.order("tick", 20_000)
        running.order("slow", 150)
        wait_until(lambda: tracer.call_counts()["nap"], "a snapshot")
        assert running.finish() == 0
    assert 'mark ("late: ' in tracer.output("replay", "-F", "handle")


@pytest.mark.release_only
def test_a_start_is_not_late_for_those_that_were_not_recorded(tracer):
    with recording(tracer, "-T", "handle@late=100ms") as running:
        running.order("handle", 1)
        tracer.output("off", str(running.pid))
        running.order("slow", 150)
        tracer.output("on", str(running.pid))
        running.order("handle", 1)
        assert running.finish() == 0
    assert tracer.call_counts()["handle"] == 2
    assert "late" not in tracer.output("replay", "-T", "handle@late=100ms")
    assert "late=2ms" in tracer.run("replay", "-T", "handle@late").err
