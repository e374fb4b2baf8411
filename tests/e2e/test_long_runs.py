"""The flight recorder, culling, on and off, limits and marks."""
import json
import os
import re
import signal

import pytest

from generator.trial import Settings, Trial
from harness import process
from harness.live import recording, wait_until
from harness.paths import ROOT
from harness.targets import X86_64


def test_a_trigger_catches_one_slow_call_under_its_callers(tracer):
    with recording(tracer, "--ring", "64K", "-T", "handle@snapshot=200ms", "--no-event") as running:
        running.order("handle", 100_000)
        running.order("slow", 250)
        running.order("handle", 100_000)
        assert running.finish() == 0
    assert "obey(handle(nap))" in tracer.replay("-t", "200ms").only("main").shape()
    counts = tracer.call_counts()
    assert counts["main"] == 1 and 1000 < counts["handle"] < 20_000
    overwritten = re.search(r"left out calls \(([\d,]+)\): they were overwritten", running.messages())[1]
    assert int(overwritten.replace(",", "")) + counts.total() == 2 * 200_001 + 1 + 1 + 4
    assert "/* earlier calls were overwritten */" in tracer.output("replay")


def test_snapshots_add_up_to_their_limit_and_a_crash_takes_the_last(tracer):
    no_core = ["prlimit", "--core=0"]
    with recording(tracer, "--ring", "1M", "--max-snapshots", "2", launcher=no_core) as running:
        running.order("tick", 10)
        assert "tick" not in tracer.output("report")
        for total, pid in (10, running.pid), (15, running.recorder.pid):
            tracer.output("snapshot", str(pid))
            assert tracer.call_counts()["tick"] == total
            running.order("tick", 5)
        refused = tracer.run("snapshot", str(running.pid))
        assert refused.status == 1 and "--max-snapshots" in refused.err
        running.send("crash")
        running.finish()
    assert tracer.call_counts()["tick"] == 20 and tracer.replay().only("crash")


@pytest.mark.parametrize("build, options", [("cc -O2 -pg -pthread", []), ("clang -O2 -pg -pthread", []),
                                            ("cc -O2 -pthread", ["-P", "."])])
def test_culling_drops_only_the_frequent_and_short(tracer, target, build, options):
    with recording(tracer, "--cull", *options, target=target, build=build) as running:
        running.order("handle", 3_000_000)
        running.order("slow", 2)
        running.order("threads", 3)
        assert running.finish() == 0
    counts = tracer.call_counts()
    assert counts["visit"] == 3 and counts["obey"] == 4 and counts["handle"] < 1_000_000
    assert "culled" in running.messages()
    assert re.search(r"culled.*handle", tracer.run("report").check().err, re.S)


@pytest.mark.parametrize("how", ["command", "signal"])
def test_tracing_is_switched_on_and_off(tracer, how):
    def switch(state):
        if how == "command":
            tracer.output(state, str(running.pid))
        else:
            os.kill(running.pid, signal.SIGUSR1 if state == "on" else signal.SIGUSR2)

    with recording(tracer, "--disable", "--signal", "SIGUSR1@trace_on;usr2@trace_off") as running:
        for state, count in ("on", 1), ("off", 10), ("on", 100), ("off", 1000):
            switch(state)
            running.order("tick", count)
        assert running.finish() == 0
    assert tracer.call_counts() == {"obey": 2, "tick": 101}
    assert "tracing was off" in tracer.output("info")


def test_triggers_switch_tracing(tracer):
    with recording(tracer, "--disable", "-T", "nap@trace_on", "-T", "escape@trace_off") as running:
        for order, count in ("tick", 5), ("slow", 1), ("tick", 20), ("jump", 1), ("tick", 300):
            running.order(order, count)
        running.finish()
    assert tracer.call_counts()["tick"] == 21


def test_only_a_traced_process_can_be_switched(tracer):
    assert "is not being traced" in tracer.run("on", str(os.getpid())).err
    assert "there is no process" in tracer.run("off", "999999999").err
    with recording(tracer) as running:
        assert "--ring" in tracer.run("snapshot", str(running.pid)).err


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_user_cannot_switch_tracing(tracer):
    with recording(tracer) as running:
        request = ("import os, socket; os.setuid(65534); "
                   "s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); "
                   f"s.bind(''); s.sendto(b'\\4', '\\0tracer/{running.recorder.pid}'); print(s.recv(99))")
        assert "another user" in process.run(["/usr/bin/python3", "-c", request], tracer.folder).check().out
        running.order("tick", 3)
        running.finish()
    assert tracer.call_counts()["tick"] == 3


@pytest.mark.parametrize("options, reason", [(["--duration", "300ms"], "--duration"),
                                             (["--max-size", "100K"], "--max-size"),
                                             (["-T", "nap@finish"], "finish trigger")])
@pytest.mark.release_only
def test_a_limit_ends_the_recording_and_not_the_program(tracer, options, reason):
    with recording(tracer, *options) as running:
        running.order("tick", 2_000_000)
        running.order("slow", 1)
        wait_until(lambda: reason in running.messages(), "the recording stopped")
        running.order("jump", 500_000)
        running.send("exit", 4)
        assert running.finish() == 4
    assert "escape" not in tracer.call_counts() and reason in tracer.output("info")
    if "--max-size" in options:
        assert 80 << 10 < (tracer.folder / "tracer.data").stat().st_size <= 100 << 10


