"""Attaching on real ARM kernels, with --remote."""
import random
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import process
from harness.attaching import attached, check_long_writes
from harness.guest import HOST
from harness.live import wait_until
from harness.targets import AARCH64, ARMV7, THUMB

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("guests")]

# steady.cpp runs its recorder three times, and measures itself before, after the second, and at the end.
# This stands in for that recorder, while the test attaches from the desk.
STAND_IN = """#!/bin/sh
trap '' INT
echo "${2#--pid=}"
read -r line
echo attached to process >&2
"""


def end_relay(guest, ending):
    """The relay that records leads a session, and so does its guardian, which is younger."""
    guest.shell("for pid in $(pidof tracer-relay | tr ' ' '\\n' | sort -n); do"
                f" [ $(cut -d ' ' -f 6 /proc/$pid/stat) = $pid ] && {{ {ending}; break; }}; done")


@pytest.mark.parametrize("rounds", [2, pytest.param(30, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("board, machine", [
    ("armhf", THUMB), ("arm64", AARCH64),
    *(pytest.param(*more, marks=pytest.mark.exhaustive)
      for more in [("armhf", ARMV7), ("arm64", THUMB), ("arm64-16k", AARCH64)])], ids=str)
def test_busy_threads_notice_nothing(tracer, boot, board, machine, rounds):
    guest, program = boot(board), tracer.build("attach/steady.cpp", "c++ -O2 -pthread", machine)
    library = shutil.copy(f"/usr/{machine.triple}/lib/libresolv.so.2", tracer.folder)  # It loads this.
    guest.shell(f"cp {program} {library} /tmp && cat >/tmp/stand-in && chmod +x /tmp/stand-in",
                STAND_IN.encode()).check()
    options = [*guest.remote_without_login(tracer.folder), "-P", ".", "--ring", "64K"]
    chance = random.Random(rounds)
    command = "renice -n 10 -p $$; LD_LIBRARY_PATH=/tmp exec /tmp/steady 0 0 i /tmp/stand-in"
    with process.started([*guest.ssh, HOST, command], tracer.folder,
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE) as steady:
        def go_on():
            steady.stdin.write(b"\n")
            steady.stdin.flush()
            return steady.stdout.readline().decode()

        pid = int(steady.stdout.readline())
        assert go_on() == f"{pid}\n"
        # A forked child may show one more. On ARMv7, a thread deep in the C library may not be unwound.
        least_callers = 8 if machine == AARCH64 else 4
        for _ in range(2):  # A thread may happen to be where no unwind table holds.
            start = time.monotonic()
            with attached(tracer, pid, *options) as recording:
                time_to_attach = time.monotonic() - start
                wait_until(lambda: tracer.run("snapshot", str(recording.recorder.pid)) and
                           tracer.call_counts()["throw_from"], "calls")
            starts = [call.start for call in tracer.replay("-D", "1", "--no-event").find("keep_doing")]
            if starts.count("entered earlier") >= least_callers:
                break
        assert starts.count("entered earlier") >= least_callers
        assert go_on() == f"{pid}\n"

        for ending in (["kill -KILL $pid", "kill -STOP $pid; sleep 0.1; kill -CONT $pid"] * rounds)[:rounds]:
            with process.started([tracer.path, "record", "-p", str(pid), *options], tracer.folder) as desk:
                time.sleep(chance.uniform(0.5, 1.2) * time_to_attach)
                end_relay(guest, ending)
                desk.send_signal(signal.SIGINT)
                desk.wait(process.TIME_LIMIT_S)
            wait_until(lambda: guest.shell("pidof tracer-relay").status, "the relay's and guardian's end")
        found = re.fullmatch(r"code is the same; grown by (-?\d+) pages\n", verdict := go_on())
        assert found and int(found[1]) <= 16, verdict
        assert steady.wait(process.TIME_LIMIT_S) == 0  # The next test replaces its file.


@pytest.mark.exhaustive
@pytest.mark.parametrize("board, machine", [("armhf", THUMB), ("arm64", AARCH64)], ids=str)
def test_writes_that_are_part_done_go_on(tracer, boot, board, machine):
    guest, program = boot(board), tracer.build("attach/long_writes.cpp", "c++ -O2 -pthread", machine)
    guest.shell(f"cp {program} /tmp").check()
    check_long_writes(tracer, [*guest.ssh, HOST, "/tmp/long_writes"],
                      *guest.remote_without_login(tracer.folder), "-P", "^write", "--no-libcall")


@pytest.mark.exhaustive
def test_a_thread_that_is_stopped_in_the_plt_has_its_callers(tracer, boot):
    guest, program = boot("arm64"), tracer.build_text("plt.c", """
        #include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        static pthread_barrier_t started;
        static volatile int sink, one = 1;
        void spin(void) { pthread_barrier_wait(&started); for (;;) sink = abs(one); }
        void* work(void* unused) { spin(); return unused; }
        int main(void) {
          pthread_t thread;
          pthread_barrier_init(&started, NULL, 31);
          for (int i = 0; i < 30; i++) pthread_create(&thread, NULL, work, NULL);
          pthread_barrier_wait(&started);
          dprintf(1, "%d\\n", getpid());
          getchar();
        }""", "cc -O0 -fno-builtin -pthread", AARCH64)
    guest.shell(f"cp {program} /tmp").check()
    with process.started([*guest.ssh, HOST, "renice -n 19 -p $$; exec /tmp/plt"], tracer.folder,
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE) as spinning:
        options = [*guest.remote_without_login(tracer.folder), "-P", "^(work|spin)$", "--no-libcall"]
        with attached(tracer, int(spinning.stdout.readline()), *options):
            wait_until(lambda: "work" in tracer.run("replay").out, "the callers")
        spinning.stdin.close()
    assert [call.start for call in tracer.replay("--no-event").find("work")] == ["entered earlier"] * 30
