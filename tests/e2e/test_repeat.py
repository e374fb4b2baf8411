"""`record --repeat`. tests/unit/runs_test.cpp has the gate's verdicts."""
import json
import signal

import pytest

from harness import process
from harness.live import recording

SOURCE = """
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
void first(int number) {}
void later(const char* text) {}
int main(void) {
  int run = 0, failing = 0;
  FILE* runs = fopen("runs", "a");
  fputc('x', runs);
  run = ftell(runs);
  if (run > 1) later("text");
  first(run);
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  scanf("%d", &failing);
  dprintf(7, "%d %d %d\\n", failing, sigismember(&mask, SIGTERM), signal(SIGCHLD, SIG_DFL) == SIG_IGN);
  return run == failing ? 9 : 0;
}"""


@pytest.fixture
def repeat(tracer):
    program = tracer.build_text("job.c", SOURCE, "cc -g -pg")

    def run(runs, failing=99, trace="tracer.data"):
        (tracer.folder / "input").write_text(str(failing))
        script = 'trap "" CHLD; exec "$@" <input 7>&1'
        return process.run(["bash", "-c", script, "-", tracer.path, "record", "-a", "--no-libcall",
                            "-d", trace, "--repeat", str(runs), program], tracer.folder)
    return run


def test_each_run_starts_alike_and_all_are_in_one_trace(tracer, repeat):
    result = repeat(3).check()
    assert result.out == "99 0 1\n" * 3 and "8 calls in 3 threads over 3 runs" in result.err
    shown = tracer.output("replay", "--no-event", "-f", "none", "-F", "first;later").split()
    assert shown == ["first(1);", 'later("text");', "first(2);", 'later("text");', "first(3);"]
    assert tracer.output("info", "--symbols").count("first") == 1
    assert "number of runs      : 3" in tracer.output("info")

    cut = tracer.run("report", "-d", "-", stdin=(tracer.folder / "tracer.data").read_bytes()[:-30])
    assert "truncated" in cut.err or "cut short" in cut.err


def test_a_run_that_fails_is_the_last(tracer, repeat):
    result = repeat(5, failing=2)
    assert result.status == 9 and "stopped after run 2 of 5" in result.err
    assert tracer.call_counts()["main"] == 2


def test_an_interrupt_that_the_program_survives_ends_the_runs(tracer):
    with recording(tracer, "--repeat", "5") as running:
        running.order("catch")
        running.recorder.send_signal(signal.SIGINT)
        assert running.finish() == 0
    assert "stopped after run 1 of 5: a signal" in running.messages()


@pytest.mark.release_only
def test_traces_are_compared_per_run(tracer, repeat):
    for runs in 1, 2, 5:
        repeat(runs, trace=str(runs)).check()
    gate = ["report", "--no-event", "-F", "first", "-s", "call", "--fail-above", "0", "--diff", "5", "-d"]
    [row] = json.loads(tracer.output(*gate, "2", "--format", "json"))
    assert row["base_calls"] == row["other_calls"] == 1
    mixed = tracer.run(*gate, "1")
    assert mixed.status == 1 and "only 5 has several runs" in mixed.err


@pytest.mark.release_only
@pytest.mark.parametrize("options", ["--repeat 0", "--repeat 1001", "--repeat 2 --keep-pid",
                                     "--repeat 2 --max-size 1M", "--repeat 2 --split-size 1M"])
def test_what_cannot_be_repeated_is_refused(tracer, options):
    result = tracer.run("record", "--force", *options.split(), "true")
    assert result.status == 125 and "--repeat" in result.err
