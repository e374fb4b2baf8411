"""What `graph` adds to uftrace's. test_uftrace_data.py compares the rest with it."""
import pytest

from harness.paths import ROOT

SAMPLE = ("-d", ROOT / "tests/data/format-1.data")


def test_sorts_callees(tracer):
    def order(*words):
        text = tracer.output("graph", "app::parse", *SAMPLE, *words)
        return sorted(["puts", "linux:schedule"], key=text.index)

    assert order() == order("-s", "call") == ["puts", "linux:schedule"]
    assert order("-s", "total") == ["linux:schedule", "puts"]


def test_averages_and_extremes_are_those_of_report(tracer):
    fields = ("-f", "total-avg,total-min,total-max,self-avg,self-min,self-max", *SAMPLE)
    reported = next(line for line in tracer.output("report", *fields).splitlines() if "app::parse" in line)
    assert len(set(reported.split())) > 4
    assert reported.replace("  app::parse", " : (61) app::parse") in tracer.output("graph", "parse$", *fields)


def test_a_pattern_gives_a_tree_for_each_function(tracer):
    text = tracer.output("graph", "worker|parse", "-f", "none", "--no-event", *SAMPLE)
    assert text.endswith("=\n(61) app::parse\n(60) puts\n\n(1) worker\n(1) puts\n\n")


@pytest.mark.parametrize("words, status, message", [
    ("wroker", 1, "worker"),
    ("puts -t 1ms", 1, "no call of 'puts' passes the filters"),
    ("-f tid", 2, "choose from total, self, addr, total-avg"),
    ("--task main", 2, "--task shows no functions"),
])
def test_refusals(tracer, words, status, message):
    result = tracer.run("graph", *words.split(), *SAMPLE)
    assert result.status == status and message in result.err
