"""What `record` and `live` put into a trace, and how they treat the program."""
import json
import os
import re
import shutil
import time

import pytest

from harness.live import recording
from harness.paths import ROOT
from harness.targets import ARMV7, X86_64

EARLIER = (ROOT / "tests/data/format-1.data").read_bytes()


def test_a_child_of_vfork_is_told_from_its_parent_after_many_signals(tracer):
    """The trap flag raises one after each instruction on the way to the system call."""
    program = tracer.build_text("storm.c", """
        #include <signal.h>
        #include <unistd.h>
        void tick(void) {}
        void on_step(int number) { for (int i = 0; i < 20; i++) tick(); }
        void in_child(void) {}
        int main(void) {
          signal(SIGTRAP, on_step);
          __asm__ volatile("pushf; orw $0x100, (%rsp); popf");
          const pid_t child = vfork();
          __asm__ volatile("pushf; andw $~0x100, (%rsp); popf");
          if (child == 0) in_child(), _exit(0);
        }""", "cc -pg -Wl,-z,now")
    tracer.record("--no-libcall", "--no-event", program)
    parent, child = tracer.replay().threads.values()
    assert "in_child" in child[0].shape() and "in_child" not in parent[0].shape()


def test_live_shows_a_triggers_backtrace(tracer):
    shown = tracer.run("-T", "g@backtrace", tracer.build("core/dummy.c")).check().out
    assert re.search(r"backtrace .* main.*\n.*backtrace .* f\b", shown), shown


def test_dummy_shows_puts_under_g(tracer, target):
    program = tracer.build("core/dummy.c", target=target)
    result = tracer.run("--no-sched", program).check()
    assert re.search(r"\|     g\(\) \{\n *\d+\.\d+ [um ]s .*\|       puts\(\)", result.out), result.out
    assert ("running it under qemu" in result.err) == bool(target.qemu)
    assert sorted(os.listdir(tracer.folder)) == ["dummy"], "no trace and no gmon.out"


def test_an_arm_trace_reads_with_the_program_gone(tracer):
    program = tracer.build("core/dummy.rs", target=ARMV7)
    tracer.record(program)
    program.unlink()
    f = tracer.replay().only("dummy::f")
    assert f.duration_ns and "dummy::g" in [child.name for child in f.children]


@pytest.mark.parametrize("clock", ["auto", "kernel"])
def test_durations_lie_between_the_programs_own_readings(tracer, clock):
    program = tracer.build("recording/timed.c", "cc -O2 -pg")
    printed = tracer.record("--no-libcall", "--clock", clock, program).out
    readings = [tuple(map(int, line.split())) for line in printed.splitlines()]
    calls = map(json.loads, tracer.output("dump", "--json").splitlines())
    durations = [call["total_ns"] for call in calls if call["name"] == "timed"]
    replayed = tracer.replay().find("timed")
    assert len(durations) == len(replayed) == len(readings) == 6
    for (inside, around), duration, shown in zip(readings, durations, replayed):
        slack = 100 + inside // 5000  # CLOCK_MONOTONIC is steered.
        assert inside - slack <= duration <= around + slack
        assert 0 <= duration - shown.duration_ns <= duration // 1000  # Replay stops at three decimals.


@pytest.mark.parametrize("clock, name", [("mono", "CLOCK_MONOTONIC"), ("mono_raw", "CLOCK_MONOTONIC_RAW"),
                                         ("boot", "CLOCK_BOOTTIME")])
def test_times_are_those_of_the_named_clock(tracer, clock, name):
    program = tracer.build_text("clocks.c", """
        #include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        __attribute__((no_instrument_function)) static void show(int clock) {
          struct timespec time;
          clock_gettime(clock, &time);
          printf("%ld.%09ld ", time.tv_sec, time.tv_nsec);
        }
        __attribute__((noipa)) void nap(void) { usleep(2000); }
        int main(int, char** argv) { show(atoi(argv[1])), nap(), show(atoi(argv[1])); }""", "cc -O2 -pg")
    printed = tracer.record("--no-libcall", "--clock", clock, program, str(getattr(time, name))).out
    before, after = map(float, printed.split())
    start = re.search(r"(\d+\.\d+) .* nap\(", tracer.output("replay", "-f", "time"))
    assert before - 1e-6 <= float(start[1]) <= after - 2e-3 + 1e-6
    assert re.search(rf"\b{name}\b", tracer.output("info"))
    assert tracer.replay().only("nap").children[0].name.startswith("linux:schedule")


