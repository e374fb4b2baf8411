"""Presses Tab in real shells."""
import os
import shlex

import pytest

from harness.paths import ROOT
from harness.process import run_on_terminal

SCRIPTS = ROOT / "packaging/completions"
SHELLS = {"bash": (["bash", "--norc"], f"source {shlex.quote(str(SCRIPTS))}/tracer.bash"),
          "zsh": (["zsh", "-f"], "fpath+=($PWD); autoload compinit; compinit -Du"),
          "fish": (["fish", "--no-config"], f"source {shlex.quote(str(SCRIPTS))}/tracer.fish")}
COMPLETED = {"tracer repl": "tracer replay",
             "tracer replay --no-pa": "tracer replay --no-pager",
             "tracer report --color a": "tracer report --color auto",
             "tracer report --color=a": "tracer report --color=auto",
             "tracer report -d my_t": "tracer report -d my_trace",
             "tracer record ./my_trace --no-lib": "tracer record ./my_trace --no-lib"}


@pytest.mark.release_only
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, tracer):
    (tracer.folder / "my_trace").touch()
    (tracer.folder / "_tracer").symlink_to(SCRIPTS / "tracer.zsh")
    command, setup = SHELLS[shell]
    to_echo = "\x01echo >>lines "  # Ctrl-A goes to the start of the line.
    keys = [setup, *(f"{typed}\t{to_echo}" for typed in COMPLETED), "exit", ""]
    env = {"PATH": f"{tracer.path.parent}:{os.environ['PATH']}", "HOME": str(tracer.folder),
           "EDITOR": "", "VISUAL": ""}
    run_on_terminal(command, tracer.folder, env, "\n".join(keys).encode())
    assert (tracer.folder / "lines").read_text().splitlines() == list(COMPLETED.values())
