"""The recorder follows libraries and descendants, whenever they come and go."""
import json

import pytest

from harness import process

QUIET = ("--no-libcall", "--no-event")
INSTRUMENTED, PATCHED = ("-pg", []), ("", ["-P", ".@libplugin"])


def build_host(tracer, target, plugin_flags):
    return tracer.build("recording/libraries.c", "cc -pg -pthread -rdynamic", target,
                        [f"plugin -DPLUGIN {plugin_flags}"])


def plugin_calls(tracer):
    return [call.shape() for call in tracer.replay().find("plugin_outer")]


def test_a_library_is_traced_after_the_main_thread_has_exited(tracer):
    program = tracer.build("recording/libraries.c", "cc -pg -pthread -rdynamic",
                           libraries=["plugin -DPLUGIN -pg"])
    tracer.record(*QUIET, program, "pthread_exit")
    assert plugin_calls(tracer) == ["plugin_outer(plugin_inner)"]


@pytest.mark.parametrize("flags, options", [INSTRUMENTED, PATCHED], ids=["instrumented", "patched"])
def test_a_child_keeps_the_library_that_its_parent_unloads(tracer, target, flags, options):
    tracer.record(*QUIET, *options, build_host(tracer, target, flags), "fork")
    assert plugin_calls(tracer) == 2 * ["plugin_outer(plugin_inner)"]


def test_a_plugin_that_registers_itself_is_patched_in_a_program_linked_with_pg(tracer, target):
    tracer.record(*QUIET, "-P", ".@libplugin", build_host(tracer, target, ""), "plain")
    assert plugin_calls(tracer) == ["plugin_outer(plugin_inner)"]
    assert tracer.call_counts()["plugin_start"] == 1


def test_a_gap_in_tracing_does_not_blur_later_jumps(tracer, target):
    tracer.record(*QUIET, tracer.build("recording/jump_after_gap.c", "cc -pg", target))
    assert tracer.replay().only("jumper").shape() == "jumper(skipped:unwound after)"


ORPHAN = """
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
  int ends[2];
  pid_t orphan;
  if (pipe(ends)) return 1;
  if (fork() == 0) {
    pid_t parent = getpid();
    if ((orphan = fork()) != 0) _exit(write(ends[1], &orphan, sizeof orphan) < 0);
    while (getppid() == parent) usleep(1000);
    _exit(0);
  }
  if (read(ends[0], &orphan, sizeof orphan) < 0) return 1;
  wait(NULL);
  while (kill(orphan, 0) == 0) usleep(1000); /* A zombie can be signalled. */
  return 7;
}
"""


def test_an_orphan_is_reaped_while_the_program_runs(tracer):
    assert tracer.run("record", *QUIET, tracer.build_text("orphan.c", ORPHAN, "cc -pg")).status == 7


ADOPTED = """
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char** argv) {
  if (argc > 1) { /* Runs a command, and reaps whatever that leaves. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() == 0) execv(argv[1], argv + 1);
    while (wait(NULL) > 0) continue;
    return printf("%d\\n", getpid()) < 0;
  }
  const pid_t parent = getpid();
  if (fork() != 0) return 0;
  while (getppid() == parent) usleep(1000);
  printf("%d\\n%ld\\n", getppid(), syscall(SYS_getppid));
}
"""


def test_an_orphan_is_told_of_the_parent_that_it_would_have_untraced(tracer, target):
    reaper = tracer.build_text("reaper.c", ADOPTED, "cc")
    program = tracer.build_text("adopted.c", ADOPTED, "cc -pg", target)
    result = process.run([reaper, tracer.path, "record", program], tracer.folder).check()
    *parents, reaper_pid = result.out.split()
    assert parents == [reaper_pid] * 2


def test_record_waits_for_a_descendant_that_is_untraced_for_a_while(tracer):
    program = tracer.build("core/dummy.c", "cc -O2 -pg")
    later = f'sleep 0.3; LD_PRELOAD=$0 TRACER_SESSION=$1 exec {program}'
    tracer.record(*QUIET, "--force", "sh", "-c",
                  f"""env -i sh -c '{later}' "$LD_PRELOAD" "$TRACER_SESSION" >/dev/null 2>&1 &""")
    assert tracer.replay().only("main").shape() == "main(f(g))"


def test_record_does_not_wait_for_a_child_that_its_shell_left_it(tracer):
    program = tracer.build("core/dummy.c", "cc -O2 -pg")
    script = 'mkfifo messages; cat messages & exec "$0" record "$1" 2>messages'
    until_all_is_printed = ["bash", "-o", "pipefail", "-c", '"$@" | cat', "-"]
    command = [*until_all_is_printed, "sh", "-c", script, tracer.path, program]
    assert "recorded" in process.run(command, tracer.folder).check().out


@pytest.mark.parametrize("options", [QUIET, ("--no-event",)], ids=["functions", "library calls"])
def test_a_thread_local_is_destroyed_under_exit_but_after_pthread_exit(tracer, target, options):
    tracer.record(*options, tracer.build("recording/thread_locals.cpp", "c++ -O1 -pg -pthread", target))
    replay = tracer.replay()
    expected = ("exiting", "unwound", 0), ("cancelled", "unwound", 0), ("last", "still running", 1)
    for name, ending, destructors in expected:
        call = replay.only(name)
        assert (call.ending, call.shape().count("~Local")) == (ending, destructors)
    assert tracer.call_counts()["Local::~Local"] == 3


@pytest.mark.release_only
def test_a_signal_just_before_vfork_leaves_the_childs_calls_its_own(tracer):
    program = tracer.build_text("spawn.c", """
        #include <signal.h>
        #include <sys/time.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void leaf(void) {}
        void in_child(void) {}
        void handler(int number) { for (int i = 0; i < 40; i++) leaf(); }
        int main(void) {
          signal(SIGALRM, handler);
          for (int i = 0; i < 400; i++) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + i % 40}, NULL);
            if (vfork() == 0) in_child(), _exit(0);
            wait(NULL);
          }
        }""", "cc -pg")
    tracer.record("--no-libcall", program)
    calls = map(json.loads, tracer.output("dump", "--json", "-F", "in_child").splitlines())
    assert len({call["tid"] for call in calls if call["name"] == "in_child"}) == 400
