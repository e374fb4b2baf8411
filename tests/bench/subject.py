"""One workload at one size, and the figures that several sections need."""
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from harness import compile
from harness.paths import TRACER
from harness.process import Word, run
from harness.tracer import Tracer, parse_call_counts

from .measure import Cost, Meter
from .table import Table
from .workloads import SOURCES, Workload

ONLY_FUNCTIONS = ("--no-libcall", "--no-event")
MOST_MEGABYTES = 64
UFTRACE = "uftrace"


@dataclass(frozen=True)
class Bench:
    meter: Meter
    table: Table
    size: float

    @property
    def tracer(self) -> Tracer:
        return Tracer(self.meter.folder)

    def build(self, source: Path, how: str) -> Path:
        return compile.build(source, self.meter.folder / how.replace(" ", "_"), how)

    @cached_property
    def _floor_program(self) -> Path:
        return self.build(SOURCES / "floor.c", "cc -O2")

    def floor_ns(self) -> float:
        """Two reads of the time-stamp counter, measured once."""
        return float(run([self._floor_program], self.meter.folder).check().out)


@dataclass
class Subject:
    bench: Bench
    workload: Workload
    times: float = 1  # The benchmark's size.

    @property
    def argument(self) -> int:
        return self.workload.argument(self.bench.size * self.times)

    def command(self, how: str) -> list[Word]:
        return [self.bench.build(self.workload.source, how), *self.workload.kind.split(), str(self.argument)]

    @cached_property
    def plain(self) -> list[Word]:
        return self.command(self.workload.compiler)

    @cached_property
    def instrumented(self) -> list[Word]:
        return self.command(f"{self.workload.compiler} {self.workload.instrumentation}")

    def recorder(self, *options: str, tool: Word = TRACER,
                 program: list[Word] | None = None) -> Callable[[], float]:
        """Times one recording, and leaves the trace in the folder, under the tool's default name."""
        command = [tool, "record", *ONLY_FUNCTIONS, *options, *(program or self.instrumented)]
        return lambda: self.bench.meter.once(command, writes=f"{Path(tool).name}.data*")

    def cost(self, *options: str) -> Callable[[], Cost]:
        """The same with nothing left out, as wall and CPU time."""
        command = [TRACER, "record", *options, *self.instrumented]
        return partial(self.bench.meter.cost, command, "tracer.data*")

    def recorded_calls(self, tool: Word = TRACER) -> Counter[str]:
        report = run([tool, "report", "-f", "call"], self.bench.meter.folder, time_limit_s=3600)
        return parse_call_counts(report.check().out)

    def trace_bytes(self) -> int:
        return (self.bench.meter.folder / "tracer.data").stat().st_size

    def begin(self) -> int:
        """Records everything, starts this workload's part of the table, and returns the count of calls."""
        self.recorder()()
        calls = self.recorded_calls().total()
        self.bench.table.heading(f"{self.workload.file}: {calls:,} calls")
        return calls

    def untraced_seconds(self) -> float:
        """Without instrumentation, so that the hooks count as part of a tracer's cost."""
        return self.bench.meter.once(self.plain)

    def added_ns(self, calls: int, *recorders: Callable[[], float]) -> list[float]:
        """What each adds to a call, and then the floor. A difference needs more runs than a ratio."""
        bench = self.bench
        untraced, *traced, floor = bench.meter.best(self.untraced_seconds, *recorders, bench.floor_ns,
                                                    effort=3)
        return [*((seconds - untraced) * 1e9 / calls for seconds in traced), floor]
