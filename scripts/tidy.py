"""Runs clang-tidy on all the C++ (or on the given files and folders), with the flags that make uses.

Most of clang-tidy's time goes into the standard headers. So files that share their flags are checked
together, as unity.py explains.
"""
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import unity

Flags = tuple[str, ...]
# For test programs and examples, which make doesn't build, and which may be meant for gcc alone.
STANDALONE_FLAGS = ("-std=c++20", "-I.", "-Wno-unknown-attributes")
COMPILER_COMMAND = re.compile(r"(?:([\w-]+-linux-\w+)-)?(?:g\+\+|c\+\+|gcc)\S* .*")
KEPT_FLAG = re.compile(r"-(std=|[IU]|D(?!_GLIBCXX)|W(all|extra)$"
                       r"|f(no-)?(exceptions|rtti|freestanding|builtin)$|m(arm|thumb|arch=))")


def flags_from_make() -> dict[str, set[Flags]]:
    """The runtime's portable files have a set for each architecture. Other files are checked once."""
    plan = subprocess.run(["make", "--dry-run", "--always-make", "V=1", "UNITY=", "test-programs"], text=True,
                          env={**os.environ, "MAKEFLAGS": ""}, stdout=subprocess.PIPE, check=True).stdout
    flags: dict[str, set[Flags]] = defaultdict(set)
    for command in COMPILER_COMMAND.finditer(plan.replace("\\\n", " ")):
        words = shlex.split(command[0])
        target = [f"--target={command[1]}"] if command[1] else []
        for source in (word for word in words if word.endswith(".cpp")):
            flags[source].add((*target, *filter(KEPT_FLAG.match, words)))
    return {source: {each for each in sets if "-ffreestanding" in each} or {min(sets, key=len)}
            for source, sets in flags.items()}


def check(sources: list[str], flags: Flags) -> str:
    """Returns the findings."""
    def tidy(unit: Path) -> tuple[int, str]:
        result = subprocess.run(["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit, "--", *flags],
                                capture_output=True, text=True)
        return result.returncode, result.stdout or result.stderr

    with tempfile.TemporaryDirectory() as scratch:
        paths = (Path(scratch, f"{number}.cpp") for number in count())
        return "".join(messages for _, status, messages in unity.process(sources, tidy, paths) if status)


def main() -> int:
    roots = sys.argv[1:] or ["arch", "cmds", "examples", "libmcount", "packaging", "tests", "utils"]
    sources = sorted(str(path) for root in map(Path, roots) for path in [root, *root.rglob("*")]
                     if path.suffix == ".cpp")
    known = flags_from_make()
    groups: dict[tuple[str, Flags], list[str]] = defaultdict(list)
    for source in sources:
        is_program = source not in known or source == "tests/unit/main.cpp"
        for flags in known.get(source, {STANDALONE_FLAGS}):
            groups[source if is_program else "", flags].append(source)

    units = [(unit, flags) for (_, flags), group in groups.items() for unit in unity.partition(group)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda job: check(*job), sorted(units, key=lambda job: -len(job[0]))))
    print(findings, end="")
    return 1 if findings or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
