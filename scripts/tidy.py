"""Runs clang-tidy on all the C++ (or on the given files and folders), with the flags that make uses.

Most of clang-tidy's time goes into the standard headers. So files that share their flags and folder are
checked as one translation unit, except those whose private names clash there.
"""
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = tuple[str, ...]
STANDALONE_FLAGS = ("-std=c++20", "-I.")  # For test programs and examples, which make doesn't build.
COMPILER_COMMAND = re.compile(r"(?:([\w-]+-linux-\w+)-)?(?:g\+\+|c\+\+|gcc)\S* .*")
KEPT_FLAG = re.compile(r"-(std=|[DIU]|W(all|extra)$"
                       r"|f(no-)?(exceptions|rtti|freestanding|builtin)$|m(arm|thumb|arch=))")


def flags_from_make() -> dict[str, set[Flags]]:
    """The runtime's portable files have one set for each architecture."""
    plan = subprocess.run(["make", "--dry-run", "--always-make", "V=1", "test-programs"], text=True,
                          env={**os.environ, "MAKEFLAGS": ""}, stdout=subprocess.PIPE, check=True).stdout
    flags: dict[str, set[Flags]] = defaultdict(set)
    for command in COMPILER_COMMAND.finditer(plan.replace("\\\n", " ")):
        words = shlex.split(command[0])
        target = [f"--target={command[1]}"] if command[1] else []
        for source in (word for word in words if word.endswith(".cpp")):
            flags[source].add((*target, *filter(KEPT_FLAG.match, words)))
    return flags


def unity_file(sources: list[str], scratch: str) -> str:
    handle, path = tempfile.mkstemp(".cpp", dir=scratch)
    with open(handle, "w") as file:
        file.writelines(f'#include "{Path(source).resolve()}"\n' for source in sources)
    return path


def clashing(sources: list[str], flags: Flags, scratch: str) -> list[str]:
    """The files that don't compile after those before them."""
    errors = subprocess.run(["clang++", "-fsyntax-only", "-w", "-ferror-limit=0", *flags,
                             unity_file(sources, scratch)], capture_output=True, text=True).stderr
    blamed = [source for source in sources[1:] if re.search(rf"/{re.escape(source)}:\d+:\d+: error", errors)]
    return blamed or (sources[len(sources) // 2:] if errors else [])


def check(sources: list[str], flags: Flags, scratch: str) -> str:
    """Returns the findings."""
    later: list[str] = []
    while len(sources) > 1 and (blamed := clashing(sources, flags, scratch)):
        later += blamed
        sources = [source for source in sources if source not in blamed]
    unit = unity_file(sources, scratch) if len(sources) > 1 else sources[0]
    result = subprocess.run(["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit, "--", *flags],
                            capture_output=True, text=True)
    findings = (result.stdout or result.stderr) if result.returncode else ""
    return findings + (check(later, flags, scratch) if later else "")


def main() -> int:
    roots = sys.argv[1:] or ["arch", "cmds", "examples", "libmcount", "packaging", "tests", "utils"]
    sources = sorted(str(path) for root in map(Path, roots) for path in [root, *root.rglob("*")]
                     if path.suffix == ".cpp")
    known = flags_from_make()
    batches: dict[tuple[str, Flags], list[str]] = defaultdict(list)
    for source in sources:
        is_program = source not in known or source.endswith("_fuzzer.cpp")
        for flags in known.get(source, {STANDALONE_FLAGS}):
            folder = "/".join(Path(source).parent.parts[:1 if source.startswith("arch/") else 2])
            batches[source if is_program else folder, flags].append(source)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        largest_first = sorted(batches.items(), key=lambda batch: -len(batch[1]))
        findings = "".join(pool.map(lambda batch: check(batch[1], batch[0][1], scratch), largest_first))
    print(findings, end="")
    return 1 if findings or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
