"""One seed: invent a program, build it, run it with and without the tracer, and compare."""
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from harness.process import run
from harness.targets import TARGETS, Target
from harness.tracer import Tracer

from . import toolchain
from .compare import compare
from .filters import choose_filter, compare_filtered
from .invent import invent, look_at_stacks
from .log import Log, read_log
from .model import Hazard
from .shown_values import ValueCheck

MOST_REFUSED = 0.2


@dataclass(frozen=True)
class Settings:
    targets: Sequence[Target] = tuple(TARGETS.values())
    compilers: Sequence[str] = tuple(toolchain.COMPILERS)
    without: Sequence[Hazard] = ()
    patch: bool = False  # Build without instrumentation, and record with -P.
    values: bool = False  # Record with -a, and compare arguments and results.
    varies_unwinder: bool = True  # A guest has only libgcc.
    filters: int = 1  # How many random filters to record with, and compare with reading.
    record_options: Sequence[str] = ()
    behaviour_only: bool = False  # For options under which the trace is rightly incomplete.


class Trial:
    def __init__(self, seed: int, settings: Settings) -> None:
        random = Random(seed)
        target = settings.targets[seed % len(settings.targets)]
        weights = [toolchain.COMPILERS[name] for name in settings.compilers]
        [compiler] = random.choices(settings.compilers, weights)
        hazards = frozenset(hazard for hazard in Hazard if random.random() < 0.6)
        hazards -= {*settings.without, *toolchain.IMPOSSIBLE.get(toolchain.SUFFIXES[compiler], [])}
        self.settings = settings
        self.random = random
        # A timer's handler shows a fiber running at times that differ from run to run.
        self.filters = 0 if {Hazard.TIMER, Hazard.FIBERS} <= hazards else settings.filters
        self.options = ["--no-libcall"] * random.randint(0, 1)
        self.program = invent(random, compiler, hazards)
        self.toolchain = toolchain.choose(random, target, compiler, not settings.patch, settings.values)
        look_at_stacks(random, self.program, hazards)
        if settings.varies_unwinder:
            self.toolchain = toolchain.vary_unwinder(random, self.toolchain, self.program)
        if settings.patch:
            self.options += ["-P", "."] + ["-P", f".@lib{toolchain.LIBRARY}.so"] * self.program.has_library
        self.options += ["-a"] * settings.values + list(settings.record_options)
        self.description = " ".join([f"seed {seed}: {self.toolchain};", "record", *self.options]) + "; " + \
            " ".join(sorted(hazard.name.lower() for hazard in hazards))

    def run_untraced(self, folder: Path) -> Log:
        program = toolchain.build(self.program, self.toolchain, folder)
        result = run([*self.toolchain.target.emulator, program], folder)
        assert result.status == 0, f"even untraced, the program exits {result.status}: {result.err}"
        return read_log(folder / "log")

    def refused(self, log: Log, info: str) -> set[str]:
        """The functions that tracer says it didn't patch. Every other call must be in the trace."""
        refused = set(re.findall(r"^# patches of (?:program::)?(\w+) ", info, re.M))
        called = {step.stack[-1] for steps in log.steps.values() for step in steps}
        # A silent function may be a single instruction, which leaves no room for a patch.
        roomy = called & {function.name for function in self.program.functions if not function.is_silent}
        assert len(refused & roomy) <= MOST_REFUSED * len(roomy), f"not patched: {sorted(refused & roomy)}"
        return refused

    def check(self, tracer: Tracer) -> None:
        untraced = self.run_untraced(tracer.folder)
        tracer.record(*self.options, "./program")
        log = read_log(tracer.folder / "log")
        assert log.behaviour() == untraced.behaviour(), "the program behaves differently when it is traced"
        replay = tracer.replay("--no-event")
        if self.settings.behaviour_only:
            return
        # rustc's functions are local, so its optimiser drops what goes unused: results, or a string's length.
        may_be_dropped = not self.settings.patch or self.toolchain.compiler == "rustc"
        may_be_unavailable = self.toolchain.optimises and may_be_dropped
        refused = self.refused(log, tracer.output("info")) if self.settings.patch else set()
        compare(log, replay, refused,
                ValueCheck(self.program, may_be_unavailable) if self.settings.values else None)
        for _ in range(self.filters):
            compare_filtered(tracer, self.options, choose_filter(self.random, replay),
                             self.toolchain.has_static_unwinder)
