"""The usual call never leaves the runtime's assembly. test_boards.py checks the same on real ARM kernels."""
import pytest

from harness import fast_path
from harness.paths import BUILD
from harness.targets import AARCH64, ARMV7, X86_64

pytestmark = pytest.mark.release_only


def runtime_for(target):
    return BUILD / "lib/tracer" / target.machine / "libmcount.so"


@pytest.mark.parametrize("kind", ["gcc", "clang", "rustc", "patched"])
def test_calls_stay_in_assembly(tracer, target, kind):
    fast_path.check_calls_stay_in_assembly(tracer, target, kind, runtime_for(target))


@pytest.mark.parametrize("clock", ["kernel", "none"])
def test_with_any_clock(tracer, target, clock):
    fast_path.check_calls_stay_in_assembly(tracer, target, "gcc", runtime_for(target), ["--clock", clock])


def test_with_a_function_of_interest_beneath_another(tracer):
    fast_path.check_calls_stay_in_assembly(tracer, X86_64, "gcc", runtime_for(X86_64),
                                           ["-P", "^main$", "-F", "^(main|outer|leaf)$"])


def test_with_signed_return_addresses(tracer):
    fast_path.check_calls_stay_in_assembly(tracer, AARCH64, "signed", runtime_for(AARCH64))


# The long burst goes round the ring once, so that the word at the interrupted cursor looks free again.
@pytest.mark.parametrize("burst", [2, pytest.param(70_000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("kind", ["gcc", "patched"])
@pytest.mark.parametrize("machine", [ARMV7, AARCH64], ids=str)
def test_signal_at_each_instruction(tracer, machine, kind, burst):
    fast_path.check_signal_at_each_instruction(tracer, machine, kind, runtime_for(machine), burst)


@pytest.mark.parametrize("kind", ["gcc", "patched"])
def test_with_an_argument(tracer, target, kind):
    fast_path.check_arguments_stay_in_assembly(tracer, target, kind, runtime_for(target))


def record_interrupted(tracer, *options):
    program = tracer.build("recording/interrupted.c", "cc -O2 -g -pg")
    rounds = int(tracer.record("--no-libcall", *options, program).out)
    replay = tracer.replay("--no-event")
    assert rounds > 400
    return rounds, replay


@pytest.mark.parametrize("options, of_outer", [
    ("-A add|intruder@arg1,arg2/i32 -R add@retval/i64 -A outer@arg1/s", "<unreadable {:#x}>"),
    pytest.param("-a", '{}, "a few words"', marks=pytest.mark.exhaustive)])
def test_values_survive_a_signal_at_each_instruction(tracer, options, of_outer):
    rounds, replay = record_interrupted(tracer, *options.split())
    assert [call.arguments for call in replay.find("add")] == [f"{n}, 1000" for n in range(rounds)]
    assert [call.result for call in replay.find("add")] == [str(n + 1000) for n in range(rounds)]
    outers = [call.arguments for call in replay.find("outer")]
    assert outers[1:] == [of_outer.format(n) for n in range(1, rounds)]  # The first has a null pointer.
    intruders = [call.arguments.partition(",")[0] for call in replay.find("intruder")]
    assert intruders == ["-7"] * (rounds - 306)  # Not in the warm-up, or the last round of each stretch.
    assert all(parent.name == "inner" for parent, call in replay.edges() if call.name == "add")


@pytest.mark.parametrize("options, shape", [
    ("-N inner", "outer"), *(pytest.param(*case, marks=pytest.mark.exhaustive) for case in [
        ("-D 2", "outer(inner)"), ("-F inner", "inner(add)"), ("-H inner", "outer(add)")])])
def test_filters_survive_a_signal_at_each_instruction(tracer, options, shape):
    # With a colour, the handler's call is reported although it is hidden.
    rounds, replay = record_interrupted(tracer, "-T", "intruder@hide,color=red", *options.split())
    [roots] = replay.threads.values()
    assert [call.shape() for call in roots] == [shape] * rounds
