"""A process that runs untraced, and recorders that attach to it."""
import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from . import process
from .live import Recording, wait_until
from .process import Result, Word
from .tracer import Tracer

_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
may_attach = pytest.mark.skipif(os.geteuid() != 0 and _YAMA.exists() and _YAMA.read_text().strip() != "0",
                                reason="Yama lets only root attach")


@dataclass
class Running:
    """tests/programs/recording/obedient.c, or a program that answers as that does."""
    child: "subprocess.Popen[bytes]"
    pid: int

    def send(self, order: str, count: int = 0) -> None:
        assert self.child.stdin
        os.write(self.child.stdin.fileno(), f"{order} {count}\n".encode())

    def order(self, order: str, count: int = 0) -> str:
        """Returns the first word of the answer, which for obedient.c is its pid."""
        assert self.child.stdout
        self.send(order, count)
        answer = self.child.stdout.readline().split()
        assert answer, "the process has ended"
        return answer[0].decode()

    def only_child(self) -> "Running":
        [pid] = children_of(self.pid)
        return Running(self.child, pid)

    def other_threads(self) -> list["Running"]:
        tids = map(int, os.listdir(f"/proc/{self.pid}/task"))
        return [Running(self.child, tid) for tid in tids if tid != self.pid]

    def status(self, name: str) -> str:
        return str(re.findall(rf"^{name}:\s*(.*)", Path(f"/proc/{self.pid}/status").read_text(), re.M)[0])

    def code(self) -> dict[str, bytes]:
        """What its files' executable mappings hold."""
        found = {}
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            for addresses, permissions, *rest in map(str.split, self.maps()):
                begin, end = (int(address, 16) for address in addresses.split("-"))
                if "x" in permissions and rest[-1].startswith("/"):
                    found[addresses] = os.pread(memory.fileno(), end - begin, begin)
        return found

    def maps(self) -> list[str]:
        return Path(f"/proc/{self.pid}/maps").read_text().splitlines()


def children_of(pid: int) -> list[int]:
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


@contextlib.contextmanager
def running(command: Sequence[Word], folder: Path) -> Iterator[Running]:
    with process.started(command, folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         stderr=subprocess.DEVNULL) as child:
        started = Running(child, child.pid)
        started.order("tick")
        yield started


class Attached(Recording):
    def await_attached(self) -> None:
        wait_until(lambda: "attached to process" in self.messages() or self.recorder.poll() is not None,
                   "attaching")
        assert "attached to process" in self.messages(), self.messages()

    def guardian(self) -> int:
        [pid] = [pid for pid in children_of(self.recorder.pid) if os.getsid(pid) == pid]
        return pid

    def detach(self, how: int = signal.SIGINT) -> None:
        self.recorder.send_signal(how)
        assert self.recorder.wait(process.TIME_LIMIT_S) == 0, self.messages()


@contextlib.contextmanager
def attaching(tracer: Tracer, pid: int, *options: Word, launcher: Sequence[Word] = ()) -> Iterator[Attached]:
    """Detaches at the end, unless the recorder has gone by then."""
    messages = tracer.folder / "messages"
    command: list[Word] = [*launcher, tracer.path, "record", "-p", str(pid), *options]
    with messages.open("wb") as err, process.started(command, tracer.folder, stderr=err) as recorder:
        recording = Attached(recorder, messages)
        yield recording
        if recorder.poll() is None:
            recording.detach()
    assert "Sanitizer" not in recording.messages(), recording.messages()


@contextlib.contextmanager
def attached(tracer: Tracer, pid: int, *options: Word, launcher: Sequence[Word] = ()) -> Iterator[Attached]:
    with attaching(tracer, pid, *options, launcher=launcher) as recording:
        recording.await_attached()
        yield recording


def check_long_writes(tracer: Tracer, command: Sequence[Word], *options: Word) -> None:
    """`command` runs tests/programs/attach/long_writes.cpp."""
    with running(command, tracer.folder) as server:
        pid = server.order("tick")
        for _ in range(2):
            with attached(tracer, int(pid), *options):
                assert server.order("sip") == pid
        verdict = server.order("end")
        assert verdict == pid, verdict


def check_steady(run: Callable[[list[Word]], Result], program: Path, tool: Path, rounds: int) -> None:
    """Runs tests/programs/attach/steady.cpp. Only its last part kills guardians, which excuses an EINTR."""
    for count, endings in (rounds, "itksS"), (rounds // 5, "K"):
        result = run([program, str(count), str(rounds), endings, tool, "-P", "."])
        found = re.fullmatch(r"code is the same; grown by (-?\d+) pages\n", result.out)
        assert result.status == 0 and found, result.out + result.err
        # A rare path may need its first stubs, and a library's thunks come and go.
        assert int(found[1]) <= 16
