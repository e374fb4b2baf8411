"""How often `--fail-above` is right on a busy machine."""
import contextlib
import sys
from pathlib import Path

from harness.process import Result, started

from .subject import Bench
from .workloads import SOURCES

BUSY_PROCESSES = 2
RUNS = 7
LIMIT = "10%"


def gate(bench: Bench) -> None:
    """The gate for CI, beside two busy processes"""
    trials = 4 * bench.meter.repeats
    packets = str(max(1, round(10_000 * bench.size)))
    usual, renamed, slower = (bench.build(SOURCES / "pipeline.c", f"cc -O2 -pg {flag}".strip())
                              for flag in ("", "-DCHECKSUM=digest", "-DPASSES=5"))

    def compare(program: Path) -> Result:
        for trace, build in ("base", usual), ("other", program):
            bench.tracer.record("--repeat", str(RUNS), "-d", trace, build, packets)
        return bench.tracer.run("report", "-d", "base", "--diff", "other", "--fail-above", LIMIT)

    with contextlib.ExitStack() as busy:
        for _ in range(BUSY_PROCESSES):
            busy.enter_context(started([sys.executable, "-c", "while True: pass"], bench.meter.folder))
        rounds = [[compare(program) for program in (usual, renamed, slower)] for _ in range(trials)]
    same, with_new_name, grown = zip(*rounds)
    unit = f"of {trials}"
    for label, results in ("the same build", same), ("a renamed function", with_new_name):
        bench.table.row(f"false alarms: {label}", sum(result.status != 0 for result in results), unit,
                        at_most=trials // 20)
    caught = sum(result.status == 1 and "main > verify > checksum: +" in result.err for result in grown)
    bench.table.row("25% slower: caught, by its path", caught, unit, at_least=trials - trials // 20)
