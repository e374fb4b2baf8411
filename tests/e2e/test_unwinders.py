"""Throws, cancellation and walks through traced calls, with each unwinder."""
import shlex

import pytest

from harness.paths import BUILD
from harness.process import run
from harness.targets import AARCH64, ARMV7, X86_64
from harness.unwinders import UNWINDERS, link_flags, llvm_version, shared_library

pytestmark = pytest.mark.release_only

THROWN = "plain:unwound(inner:unwound(clean_up))"
ENDED = f"outer:unwound(middle:unwound({THROWN}) clean_up)"
SHAPES = {"throw": f"outer(middle({THROWN}) clean_up)",
          "rethrow": f"outer(middle:unwound({THROWN}) clean_up)",
          "walk": "outer(middle(plain(inner(walk clean_up))) clean_up)",
          "signal": "outer(middle(plain(inner(on_signal(walk) clean_up))) clean_up)",
          "exit": ENDED, "cancel": ENDED}


def works_untraced(way, unwinder, is_static, target):
    """The C library ends threads with the shared libgcc, whose context any other unwinder misreads."""
    is_arm = target.machine == "arm"
    if way in ("exit", "cancel"):
        if unwinder == "libgcc":
            return not is_static or is_arm
        return unwinder == "nongnu" and target.machine != "x86_64" and (is_arm or not is_static)
    if way == "signal" and unwinder == "llvm" and target == AARCH64:
        return llvm_version() < 19  # Under qemu, it crashes at the signal's frame.
    return not (way == "signal" and unwinder == "nongnu" and is_arm)


@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_program_behaves_as_untraced(tracer, target, unwinder, is_static):
    flags = shlex.join(link_flags(unwinder, is_static, target))
    program = tracer.build("unwinding/unwind.cpp", f"c++ -O2 -pg -pthread -rdynamic {flags}", target)
    for way, shape in SHAPES.items():
        if works_untraced(way, unwinder, is_static, target):
            untraced = run([*target.emulator, program, way], tracer.folder).check()
            assert "outer" in untraced.out
            assert tracer.record("--no-libcall", program, way).out == untraced.out, way
            assert [call.shape() for call in tracer.replay("--no-event").find("outer")] == [shape] * 3, way


@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_a_walk_finds_the_frames_that_it_does_untraced(tracer, target, unwinder, is_static):
    flags = shlex.join(link_flags(unwinder, is_static, target))
    if unwinder == "llvm" and target.machine == "arm":  # The C library's would mix two unwinders, and crash.
        flags += " -DWITHOUT_BACKTRACE"
    program = tracer.build("unwinding/walks.cpp", f"c++ -O1 -pg {flags}", target)
    untraced = run([*target.emulator, program], tracer.folder).check().out
    assert untraced.splitlines()[-1].count("walks") > 150
    assert tracer.record(program).out == untraced


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_so_does_one_by_an_unwinder_that_comes_with_a_plugin(tracer, unwinder):
    flags = shlex.join(link_flags(unwinder, False, X86_64))
    tracer.build("unwinding/walks.cpp", f"c++ -O1 -pg -shared -fPIC {flags}")
    host = tracer.build_text("host.c", """
        #include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("./walks", RTLD_NOW), "main"))(); }""")
    untraced = run([host], tracer.folder).check().out
    assert untraced.splitlines()[-1].count("walks") > 150
    assert tracer.record(host).out == untraced


def test_a_throw_passes_no_frame_of_a_stub_with_the_shared_libgcc(tracer):
    """libgcc asks for the object of each frame, and the program's definition sees that first."""
    text = """
        #include <dlfcn.h>
        #include <stdio.h>
        static int (*next)(void*, dl_find_object*), frames;
        [[gnu::no_instrument_function]] int _dl_find_object(void* pc, dl_find_object* found) noexcept {
          frames++;
          return next(pc, found);
        }
        void fall(int depth) { depth ? fall(depth - 1) : throw 1; }
        int main() {
          next = (decltype(next))dlsym(RTLD_NEXT, "_dl_find_object");
          for (int round = 0; round < 2; round++) try { frames = 0, fall(20); } catch (int) {}
          printf("%d", frames);
        }"""
    program = tracer.build_text("counts.cpp", text, "c++ -pg -rdynamic")
    untraced = run([program], tracer.folder).check().out
    assert int(untraced) > 40 and tracer.record(program).out == untraced
    assert [call.ending for call in tracer.replay().find("fall")] == ["unwound"] * 42


def test_a_program_finds_no_walker_that_it_lacks(tracer):
    text = """#include <dlfcn.h>
              int main(void) { return dlsym(0, "unw_backtrace") || dlsym(0, "_Unwind_Find_FDE") ||
                                      dlsym(0, "_Unwind_Backtrace"); }"""
    tracer.record(tracer.build_text("lacks.c", text, "cc -pg"))


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_signed_return_addresses(tracer, unwinder):
    flags = shlex.join(link_flags(unwinder, False, AARCH64))
    how = f"c++ -O2 -pg -pthread -rdynamic -mbranch-protection=pac-ret {flags}"
    program = tracer.build("unwinding/unwind.cpp", how, AARCH64)
    assert "caught 7 in outer, with 42" in tracer.record(program, "rethrow").out


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_rust_panic(tracer, unwinder):
    """rustc links libgcc first, so the others are preloaded."""
    program = tracer.build("unwinding/panic.rs")
    env = {"LD_PRELOAD": shared_library(unwinder)}
    untraced = run([program], tracer.folder, env).check()
    assert tracer.record("--no-libcall", program, env=env).out == untraced.out
    assert untraced.out.count("dropped\ncaught\n") == 3
    assert [call.ending for call in tracer.replay().find("panic::fail")] == ["unwound"] * 3


def test_the_stubs_entry_on_arm_ends_with_them():
    """Or a walk would take a library that has no table, and is mapped above them, for a stub."""
    table = run([ARMV7.tool("readelf"), "--unwind", BUILD / "lib/tracer/arm/libmcount.so"], BUILD).check().out
    *_, stubs, last = (line for line in table.splitlines() if line.startswith("0x"))
    assert "<tracer_stubs>" in stubs and last.endswith("[cantunwind]")
