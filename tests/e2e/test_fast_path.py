"""The usual call never leaves the runtime's assembly. test_boards.py checks the same on real ARM kernels."""
import pytest

from harness import fast_path
from harness.paths import BUILD
from harness.targets import AARCH64, ARMV7

pytestmark = pytest.mark.release_only


def runtime_for(target):
    return BUILD / "lib/tracer" / target.machine / "libmcount.so"


@pytest.mark.parametrize("kind", ["gcc", "clang", "rustc", "patched"])
def test_calls_stay_in_assembly(tracer, target, kind):
    fast_path.check_calls_stay_in_assembly(tracer, target, kind, runtime_for(target))


@pytest.mark.parametrize("clock", ["mono", "none"])
def test_with_any_clock(tracer, target, clock):
    fast_path.check_calls_stay_in_assembly(tracer, target, "gcc", runtime_for(target), ["--clock", clock])


def test_with_signed_return_addresses(tracer):
    fast_path.check_calls_stay_in_assembly(tracer, AARCH64, "signed", runtime_for(AARCH64))


# The long burst goes round the ring once, so that the word at the interrupted cursor looks free again.
@pytest.mark.parametrize("burst", [2, pytest.param(70_000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("kind", ["gcc", "patched"])
@pytest.mark.parametrize("machine", [ARMV7, AARCH64], ids=str)
def test_signal_at_each_instruction(tracer, machine, kind, burst):
    fast_path.check_signal_at_each_instruction(tracer, machine, kind, runtime_for(machine), burst)
