"""record -p: a process that was started without us."""
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import process
from harness.attaching import (Running, attached, attaching, check_long_writes, check_steady, may_attach,
                               running)
from harness.live import stopped, wait_until
from harness.namespaces import in_namespaces

pytestmark = may_attach
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def obedient(tracer, how="cc -O2 -pthread"):
    return tracer.build("recording/obedient.c", how)


@pytest.mark.parametrize("how, options", [
    ("cc -O2 -pg -pthread", []), ("cc -O2 -pthread", ["-P", "."]),
    *(pytest.param(*more, marks=pytest.mark.release_only) for more in [
        ("cc -O2 -pg -mfentry -no-pie -pthread", []), ("cc -O2 -finstrument-functions -pthread", []),
        ("musl-gcc -O2", ["-P", "."])])])
def test_calls_are_recorded_and_the_code_is_put_back(tracer, how, options):
    with running([obedient(tracer, how)], tracer.folder) as server:
        code = server.code()
        maps = []
        for count in 3, 4, 5:
            wait_until(lambda: server.status("State").startswith("S"), "its wait for input")
            with attached(tracer, server.pid, *options):
                assert server.code() != code
                server.order("handle", count)
                server.order("threads", 2)
                server.order("jump", 2)
            assert server.code() == code
            maps.append([line.split()[:2] for line in server.maps()])
            counts = tracer.call_counts()
            assert [counts[name] for name in ("handle", "tick", "visit", "escape")] == [count, count, 2, 2]
            replay = tracer.replay("--no-event")
            assert {call.ending for call in replay.find("escape")} == {"unwound"}
            if "musl" not in how:  # It has no unwind tables.
                main = replay.only("main")
                assert main.start == "entered earlier" and main.children[0].is_named("__isoc99_scanf")
                assert [call.name for call in main.children].count("obey") == 3
        assert maps[1] == maps[2]


@pytest.mark.release_only
@pytest.mark.parametrize("how", ["cc -O2 -static -pthread", "musl-gcc -O2 -static"])
def test_a_static_program_can_be_attached_to(tracer, how):
    with running([obedient(tracer, how)], tracer.folder) as server:
        for count in 3, 4:
            with attached(tracer, server.pid, "-P", "."):
                server.order("handle", count)
                server.order("threads", 2)
            assert [tracer.call_counts()[name] for name in ("handle", "visit")] == [count, 2]


def test_filters_values_and_snapshots(tracer):
    with running([obedient(tracer, "cc -O2 -g -pthread")], tracer.folder) as server:
        with attached(tracer, server.pid, "-P", ".", "--no-libcall", "--no-event", "-a",
                      "-F", "main", "-N", "nap"):
            server.order("slow", 1)
        main = tracer.replay().only("main")
        assert main.shape() == "main:still running(obey(handle(tick)))"
        assert main.children[0].arguments == '"slow", 1'

        with attached(tracer, server.pid, "-P", ".", "--ring", "64K", "-T", "nap@snapshot"):
            server.order("slow", 1)
            server.order("tick", 500_000)
        replay = tracer.replay("--no-event")
        assert replay.only("nap") and replay.only("main") and len(replay.find("tick")) < 100_000


@pytest.mark.parametrize("ending", ["duration", "SIGTERM", "exit"])
def test_ways_to_end(tracer, ending):
    with running([obedient(tracer)], tracer.folder) as server:
        code = server.code()
        if ending == "duration":
            result = tracer.record("-p", str(server.pid), "-P", ".", "--duration", "300ms")
            assert "detaching: --duration" in result.err
        else:
            with attached(tracer, server.pid, "-P", ".") as recording:
                if ending == "SIGTERM":
                    recording.detach(signal.SIGTERM)
                else:
                    server.send("exit", 3)
                    assert recording.recorder.wait(process.TIME_LIMIT_S) == 0 and server.child.wait() == 3
                    assert tracer.call_counts()["exit"] == 1
                    return
        assert server.code() == code
        server.order("tick", 1)


@pytest.mark.release_only
@pytest.mark.parametrize("victim", ["recorder", "guardian"])
def test_the_code_is_put_back_if_one_of_ours_is_killed(tracer, victim):
    with running([obedient(tracer)], tracer.folder) as server:
        code = server.code()
        with attached(tracer, server.pid, "-P", ".") as recording:
            os.kill(recording.recorder.pid if victim == "recorder" else recording.guardian(), signal.SIGKILL)
            server.order("tick", 1_000_000)
            recording.recorder.wait(process.TIME_LIMIT_S)
            wait_until(lambda: server.code() == code, "detaching")
        assert victim == "recorder" or "tracer-guard was killed" in recording.messages()


