"""Measures the tracer, and prints each figure beside its target. Fails if any target is missed."""
import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from harness.paths import BUILD, TRACER
from harness.process import run

from . import attaching, futures, gate, instructions, locks, options, reading, recording, viewers
from .measure import Meter
from .subject import UFTRACE, Bench
from .table import Table

SECTIONS = {section.__name__: section for section in (
    recording.record, options.options, reading.read, reading.scale, reading.symbols, recording.patch,
    recording.modes, recording.compensate, recording.trigger, instructions.arm, viewers.viewers,
    futures.futures, gate.gate, locks.locks, attaching.attach, recording.billion)}


def describe_machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    versions = (run([tool, "--version"], BUILD).out.split()[:2] for tool in (str(TRACER), UFTRACE, "rustc"))
    tools = ", ".join(map(" ".join, versions))
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}; {tools}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument("--size", type=float, default=1, help="scales the workloads; the targets are for 1")
    parser.add_argument("--repeats", type=int, default=5, help="each time is the best of this many runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}; choose from {', '.join(SECTIONS)}")

    table = Table()
    print(describe_machine())
    print(f"Size {arguments.size:g}; wall times are the best of {arguments.repeats} runs or more.")
    for name in arguments.sections or SECTIONS:
        table.heading(f"== {name}: {SECTIONS[name].__doc__}")
        with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder, table.attempt():
            SECTIONS[name](Bench(Meter(Path(folder), arguments.repeats), table, arguments.size))
    print(f"\n{table.met} targets met, {table.missed} missed")
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
