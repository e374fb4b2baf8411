"""The programs that are measured. At size 1, each makes about ten million calls."""
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent / "programs"
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Workload:
    file: str
    compiler: str  # With its flags, but without instrumentation.
    instrumentation: str
    argument: Callable[[float], int]  # From the size.
    xray_compiler: str = ""
    kind: str = ""  # An argument before that.

    @property
    def source(self) -> Path:
        return SOURCES / self.file


def _fib_argument(size: float) -> int:
    return 33 + round(math.log(size, GOLDEN_RATIO))


FIB = Workload("fib.c", "cc -O2", "-pg", _fib_argument, "clang -O2")
JSON = Workload("json.cpp", "c++ -O2", "-pg", lambda size: round(20_000 * size), "clang++ -O2")
RUST = Workload("calculator.rs", "rustc -O --edition 2021", "-Z instrument-mcount",
                lambda size: round(16_000 * size))
TWO_THREADS = Workload("fib_threads.c", "cc -O2 -pthread", "-pg", lambda size: _fib_argument(size) - 1,
                       "clang -O2 -pthread")
SLOW_CALL = Workload("slow_call.c", "cc -O2", "-pg", lambda size: round(5_000_000 * size))
WORKLOADS = (FIB, JSON, RUST)
# For --compensate, which must not be judged only by programs that were looked at while it was made.
HELD_OUT = (Workload("words.c", "cc -O2", "-pg", lambda size: round(700_000 * size)),
            Workload("shapes.cpp", "c++ -O2", "-pg", lambda size: round(41_000 * size)))
