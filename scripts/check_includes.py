"""Fails if an include points the wrong way. See docs/architecture.md. Run it in the project's root."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A part may include itself, the parts listed for it, and whatever those may include.
MAY_INCLUDE: dict[str, list[str]] = {
    "command": ["cmds/shared"],  # Each command is a part of its own.
    "cmds/shared": ["cmds/cli", "recorder/remote", "views/exports", "views/tui", "views/web",
                    "views/script", "analysis/runs", "analysis/async"],
    "cmds/cli": ["utils"],

    "views/exports": ["views/text"],
    "views/tui": ["views/text"],
    "views/web": ["views/text"],
    "views/script": ["views/common"],
    "views/text": ["views/common"],
    "views/common": ["analysis/locks"],
    "analysis/locks": ["analysis"],
    "analysis/runs": ["analysis"],
    "analysis/async": ["analysis", "arch"],
    "analysis": ["trace/select"],

    "recorder/session": ["recorder/drain", "recorder/inject"],
    "recorder/inject": ["recorder/system"],
    "recorder/relay": ["recorder/remote"],
    "recorder/remote": ["recorder/session"],
    "recorder/drain": ["recorder/control"],
    "recorder/control": ["recorder/modules"],
    "recorder/modules": ["recorder/stacks", "recorder/kernel", "arch", "trace/select"],
    "recorder/kernel": ["recorder/system"],
    "recorder/stacks": ["trace"],
    "recorder/system": ["trace"],

    "trace/select": ["trace"],
    "trace": ["binary/values"],
    "arch": ["binary/values"],
    "binary/values": ["binary"],
    "binary": ["utils", "abi"],
    "utils": [],

    "libmcount": ["arch/runtime"],
    "arch/runtime": ["abi"],
    "abi": [],
}
FREESTANDING = ("libmcount", "arch/runtime", "abi")


def part_of(path: Path) -> str:
    """A key of MAY_INCLUDE, `command NAME`, or a folder that has no place yet."""
    top, second = path.parts[:2]
    folder = f"{top}/{second}"
    if top == "arch":
        return "arch/runtime" if "runtime" in path.parts else top
    if top == "cmds" and folder not in MAY_INCLUDE:
        return "command " + re.split(r"[._]", second.replace("main", "commands"))[0]
    return top if top == "libmcount" or folder == "trace/uftrace" or len(path.parts) == 2 else folder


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
            if len(included.parts) < 2 or ".." in included.parts or not included.exists():
                yield f"{path}:{number}: name {included} from the root of the project"
            elif part_of(included) not in reachable(part):
                yield f"{path}:{number}: {part} must not include {part_of(included)}"
        elif part in FREESTANDING and re.match(r"# *include <(\w+|fmt/.*)>", line):
            yield f"{path}:{number}: code for the traced process must not use C++ libraries"


def main() -> int:
    tops = {Path(part.split("/")[0]) for part in MAY_INCLUDE}
    files = sorted(path for top in tops for path in top.rglob("*")
                   if path.suffix in (".h", ".cpp", ".S") and "node_modules" not in path.parts)
    found = [problem for path in files for problem in problems(path)]
    sys.stdout.writelines(f"{problem}\n" for problem in found)
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