def test_streams_arguments_and_status_are_the_programs(tracer):
    script = 'read line; echo "$line" "$@"; echo oops >&2; ls /proc/$$/fd; exit 7'
    result = tracer.run("record", "--force", "sh", "-c", script, "sh", "-d", "[a,b]", "", stdin=b"hello\n")
    assert (result.status, result.out) == (7, "hello -d [a,b] \n0\n1\n2\n")
    assert result.err.startswith("oops\n")


def test_a_script_needs_no_force_and_its_late_child_is_traced(tracer):
    tracer.build("core/dummy.c")
    script = tracer.folder / "start"
    script.write_text("#!/bin/sh\n(sleep 0.3; ./dummy) &\n")
    script.chmod(0o755)
    tracer.record(script)
    assert tracer.call_counts("--no-libcall") == {"main": 1, "f": 1, "g": 1}


def test_the_previous_trace_is_kept(tracer):
    program = tracer.build("core/dummy.c")
    tracer.record(program)
    first = (tracer.folder / "tracer.data").read_bytes()
    summary = tracer.record("--no-libcall", program).err
    assert (tracer.folder / "tracer.data.old").read_bytes() == first
    assert "recorded 3 calls in 1 thread to tracer.data" in summary and "next: tracer replay" in summary


def setuid(tracer):
    program = tracer.build("core/dummy.c")
    program.chmod(0o4755)
    return program


def not_executable(tracer):
    program = tracer.build("core/dummy.c")
    program.chmod(0o644)
    return program


@pytest.mark.parametrize("words, status, says", [
    (lambda tracer: ["./missing"], 127, ["./missing", "no such program"]),
    (lambda tracer: [not_executable(tracer)], 126, ["dummy", "chmod +x"]),
    (lambda tracer: [tracer.build("core/dummy.c", "cc -pg -Wl,-I/nowhere")], 127, ["interpreter"]),
    (lambda tracer: ["-d", "no/trace", tracer.build("core/dummy.c")], 125, ["no/trace", "no folder"]),
    (lambda tracer: ["-d", ".", tracer.build("core/dummy.c")], 125, ["is a folder"]),
    (lambda tracer: [tracer.build("core/dummy.c", "cc")], 125, ["dummy", "-pg", "instrument-mcount"]),
    (lambda tracer: [tracer.build("core/dummy.c", "cc -pg -static -s")], 125, ["dummy", "statically linked"]),
    (lambda tracer: [setuid(tracer)], 125, ["dummy", "setuid"]),
    (lambda tracer: ["--sysroot", "/nowhere", tracer.build("core/dummy.c", target=ARMV7)], 125, ["/nowhere"]),
])
def test_bad_input_gets_its_cause_and_leaves_the_trace(tracer, words, status, says):
    (tracer.folder / "tracer.data").write_bytes(EARLIER)
    result = tracer.run("record", *words(tracer))
    assert result.status == status and not result.out
    assert all(phrase in result.err for phrase in says), result.err
    assert (tracer.folder / "tracer.data").read_bytes() == EARLIER
    assert set(os.listdir(tracer.folder)) <= {"tracer.data", "dummy"}


def test_a_missing_emulator_is_named_with_its_package(tracer):
    result = tracer.run("record", tracer.build("core/dummy.c", target=ARMV7), env={"PATH": "/nowhere"})
    assert result.status == 125 and "qemu-arm" in result.err and "qemu-user" in result.err


@pytest.mark.release_only
def test_the_runtime_is_found_in_any_folder_and_named_when_missing(tracer):
    home = tracer.folder / "a b:c,$d"
    shutil.copytree(tracer.path.parent / "lib/tracer/x86_64", home / "lib/tracer/x86_64")
    moved = type(tracer)(tracer.folder, shutil.copy(tracer.path, home))
    moved.record(tracer.build("core/dummy.c"))
    assert moved.call_counts()["g"] == 1
    result = moved.run("record", tracer.build("core/dummy.c", target=ARMV7))
    assert result.status == 125 and "g++-arm-linux-gnueabihf" in result.err


