"""What a call costs in a process that was attached to, and how long attaching stops it."""
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from harness import process
from harness.attaching import attached, running
from harness.paths import TRACER
from harness.process import Word
from harness.redis import Redis, redis_server

from .subject import Bench
from .workloads import FIB, SOURCES

UPROBES_ARGUMENT = 22


def _calls(argument: int) -> int:
    earlier, calls = 1, 1
    for _ in range(argument - 1):
        earlier, calls = calls, earlier + calls + 1
    return calls


def _call_ns(bench: Bench, command: Sequence[Word], argument: int,
             attach: Callable[[int], AbstractContextManager[object]] = nullcontext) -> float:
    """By the program's own clock, so neither starting nor attaching counts."""
    bench.meter.remove("tracer.data*")
    with running(command, bench.meter.folder) as program:
        with attach(program.pid):
            seconds = float(program.order("run", argument))
        program.child.communicate()
    return seconds * 1e9 / _calls(argument)


def _uprobes_ns(bench: Bench, program: Path) -> float | None:
    probes = f"uprobe:{program}:fib, uretprobe:{program}:fib {{ @ = count(); }}"
    result = process.run(["bpftrace", "-q", "-e", probes, "-c", program], bench.meter.folder,
                         stdin=f"run {UPROBES_ARGUMENT}\n".encode())
    return float(result.out.split()[0]) * 1e9 / _calls(UPROBES_ARGUMENT) if result.status == 0 else None


def _longest_answer_ms(server: Redis, meanwhile: Callable[[], object]) -> float:
    other = threading.Thread(target=meanwhile)
    longest = 0.0
    with server.client() as client:
        other.start()
        while other.is_alive():
            start = time.perf_counter()
            client.send(b"PING\r\n")
            assert client.recv(64) == b"+PONG\r\n"
            longest = max(longest, time.perf_counter() - start)
    return longest * 1e3


def attach(bench: Bench) -> None:
    """A call under -p beside one in a started program, and how long redis stops"""
    table, meter, argument = bench.table, bench.meter, FIB.argument(bench.size)
    plain, hooked = (bench.build(SOURCES / "timed_fib.c", how) for how in ("cc -O2", "cc -O2 -pg"))
    for name, program, options in ("-pg", hooked, ()), ("-P .", plain, ("-P", ".")):
        untraced, started, attached_to = meter.best(
            partial(_call_ns, bench, [plain], argument),
            partial(_call_ns, bench, [TRACER, "record", *options, program], argument),
            partial(_call_ns, bench, [program], argument, lambda pid: attached(bench.tracer, pid, *options)),
            effort=3)
        is_whole = bench.tracer.call_counts()["fib"] == _calls(argument)
        table.claim(f"{name}: attached, no call is dropped", is_whole)
        started, attached_to = started - untraced, attached_to - untraced
        table.row(f"{name}: started", started, "ns/call")
        table.row(f"{name}: attached", attached_to, "ns/call")
        table.row(f"{name}: attached / started", attached_to / started, "", at_most=1.1)
    if uprobes := _uprobes_ns(bench, plain):
        table.row("bpftrace, counting by uprobes", uprobes, "ns/call")
    else:
        table.heading("bpftrace can't set uprobes here")

    with redis_server(meter.folder) as server:
        command: list[Word] = [TRACER, "record", "-p", str(server.pid), "-P", ".", "--duration", "0.2"]
        quiet = [_longest_answer_ms(server, partial(time.sleep, 0.5)) for _ in range(meter.repeats)]
        traced = [_longest_answer_ms(server, partial(meter.once, command)) for _ in range(meter.repeats)]
        table.row("redis's slowest answer, untraced", max(quiet), "ms")
        table.row("the same while -P . attaches and detaches", max(traced), "ms", at_most=20)
