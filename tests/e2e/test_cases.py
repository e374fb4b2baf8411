"""Every file in tests/programs/ that has a `// build:` line, on each target and in each mode."""
import pytest

from harness import cases


def parameter(case):
    # One build of each program for each target is enough to take the sanitizers through the host code.
    sampled = case.build == case.header.lines("build")[-1] and case.mode.name == "libcall" \
        and case.target.name != "armv7"
    return pytest.param(case, id=str(case), marks=[] if sampled else pytest.mark.release_only)


@pytest.mark.parametrize("case", map(parameter, cases.all_cases()))
def test_case(case, tracer):
    cases.check(case, tracer)
