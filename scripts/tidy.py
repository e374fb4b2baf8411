"""Runs clang-tidy on all the C++ (or on the given folders), with the flags that make uses.

Most of clang-tidy's time goes into the standard headers. So a folder is checked as one unit, as it is built.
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
COMPILER_COMMAND = re.compile(r"(?:([\w-]+-linux-\w+)-)?(?:g\+\+|c\+\+|gcc)\S* .*")
KEPT_FLAG = re.compile(r"-(std=|[IU]|D(?!_GLIBCXX)|W(all|extra)$"
                       r"|f(no-)?(exceptions|rtti|freestanding|builtin)$|m(arm|thumb|arch=))")
# Test programs and examples aren't built by make, and may be meant for gcc alone.
PROGRAM_FLAGS = ("-std=c++20", "-I.", "-Wno-unknown-attributes")


def flags_from_make(goal: str, source: str) -> set[Flags]:
    """Of each command that compiles `source` on the way to `goal`."""
    plan = subprocess.run(["make", "--dry-run", "--always-make", "V=1", goal], text=True, check=True,
                          env={**os.environ, "MAKEFLAGS": ""}, stdout=subprocess.PIPE).stdout
    commands = (match for match in COMPILER_COMMAND.finditer(plan.replace("\\\n", " ")) if source in match[0])
    return {(*([f"--target={command[1]}"] if command[1] else []),
             *filter(KEPT_FLAG.match, shlex.split(command[0]))) for command in commands}


def tracefs_flags() -> Flags:
    """Its headers include each other from folders of their own."""
    flags = subprocess.check_output(["pkg-config", "--cflags-only-I", "libtracefs"], text=True)
    return tuple(flag.replace("-I", "-isystem", 1) for flag in flags.split())


def units(sources: list[Path]) -> dict[tuple[Path, Flags], list[Path]]:
    """The runtime is checked once for each architecture, and its core also as it is injected on this one."""
    programs: set[Flags] = {PROGRAM_FLAGS}
    host, runtimes = flags_from_make("all", "cmds/main.cpp"), flags_from_make("runtimes", "libmcount/")
    injected = {flags for flags in runtimes if "-DTRACER_INJECTED" in flags}
    assert host and injected and runtimes - injected
    foreign = {flags for flags in injected if flags[0].startswith("--target")}
    by_folder = {"libmcount": runtimes - foreign, "libmcount/preload": runtimes - injected,
                 "libmcount/inject": injected}
    found: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for source in sources:
        is_program = "programs" in source.parts or source.parts[0] == "examples"
        is_alone = is_program or source.name == "main.cpp" or source.parent.name == "fuzz"
        own = by_folder.get(source.parent.as_posix(), host)
        more = tracefs_flags() if source.parent.as_posix() in ("recorder/kernel", "trace/uftrace") else ()
        for flags in programs if is_program else own:
            found[source if is_alone else source.parent, flags + more].append(source)
    return found


def findings_in(sources: list[Path], flags: Flags) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source}"\n' for source in sources)
        unit.flush()
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit.name, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True)
    return (result.stdout or result.stderr) if result.returncode else ""


def main() -> int:
    roots = map(Path, sys.argv[1:]) if sys.argv[1:] else (path for path in Path().glob("[a-z]*/")
                                                          if path.name != "build")
    sources = sorted(path for root in roots for path in root.rglob("*.cpp")
                     if "node_modules" not in path.parts)
    largest_first = sorted(units(sources).items(), key=lambda unit: -len(unit[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda unit: findings_in(unit[1], unit[0][1]), largest_first))
    print(findings, end="")
    return 1 if findings or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
