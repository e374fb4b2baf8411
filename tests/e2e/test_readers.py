"""Functions that read return addresses, their own or their callers', get the real ones."""
import re

import pytest

from harness.process import run
from harness.targets import AARCH64, ARMV7, THUMB, X86_64

pytestmark = pytest.mark.release_only

LINK = "-fno-omit-frame-pointer -Wno-frame-address -rdynamic -L. -lplain -Wl,-rpath,$ORIGIN"
LIBRARY = ["plain -O2 -DLIBRARY -fno-omit-frame-pointer -Wno-frame-address"]
PRINTED = {"own": "inner", "outer": "inner outer", "library": "middle", "both": "inner middle",
           "jump": "middle", "off": "inner outer", "walk": "inner middle outer"}


def exhaustive(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def shapes(tracer, program, way, *options):
    assert tracer.record(*options, program, way).out == f"{PRINTED[way]} \n" * 3, way
    shown = tracer.replay("--no-event", "--no-libcall").find("outer")
    assert len(shown) == 3
    [shape] = {call.shape() for call in shown}
    return shape


# For ARM and AArch64, gcc gives a null pointer for any level above 0.
@pytest.mark.parametrize("target, how", [
    (X86_64, "cc -O2 -pg"), (X86_64, "clang -O0 -pg"), (X86_64, "cc -O2 -pg -mfentry"),
    (THUMB, "clang -O2 -pg"), (AARCH64, "clang -O2 -pg -mbranch-protection=pac-ret"),
    exhaustive(X86_64, "cc -O0 -pg"), exhaustive(X86_64, "clang -O2 -pg"), exhaustive(ARMV7, "clang -O2 -pg"),
    exhaustive(ARMV7, "clang -O0 -pg"), exhaustive(THUMB, "clang -O0 -pg"),
    exhaustive(AARCH64, "clang -O0 -pg")], ids=str)
def test_callers_are_real_and_keep_their_exits(tracer, target, how):
    program = tracer.build("unwinding/callers.c", f"{how} {LINK}", target, LIBRARY)
    assert shapes(tracer, program, "outer") == "outer(middle(inner(second(first(print) print))))"
    assert shapes(tracer, program, "library") == "outer(middle(inner(print)))"
    assert shapes(tracer, program, "jump") == "outer(middle(inner:exit unknown(jumper:unwound(print))))"
    assert shapes(tracer, program, "off") == "outer(middle:exit unknown(inner:exit unknown))"
    lost = ":exit unknown" if target == X86_64 else ""  # Elsewhere its own is in a register.
    assert shapes(tracer, program, "both") == f"outer(middle(inner{lost}(both{lost}(print print))))"


@pytest.mark.parametrize("target, how", [
    (X86_64, "cc -O2"), (X86_64, "cc -O0"), (AARCH64, "cc -O2"), (AARCH64, "cc -O0"), (ARMV7, "cc -O2"),
    (THUMB, "clang -O0"), exhaustive(X86_64, "clang -O0"), exhaustive(AARCH64, "clang -O0"),
    exhaustive(ARMV7, "cc -O0"), exhaustive(ARMV7, "clang -O0"), exhaustive(ARMV7, "clang -O2"),
    exhaustive(THUMB, "clang -O2")], ids=str)
def test_a_loop_over_frame_pointers_finds_the_callers(tracer, target, how):
    program = tracer.build("unwinding/callers.c", f"{how} -pg {LINK}", target, LIBRARY)
    assert shapes(tracer, program, "walk").replace(":exit unknown", "?") == \
        "outer?(middle?(inner?(walker?(print print print))))"


@pytest.mark.parametrize("target", [X86_64, THUMB], ids=str)
def test_a_function_with_no_symbol_or_unwind_entry_gets_real_addresses(tracer, target):
    text = """
        #include <stdio.h>
        #define TRACED __attribute__((noinline)) static
        TRACED char* reader(void) { __asm__ volatile(""); return __builtin_return_address(1); }
        TRACED long middle(void) { return reader() - (char*)reader; }
        int main(void) { printf("%ld", middle()); }"""
    how = "clang -O1 -pg -s -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -w"
    program = tracer.build_text("stripped.c", text, how, target)
    assert tracer.record(program).out == run([*target.emulator, program], tracer.folder).check().out


def test_patched_functions_get_real_addresses(tracer, target):
    program = tracer.build("unwinding/callers.c", f"clang -O2 {LINK}", target, LIBRARY)
    assert shapes(tracer, program, "own", "-P", ".") == "outer(middle(inner(own:exit unknown print)))"
    assert "own (1): it reads its own return address" in tracer.output("info")
    assert shapes(tracer, program, "outer", "-P", ".") == "outer(middle(inner(second(first(print) print))))"


@pytest.mark.parametrize("compiler", ["cc -O2", "clang -O0"])
def test_with_two_kinds_of_hook_the_exit_is_known(tracer, compiler):
    how = f"{compiler} -pg -finstrument-functions {LINK}"
    program = tracer.build("unwinding/callers.c", how, X86_64, LIBRARY)
    assert shapes(tracer, program, "own") == "outer(middle(inner(own print)))"


RACE = """
    #include <pthread.h>
    #include <stdlib.h>
    static int *volatile shared, turn;
    __attribute__((noinline)) void make(void) { shared = malloc(sizeof *shared); __asm__(""); }
    __attribute__((noinline)) void inner(void) { *shared = 1; }
    __attribute__((noinline)) void outer(void) { inner(); __asm__(""); }
    void* visit(void* unused) { outer(); __atomic_store_n(&turn, 1, __ATOMIC_RELAXED); return unused; }
    int main(void) {
      pthread_t thread;
      make();
      pthread_create(&thread, NULL, visit, NULL);
      while (!__atomic_load_n(&turn, __ATOMIC_RELAXED)) sched_yield();
      outer();
      return pthread_join(thread, NULL);
    }"""


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_a_race_is_reported_with_the_real_callers(tracer, compiler):
    program = tracer.build_text("race.c", RACE, f"{compiler} -O1 -pg -fsanitize=thread -pthread")
    env = {"TSAN_OPTIONS": "symbolize=0:print_summary=0:exitcode=0"}

    def frames(report):
        return re.findall(r"#\d+ .*?\(([^/()]+\+0x\w+)\)", report)

    untraced = frames(run([program], tracer.folder, env).err)
    assert len(untraced) >= 9
    assert frames(tracer.record(program, env=env).err) == untraced
    shown = tracer.replay("--no-event", "--no-libcall").find("outer")
    assert [call.shape() for call in shown] == ["outer(inner)"] * 2
