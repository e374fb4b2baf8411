"""A recording that a test steers while it runs, of tests/programs/recording/obedient.c."""
import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import process
from .process import Word
from .targets import X86_64, Target
from .tracer import Tracer


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + process.TIME_LIMIT_S
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.05)


@dataclass
class Recording:
    recorder: "subprocess.Popen[bytes]"
    messages_path: Path
    pid: int = 0  # Of the process that answered last.
    peak_kb: int = 0

    def send(self, order: str, count: int = 0) -> None:
        assert self.recorder.stdin
        os.write(self.recorder.stdin.fileno(), f"{order} {count}\n".encode())

    def order(self, order: str, count: int = 0) -> None:
        """Returns once the program has done it."""
        assert self.recorder.stdout
        self.send(order, count)
        self.pid, self.peak_kb = map(int, self.recorder.stdout.readline().split())

    def messages(self) -> str:
        return self.messages_path.read_text()

    def finish(self) -> int:
        """Ends the program's input, and returns the status of `record`: -N after signal N."""
        assert self.recorder.stdin
        self.recorder.stdin.close()
        return self.recorder.wait(process.TIME_LIMIT_S)


@contextlib.contextmanager
def recording(tracer: Tracer, *options: Word, target: Target = X86_64, launcher: Sequence[Word] = (),
              build: str = "cc -O2 -pg -pthread", source: str = "recording/obedient.c",
              libraries: Sequence[str] = ()) -> Iterator[Recording]:
    program = tracer.build(source, build, target, libraries)
    messages = tracer.folder / "messages"
    with messages.open("wb") as err, process.started(
            [*launcher, tracer.path, "record", "--no-libcall", *options, program], tracer.folder,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=err) as recorder:
        running = Recording(recorder, messages)
        running.order("tick", 0)
        yield running
    assert "Sanitizer" not in running.messages(), running.messages()


@contextlib.contextmanager
def stopped(running: Recording) -> Iterator[None]:
    os.kill(running.recorder.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, running.recorder.pid, os.WSTOPPED)
    try:
        yield
    finally:
        os.kill(running.recorder.pid, signal.SIGCONT)
