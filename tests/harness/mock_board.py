"""This machine as a board, with no login."""
import shlex

from .tracer import Tracer


def shell_as_board(tracer: Tracer, prelude: str = ":") -> list[str]:
    """Options for `record` in which a shell stands in for ssh."""
    return ["--ssh", shlex.join(["setsid", "sh", "-c", f"{prelude}; exec sh"]), "--remote", "mock",
            "--remote-dir", str(tracer.folder / "board")]
