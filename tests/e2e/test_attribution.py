"""Calls, times and names go to the function and the thread that they belong to."""
import csv

import pytest


def rows(tracer, *options):
    return list(csv.DictReader(tracer.output("report", "--format", "csv", *options).splitlines()))


@pytest.mark.parametrize("while_recording", [False, True])
def test_a_clone_is_its_function(tracer, while_recording):
    program = tracer.build_text("clones.c", """
        __attribute__((noinline)) int work(int count, int step) {
          int sum = 0;
          for (int i = 0; i < count; i++) sum += i * step ^ sum;
          return sum;
        }
        volatile int result;
        int main(int count, char** words) {
          result = work(count, count);
          for (int i = 0; i < 50; i++) result = work(count * 999 + i, 5);
        }""", "cc -O3 -pg")
    tracer.record("--no-event", *["-F", "work"] * while_recording, program)
    assert tracer.call_counts("-F", "work") == {"work": 51}
    assert tracer.call_counts("--demangle", "full")["work.constprop.0"] == 50


def test_an_inherited_call_is_no_sample(tracer):
    tracer.record(tracer.build_text("forks.c", """
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) { return fork() ? wait(0) < 0 : usleep(1000); }"""))
    [main] = (row for row in rows(tracer, "-f", "call,min,max") if row["name"] == "main")
    assert main["calls"] == "1" and main["total_min_ns"] == main["total_max_ns"] != "0"


def test_names_are_kept_that_are_given_just_before_the_end(tracer, target):
    tracer.record("--no-libcall", tracer.build_text("named.c", """
        #define _GNU_SOURCE
        #include <pthread.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        pthread_barrier_t ready;
        void* idle(void* name) {
          if (name) pthread_setname_np(pthread_self(), name);
          pthread_barrier_wait(&ready);
          for (;;) pause();
        }
        int main(void) {
          pthread_t thread;
          pthread_barrier_init(&ready, 0, 3);
          pthread_create(&thread, 0, idle, "by-itself");
          pthread_create(&thread, 0, idle, 0);
          pthread_barrier_wait(&ready);
          _exit(pthread_setname_np(thread, "by-another") || prctl(PR_SET_NAME, "boss"));
        }""", "cc -pg -pthread", target))
    tasks = tracer.output("info", "--task")
    assert sorted(line.split()[-2] for line in tasks.splitlines()[1:]) == ["boss", "by-another", "by-itself"]


def test_each_new_threads_first_sleep_is_seen(tracer):
    """The race is with the recorder's start, so it takes many short runs."""
    program = tracer.build_text("sleepers.c", """
        #include <pthread.h>
        #include <unistd.h>
        void* doze(void* unused) { usleep(5000); return unused; }
        int main(void) {
          pthread_t threads[12];
          for (int i = 0; i < 12; i++) pthread_create(threads + i, 0, doze, 0);
          for (int i = 0; i < 12; i++) pthread_join(threads[i], 0);
        }""", "cc -pg -pthread")
    for _ in range(30):
        tracer.record(program)
        assert [bool(sleep.children) for sleep in tracer.replay().find("usleep")] == [True] * 12
