"""Sections on what recording costs."""
from functools import partial

from harness import compile
from harness.browser import started_browser
from harness.paths import TRACER

from .serving import measure_serving
from .subject import MOST_MEGABYTES, ONLY_FUNCTIONS, UFTRACE, Bench, Subject
from .workloads import FIB, HELD_OUT, SLOW_CALL, SOURCES, TWO_THREADS, WORKLOADS

XRAY_FLAGS = "-fxray-instrument -fxray-instruction-threshold=1"
XRAY_BYTES_PER_CALL = 16


def _xray_added_ns(subject: Subject) -> float:
    """clang inlines differently from gcc, so this has its own baseline and its own count of calls."""
    meter, compiler = subject.bench.meter, subject.workload.xray_compiler
    recorder = compile.build(SOURCES / "xray_recorder.cpp", meter.folder, "clang++ -fno-exceptions -c")
    program = compile.build(subject.workload.source, meter.folder, f"{compiler} {XRAY_FLAGS} {recorder}")
    traced = meter.seconds([program, str(subject.argument)], writes="xray-log.*")
    calls = sum(path.stat().st_size for path in meter.folder.glob("xray-log.*")) / XRAY_BYTES_PER_CALL
    meter.remove("xray-log.*")
    return (traced - meter.seconds(subject.command(compiler))) * 1e9 / calls


def record(bench: Bench) -> None:
    """The wall time that the whole command adds to each call, and the size of the trace"""
    table = bench.table
    for workload in (*WORKLOADS, TWO_THREADS):
        with table.attempt():
            subject = Subject(bench, workload)
            calls = subject.begin()
            ours, theirs, floor = subject.added_ns(calls, subject.recorder(), subject.recorder(tool=UFTRACE))
            table.row("tracer", ours, "ns/call")
            table.row("uftrace", theirs, "ns/call")
            if workload.xray_compiler:
                table.row("XRay, flight data recorder mode", _xray_added_ns(subject), "ns/call")
            table.row("the floor: two clock reads", floor, "ns/call")
            has_targets = workload in WORKLOADS
            table.row("tracer / uftrace", ours / theirs, "", at_most=0.25 if has_targets else None)
            table.row("tracer / floor", ours / floor, "", at_most=1.5 if has_targets else None)
            table.row("trace size", subject.trace_bytes() / calls, "B/call", at_most=2)
            table.claim("uftrace counts as many calls", subject.recorded_calls(UFTRACE).total() == calls)


def patch(bench: Bench) -> None:
    """A patched call beside an instrumented one"""
    subject = Subject(bench, FIB)
    calls = subject.begin()
    hooked, patched, _ = subject.added_ns(calls, subject.recorder(),
                                          subject.recorder("-P", ".", program=subject.plain))
    bench.table.claim("-P . records every call of fib", subject.recorded_calls()["fib"] == calls - 1)
    bench.table.row("-pg", hooked, "ns/call")
    bench.table.row("-P .", patched, "ns/call")
    bench.table.row("-P . / -pg", patched / hooked, "", at_most=1.25)


def _compensated_main_seconds(subject: Subject) -> float:
    """The outermost call is the longest. In Rust, that isn't the function called main."""
    subject.recorder()()
    calls = subject.bench.tracer.replay("--compensate", "--depth", "1").calls()
    return max(call.duration_ns or 0 for call in calls) / 1e9


def compensate(bench: Bench) -> None:
    """Times with the cost of recording taken out"""
    for workload in (*WORKLOADS, *HELD_OUT):
        with bench.table.attempt():
            subject = Subject(bench, workload)
            calls = subject.begin()
            compensated, untraced = bench.meter.best(partial(_compensated_main_seconds, subject),
                                                     subject.untraced_seconds)
            bench.table.row("untraced", untraced * 1e9 / calls, "ns/call")
            bench.table.row("error in main's time", 100 * abs(compensated / untraced - 1), "%", at_most=25)


def modes(bench: Bench) -> None:
    """The cheaper ways to record"""
    table = bench.table
    for workload in WORKLOADS:
        subject = Subject(bench, workload)
        calls = subject.begin()
        with table.attempt():
            cull, disable, floor = subject.added_ns(calls, *map(subject.recorder, ("--cull", "--disable")))
            subject.cost()()
            all_calls = subject.recorded_calls().total()  # With library calls and events.
            base, plain, ring = bench.meter.least(partial(bench.meter.cost, subject.plain), subject.cost(),
                                                  subject.cost("--ring=1M"))
            table.row("the floor: two clock reads", floor, "ns/call")
            for name, cost in ("no options", plain), ("--ring 1M", ring):
                table.row(f"{name}: wall", (cost.wall - base.wall) * 1e9 / all_calls, "ns/call")
                table.row(f"{name}: CPU", (cost.cpu - base.cpu) * 1e9 / all_calls, "ns/call")
            ring_ns = (ring.cpu - base.cpu) * 1e9 / all_calls
            table.row("--ring 1M: CPU / floor", ring_ns / floor, "", at_most=1.3)
            table.row("--cull", cull, "ns/call")
            table.row("--cull / floor", cull / floor, "", at_most=0.5)
            table.row("--disable", disable, "ns/call", at_most=3)


def trigger(bench: Bench) -> None:
    """The flight recorder catches one slow call among millions"""
    subject = Subject(bench, SLOW_CALL)
    subject.recorder("--ring", "1M", "-T", "handle@snapshot=200ms")()
    shown = [call.name for call in bench.tracer.replay("-t", "200ms").calls()]
    bench.table.claim("replay -t 200ms shows it under its callers", shown[:3] == ["main", "serve", "handle"])
    bench.table.row("trace size", subject.trace_bytes() / 1e6, "MB", at_most=4)


def billion(bench: Bench) -> None:
    """A billion calls, with none lost"""
    subject = Subject(bench, FIB, times=100)
    recorder = bench.meter.own_megabytes([TRACER, "record", *ONLY_FUNCTIONS, *subject.instrumented])
    previous, expected = 1, 1
    for _ in range(subject.argument - 1):
        previous, expected = expected, previous + expected + 1
    calls = subject.recorded_calls()
    bench.table.claim(f"report counts all {expected:,} calls", calls["fib"] == expected)
    bench.table.row("record: peak memory", recorder, "MB", MOST_MEGABYTES)
    bench.table.row("report: peak memory", bench.meter.megabytes([TRACER, "report"]), "MB", MOST_MEGABYTES)
    with started_browser() as browser:
        measure_serving(bench, browser, calls.total())
