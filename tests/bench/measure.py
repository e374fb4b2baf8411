"""Times whole commands, and finds their peak memory."""
import re
import resource
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.process import Word, started


class CommandFailed(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # Of all the command's processes.


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Meter:
    folder: Path
    repeats: int

    def _run(self, command: Sequence[Word], watch: bool = False) -> float:
        """Runs once, with its output discarded. With `watch`, returns the process's own peak in KiB."""
        peak = 0
        errors = self.folder / "errors"
        with errors.open("wb") as stderr, \
                started(command, self.folder, stdout=subprocess.DEVNULL, stderr=stderr) as child:
            while watch and child.poll() is None:
                found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
                peak = int(found[1]) if found else peak
                time.sleep(0.002)
            if child.wait():
                words = shlex.join(Path(word).name or str(word) for word in command)
                raise CommandFailed(f"{words}: {errors.read_text().strip()[:200]}")
        return peak

    def remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def cost(self, command: Sequence[Word], writes: str = "") -> Cost:
        """What the command `writes` is removed first, outside that time."""
        if writes:
            self.remove(writes)
        cpu, start = _cpu_of_children(), time.perf_counter()
        self._run(command)
        return Cost(time.perf_counter() - start, _cpu_of_children() - cpu)

    def once(self, command: Sequence[Word], writes: str = "") -> float:
        return self.cost(command, writes).wall

    def least(self, *measures: Callable[[], Cost]) -> list[Cost]:
        """As `best`, for each of the two times."""
        rounds = [[measure() for measure in measures] for _ in range(self.repeats)]
        return [Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs))
                for costs in zip(*rounds)]

    def best(self, *measures: Callable[[], float], effort: int = 1) -> list[float]:
        """The least figure of each. They take turns, so that a busy spell of the machine falls on all."""
        rounds = [[measure() for measure in measures] for _ in range(effort * self.repeats)]
        return [min(figures) for figures in zip(*rounds)]

    def seconds(self, command: Sequence[Word], writes: str = "") -> float:
        return self.best(lambda: self.once(command, writes))[0]

    def megabytes(self, command: Sequence[Word]) -> float:
        self._run(["/usr/bin/time", "--format=%M", "--output=peak", *command])
        return int((self.folder / "peak").read_text()) * 1024 / 1e6

    def own_megabytes(self, command: Sequence[Word]) -> float:
        """Without its children: the recorder with its rings, but not the traced program."""
        return self._run(command, watch=True) * 1024 / 1e6
