"""The section on async programs."""
from functools import partial
from pathlib import Path

from harness.paths import TRACER
from harness.process import Word, run
from harness.tracer import parse_call_counts

from .measure import Cost
from .subject import MOST_MEGABYTES, ONLY_FUNCTIONS, Bench
from .workloads import SOURCES

DEBUG = "rustc --edition 2021 -g -Z instrument-mcount"
RELEASE = f"{DEBUG} -O"
MOST_SLOWDOWN = 1.1
READERS = ("report", "graph", "replay", "replay --slowest 1 tasks::bare", "dump --perfetto")


def _disguised(program: Path) -> Path:
    """The same code, without the symbol by which the recorder knows that it has futures."""
    copy = program.with_name("disguised")
    copy.write_bytes(program.read_bytes().replace(b"async_fn_resumed", b"ASYNC_FN_RESUMED"))
    copy.chmod(0o755)
    return copy


def _costs(bench: Bench, how: str, kind: str, count: int) -> list[Cost]:
    """Of recording with no options: without the futures' states, and with them."""
    program = bench.build(SOURCES / "tasks.rs", how)
    commands = ([TRACER, "record", each, kind, str(count)] for each in (_disguised(program), program))
    return bench.meter.least(*(partial(bench.meter.cost, command, "tracer.data*") for command in commands))


def futures(bench: Bench) -> None:
    """What the states of futures add to a recording, and the memory of --async with 1,000 tasks alive"""
    table, meter = bench.table, bench.meter
    for build, how, count in (("debug", DEBUG, 20_000), ("release", RELEASE, 500_000)):
        without, usual = _costs(bench, how, "requests", round(count * bench.size))
        table.row(f"requests, {build} build: wall time", usual.wall / without.wall, "x", MOST_SLOWDOWN)
        table.row("  CPU time", usual.cpu / without.cpu, "x", MOST_SLOWDOWN)
    count = round(2_000_000 * bench.size)
    without, usual = _costs(bench, RELEASE, "bare", count)
    table.row("futures that only wait: wall time", usual.wall / without.wall, "x")
    table.row("  added to each poll", (usual.wall - without.wall) * 1e9 / (2 * count), "ns")

    count = 2 * round(5_000_000 * bench.size)
    table.heading(f"{count:,} futures")
    program = bench.build(SOURCES / "tasks.rs", RELEASE)
    meter.once([TRACER, "record", *ONLY_FUNCTIONS, program, "bare", str(count)], writes="tracer.data*")
    report: list[Word] = [TRACER, "report", "--async", "-f", "call"]
    calls = parse_call_counts(run(report, meter.folder, time_limit_s=3600).check().out)
    table.claim("report --async counts them all", calls["tasks::bare"] == calls["tasks::query"] == count // 2)
    table.row("  time", meter.once(report), "s")
    for reader in READERS:
        peak = meter.megabytes([TRACER, *reader.split(), "--async"])
        table.row(f"{reader}: peak memory", peak, "MB", MOST_MEGABYTES)
