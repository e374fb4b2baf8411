"""Checks of the runtime's assembly, by way of breakpoints in it. They suit any tracer, here or on a guest."""
import re
from collections.abc import Sequence
from pathlib import Path

from .compile import compile_in
from .paths import BUILD, PROGRAMS
from .process import run
from .targets import Target
from .tracer import Tracer

# How the calls are compiled.
KINDS = {"gcc": "cc -O2 -pg", "clang": "clang -O2 -pg", "patched": "cc -O2",
         "rustc": "rustc -O -Z instrument-mcount --crate-type lib -C panic=abort --emit obj",
         "signed": "cc -O2 -pg -mbranch-protection=pac-ret"}


def patches_for(kind: str) -> list[str]:
    return ["-P", "^(outer|pass_on|leaf)$"] if kind == "patched" else []


def build(tracer: Tracer, target: Target, kind: str) -> Path:
    tool, *flags = KINDS[kind].split()
    source = PROGRAMS / "recording" / ("calls.rs" if tool == "rustc" else "calls.c")
    compile_in(tracer.folder, [*target.compiler(tool), *flags, *(["-fPIC", "-c"] if tool != "rustc" else []),
                               str(source), "-o", "calls.o"])
    compile_in(tracer.folder, [*target.compiler("cc"), "-O1", str(PROGRAMS / "recording/breakpoints.c"),
                               "calls.o", "-o", "breakpoints"])
    return tracer.folder / "breakpoints"


def functions_of(runtime: Path) -> dict[str, range]:
    listing = run(["nm", "--print-size", "--defined-only", runtime], BUILD).check().out
    return {name: range(int(start, 16), int(start, 16) + int(size, 16))
            for start, size, name in re.findall(r"^(\w+) (\w+) \w (\w+)$", listing, re.M)}


def check_calls_stay_in_assembly(tracer: Tracer, target: Target, kind: str, runtime: Path,
                                 options: Sequence[str] = ()) -> None:
    """A round may rightly need C++, when the ring's time base has run out. Most don't."""
    program, functions = build(tracer, target, kind), functions_of(runtime)
    slow_paths = [str(functions[name].start) for name in ("tracer_enter", "tracer_leave")]
    assert int(tracer.record(*options, *patches_for(kind), program, "count", *slow_paths).out) > 50
    calls = tracer.replay("--no-event").find("outer")
    assert {call.shape() for call in calls} == {"outer(pass_on(leaf) strtol)"} and len(calls) == 101
    assert all(call.ending == "" for outer in calls for call in [outer, *outer.children])


def check_arguments_stay_in_assembly(tracer: Tracer, target: Target, kind: str, runtime: Path) -> None:
    check_calls_stay_in_assembly(tracer, target, kind, runtime, ["-A", "^(outer|leaf)$@arg1/i32"])
    assert {call.arguments for name in ("outer", "leaf") for call in tracer.replay().find(name)} == {"5"}


def check_signal_at_each_instruction(tracer: Tracer, target: Target, kind: str, runtime: Path, burst: int,
                                     options: Sequence[str] = ()) -> None:
    """For ARM and AArch64, whose instructions all have one size."""
    program, functions = build(tracer, target, kind), functions_of(runtime)
    is_arm = "__gnu_mcount_nc" in functions
    hook = "tracer_thunk_hook" if kind == "patched" else "__gnu_mcount_nc" if is_arm else "_mcount"
    for name in hook, "tracer_return_preserving" if kind == "patched" and not is_arm else "tracer_return":
        numbers = map(str, (burst, functions[name].start, functions[name].stop))
        printed = tracer.record(*options, *patches_for(kind), program, "burst", *numbers).out
        rounds, hits, leaves = map(int, printed.split())
        assert hits >= 25 and leaves == hits * burst
        counts = tracer.call_counts()
        assert (counts["outer"], counts["pass_on"], counts["leaf"]) == (rounds, rounds, rounds + leaves)
