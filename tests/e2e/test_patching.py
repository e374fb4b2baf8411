"""-P, and the patches that catch library calls."""
import re

import pytest

from harness.process import run
from harness.targets import AARCH64, ARMV7, THUMB, X86_64

QUIET = ("--no-libcall", "--no-event")
REASONS = {
    "loop": "a jump leads into", "loop_to_entry": "a loop leads back", "other_path": "another path starts",
    "entered_from_afar": "a jump leads into", "table": "a table may lead", "pointer": "a table may lead",
    "early_call": "a call returns into", "jrcxz": "can't be moved", "tbb": "can't be moved",
    "replacing": "it replaces its own return address", "undecodable": "can't be decoded",
}


def untraced(program, target):
    return run([*target.emulator, program], program.parent).check().out


def test_each_kind_of_entry_is_moved_or_refused(tracer, target):
    program = tracer.build("patch/entries.c", "cc -O2", target)
    recorded = tracer.record("-P", ".", "--no-event", program)
    assert recorded.out == ""
    names = re.findall(r" T ((?:moved|refused)_\w+)", run([target.tool("nm"), program], tracer.folder).out)
    refused = {name for name in names if name.startswith("refused")}
    assert refused and len(refused) < len(names)
    counts = tracer.call_counts()
    assert {name: counts[name] for name in names} == {name: 0 if name in refused else 2 for name in names}
    assert {call.name for call in tracer.replay().calls() if call.ending} == {"reading"}
    assert counts["getpid"] == (2 if target == X86_64 else 0)

    reasons = dict(re.findall(r"patches of (\w+) \(1\): (.*)", tracer.output("info")))
    assert set(reasons) == refused
    for name, reason in reasons.items():
        assert REASONS[name.removeprefix("refused_")] in reason, name
    assert f"patched {len(names) - len(refused) + 3} functions and refused {len(refused)}\n" in recorded.err


@pytest.mark.parametrize("flags", ["", "-static-libgcc -static-libstdc++"])
def test_a_fault_in_a_moved_instruction_unwinds(tracer, target, flags):
    how = f"c++ -O2 -fnon-call-exceptions -rdynamic {flags}"
    program = tracer.build("patch/fault_at_entry.cpp", how, target)
    expected = untraced(program, target)
    assert expected == ("caller main " if target in (ARMV7, THUMB) else "caller main " * 2 + "caught " * 2)
    assert tracer.record("-P", "^load", *QUIET, program).out == expected
    assert tracer.call_counts().total() == (1 if target in (ARMV7, THUMB) else 4)


def test_registers_that_a_caller_counts_on_survive(tracer, target):
    program = tracer.build("patch/kept_registers.c", "cc -O2 -fipa-ra", target)
    assert tracer.record("-P", ".", *QUIET, program).out == untraced(program, target)
    assert tracer.call_counts()["leaf"] == 260


@pytest.mark.parametrize("target, how", [
    (X86_64, "cc -fpatchable-function-entry=5 -fcf-protection"),
    (X86_64, "cc -pg -mfentry -mnop-mcount -fno-pie -no-pie"),
    (THUMB, "cc -fpatchable-function-entry=2"),
    (AARCH64, "cc -fpatchable-function-entry=1 -mbranch-protection=standard"),
], ids=str)
def test_room_from_the_compiler_lets_a_loop_start_a_function(tracer, target, how):
    text = """__attribute__((noinline)) void drain(volatile int *left) { while (--*left) continue; }
              int main(void) { int left = 3; drain(&left); return left; }"""
    tracer.record("-P", "drain", *QUIET, tracer.build_text("room.c", text, f"{how} -Os", target))
    assert tracer.call_counts() == {"drain": 1}


def test_an_xray_sled_takes_the_jump(tracer):
    how = "clang -O2 -Xclang -fxray-instrument -Xclang -fxray-instruction-threshold=1"  # Links no runtime.
    tracer.record("-P", ".", *QUIET, tracer.build("core/prologues.c", how))
    assert tracer.call_counts()["check"] == 39


def build_plugin(tracer, target=X86_64, flags=""):
    how = f"cc -L. -llinked -Wl,-rpath,$ORIGIN {flags}"
    return tracer.build("patch/plugin.c", how, target, ["linked -DLINKED", "opened -DOPENED"])


def test_libraries_are_patched_as_they_load_and_no_code_stays_writable(tracer, target):
    program = build_plugin(tracer, target)
    recorded = tracer.record("-P", "main", "-P", ".@liblinked;.@libopened", program)
    assert recorded.out == untraced(program, target)
    counts = tracer.call_counts()
    wanted = {"main": 1, "small": 0, "linked_outer": 1, "linked_inner": 1, "opened_start": 2, "opened": 2}
    assert {name: counts[name] for name in wanted} == wanted


