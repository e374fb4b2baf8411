"""Static programs, which get the runtime by ptrace, or under an emulator from the runtime's own loader."""
import os
import signal
import struct
import subprocess
from dataclasses import replace

import pytest

from harness import cases
from harness.attaching import Running, may_attach
from harness.live import recording, wait_until
from harness.namespaces import in_namespaces
from harness.paths import ROOT
from harness.process import TIME_LIMIT_S, run, started
from harness.targets import ARMV7

# Of the others, most need a dynamic linker or a sanitizer's library.
LINKABLE = set("""control.c daemon_fds.c deep.c dl_swap.c drap.c dummy.c dummy.rs exc_static_rt.cpp
    fiber_ring.c fiber_throw.cpp fork_then_thread.c fp_scalar.c jump_then_callback.c own_malloc.c prologues.c
    rs_panic.rs shared_tls.c sig_altstack_jump.c sig_storm.c sigkill.c spawn_exec.c spawn_mix.c
    thread_cancel.cpp thread_churn.c threads.cpp vec_first_call.c""".split())
IN_EVERY_RUN = {"dl_swap.c", "dummy.c", "exc_static_rt.cpp", "own_malloc.c", "spawn_mix.c"}
ON_THE_HOST = {"dummy.rs", "spawn_exec.c", "thread_cancel.cpp", "thread_churn.c", "jump_then_callback.c",
               "shared_tls.c"}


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
def test_a_plugin_with_instrumented_functions(tracer):
    program = tracer.build_text("opens.c", """
        #include <dlfcn.h>
        #ifdef PLUGIN
        int leaf(int x) { return x - 1; }
        int plug(int x) { return leaf(x); }
        #else
        int main(void) { return ((int (*)(int))dlsym(dlopen("./libplugin.so", RTLD_LAZY), "plug"))(1); }
        #endif""", "cc -pg -static", libraries=["plugin -DPLUGIN -finstrument-functions"])
    assert "inlined calls (libplugin.so)" in tracer.record(program).err
    assert tracer.replay("--no-event").only("main").shape() == "main(plug(leaf))"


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


@pytest.mark.release_only
def test_the_header_marks_its_trace(tracer, target):
    program = tracer.build("recording/marks.c", f"cc -O2 -pg -static -I{ROOT}/include", target)
    assert tracer.record(program).out == "2\n"
    assert set(tracer.call_counts()) == {"main", "fill", "seen"} and "queue" in tracer.output("replay")


@pytest.mark.release_only
def test_signals_switch_its_tracing(tracer, target):
    with recording(tracer, "--disable", "--signal", "usr1@trace_on;usr2@trace_off", target=target,
                   build="cc -O2 -pg -static -pthread") as running:
        for number, count in (signal.SIGUSR1, 1), (signal.SIGUSR2, 10), (signal.SIGUSR1, 100):
            os.kill(running.pid, number)
            running.order("tick", count)
        assert running.finish() == 0
    assert tracer.call_counts()["tick"] == 101


@pytest.mark.release_only
def test_it_can_keep_the_pid(tracer):
    program = tracer.build("recording/obedient.c", "cc -O2 -pg -static -pthread")
    script = 'echo $$; exec "$0" record --keep-pid "$1"'
    command = ["sh", "-c", script, tracer.path, program]
    # The reader waits for the recorder, which outlives the program and would be killed with its group.
    then_read = ["sh", "-c", '"$@" && exec "$0" report', tracer.path]
    pid, answer = run([*then_read, *command], tracer.folder, stdin=b"tick 3").out.split()[:2]
    assert pid == answer and tracer.call_counts()["tick"] == 3
    with program.open("r+b"):  # Then it can't be run.
        failed = run(command, tracer.folder)
    assert failed.status == 126 and "can't be run" in failed.err


@pytest.mark.release_only
def test_one_with_capabilities_is_not_followed(tracer):
    """Under ptrace it would run without them."""
    program = tracer.build("core/dummy.c", "cc -pg -static")
    revision_2, net_bind_service = 0x02000000, 1 << 10
    setup = "import os, sys; os.setxattr(sys.argv[1], 'security.capability', bytes.fromhex(sys.argv[2]))"
    value = struct.pack("<5I", revision_2, net_bind_service, 0, 0, 0).hex()
    script = f'cp {program} able && python3 -c "{setup}" able {value} && "$0" record --force sh -c ./able'
    result = run([*in_namespaces("--mount"), "sh", "-c", script, tracer.path], tracer.folder).check()
    assert "left out programs (able)" in result.err


CHURNING = r"""
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    __attribute__((noipa)) void* visit(void* unused) { return unused; }
    void* churn(void* unused) {
      char stacks[3][1 << 16];
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      for (int i = 0; i < 300; i++) {
        pthread_t thread;
        pthread_attr_setstack(&attributes, stacks[rand() % 3], sizeof *stacks);
        pthread_create(&thread, &attributes, visit, 0), pthread_join(thread, 0);
      }
      return unused;
    }
    int main(void) {
      pthread_t threads[4];
      printf("%d\n", getpid()), fflush(stdout), getchar();
      for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, churn, 0);
      for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
    }"""


@may_attach
@pytest.mark.release_only
def test_new_threads_never_share_the_state_of_an_ended_one(tracer):
    """A thread asks for the pid in the middle of taking one over, and strace holds it up there."""
    command = [tracer.path, "record", tracer.build_text("churn.c", CHURNING, "cc -O2 -pg -static -pthread")]
    with started(command, tracer.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        program = Running(recorder, int(recorder.stdout.readline()))
        delay = ["strace", "-qfo", "/dev/null", "-e", "inject=getpid:delay_exit=300", "-p", str(program.pid)]
        with started(delay, tracer.folder):
            wait_until(lambda: program.status("TracerPid") != "0", "strace's attaching")
            program.send("go")
            assert recorder.wait(TIME_LIMIT_S) == 0
    assert [call.shape() for call in tracer.replay("--no-event").find("visit")] == ["visit"] * 1200
