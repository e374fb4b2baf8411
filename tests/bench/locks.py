"""What it costs to record who blocked whom, and to read that."""
import json

from harness.paths import TRACER

from .subject import MOST_MEGABYTES, Bench, Subject
from .workloads import FIB, Workload

MOST_COST = 1.1
MOST_NOISE = 1.03


def _locking(kind: str, count: int) -> Workload:
    return Workload("locks.c", "cc -O2 -pthread", "-pg", lambda size: round(count * size), kind=kind)


QUEUE = _locking("queue", 1_000_000)
# In the bare loops at least two calls in five are of lock functions, and the program does nothing else.
COSTS = {"2,000 steps under a lock": (_locking("working", 200_000), MOST_COST),
         "bare: a queue with a condition": (QUEUE, MOST_COST),
         "bare: one lock, one thread": (_locking("alone", 2_000_000), MOST_COST),
         "bare: one lock, four threads": (_locking("contended", 2_000_000), MOST_COST),
         "bare: 65,536 locks": (_locking("striped", 2_000_000), MOST_COST),
         "no locks": (FIB, MOST_NOISE)}


def locks(bench: Bench) -> None:
    """Recording with the default options, as a multiple of --no-locks; the readers' memory"""
    table, meter = bench.table, bench.meter
    for name, (workload, most) in COSTS.items():
        subject = Subject(bench, workload)
        without, default = meter.least(subject.cost("--no-locks"), subject.cost())
        table.row(f"{name}: wall", default.wall / without.wall, "x", most)
        table.row(f"{name}: CPU", default.cpu / without.cpu, "x", most)
    for times in (1, 10):
        Subject(bench, QUEUE, times).cost()()
        rows = json.loads(bench.tracer.output("report", "--locks", "--format", "json"))
        table.heading(f"a queue: {sum(row['waits'] for row in rows):,} waits on its lock")
        for reader in ("report --locks", "replay"):
            peak = meter.megabytes([TRACER, *reader.split()])
            table.row(f"{reader}: peak memory", peak, "MB", MOST_MEGABYTES)
