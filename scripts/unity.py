"""Compiles many files as a few translation units, for the builds that only tests use.

Usage: unity.py OUTPUT SOURCE... -- COMPILER FLAGS...

Most of the time for a small file goes into the standard library's templates, and a unit pays that once.
OUTPUT is a linker script that names the objects.
"""
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

MOST_FILES = 48
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\} // namespace$", re.M | re.S)
DECLARED_NAME = re.compile(r"^(?!using )[\w[][^=({;\n]*?(\w+) *[=({;[:](?!:)", re.M)
ENTRY_POINT = re.compile(r"int (main|LLVMFuzzerTestOneInput)\(")
COMPILER_ERROR = re.compile(r" error: .*([^]\n]|-error\])$", re.M)  # Not a warning or a finding.

# Takes the path of a unit, and returns its status and its messages.
Tool = Callable[[Path], tuple[int, str]]


def private_names(source: str) -> set[tuple[str, ...]]:
    text = Path(source).read_text()
    scope = re.findall(r"^namespace ([\w:]+)", text, re.M)[:1]
    names = {(*scope, name) for part in PRIVATE_PART.findall(text) for name in DECLARED_NAME.findall(part)}
    return names | {(name,) for name in ENTRY_POINT.findall(text)}


def partition(sources: list[str]) -> list[list[str]]:
    """Keeps files apart that use the same private name."""
    units: list[tuple[list[str], set[tuple[str, ...]]]] = []
    for source in sources:
        names = private_names(source)
        fitting = [unit for unit in units if len(unit[0]) < MOST_FILES and not unit[1] & names]
        if not fitting:
            units.append(([], set()))
        members, taken = (fitting or units[-1:])[0]
        members.append(source)
        taken |= names
    return [members for members, _ in units]


def process(sources: list[str], tool: Tool, paths: Iterator[Path]) -> Iterator[tuple[Path, int, str]]:
    """Runs `tool` on the files together. Those that don't compile that way are tried again by themselves."""
    unit = next(paths)
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    status, messages = tool(unit)
    if not (status and COMPILER_ERROR.search(messages) and len(sources) > 1):
        yield unit, status, messages
        return
    blamed = re.findall(r"^(\S+):\d+:\d+: (?:error|note: in instantiation)", messages, re.M)
    blamed = [source for source in sources if any(path.endswith(source) for path in blamed)]
    if len(blamed) in (0, len(sources)):
        blamed = sources[len(sources) // 2:]
    yield from process([source for source in sources if source not in blamed], tool, paths)
    yield from process(blamed, tool, paths)


def main() -> int:
    divide = sys.argv.index("--")
    output, sources, compiler = Path(sys.argv[1]), sys.argv[2:divide], sys.argv[divide + 1:]

    def compile_unit(unit: Path) -> tuple[int, str]:
        result = subprocess.run([*compiler, "-MT", output, "-c", "-o", unit.with_suffix(".o"), unit],
                                stderr=subprocess.PIPE, text=True)
        return result.returncode, result.stderr

    for stale in output.parent.glob(f"{output.stem}-*"):
        stale.unlink()
    paths = (output.with_name(f"{output.stem}-{number}.cpp") for number in count())
    objects = []
    for members in partition(sources):
        for unit, status, messages in process(members, compile_unit, paths):
            sys.stderr.write(messages)
            if status:
                return status
            objects.append(f'"{unit.with_suffix(".o")}"')
    output.write_text(f"INPUT({' '.join(objects)})\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