@pytest.mark.parametrize("options, traced", [
    ("-P .", {"main", "small"}),
    ("-P . -U small", {"main"}),
    ("-P . -U . -P small", {"small"}),
    ("-P . -Z 50", {"main"}),
    ("--match glob -P *_in*@liblinked", {"linked_inner"}),
])
def test_choosing_functions(tracer, options, traced):
    tracer.record(*options.split(), *QUIET, build_plugin(tracer))
    assert set(tracer.call_counts()) == traced


def test_an_instrumented_function_is_traced_once(tracer):
    recorded = tracer.record("-P", "main;small", *QUIET, build_plugin(tracer, flags="-pg"))
    assert tracer.call_counts() == {"main": 1, "small": 1}
    assert "patched 0 functions" in recorded.err


@pytest.mark.parametrize("options, message", [
    ([], "`-P .`"), (["-P", "(a"], "-P (a: "), (["-P", "@libc"], "give a pattern"),
    (["-U", "main"], "has no instrumentation"), (["-P.", "--with-syms", "gone"], "--with-syms gone: "),
])
def test_wrong_use_is_explained(tracer, options, message):
    result = tracer.run("record", *options, build_plugin(tracer))
    assert (result.status, result.out) == (125, "") and message in result.err


def test_a_pattern_that_matches_nothing_is_reported(tracer):
    assert "-P linked_outer matched no function in the program" in \
        tracer.record("-P", "linked_outer", build_plugin(tracer)).err


@pytest.mark.release_only
def test_python_runs_patched(tracer):
    recorded = tracer.record("-P", ".", "/usr/bin/python3", "-S", "-c", "print(sorted({3, 1, 2}))")
    assert recorded.out == "[1, 2, 3]\n"
    patched, refused = (int(count.replace(",", "")) for count in
                        re.findall(r"patched (\S+) functions and refused (\S+)", recorded.err)[0])
    assert patched > 1000 and refused < patched / 20
    assert tracer.call_counts()["Py_BytesMain"] == 1


LINKS = {
    X86_64: ["cc", "cc -fno-plt", "clang -fno-plt", "cc -fno-pie -no-pie", "cc -fuse-ld=gold",
             "cc -fuse-ld=mold", "clang -fuse-ld=lld -Wl,-z,now", "cc -fcf-protection -Wl,-z,ibtplt",
             "clang -fuse-ld=lld -Wl,-z,retpolineplt", "clang -fuse-ld=lld -Wl,-z,retpolineplt,-z,now"],
    ARMV7: ["cc -Wl,--long-plt,-z,now", "clang -fuse-ld=lld"],
    THUMB: ["cc", "cc -fuse-ld=gold", "clang -fuse-ld=mold"],
    AARCH64: ["cc -fno-plt", "cc -fuse-ld=gold", "clang -fuse-ld=mold",
              "clang -fuse-ld=lld -mbranch-protection=standard"],
}


@pytest.mark.release_only
@pytest.mark.parametrize("target, how", [(key, how) for key in LINKS for how in LINKS[key]], ids=str)
def test_library_calls_are_caught_and_pointers_stay_equal(tracer, target, how):
    assert tracer.record(tracer.build("patch/imports.c", f"{how} -O2 -pg", target)).out == "equal\n"
    counts = tracer.call_counts()
    assert [counts[name] for name in ("getuid", "puts", "dlsym")] == [5, 1, 2]
    assert not {"mcount", "_mcount", "__gnu_mcount_nc", "__libc_start_main", "__monstartup"} & set(counts)


def test_a_function_with_sve_arguments_is_left_alone(tracer):
    """A system call of the runtime's would clear their upper parts."""
    text = """#include <arm_sve.h>
              __attribute__((noipa)) svint32_t twice(svint32_t x) { return svadd_x(svptrue_b32(), x, x); }
              int main(void) { return svaddv(svptrue_b32(), twice(svdup_s32(1))) != 2 * svcntw(); }"""
    how = "cc -O2 -march=armv8.2-a+sve"
    tracer.record("-P", ".", *QUIET, tracer.build_text("patched.c", text, how, AARCH64))
    assert "patches of twice (1): it has a calling convention of its own" in tracer.output("info")
    tracer.record(*QUIET, tracer.build_text("hooked.c", text, f"{how} -pg", AARCH64))
    assert "exits of twice (1): it has a calling convention of its own" in tracer.output("info")
