"""Runs build tools: our own make, and the commands that the documentation gives for other projects."""
import re
import shutil
from pathlib import Path

from .paths import BUILD, ROOT
from .process import Environment, Result, run


def make(*words: str, env: Environment = None) -> Result:
    """On the build that is being tested, unless `words` set BUILD."""
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    command = ["make", f"BUILD={build}", *words]
    return run(command, ROOT, {"MAKEFLAGS": "", **(env or {})}, time_limit_s=900).check()


def run_documented(page: str, heading: str, folder: Path, env: Environment = None) -> Result:
    """Runs the first block of shell commands under a heading of docs/PAGE."""
    section = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    block = re.search(r"```sh\n(.*?)```", section, re.S)
    assert block, f"{page} has no commands under {heading}"
    return run(["sh", "-ec", block[1]], folder, {"MAKEFLAGS": "", **(env or {})}).check()


def copy_project(name: str, folder: Path) -> None:
    shutil.copytree(ROOT / "tests/projects" / name, folder, dirs_exist_ok=True)