@pytest.mark.release_only
def test_a_stopped_guardian_goes_on_when_the_recorder_is_killed(tracer):
    with running([obedient(tracer)], tracer.folder) as server:
        code = server.code()
        with attached(tracer, server.pid, "-P", ".") as recording, stopped(recording):
            guardian = Running(server.child, recording.guardian())
            os.kill(guardian.pid, signal.SIGSTOP)
            wait_until(lambda: guardian.status("State").startswith("T"), "the guardian's stop")
            recording.recorder.kill()
            wait_until(lambda: server.code() == code, "detaching")


FOLLOWED = r"""
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    __attribute__((noipa)) void tick(void) { getpid(); }
    int main(int count, char** words) {
      char order[16];
      if (count > 1) puts("again");
      for (long unused; !fflush(stdout) && scanf("%15s %ld", order, &unused) == 2; puts("done")) {
        if (!strcmp(order, "exec")) execl(words[0], words[0], "again", NULL);
        if (!strcmp(order, "fork") && fork() == 0) tick(), puts("child"), fflush(stdout), pause();
        if (!strcmp(order, "tick")) tick();
      }
    }"""


@pytest.mark.release_only
def test_children_and_new_programs_are_followed(tracer):
    program = tracer.build_text("followed.c", FOLLOWED, "cc -O2")
    with running([program], tracer.folder) as server:
        before = server.code()
        with attached(tracer, server.pid, "-P", ".") as recording:
            server.order("fork")
            server.child.stdout.readline()
            child = server.only_child()
        assert child.code() == before and tracer.call_counts()["tick"] == 1, recording.messages()

        with attached(tracer, server.pid, "-P", "."):
            server.order("exec")
            wait_until(lambda: program.read_bytes().find(next(iter(server.code().values()))[:1024]) < 0,
                       "patching the new program")
            server.order("tick")
        assert tracer.call_counts()["tick"] == 1


@pytest.mark.release_only
def test_a_process_in_a_container_is_recorded_by_its_ids_outside(tracer):
    inside = tracer.folder / "inside"
    inside.mkdir()
    setup = f"mount -t tmpfs none {inside} && cp {obedient(tracer)} {inside}/hidden"
    setup += " && mount -t proc none /proc"
    launcher = in_namespaces("-mnipf", setup)
    with running([*launcher, "inside/hidden"], tracer.folder) as outside:
        server = outside.only_child()
        with attached(tracer, server.pid, "-P", "."):
            server.order("handle", 2)
            server.order("threads", 2)
    assert [tracer.call_counts()[name] for name in ("handle", "visit")] == [2, 2]
    assert tracer.replay().threads[server.pid][0].name == "main"


@needs_root
@pytest.mark.release_only
def test_root_may_attach_to_another_user_but_not_the_reverse(tracer):
    with open(obedient(tracer)) as program, open(tracer.path) as tool:
        for file in program, tool:
            os.set_inheritable(file.fileno(), True)
        start = f'exec 9<"$0" && exec {" ".join(NOBODY)} /proc/self/fd/9 "$@"'  # Our folder is private.
        with running(["sh", "-c", start, program.name], tracer.folder) as server:
            with attached(tracer, server.pid, "-P", "."):
                server.order("handle", 2)
            assert tracer.call_counts()["handle"] == 2
        with running([program.name], tracer.folder) as server:
            words = ["sh", "-c", start, tool.name, "record", "-p", str(server.pid)]
            refused = process.run(words, tracer.folder)
            assert refused.status == 125 and "another user or group. Use sudo" in refused.err


# Its first thread waits in a call that a stop would end, and its second has a filter of its own.
CONFINED = r"""
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/epoll.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    static pthread_barrier_t ready;
    static void* confine(void* unused) {
      struct sock_filter steps[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mremap, 0, 1),
          BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
      struct sock_fprog filter = {4, steps};
      if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        abort();
      for (pthread_barrier_wait(&ready);;) pause();
    }
    int main(void) {
      pthread_t thread;
      pthread_barrier_init(&ready, NULL, 2);
      pthread_create(&thread, NULL, confine, NULL);
      pthread_barrier_wait(&ready);
      struct epoll_event event = {EPOLLIN};
      const int events = epoll_create1(0);
      epoll_ctl(events, EPOLL_CTL_ADD, 0, &event);
      for (char line[64]; epoll_wait(events, &event, 1, -1) == 1 && read(0, line, 64) > 0; fflush(stdout))
        puts("done");
    }"""
