"""Jumps out of calls that no function of the C library makes."""
import pytest

from harness.paths import PROGRAMS

JUMPS = "hazards/builtin_jump_then_callback.c"


def check_callbacks(tracer, *words):
    tracer.record("--no-event", *words)
    assert tracer.replay().only("main").shape().count("unwound) callback") == 2


@pytest.mark.release_only
@pytest.mark.parametrize("build, options",
                         [("cc -O0 -pg", ""), ("cc -O2", "-P ^(main|outer|jumper|callback)$")])
def test_a_built_in_jump_ends_the_calls_that_it_leaves(tracer, target, build, options):
    check_callbacks(tracer, *options.split(), tracer.build(JUMPS, build, target))


@pytest.mark.release_only
@pytest.mark.parametrize("build", ["cc -O2 -pg -static", "clang -O2 -finstrument-functions"])
def test_so_it_does_in_other_builds(tracer, build):
    check_callbacks(tracer, tracer.build(JUMPS, build))


@pytest.mark.release_only
def test_so_it_does_in_a_module_whose_scan_is_cached(tracer):
    source = (PROGRAMS / JUMPS).read_text()
    program = tracer.build_text("large.c", source + '__asm__(".text; .fill 200000, 1, 0xcc");')
    for _ in range(2):
        check_callbacks(tracer, program)


@pytest.mark.release_only
def test_a_callback_after_it_is_not_hidden_with_those_calls(tracer):
    tracer.record("-N", "outer", tracer.build(JUMPS, "cc -O2 -pg"))
    assert tracer.call_counts()["callback"] == 2


@pytest.mark.release_only
def test_so_does_one_in_inline_assembly(tracer):
    source = (PROGRAMS / JUMPS).read_text()
    jump = 'asm volatile("mov (%0), %%rbp; mov 16(%0), %%rax; mov %%rax, %%rsp; jmp *8(%0)" ::"D"(landing))'
    assert "__builtin_longjmp(landing, 1)" in source
    check_callbacks(tracer, tracer.build_text("own.c", source.replace("__builtin_longjmp(landing, 1)", jump)))
