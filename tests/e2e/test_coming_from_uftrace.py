"""docs/coming-from-uftrace.md has a row for all that uftrace has, and each row is true of tracer.

A row that starts with "Not " says that tracer lacks what it names. Any other says that tracer has it.
"""
import re

import pytest

from harness.paths import ROOT
from harness.process import run
from test_manual import commands, options_in_help

pytestmark = pytest.mark.release_only


def claims(heading):
    """For each name in the section's table, whether tracer is said to have it."""
    page = (ROOT / "docs/coming-from-uftrace.md").read_text()
    table = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    pairs = [(name, not text.startswith("Not "))
             for names, text in re.findall(r"^\| (`.*?) \| (.*)", table, re.M)
             for name in re.findall(r"`(.*?)`", names)]
    assert len(pairs) == len(dict(pairs)), "a name has two rows"
    return dict(pairs)


def check(claimed, theirs, ours):
    assert not theirs - claimed.keys(), "these need a row"
    wrong = {name: "tracer has it" if name in ours else "tracer lacks it"
             for name, is_offered in claimed.items() if is_offered != (name in ours)}
    assert not wrong, f"correct these rows of docs/coming-from-uftrace.md: {wrong}"


@pytest.fixture
def their_help(tmp_path):
    return run(["uftrace", "--help"], tmp_path).check().out


def test_commands(tracer, their_help):
    theirs = set(re.findall(r"^   (\w+)  ", their_help, re.M))
    assert {"record", "tui"} < theirs
    check(claims("Commands"), theirs, set(commands(tracer)))


def test_options(tracer, their_help):
    lines = re.findall(r"^  (?:(-\w),? +| {4})(--[\w-]+)", their_help, re.M)
    theirs = {name for names in lines for name in names if name}
    assert {"-g", "--agent", "--Event", "--no-pager"} < theirs
    ours = set().union(*(options_in_help(tracer, command) for command in commands(tracer)))
    ours |= {name for name in ("-V", "--version") if tracer.run(name).status == 0}
    check(claims("Options"), theirs, ours)