SEIZE = """import ctypes, signal, sys
ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), None, None)
signal.pause()"""


def test_refusals_name_the_cause_and_leave_the_process_alone(tracer):
    def refusal(pid, *words):
        result = tracer.run("record", "-p", str(pid), *words)
        assert result.status == 125 and not (tracer.folder / "tracer.data").exists()
        return result.err

    assert "there is no process" in refusal(int(Path("/proc/sys/kernel/pid_max").read_text()))
    with running([tracer.build_text("confined.c", CONFINED, "cc -pthread")], tracer.folder) as server:
        assert re.search("seccomp filter( forbids mremap|, which might kill)", refusal(server.pid))
        server.order("tick")
        [second] = server.other_threads()
        with process.started([sys.executable, "-c", SEIZE, str(second.pid)], tracer.folder) as debugger:
            wait_until(lambda: second.status("TracerPid") != "0", "seizing one thread")
            assert f"process {debugger.pid} is tracing or debugging it" in refusal(server.pid)
        server.order("tick")
    with running([obedient(tracer)], tracer.folder) as server:
        assert "leave out './other'" in refusal(server.pid, "./other")
        assert "--keep-pid is for a program that tracer starts" in refusal(server.pid, "--keep-pid")
        server.child.send_signal(signal.SIGSTOP)
        wait_until(lambda: server.status("State").startswith("T"), "stopping")
        assert f"kill -CONT {server.pid}" in refusal(server.pid)
        assert server.status("State").startswith("T")
        server.child.send_signal(signal.SIGCONT)
        server.order("tick")


@pytest.mark.release_only
def test_a_process_that_a_debugger_or_a_recorder_has_is_refused(tracer):
    program = obedient(tracer, "cc -O2 -pg -pthread")
    with running([program], tracer.folder) as server:
        debugger = ["gdb", "-q", "-nx", "-readnever", "-p", str(server.pid), "-batch", "-ex", "continue"]
        with process.started(debugger, tracer.folder) as gdb:
            wait_until(lambda: server.status("TracerPid") != "0", "gdb's attaching")
            refused = tracer.run("record", "-p", str(server.pid))
            assert f"process {gdb.pid} is tracing or debugging it" in refused.err
    for how in "cc -O2 -pg -pthread", "cc -O2 -pg -static -pthread":
        program.unlink()  # A process that is still dying would keep it from being overwritten.
        command = [tracer.path, "record", "-d", "first.data", obedient(tracer, how)]
        with running(command, tracer.folder) as recorder:
            refused = tracer.run("record", "--duration", "1ms", "-p", recorder.order("tick"))
            assert "started by tracer" in refused.err


@pytest.mark.release_only
def test_the_runtime_of_another_build_is_not_overlaid(tracer):
    with running([obedient(tracer)], tracer.folder) as server:
        words = ["record", "-p", str(server.pid), "-P", ".", "--duration", "1ms"]
        tracer.run(*words).check()
        with open(f"/proc/{server.pid}/mem", "r+b", buffering=0) as memory:
            starts = [int(line.split("-")[0], 16) for line in server.maps()
                      if re.search(r"r-xp.* 0 *$", line)]
            [runtime] = [start for start in starts if os.pread(memory.fileno(), 4, start) == b"\x7fELF"]
            os.pwrite(memory.fileno(), b"!", runtime + 15)  # In the header's padding.
        assert "another build of tracer" in tracer.run(*words).err
        tracer.run(*words, "--force").check()


@pytest.mark.release_only
def test_a_frozen_process_is_refused(tracer):
    setup = "mount -t tmpfs none /sys/fs/cgroup && echo frozen 1 >/sys/fs/cgroup/cgroup.events"
    script = 'sleep 999 & echo 0::/ >cgroup && mount --bind cgroup /proc/$!/cgroup && ' \
        '"$0" record --duration 1ms -p $!'
    refused = process.run([*in_namespaces("--mount", setup), "sh", "-c", script, tracer.path], tracer.folder)
    assert refused.status == 125 and "is frozen. Thaw that" in refused.err


