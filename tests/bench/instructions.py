"""What a call costs on ARM, where emulated time means nothing."""
from harness import compile
from harness.targets import TARGETS, Target

from .subject import ONLY_FUNCTIONS, Bench
from .workloads import FIB

SMALL, LARGE, CALLS_BETWEEN = 10, 14, 1219 - 177


def _count(bench: Bench, target: Target, flags: str, argument: int) -> int:
    """qemu logs one line for each instruction."""
    program = compile.build(FIB.source, bench.meter.folder, f"cc -O2 {flags}", target)
    log = bench.meter.folder / "instructions.log"
    stepping = {"QEMU_SINGLESTEP": "1", "QEMU_LOG": "exec,nochain", "QEMU_LOG_FILENAME": str(log)}
    force = [] if flags else ["--force"]
    bench.tracer.record(*ONLY_FUNCTIONS, *force, program, str(argument), env=stepping)
    with log.open("rb") as lines:
        return sum(line.startswith(b"Trace") for line in lines)


def arm(bench: Bench) -> None:
    """The instructions that tracing adds to a call, under emulation, without those in the kernel"""
    for target in (target for target in TARGETS.values() if target.qemu):
        traced, plain = (_count(bench, target, flags, LARGE) - _count(bench, target, flags, SMALL)
                         for flags in ("-pg", ""))
        bench.table.row(target.name, (traced - plain) / CALLS_BETWEEN, "instructions")
