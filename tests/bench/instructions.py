"""What a call costs on ARM, where emulated time means nothing."""
import shlex
from pathlib import Path

from harness import compile
from harness.guest import COUNTING, Guest, RemoteTracer, booted
from harness.targets import AARCH64, ARMV7, THUMB, Target

from .subject import ONLY_FUNCTIONS, Bench
from .workloads import SOURCES

BOARDS = {"armhf": ((ARMV7, THUMB), 110), "arm64": ((AARCH64,), 90)}


def _build(folder: Path, target: Target, how: str, source: str = "counted_fib.c") -> Path:
    return compile.build(SOURCES / source, folder / f"{target} {how}", how, target)


def _count(bench: Bench, guest: Guest, target: Target, at_most: int) -> None:
    folder, table = bench.meter.folder, bench.table
    tracer = RemoteTracer(folder, guest=guest)

    def on_board(*words: str | Path) -> float:
        return float(guest.shell(f"cd /tmp && {shlex.join(map(str, words))}").check().out)

    def traced(program: Path, *options: str) -> float:
        return float(tracer.record(*ONLY_FUNCTIONS, *options, program).out)

    table.heading(target.name)
    plain, hooked = (_build(folder, target, how) for how in ("cc -O2", "cc -O2 -pg"))
    base = on_board(plain)
    table.row("tracer, with the generic timer", traced(hooked) - base, "instr.", at_most=at_most)
    table.claim("it counts every call", tracer.call_counts()["fib"] == 635_621 + 242_785)
    clang_plain, clang_hooked = (_build(folder, target, how) for how in ("clang -O2", "clang -O2 -pg"))
    table.row("the same, built by clang", traced(clang_hooked) - on_board(clang_plain), "instr.")
    table.row("-P fib", traced(plain, "-P", "^fib$") - base, "instr.")
    table.row("--clock kernel: the system clock", traced(hooked, "--clock", "kernel") - base, "instr.")
    table.row("--clock none", traced(hooked, "--clock", "none") - base, "instr.")
    table.row("-A fib@arg1", traced(hooked, "-A", "fib@arg1") - base, "instr.", at_most=160)
    for option in ("-D", "1"), ("-N", "fib"):
        table.row(f"{' '.join(option)}: filtered out", traced(hooked, *option) - base, "instr.", at_most=40)
    table.row("-H fib: hidden", traced(hooked, "-H", "fib") - base, "instr.")
    table.row("--disable", traced(hooked, "--disable") - base, "instr.")
    all_plain, all_hooked = (_build(folder, target, how, "board_fib.c") for how in ("cc -O2", "cc -O2 -pg"))
    all_base = on_board(all_plain)
    table.row("the whole board, streaming over ssh", traced(all_hooked) - all_base, "instr.", at_most=340)
    table.claim("it counts every call", tracer.call_counts()["fib"] == 2_692_537 + 242_785)
    table.row("the whole board, with --ring 1M", traced(all_hooked, "--ring", "1M") - all_base, "instr.")
    if target == AARCH64:  # Debian has no uftrace for armhf.
        guest.install("uftrace", "arm64")
        table.row("uftrace", on_board("uftrace", "record", *ONLY_FUNCTIONS, hooked) - base, "instr.")
        table.row("the whole board, with uftrace",
                  on_board("uftrace", "record", *ONLY_FUNCTIONS, all_hooked) - all_base, "instr.")


def arm(bench: Bench) -> None:
    """The instructions added to a call, in its thread and on the whole board, on emulated ARM kernels"""
    for board, (targets, at_most) in BOARDS.items():
        folder = bench.meter.folder / board
        folder.mkdir()
        with booted(board, folder, bench.meter.folder, COUNTING) as guest:
            for target in targets:
                with bench.table.attempt():
                    _count(bench, guest, target, at_most)
