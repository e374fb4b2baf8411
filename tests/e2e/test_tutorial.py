"""The commands of docs/tutorial.md print what it shows. docs/development.md has the rules."""
import os
import re

import pytest

from harness.paths import ROOT
from harness.process import run

pytestmark = pytest.mark.release_only

# Times, percentages, sizes, thread ids and addresses.
VARYING = [r"[-+]?\d+\.\d+ *(?:[num]?s|[mh]|%|[KMG]B)(?!\w)", r"\[ *\d+\]", r"0x[\da-f]{5,}"]
SECTIONS = {re.sub(r"\W+", "_", text.partition("\n")[0].lower()).strip("_"): text
            for text in (ROOT / "docs/tutorial.md").read_text().split("\n## ") if "```console" in text}


def steps(section):
    """Each command, with the lines that are shown after it."""
    session = "".join(re.findall(r"^```console\n(.*?)^```", section, re.M | re.S))
    return [(command, shown.splitlines()) for command, shown in
            re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.M)]


def first_missing(shown, printed, varying):
    """The first of the lines that doesn't come in its turn, or None."""
    def steady(line):
        return " ".join(re.sub("|".join(varying), "?", line).split())
    rest = map(steady, printed.splitlines())
    wanted = [line for line in shown if line.strip() not in ("", "...")]
    return next((line for line in wanted if steady(line) not in rest), None)


@pytest.mark.parametrize("name", SECTIONS)
def test_section(tracer, name):
    (tracer.folder / "examples").symlink_to(ROOT / "examples")
    env = {"PATH": f"{tracer.path.parent}:{os.environ['PATH']}"}
    varying = re.findall(r"<!-- varies: (.*) -->", SECTIONS[name]) + VARYING
    session = steps(SECTIONS[name])
    assert any(shown for _, shown in session)
    status = 0
    for (command, shown), (following, _) in zip(session, [*session[1:], ("", [])]):
        result = run(["sh", "-c", f"exec 2>&1; (exit {status}); {command}"], tracer.folder, env)
        status = result.status
        assert status == 0 or following == "echo $?", f"{command} exits {status}:\n{result.out}"
        assert first_missing(shown, result.out, varying) is None, f"{command} prints:\n{result.out}"


def test_only_what_varies_may_differ():
    shown = ["1.000 ms [ 12] f(3)", "...", "g"]
    assert first_missing(shown, "20.5 us [345] f(3)\nh\ng", VARYING) is None
    assert first_missing(shown, "1.000 ms [ 12] f(4)\ng", VARYING) == shown[0]
    assert first_missing(shown, "g\n1.000 ms [ 12] f(3)", VARYING) == "g"
