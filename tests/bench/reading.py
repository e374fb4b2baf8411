"""Sections on reading, and on how time and memory grow."""
from functools import partial
from pathlib import Path

from harness import compile
from harness.paths import TRACER
from harness.process import Word

from .subject import MOST_MEGABYTES, ONLY_FUNCTIONS, UFTRACE, Bench, Subject
from .workloads import WORKLOADS

# How many times as fast as uftrace each must be.
READERS = {"report": 15, "graph": 15, "dump --flame-graph": 15, "replay": 8, "dump --chrome": 8,
           "replay -t 1ms": 10}
MOST_GROWTH = 1.1  # Linear growth is 1. The rest is room for noise.


def read(bench: Bench) -> None:
    """Each reader beside uftrace's, on its own trace of the same run, with the output discarded"""
    table, meter = bench.table, bench.meter
    for workload in WORKLOADS:
        subject = Subject(bench, workload)
        subject.begin()
        subject.recorder(tool=UFTRACE)()
        for reader, speedup in READERS.items():
            with table.attempt():
                ours, theirs = meter.best(partial(meter.once, [TRACER, *reader.split()]),
                                          partial(meter.once, [UFTRACE, *reader.split()]))
                label = f"{reader}: {ours:.3f} s, uftrace {theirs:.2f} s"
                table.row(label, theirs / ours, "x", at_least=speedup)
                table.row("  peak memory", meter.megabytes([TRACER, *reader.split()]), "MB", MOST_MEGABYTES)


def scale(bench: Bench) -> None:
    """At ten times the size, memory stays flat and time grows no faster than the calls"""
    table, meter = bench.table, bench.meter
    for workload in WORKLOADS:
        small, large = Subject(bench, workload), Subject(bench, workload, times=10)
        small.recorder()()
        small_calls = small.recorded_calls().total()
        growth = large.begin() / small_calls
        report = partial(meter.once, [TRACER, "report"])
        record_small, report_small, record_large, report_large = meter.best(small.recorder(), report,
                                                                            large.recorder(), report)
        slowdowns = {"record": record_large / record_small, "report": report_large / report_small}
        for command, slowdown in slowdowns.items():
            table.row(f"{command}: growth of time / growth of calls", slowdown / growth, "", MOST_GROWTH)
        recorder = meter.own_megabytes([TRACER, "record", *ONLY_FUNCTIONS, *large.instrumented])
        table.row("record: peak memory", recorder, "MB", MOST_MEGABYTES)
        for reader in READERS:
            with table.attempt():
                peak = meter.megabytes([TRACER, *reader.split()])
                table.row(f"{reader}: peak memory", peak, "MB", MOST_MEGABYTES)


def _many_functions(count: int) -> str:
    """It calls them all if it has an argument, and otherwise none."""
    return "".join([*(f"int function_{i}(int x) {{ return x + {i}; }}\n" for i in range(count)),
                    "int (*all[])(int) = {", *(f"function_{i},\n" for i in range(count)), "};\n",
                    "int main(int argc, char** argv) {\n",
                    f"  for (int i = 0; argc > 1 && i < {count}; i++) all[i](i);\n}}\n"])


def symbols(bench: Bench) -> None:
    """A program with 100,000 functions and DWARF 5"""
    table, meter, count = bench.table, bench.meter, round(100_000 * bench.size)
    program = compile.build_text("many.c", _many_functions(count), meter.folder, "clang -gdwarf-5 -pg")

    def record_seconds(tool: Word, *words: Word) -> float:
        return meter.seconds([tool, "record", *words], writes=f"{Path(tool).name}.data*")

    table.row("record, calling none of them", record_seconds(TRACER, program), "s", at_most=0.5)
    table.row("  uftrace, with --srcline", record_seconds(UFTRACE, "--srcline", program), "s")
    ours, theirs = meter.least(partial(meter.cost, [TRACER, "record", program, "all"], "tracer.data*"),
                               partial(meter.cost, [UFTRACE, "record", program, "all"], "uftrace.data*"))
    table.row("record, calling each once", ours.wall, "s")
    table.row("  over uftrace's", ours.wall / theirs.wall, "", at_most=1)
    table.row("  uftrace, with --srcline", record_seconds(UFTRACE, "--srcline", program, "all"), "s")
    table.row("report --srcline", meter.seconds([TRACER, "report", "--srcline"]), "s", at_most=2)
    table.row("  uftrace", meter.seconds([UFTRACE, "report", "--srcline"]), "s")
    located = bench.tracer.output("report", "--srcline").count("many.c:")
    table.claim("every function has its line", located > count)