def build_library_user(tracer, flags="", target=X86_64):
    how = f"cc -pg {flags} -L. -lone -ltwo -Wl,-rpath,$ORIGIN"
    libraries = ["one -pg -DINSTRUMENTED", "two -DORDINARY"]
    return tracer.build("recording/library_calls.c", how, target, libraries)


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-fno-plt -Wl,-z,now,-z,relro",
                                   "-no-pie -fno-pie", "-fuse-ld=gold"])
def test_library_calls_show_once_and_pointers_stay_equal(tracer, target, flags):
    assert tracer.record(build_library_user(tracer, flags, target)).out == "same\n"
    assert tracer.replay().only("main").shape() == "main(is_puts parsed doubled puts)"


@pytest.mark.parametrize("flags", ["-fuse-ld=lld", "-fuse-ld=mold", "-fcf-protection -Wl,-z,ibtplt"])
def test_library_calls_with_other_linkers(tracer, flags):
    assert tracer.record(build_library_user(tracer, flags)).out == "same\n"
    assert tracer.replay().only("main").shape() == "main(is_puts parsed doubled puts)"


def test_library_call_options(tracer):
    program = build_library_user(tracer)
    tracer.record("--nest-libcall", program)
    assert tracer.replay().only("parsed").shape() == "parsed(strtol)"
    assert "parsed@libtwo.so" in tracer.output("replay", "--libname")
    tracer.record("--no-libcall", program)
    assert tracer.replay().only("main").shape() == "main(doubled)"


@pytest.mark.parametrize("options, expected", [([], True), (["--no-sched"], False), (["--no-event"], False)])
def test_a_sleep_shows_as_a_schedule_event(tracer, options, expected):
    with recording(tracer, *options) as running:
        running.order("slow", 30)
        running.finish()
    assert "refuses perf_event_open" not in running.messages()
    replay = tracer.replay()
    waits = [call for call in replay.find("linux:schedule") if call in replay.only("nap").children]
    assert bool(waits) == expected
    assert all(wait.duration_ns <= replay.only("nap").duration_ns for wait in waits)


def test_how_calls_end_is_marked(tracer):
    tracer.record("--no-libcall", tracer.build("hazards/fiber_throw.cpp", "c++ -O2 -pg"))
    replay = tracer.replay()
    assert {call.ending for call in replay.find("wait_for_turn")} == {"unwound"}
    tracer.record("--no-libcall", tracer.build("hazards/fiber_ring.c", "cc -O2 -pg"))
    first, *later = tracer.replay().find("fiber")
    assert first.shape() == "fiber:suspended(shallow:suspended(mix yield:suspended))"
    assert [call.start for call in later[2:4]] == ["", "resumed"]


def recorder_peak_kb(running):
    status = open(f"/proc/{running.recorder.pid}/status").read()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.release_only
@pytest.mark.parametrize("order, warm_up, count, function", [("jump", 500_000, 10_000_000, "escape"),
                                                             ("threads", 300, 3000, "visit")])
def test_what_is_left_behind_is_reclaimed(tracer, order, warm_up, count, function):
    with recording(tracer, "--no-event") as running:
        running.order(order, warm_up)
        before = running.peak_kb, recorder_peak_kb(running)
        running.order(order, count)
        assert running.peak_kb < before[0] + 2048 and recorder_peak_kb(running) < before[1] + 4096
        running.finish()
    assert tracer.call_counts()[function] == warm_up + count


@pytest.mark.parametrize("script, says", [("exit 127", "a library or a command is missing"),
                                          ("exit 3", "ended with status 3"), ("exit 0", "built with -pg"),
                                          ("/bin/true; exit 0", "built with -pg")])
def test_an_empty_trace_is_explained(tracer, script, says):
    messages = tracer.run("record", "--force", "--no-libcall", "sh", "-c", script).err
    assert says in messages and ("-pg" in messages) == ("-pg" in says)
