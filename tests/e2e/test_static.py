"""Static programs, which get the runtime by ptrace, or under an emulator from the runtime's own loader."""
from dataclasses import replace

import pytest

from harness import cases
from harness.process import run
from harness.targets import ARMV7

# Of the others, most need a dynamic linker or a sanitizer's library.
LINKABLE = set("""control.c daemon_fds.c deep.c drap.c dummy.c dummy.rs exc_static_rt.cpp fiber_ring.c
    fiber_throw.cpp fork_then_thread.c fp_scalar.c jump_then_callback.c own_malloc.c prologues.c
    rs_panic.rs sig_altstack_jump.c sig_storm.c sigkill.c spawn_exec.c spawn_mix.c thread_cancel.cpp
    thread_churn.c threads.cpp vec_first_call.c""".split())
IN_EVERY_RUN = {"dummy.c", "exc_static_rt.cpp", "own_malloc.c", "spawn_mix.c"}
ON_THE_HOST = {"dummy.rs", "spawn_exec.c", "thread_cancel.cpp", "thread_churn.c", "jump_then_callback.c"}


def parameter(case):
    name, is_native = case.source.name, not case.target.qemu
    flag = "-C target-feature=+crt-static" if case.source.suffix == ".rs" else "-static"
    last_build = [build for build in case.header.lines("build") if "-finstr" not in build][-1]
    is_usual = case.build == last_build and case.target.name != "armv7" and (
        name in IN_EVERY_RUN or (is_native and name in ON_THE_HOST))
    marks = [*([] if is_usual else [pytest.mark.exhaustive]),
             *([] if is_native and name == "dummy.c" else [pytest.mark.release_only])]
    return pytest.param(replace(case, build=f"{case.build} {flag}"), id=str(case), marks=marks)


@pytest.mark.parametrize("case", [parameter(case) for case in cases.all_cases()
                                  if case.source.name in LINKABLE and case.mode.name == "mcount"
                                  and "-finstrument-functions" not in case.build])
def test_case(case, tracer):
    cases.check(case, tracer)
    assert not (tracer.folder / "gmon.out").exists()


@pytest.mark.release_only
@pytest.mark.parametrize("how, options", [
    ("musl-gcc -static", ["-P", "."]), ("cc -static", ["-P", "."]), ("cc -pg -static-pie", []),
    ("cc -static -finstrument-functions", [])])
def test_other_kinds(tracer, how, options):
    assert tracer.record(*options, tracer.build("core/dummy.c", how)).out == "f begins\nin g\nf ends\n"
    replay = tracer.replay("--no-event")
    assert replay.only("f") in replay.only("main").children and replay.only("g") in replay.only("f").children
    assert (None, replay.only("main")) in replay.edges() and {call.ending for call in replay.calls()} == {""}


@pytest.mark.release_only
def test_arm_code_reaches_the_hook_through_a_veneer(tracer):
    tracer.record(tracer.build("core/dummy.c", "cc -O2 -static -finstrument-functions", ARMV7))
    assert tracer.replay("--no-event").only("main").shape() == "main(f(g))"


@pytest.mark.release_only
def test_it_is_itself_and_is_traced_also_when_a_script_starts_it(tracer):
    program = tracer.build_text("own.c", """
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) { return !puts(realpath("/proc/self/exe", NULL)); }""", "cc -pg -static")
    result = tracer.record("--force", "sh", "-c", f"{program}; exec ./own")
    assert result.out.split() == [str(program)] * 2 and "left out" not in result.err
    assert tracer.call_counts()["main"] == 2


@pytest.mark.release_only
def test_a_stripped_one_needs_its_copy(tracer):
    program = tracer.build("core/dummy.c", "cc -pg -static")
    run(["strip", "-o", "bare", program], tracer.folder).check()
    refused = tracer.run("record", "./bare")
    assert refused.status == 125 and "--with-syms" in refused.err
    tracer.record("--with-syms", program, "./bare")
    assert tracer.replay("--no-event", "--with-syms", program).only("main").shape() == "main(f(g))"
