"""The test harness notices what it is there to notice."""
import pytest

from harness.cases import Header
from harness.paths import ROOT
from harness.process import run
from harness.tree import parse_replay

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize("text, complaint", [
    ("// build: cc\n// cals: f=1\n", "'cals:' is none of"),
    ("// build: cc\n\n// calls: f=1\n", "below the header"),
    ("// calls: f=1\n", "no 'build:'"),
    ("// build: cc\n// open: no\n", "takes only yes"),
])
def test_a_check_in_a_header_is_never_ignored(tmp_path, text, complaint):
    (tmp_path / "case.c").write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        Header(tmp_path / "case.c")


def test_a_garbled_line_of_a_tree_is_not_passed_over():
    with pytest.raises(AssertionError, match="not a line of a tree"):
        parse_replay("   1.000 us [    1x0] | f();\n")


@pytest.mark.parametrize("log, totals, status", [
    ("[doctest] test cases: 5 | 5 passed | 0 failed | 0 skipped\n3 passed in 1.00s", "8 passed, 0 failed", 0),
    ("3 passed, 2 skipped in 1.00s\n1 skipped in 0.10s", "3 passed, 0 failed, 3 skipped", 0),
    ("1 failed, 3 passed, 1 error in 1.00s", "3 passed, 2 failed", 1),
    ("3 passed in 1.00s\nmake[1]: *** [test-sanitized] Aborted", "3 passed, 1 failed", 1),
    ("2 skipped in 0.10s", "0 passed, 0 failed, 2 skipped", 1),
])
def test_totals_count_every_outcome(log, totals, status):
    result = run([ROOT / "scripts/count-results"], ROOT, stdin=f"{log}\n".encode())
    assert (result.out.splitlines()[-1], result.status) == (totals, status)
