"""A thread follows -D only while that pays. Here it changes its mind every few calls."""
import pytest

from generator.filters import compare_filtered
from generator.model import Hazard
from generator.trial import Settings, Trial
from harness.paths import BRIEFLY_REVIEWING_TRACER
from harness.targets import X86_64
from harness.tracer import Tracer

pytestmark = pytest.mark.release_only
FILTERS = ["-D 3", "-D 6", "-F one -D 2", "-F one -D 4", "-F one|two -D 3", "-H two|three -D 4",
           "-N four -D 5", "-F one|two -N three -D 3", "-F attempt -H one -D 3"]


@pytest.fixture
def tracer(tmp_path):
    assert BRIEFLY_REVIEWING_TRACER.exists(), "run make brief-reviews"
    return Tracer(tmp_path, BRIEFLY_REVIEWING_TRACER)


@pytest.mark.parametrize("hooks, patches", [("-pg", []), ("", ["-P", "."])])
def test_recording_agrees_with_reading_where_functions_recur(tracer, hooks, patches):
    program = tracer.build("filters/tangle.c", f"cc -O2 {hooks}")
    record = ["--no-libcall", "--no-event", *patches]
    for seed in map(str, range(1, 5)):
        tracer.record(*record, "-d", "whole.data", program, seed)
        for options in map(str.split, FILTERS):
            tracer.record(*record, *options, program, seed)
            recorded, read = (tracer.output("replay", "-f", "none", "--no-event", *words).splitlines()
                              for words in ([], ["-d", "whole.data", *options]))
            assert recorded == read != [], (seed, options)


@pytest.mark.parametrize("seed", range(1, 5))
def test_and_in_random_programs(tracer, seed):
    trial = Trial(seed, Settings(targets=[X86_64], compilers=["c++"], without=[Hazard.TIMER], filters=0))
    print(trial.description)
    trial.check(tracer)
    for depth in "3", "5":
        compare_filtered(tracer, trial.options, ["-D", depth], trial.toolchain.has_static_unwinder)
