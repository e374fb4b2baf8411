"""What recording costs with the options that people use, beside uftrace with the same ones."""
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.paths import TRACER
from harness.process import Word

from .subject import UFTRACE, Bench, Subject
from .workloads import FIB, JSON, RUST, TWO_THREADS, Workload


def _habit(kind: str, count: int) -> Workload:
    return Workload("habits.c", "cc -O2 -g -fno-builtin -pthread", "-pg", lambda size: round(count * size),
                    kind=kind)


VALUES = _habit("values", 1_000_000)
CLUTTER = _habit("clutter", 1000)
OTHER_HOOKS = replace(CLUTTER, instrumentation="-finstrument-functions")
EXCEPTIONS = Workload("exceptions.cpp", "c++ -O2", "-pg", lambda size: round(40_000 * size))
JSON_WITH_TYPES = Workload("json.cpp", "c++ -O2 -g", "-pg", lambda size: round(4000 * size))


@dataclass(frozen=True)
class Mode:
    name: str
    workload: Workload | None  # None for Python.
    options: str
    most_wall: float | None
    most_cpu: float | None
    launcher: str = ""


MODES = (
    Mode("C", FIB, "", 0.25, 0.33),
    Mode("C++", JSON, "", 0.25, 0.33),
    Mode("Rust", RUST, "", 0.25, 0.33),
    Mode("one CPU", FIB, "", 0.33, 0.33, "taskset -c 0"),
    Mode("threads", TWO_THREADS, "", 0.33, 0.33),
    Mode("library calls", _habit("library", 1_000_000), "", 0.25, 0.33),
    Mode("the system clock", FIB, "--clock mono", 0.5, 0.5),
    Mode("one argument", VALUES, "-A scale@arg1", 0.33, 0.5),
    Mode("all values", VALUES, "-a", 0.5, 0.5),
    Mode("all values, C++", JSON_WITH_TYPES, "-a", None, None),
    Mode("all values but pointees, C++", JSON_WITH_TYPES, "-a --no-deref", None, None),
    Mode("page faults", _habit("values", 100_000), "-T scale@read=page-fault", None, None),
    Mode("distant frames", _habit("far", 1_000_000), "", 0.33, 0.5),
    Mode("exceptions", EXCEPTIONS, "", 1, 1),
    Mode("one function", CLUTTER, "-F of_interest", 0.25, 0.25),
    Mode("a recursive function", CLUTTER, "-F clutter", None, None),
    Mode("a short function", VALUES, "-F scale", None, None),
    Mode("not a subtree", CLUTTER, "-N clutter", 0.25, 0.25),
    Mode("not two leaves", _habit("values", 4_000_000), "-N scale -N initial", 0.25, 0.25),
    Mode("two levels", CLUTTER, "-D 2", 0.25, 0.25),
    Mode("two levels after a shallow start", _habit("phases", 200_000), "-D 2", None, None),
    Mode("a limit that shows many calls, Rust", RUST, "-D 6", None, None),
    Mode("a limit on patched Rust", replace(RUST, instrumentation=""), "-P . -D 5", None, None),
    Mode("a limit that hides nothing", CLUTTER, "-D 20", None, None),
    Mode("the other hooks", OTHER_HOOKS, "", None, None),
    Mode("the other hooks", OTHER_HOOKS, "-D 2", None, None),
    Mode("slow calls", CLUTTER, "-t 1ms", 0.5, 0.75),
    Mode("slow calls with values", CLUTTER, "-t 1ms -a", None, None),
    Mode("one patched function", replace(VALUES, instrumentation=""), "-P scale", 0.33, 0.5),
    Mode("frames of many sizes", _habit("sizes", 1_000_000), "", 0.33, 0.5),
    Mode("short threads", _habit("threads", 3000), "", 0.5, 0.5),
    Mode("forks", _habit("forks", 1000), "", 0.5, 0.5),
    Mode("execs", _habit("execs", 300), "", 0.33, 0.33),
    Mode("Python, start to end", None, "-P .", 1, 1.5),
)
PYTHON: list[Word] = ["/usr/bin/python3", "-c", "pass"]


def _compare(bench: Bench, mode: Mode) -> None:
    subject = Subject(bench, mode.workload) if mode.workload else None
    plain, traced = (subject.plain, subject.instrumented) if subject else (PYTHON, PYTHON)
    launcher = mode.launcher.split()
    tools: list[Word] = [TRACER, UFTRACE]
    # uftrace copies no objects that pointers point to, and so has no such option.
    options = mode.options, mode.options.replace("--no-deref", "")
    recorders = (partial(bench.meter.cost, [*launcher, tool, "record", *words.split(), *traced],
                         f"{Path(tool).name}.data*") for tool, words in zip(tools, options))
    base, ours, theirs = bench.meter.least(partial(bench.meter.cost, [*launcher, *plain]), *recorders)
    label = f"{mode.name}, {mode.options}" if mode.options else mode.name
    bench.table.row(f"{label}: wall", (ours.wall - base.wall) / (theirs.wall - base.wall), "", mode.most_wall)
    bench.table.row(f"{label}: CPU", (ours.cpu - base.cpu) / (theirs.cpu - base.cpu), "", mode.most_cpu)


def options(bench: Bench) -> None:
    """The time that tracer adds, as a share of what uftrace adds with the same options"""
    for mode in MODES:
        with bench.table.attempt():
            _compare(bench, mode)
