"""`report --fail-above` passes only what it has seen."""
import pytest

from harness import process

SOURCE = """
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
void work(void) {}
int main(int argc, char** argv) {
  const int end = atoi(argv[1]);
  for (int i = 0; i < 2000; i++) work();
  if (argc > 2) usleep(300000);
  if (end < 0) signal(-end, SIG_DFL), raise(-end);
  return end;
}"""


@pytest.fixture
def record(tracer):
    program = tracer.build_text("job.c", SOURCE, "cc -pg")
    # The harness ends what a command leaves running, and `info` waits for the recorder of --keep-pid.
    script = '"$0" record -d "$@"; "$0" info -d "$1"'
    return lambda name, *options, end="0": process.run(
        ["sh", "-c", script, tracer.path, name, *options, program, *end.split()], tracer.folder).check()


def gate(tracer, *options, base="base", other="other"):
    """With a limit that nothing here exceeds."""
    return tracer.run("report", "-d", base, "--diff", other, "-s", "call", "--fail-above", "1m", *options)


def check_refused(tracer, says, *options):
    for base, other in [("base", "other"), ("other", "base")]:
        result = gate(tracer, *options, base=base, other=other)
        assert result.status == 1 and says in result.err.partition("can't rule out")[2], result.err


@pytest.mark.parametrize("options, end, says", [
    ([], "-9", "other: the program was ended by SIGKILL"),
    ([], "-15", "was ended by SIGTERM in other"),
    ([], "3", "exited with 3 in other"),
    (["--keep-pid"], "0", "how the program ended"),
    (["--no-event", "-t", "1h"], "0", "other: it has no calls"),
    (["--ring", "1K"], "0", "overwritten"),
    (["--duration", "0.1"], "0 slowly", "the rest of the run: --duration 100.000 ms"),
    (["-N", "work"], "0", "different filters"),
    (["-F", "work", "-F", "wrok"], "0", "other: -F 'wrok' matches no function"),
    (["-T", "work@trace_off"], "0", "tracing was off"),
])
def test_a_run_that_was_not_seen_whole_fails(tracer, record, options, end, says):
    record("base")
    record("other", *options, end=end)
    check_refused(tracer, says)


def test_a_crash_in_both_fails(tracer, record):
    for name in ["base", "other"]:
        record(name, end="-9")
    check_refused(tracer, "SIGKILL")


@pytest.mark.parametrize("spoil, says", [(lambda data: data[:-5], "truncated"),
                                         (lambda data: data[:20] + b"????" + data[24:], "damaged")])
def test_a_spoilt_trace_fails(tracer, record, spoil, says):
    record("base")
    (tracer.folder / "other").write_bytes(spoil((tracer.folder / "base").read_bytes()))
    check_refused(tracer, says)


@pytest.mark.parametrize("options, says", [("-F wrok", "'wrok'"), ("-F work -F wrok", "'wrok'"),
                                           ("-t 1h", "the filters leave none"), ("--tid 1", "no calls")])
def test_filters_that_match_nothing_fail(tracer, record, options, says):
    for name in ["base", "other"]:
        record(name)
    check_refused(tracer, says, *options.split())


@pytest.mark.parametrize("end", ["0", "3", "-15"])
def test_whole_runs_that_end_alike_pass(tracer, record, end):
    for name in ["base", "other"]:
        record(name, end=end)
    gate(tracer, "-F", "work", "-N", "absent").check()
