"""This machine as a board, with no login."""
import shlex
from pathlib import Path

from .tracer import Tracer


def shell_as_board(tracer: Tracer, prelude: str = ":") -> list[str]:
    """Options for `record` in which a shell stands in for ssh."""
    return ["--ssh", shlex.join(["setsid", "sh", "-c", f"{prelude}; exec sh"]), "--remote", "mock",
            "--remote-dir", str(tracer.folder / "board")]


def has_ended(pid: int) -> bool:
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True
