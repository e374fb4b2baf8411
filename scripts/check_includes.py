"""Fails if an include points the wrong way. See "Layout" in docs/development.md."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A part may include itself, the parts listed for it, and whatever those may include.
MAY_INCLUDE: dict[str, list[str]] = {
    "command": ["cmds/shared"],
    "cmds/shared": ["recorder/session", "cmds/cli", "views/text"],
    "recorder/session": ["cmds/cli", "arch/common", "trace/select", "trace"],
    "cmds/cli": ["utils"],
    "views/text": ["analysis"],
    "analysis": ["trace/select", "trace"],
    "trace/select": ["trace"],
    "trace": ["binary"],
    "arch/common": ["binary/values"],
    "binary/values": ["binary"],
    "binary": ["utils"],
    "utils": ["abi"],
    "libmcount": ["arch/runtime"],
    "arch/runtime": ["abi"],
    "abi": [],
}
FREESTANDING = ("libmcount", "arch/runtime", "abi")


def part_of(path: Path) -> str:
    """A key of MAY_INCLUDE, or `command NAME`."""
    top, second = path.parts[:2]
    if top == "arch":
        return "arch/runtime" if "runtime" in path.parts else "arch/common"
    if top == "libmcount":
        return top
    if top == "cmds" and f"cmds/{second}" not in MAY_INCLUDE:
        return "command " + re.split(r"[._]", second.replace("main", "commands"))[0]
    return f"{top}/{second}"


def reachable(part: str) -> set[str]:
    return {part}.union(*map(reachable, MAY_INCLUDE[part.split()[0]]))


def problems(path: Path) -> Iterator[str]:
    part = part_of(path)
    if part.split()[0] not in MAY_INCLUDE:
        yield f"{path}: give {part} its place in scripts/check_includes.py"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if ours := re.match(r'# *include "(.+)"', line):
            included = Path(ours[1])
            if len(included.parts) < 2 or not included.exists():
                yield f"{path}:{number}: name {included} from the root of the project"
            elif part_of(included) not in reachable(part):
                yield f"{path}:{number}: {part} must not include {part_of(included)}"
        elif part in FREESTANDING and re.match(r"# *include <(\w+|fmt/.*)>", line):
            yield f"{path}:{number}: code for the traced process must not use C++ libraries"


def main() -> int:
    files = [path for top in ("arch", "cmds", "libmcount", "utils") for path in sorted(Path(top).rglob("*"))
             if path.suffix in (".h", ".cpp", ".S")]
    found = [problem for path in files for problem in problems(path)]
    sys.stdout.writelines(f"{problem}\n" for problem in found)
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
