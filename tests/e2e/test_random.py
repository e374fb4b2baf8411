"""A few random programs. `make random` runs as many as you like."""
import pytest

from generator.trial import Settings, Trial


@pytest.mark.parametrize("seed", [*range(1, 5), *(pytest.param(seed, marks=pytest.mark.release_only)
                                                  for seed in [*range(5, 25), 57, 172, 319, 341, 610, 808,
                                                               971, 991, 2027])])
def test_trace_equals_the_programs_own_log(seed, tracer):
    trial = Trial(seed, Settings())
    print(trial.description)
    trial.check(tracer)


@pytest.mark.release_only
@pytest.mark.parametrize("seed, values", [*((seed, False) for seed in range(1, 9)),
                                          *((seed, True) for seed in (227, 358, 363, 396))])
def test_the_same_holds_for_patched_programs(seed, values, tracer):
    trial = Trial(seed, Settings(patch=True, values=values))
    print(trial.description)
    trial.check(tracer)