def test_no_clock_keeps_order_and_counts(tracer, target):
    tracer.record("--clock", "none", "--no-libcall", tracer.build("hazards/control.c", target=target))
    assert tracer.call_counts() == {"main": 1, "row": 100, "cell": 1000, "mix": 2000}
    assert not re.search(r"\d\.\d+ [mu]s", tracer.output("replay"))


@pytest.mark.release_only
def test_no_clock_survives_a_handler_that_goes_round_the_ring(tracer):
    """Its events are all alike, so an interrupted append can find the very word that it last saw."""
    program = tracer.build("hazards/sig_burst.c", "cc -O2 -pg")
    for _ in range(3):
        printed = tracer.record("--clock", "none", "--no-libcall", program).err
        assert f"\ncount={tracer.call_counts()['count']}\n" in printed


@pytest.mark.parametrize(("source", "clock", "is_doubtful"), [
    ("fiber_threads.c", "none", True), ("fiber_threads.c", "auto", False), ("fiber_ring.c", "none", False)])
def test_no_clock_says_that_it_cannot_follow_fibers_between_threads(tracer, source, clock, is_doubtful):
    tracer.record("--clock", clock, tracer.build(f"hazards/{source}", "cc -O2 -pg -pthread"))
    assert ("a fiber that changes threads" in tracer.output("info")) == is_doubtful


def test_compensation_takes_off_the_measured_cost_of_each_call(tracer):
    tracer.record("--no-libcall", "--no-event", tracer.build("hazards/control.c"))
    inside, outside = map(float, re.search(r"([\d.]+) ns inside it, ([\d.]+) ns outside",
                                           tracer.output("info")).groups())
    assert inside + outside > 0
    events = [(int(time.replace(".", "")), kind == "entry")
              for time, kind in re.findall(r"^([\d.]+) .*\[(entry|exit )\]", tracer.output("dump"), re.M)]
    assert len(events) == 2 * 3101
    # The cost between two events is known to 0.1 ns. No step can lose more time than it took.
    steps = [(end - start, ((inside if is_entry else outside) + (outside if next_is_entry else inside)) / 2)
             for (start, is_entry), (end, next_is_entry) in zip(events, events[1:])]
    least = sum(min(took, int(cost - 0.1)) for took, cost in steps)
    most = sum(cost + 0.1 for _, cost in steps)
    [main] = json.loads(tracer.output("report", "--format=json", "--compensate", "-D", "1"))
    assert least <= events[-1][0] - events[0][0] - main["total_ns"] <= most


def test_the_header_marks_a_trace_and_does_nothing_untraced(tracer, target):
    flags = "-std=gnu99 -Wall -Wextra -Werror" + ("" if target.qemu else " -fno-pie -no-pie")
    program = tracer.build("recording/marks.c", f"cc -O2 -pg {flags} -I{ROOT}/include", target)
    assert process.run([*target.emulator, program], tracer.folder).check().out == "2\n"
    assert tracer.record("--ring", "1M", program).out == "2\n"
    assert set(tracer.call_counts("--no-libcall")) == {"main", "fill", "seen"}
    text = tracer.output("replay", "--no-sched")
    assert re.search(r"fill\(\) \{\n.*queue.*-3.*\n.*cold \\x1b\[2J cache.*\n.*\} /\* fill \*/", text), text


@pytest.mark.parametrize("linking", [
    "", pytest.param("-C target-feature=+crt-static", marks=pytest.mark.release_only)])
def test_the_rust_example_marks_its_trace(tracer, linking):
    how = f"rustc -O --edition 2021 -Z instrument-mcount {linking}"
    tracer.record(tracer.build(ROOT / "examples/marks.rs", how))
    text = tracer.output("replay")
    assert "filling the queue" in text and text.count("queue length") == 3


@pytest.mark.parametrize("options, says", [
    (["-T", "f@snapshot"], "--ring"), (["--ring", "5"], "out of range"),
    (["--signal", "SIGUSR1"], "SIGNAL@ACTION"),
    (["--signal", "SIGKILL@finish"], "SIGKILL"), (["--signal", "SIGFOO@finish"], "not a signal"),
    (["--clock", "none", "--cull"], "need a clock"), (["--duration", "0"], "zero")])
def test_senseless_options_are_refused(tracer, options, says):
    result = tracer.run("record", *options, "./anything")
    assert result.status == 125 and says in result.err


@pytest.mark.release_only
@pytest.mark.parametrize("seed, options", enumerate([["--ring", "1K"], ["--cull"], ["--disable"]]))
def test_random_programs_run_unchanged(tracer, seed, options):
    Trial(seed, Settings(record_options=options, behaviour_only=True)).check(tracer)


@pytest.mark.release_only
@pytest.mark.parametrize("seed", [1, 2, 3, *(pytest.param(seed, marks=pytest.mark.exhaustive)
                                             for seed in range(4, 30))])
def test_random_programs_run_unchanged_while_tracing_flickers(tracer, seed, monkeypatch):
    headers = f"-I{ROOT}/include"
    tracer.build("recording/flicker.c", f"cc {headers}", libraries=[f"flicker -DLIBRARY {headers}"])
    monkeypatch.setenv("LD_PRELOAD", str(tracer.folder / "libflicker.so"))
    Trial(seed, Settings(targets=[X86_64], record_options=["--disable"], behaviour_only=True)).check(tracer)
