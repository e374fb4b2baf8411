"""Every file in tests/programs/ that has a `// build:` line, on each target and in each mode."""
import pytest

from harness import cases


def is_long(case):
    counts = [count for _, count in case.header.pairs("calls", "=")]
    return "?" in counts or sum(map(int, counts)) > 50_000 or case.source.name == "rs_panic.rs"


def parameter(case):
    is_last_build = case.build == case.header.lines("build")[-1]
    if case.mode.name == "libcall":
        in_every_run = is_last_build and case.target.name != "armv7" and not is_long(case)
    elif is_long(case):
        in_every_run = is_last_build and case.target.name != "thumb"
    else:
        in_every_run = is_last_build or not case.target.qemu or case.source.parent.name == "core"
    # These are enough to take the sanitizers through the host code.
    is_sanitized = case.mode.name == "libcall" and (not case.target.qemu or case.source.parent.name == "core")
    marks = [*([] if in_every_run else [pytest.mark.exhaustive]),
             *([] if is_sanitized else [pytest.mark.release_only])]
    return pytest.param(case, id=str(case), marks=marks)


@pytest.mark.parametrize("case", map(parameter, cases.all_cases()))
def test_case(case, tracer):
    cases.check(case, tracer)