SHARING = r"""
    #define _GNU_SOURCE
    #include <sched.h>
    #include <signal.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/wait.h>
    static char stack[1 << 16] __attribute__((aligned(16)));
    static volatile int has_to_end;
    __attribute__((noipa)) void tick(void) {}
    __attribute__((noipa)) void tock(void) {}
    int share(void* unused) {
      for (int i = 0; i < 200000; i++) tock();
      while (!has_to_end) sched_yield();
      return 0;
    }
    int main(void) {
      for (char line[64]; fgets(line, sizeof line, stdin); puts("done"), fflush(stdout)) {
        if (strstr(line, "share")) has_to_end = 0, clone(share, stack + sizeof stack, CLONE_VM | SIGCHLD, 0);
        for (int i = 0; i < 100000; i++) tick();
        if (strstr(line, "end")) has_to_end = 1, wait(0);
      }
    }"""


@pytest.mark.release_only
def test_a_task_that_shares_its_memory_must_start_after_attaching(tracer):
    with running([tracer.build_text("sharing.c", SHARING, "cc -O2 -pg")], tracer.folder) as server:
        with attached(tracer, server.pid, "--no-libcall"):
            server.order("share")
            server.order("end")
        assert [tracer.call_counts()[name] for name in ("tick", "tock")] == [200_000, 200_000]

        server.order("share")
        code = server.code()
        refused = tracer.run("record", "-p", str(server.pid))
        assert refused.status == 125 and f"its memory with process {server.only_child().pid}." in refused.err
        assert server.code() == code
        server.order("end")


THROWING = r"""
    #include <cstdio>
    [[gnu::noipa]] void tick() { throw 1; }
    int main() {
      for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) try {
          tick();
        } catch (int) { puts("caught"); }
    }"""


@pytest.mark.release_only
def test_a_program_gets_its_libraries_first_and_the_agent_has_the_usual_priority(tracer):
    program, gate = tracer.build_text("throwing.cpp", THROWING, "c++ -O2"), tracer.folder / "gate"
    os.mkfifo(gate)
    with process.started([program], tracer.folder, {"LD_PRELOAD": str(gate)}, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child, \
            gate.open("wb") as held:  # The dynamic linker waits to read it.
        server = Running(child, child.pid)
        os.sched_setscheduler(server.pid, os.SCHED_BATCH, os.sched_param(0))

        def sleeps():
            return int(server.status("voluntary_ctxt_switches"))

        before = sleeps()
        with attaching(tracer, server.pid, "-P", ".") as recording:
            wait_until(lambda: sleeps() > before + 4, "being stopped")
            with stopped(recording):  # So that the agent stays.
                held.close()
                wait_until(server.other_threads, "the agent's start")
                server.order("tick")
                [agent] = server.other_threads()
                assert os.sched_getscheduler(agent.pid) == os.SCHED_OTHER
            recording.await_attached()
            assert server.order("tick") == "caught"
        assert tracer.call_counts()["tick"] == 1


@pytest.mark.release_only
def test_code_that_cannot_be_put_back_is_reported(tracer):
    program = tracer.build_text("shy.c", r"""
        #include <stdio.h>
        #include <sys/prctl.h>
        int main(void) {
          for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout))
            printf("%d\n", prctl(PR_SET_DUMPABLE, *line != 'h', 0, 0, 0));
        }""", "cc")
    no_prying = ["setpriv", "--bounding-set=-sys_ptrace"] * (os.geteuid() == 0)
    with running([*no_prying, program], tracer.folder) as server:
        with attached(tracer, server.pid, launcher=no_prying) as recording:
            server.order("hide")
        assert re.search("couldn't be put back.*undumpable", recording.messages())
        server.order("tick")


@pytest.mark.release_only
@pytest.mark.parametrize("how, rounds", [
    ("c++ -O2 -pthread", 25), pytest.param("c++ -O2 -pthread", 1000, marks=pytest.mark.exhaustive),
    pytest.param("c++ -O2 -pg -pthread", 200, marks=pytest.mark.exhaustive)])
def test_busy_threads_notice_nothing(tracer, how, rounds):
    program = tracer.build("attach/steady.cpp", how)
    check_steady(lambda words: process.run(words, tracer.folder, time_limit_s=3600), program, tracer.path,
                 rounds)


@pytest.mark.release_only
@pytest.mark.parametrize("linking", ["", "-static"])
def test_writes_that_are_part_done_go_on(tracer, linking):
    program = tracer.build("attach/long_writes.cpp", f"c++ -O2 -pthread {linking}")
    check_long_writes(tracer, [program], "-P", "^write")
    assert tracer.replay().find("write_once")


@pytest.mark.release_only
def test_errno_is_found_in_a_running_process(tracer):
    with running([obedient(tracer)], tracer.folder) as server:
        with attached(tracer, server.pid, "-C", "chdir@if:errno==ENOENT"):
            server.order("astray", 1)
    assert tracer.replay().only("chdir").result == "-1 ENOENT"
