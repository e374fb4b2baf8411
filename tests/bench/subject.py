"""One workload at one size, and the figures that several sections need."""
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import compile
from harness.paths import TRACER
from harness.process import Word, run
from harness.tracer import Tracer, parse_call_counts

from .measure import Meter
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
        return [self.bench.build(self.workload.source, how), str(self.argument)]

    @cached_property
    def plain(self) -> list[Word]:
        return self.command(self.workload.compiler)

    @cached_property
    def instrumented(self) -> list[Word]:
        return self.command(f"{self.workload.compiler} {self.workload.instrumentation}")

    @cached_property
    def plain_seconds(self) -> float:
        """Without instrumentation, so that the hooks count as part of a tracer's cost."""
        return self.bench.meter.seconds(self.plain)

    def recorder(self, *options: str, tool: Word = TRACER,
                 program: list[Word] | None = None) -> Callable[[], float]:
        """Times one recording, and leaves the trace in the folder, under the tool's default name."""
        command = [tool, "record", *ONLY_FUNCTIONS, *options, *(program or self.instrumented)]
        return lambda: self.bench.meter.once(command, writes=f"{Path(tool).name}.data*")

    def recorded_calls(self, tool: Word = TRACER) -> Counter[str]:
        report = run([tool, "report", "-f", "call"], self.bench.meter.folder, time_limit_s=3600)
        return parse_call_counts(report.check().out)

    def trace_bytes(self) -> int:
        return (self.bench.meter.folder / "tracer.data").stat().st_size

    def begin(self) -> "Recording":
        """Records everything, and starts this workload's part of the table."""
        self.recorder()()
        recording = Recording(self.plain_seconds, self.recorded_calls().total())
        self.bench.table.heading(f"{self.workload.file}: {recording.calls:,} calls, "
                                 f"{self.plain_seconds:.3f} s untraced")
        return recording


@dataclass(frozen=True)
class Recording:
    plain_seconds: float
    calls: int

    def added_ns(self, seconds: float) -> float:
        """For each call, by a run that took so long."""
        return (seconds - self.plain_seconds) * 1e9 / self.calls
