"""The native ARM recorder on real kernels, with what qemu-user only imitates: signals, exec, a vDSO."""
import pytest

from generator.trial import Settings, Trial
from harness import cases
from harness.guest import GuestTracer
from harness.targets import AARCH64, ARMV7, THUMB

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("guests")]
BOARDS = [("armhf", ARMV7), ("armhf", THUMB), ("arm64", ARMV7), ("arm64", THUMB), ("arm64", AARCH64)]


def marks(in_every_run):
    return [] if in_every_run else [pytest.mark.exhaustive]


def is_sample(case):
    """One build of each program, unless it may make so many calls that it is slow under emulation."""
    counts = [count for _, count in case.header.pairs("calls", "=")]
    is_short = "?" not in counts and sum(map(int, counts)) < 5000
    return case.build == case.header.lines("build")[-1] and case.mode.name == "libcall" and is_short


def case_parameters():
    for case in cases.all_cases():
        kind = case.source.parent.name
        for kernel, target in BOARDS:
            if target == case.target and kind in ("core", "hazards"):
                usual = target == THUMB if kernel == "armhf" else (kind, target) == ("core", ARMV7)
                usual = usual and is_sample(case)
                yield pytest.param(kernel, case, id=f"{kernel} {case}", marks=marks(usual))


@pytest.mark.parametrize("kernel, case", case_parameters())
def test_case(kernel, case, boot, tmp_path):
    cases.check(case, GuestTracer(tmp_path, guest=boot(kernel), triple=case.target.triple))


@pytest.mark.parametrize("kernel, target, seed", [
    pytest.param(kernel, target, seed, marks=marks(kernel == "armhf" and seed == 1))
    for kernel, target in BOARDS for seed in range(1, 21)], ids=str)
def test_random_program(kernel, target, seed, boot, tmp_path):
    tracer = GuestTracer(tmp_path, guest=boot(kernel), triple=target.triple)
    Trial(seed, Settings(targets=[target])).check(tracer)
