"""The native ARM recorder on real kernels, with what qemu-user only imitates: signals, exec, a vDSO."""
import pytest

from generator.trial import Settings, Trial
from harness import cases
from harness.guest import GuestTracer
from harness.targets import AARCH64, ARMV7, THUMB

# They need the whole tool cross-compiled: `make test-boards`.
pytestmark = [pytest.mark.exhaustive, pytest.mark.release_only, pytest.mark.xdist_group("guests")]
BOARDS = [("armhf", ARMV7), ("armhf", THUMB), ("arm64", ARMV7), ("arm64", THUMB), ("arm64", AARCH64)]


def case_parameters():
    for case in cases.all_cases():
        kind = case.source.parent.name
        for kernel, target in BOARDS:
            if target == case.target and kind in ("core", "hazards"):
                yield pytest.param(kernel, case, id=f"{kernel} {case}")


@pytest.mark.parametrize("kernel, case", case_parameters())
def test_case(kernel, case, boot, tmp_path):
    cases.check(case, GuestTracer(tmp_path, guest=boot(kernel), triple=case.target.triple))


@pytest.mark.parametrize("patch", [False, True], ids=["instrumented", "patched"])
@pytest.mark.parametrize("seed", range(1, 21))
@pytest.mark.parametrize("kernel, target", BOARDS, ids=str)
def test_random_program(kernel, target, seed, patch, boot, tmp_path):
    tracer = GuestTracer(tmp_path, guest=boot(kernel), triple=target.triple)
    Trial(seed, Settings(targets=[target], patch=patch)).check(tracer)
