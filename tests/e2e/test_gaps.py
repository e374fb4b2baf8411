"""Time that the trace doesn't follow is nobody's self time, and a call that goes on has its time so far."""
import csv
import os
import re
import signal
import time

import pytest

from harness.live import recording, wait_until
from harness.paths import ROOT

MS = 1_000_000
OFF = "tracing was off"
OVERWRITTEN = "earlier calls were overwritten"
TRIGGERS = ("-T", "pause_here@trace_off", "-T", "resume_here@trace_on")
EXPORTS = ("--chrome", "--flame-graph", "--json", "--callgrind", "--speedscope")
READERS = (["replay"], ["report"], ["graph"], ["dump"], *(["dump", option] for option in EXPORTS))

pytestmark = pytest.mark.release_only


def record(tracer, order, *options):
    program = tracer.build("recording/gaps.c", f"cc -O1 -pg -pthread -I{ROOT}/include")
    return tracer.record("--no-libcall", *options, program, order)


def report(tracer, *options):
    """By name: the total time and the self time."""
    rows = csv.DictReader(tracer.output("report", "--format", "csv", *options).splitlines())
    return {row["name"]: (int(row["total_ns"]), int(row["self_ns"])) for row in rows}


def assert_in_every_reader(tracer, gap):
    for words in READERS:
        result = tracer.run(*words).check()
        assert "counts are partial" in result.err and gap in result.out, words
    assert "counts are partial" in tracer.run("info").check().err


def test_a_wait_for_the_recorder_is_in_every_view_and_has_a_total(tracer):
    def is_asleep():
        """Once it has the order, it runs until its ring is full."""
        with open(f"/proc/{running.pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "S"

    with recording(tracer) as running:
        running.order("tick", 1)
        os.kill(running.recorder.pid, signal.SIGSTOP)
        try:
            running.send("tick", 1_000_000)
            wait_until(is_asleep, "the ring was full")
            time.sleep(0.1)
        finally:
            os.kill(running.recorder.pid, signal.SIGCONT)
        assert running.finish() == 0
    total = re.search(r"the program spent (.* in \d+ waits?) for the recorder", running.messages())[1]
    assert re.search(rf"tracer:wait +: {total}", tracer.output("info"))
    rows = report(tracer, "-F", "obey")
    assert rows["tracer:wait"][0] >= 100 * MS
    total_ns, self_ns = report(tracer, "-F", "obey", "--no-event", "-D", "1")["obey"]
    assert self_ns == total_ns - rows["tracer:wait"][0]
    assert report(tracer, "-F", "obey", "--compensate")["obey"][0] <= self_ns
    for words in READERS:
        assert "tracer:wait" in tracer.output(*words, "-t", "50ms"), words


def test_overwritten_calls_are_a_gap(tracer):
    record(tracer, "scan", "--ring", "4K")
    assert report(tracer)[OVERWRITTEN][0] >= 45 * MS
    for options in (), ("--no-event",):
        total, own = report(tracer, *options)["scan"]
        assert own <= total - 45 * MS
    assert tracer.replay().only("scan").children[0].name == OVERWRITTEN
    assert_in_every_reader(tracer, OVERWRITTEN)


@pytest.mark.parametrize("order, when_recording, when_reading",
                         [("ask", (), ()), ("trigger", TRIGGERS, ()), ("trigger", (), TRIGGERS)])
def test_the_time_while_tracing_is_off_is_a_gap(tracer, order, when_recording, when_reading):
    record(tracer, order, "--no-sched", *when_recording)
    assert report(tracer, *when_reading)[OFF][0] >= 50 * MS
    for options in (), ("--no-event",), ("-D", "2"):
        total, own = report(tracer, *when_reading, *options)["quiet"]
        assert own <= total - 50 * MS
    assert [call.name for call in tracer.replay(*when_reading).only("quiet").children].count(OFF) == 1
    if order == "ask":
        assert_in_every_reader(tracer, OFF)


def test_a_gap_that_is_not_recorded_is_still_no_self_time(tracer):
    record(tracer, "ask", "--no-event")
    rows = report(tracer)
    assert OFF not in rows and rows["quiet"][1] <= rows["quiet"][0] - 50 * MS


def test_other_threads_have_the_gaps_too(tracer):
    record(tracer, "bystander", "--no-sched")
    (tid,) = tracer.replay("-F", "bystander", "-D", "1").threads
    assert report(tracer, "--tid", str(tid))[OFF][0] >= 15 * MS


def test_a_whole_trace_is_not_called_partial(tracer):
    record(tracer, "scan")
    assert "partial" not in tracer.run("report").check().err


def test_a_new_threads_first_sleep_is_no_time_on_the_cpu(tracer):
    record(tracer, "sleepers")
    sleepers = tracer.replay().find("sleep_at_once")
    assert len(sleepers) == 24
    for call in sleepers:
        assert any(event.name.startswith("linux:sched") for event in call.children)
    total, own = report(tracer)["sleep_at_once"]
    assert own < total / 10


@pytest.mark.parametrize("options", [(), ("-t", "1ms"), ("--ring", "1M", "--max-snapshots", "9999")],
                         ids=" ".join)
def test_a_hung_call_has_its_time_so_far(tracer, options):
    def has_slept():
        if "--ring" in options:
            tracer.output("snapshot", str(running.pid))
        return report(tracer).get("nap", (0, 0))[0] > 300 * MS

    with recording(tracer, *options) as running:
        running.send("slow", 1_000_000)
        wait_until(has_slept, "the hung call showed")
        total, own = report(tracer)["nap"]
        assert own < total / 2
        assert "linux:schedule: still running" in tracer.output("replay")
