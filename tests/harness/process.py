"""Runs commands so that none can hang a test or outlive it."""
import contextlib
import fcntl
import os
import pty
import select
import shlex
import signal
import struct
import subprocess
import tempfile
import termios
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIME_LIMIT_S = 180
Word = str | Path
Environment = Mapping[str, str] | None


@dataclass(frozen=True)
class Result:
    command: str
    status: int  # As a shell reports it: 128 + N after signal N.
    out: str
    err: str

    def check(self) -> "Result":
        assert self.status == 0, f"{self.command} exits {self.status}:\n{self.err[-3000:]}"
        return self


@contextlib.contextmanager
def started(command: Sequence[Word], cwd: Path, env: Environment = None,
            **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a process group, and kills what is left of it afterwards. `env` adds to our environment."""
    streams.setdefault("stdin", subprocess.DEVNULL)
    child = subprocess.Popen(command, cwd=cwd, env={**os.environ, **(env or {})}, start_new_session=True,
                             **streams)
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        # Popen's own `with` has no time limit, and a process can't be reaped while another is attached to it.
        child.wait(TIME_LIMIT_S)
        for stream in filter(None, (child.stdout, child.stderr, child.stdin)):
            stream.close()


def _result(command: Sequence[Word], code: int, out: bytes, err: bytes) -> Result:
    return Result(shlex.join(map(str, command)), code if code >= 0 else 128 - code,
                  out.decode(errors="replace"), err.decode(errors="replace"))


def run(command: Sequence[Word], cwd: Path, env: Environment = None, stdin: bytes = b"",
        time_limit_s: float = TIME_LIMIT_S) -> Result:
    # Files rather than pipes, which a daemon would keep open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        with started(command, cwd, env, stdin=subprocess.PIPE, stdout=out, stderr=err) as child:
            child.communicate(stdin, time_limit_s)
        out.seek(0)
        err.seek(0)
        return _result(command, child.returncode, out.read(), err.read())


@contextlib.contextmanager
def started_on_terminal(command: Sequence[Word], cwd: Path,
                        env: Environment = None) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
    """With an 80x24 pseudo-terminal for all three streams. Also gives our end of that."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with open(ours), started(command, cwd, {"TERM": "xterm", "NO_COLOR": "", **(env or {})},
                             stdin=theirs, stdout=theirs, stderr=theirs,
                             preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as child:
        os.close(theirs)
        yield child, ours


def run_on_terminal(command: Sequence[Word], cwd: Path, env: Environment = None, keys: bytes = b"") -> Result:
    """`out` is everything that the terminal showed."""
    shown = b""
    with started_on_terminal(command, cwd, env) as (child, ours):
        os.write(ours, keys)
        with contextlib.suppress(OSError):  # EIO is how a terminal says that its last user has gone.
            while select.select([ours], [], [], TIME_LIMIT_S)[0]:
                shown += os.read(ours, 65536)
        code = child.wait(10)
    return _result(command, code, shown.replace(b"\r\n", b"\n"), b"")
