"""Reads a program's log of its own calls. support/records.h has the format."""
import struct
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

Kind = IntEnum("Kind", "ENTER TAIL_CALL LANDING RETURNING RETURN SIGNED UNSIGNED REAL TEXT TICK EXIT_THREAD "
                       "BEGIN_CHILD CREATE_FIBER RESUME_FIBER LEAVE_FIBER")
RECORD = struct.Struct("<II8s")
VALUE_FORMATS = {Kind.SIGNED: "<q", Kind.UNSIGNED: "<Q", Kind.REAL: "<d", Kind.TEXT: "8s"}
Value = int | float | bytes


@dataclass
class Step:
    """An entry or a return."""
    is_entry: bool
    stack: tuple[str, ...]  # The calls open on the function's own stack. It is the last.
    beneath: tuple[str, ...]  # Those of whoever resumed this fiber, or forked this process.
    values: list[Value]


@dataclass
class Log:
    steps: dict[int, list[Step]] = field(default_factory=lambda: defaultdict(list))  # By thread id.
    unwound: Counter[str] = field(default_factory=Counter)
    ticks: int = 0

    def behaviour(self) -> list[str]:
        """What must be the same in every run."""
        return sorted(map(repr, self.steps.values()))


@dataclass
class _Frame:
    number: int
    name: str
    made_tail_call: bool = False


@dataclass
class _Thread:
    stacks: list[list[_Frame]] = field(default_factory=lambda: [[]])  # The running one is the last.
    values: list[Value] = field(default_factory=list)  # Of the step that is being logged.
    is_exiting: bool = False

    def step(self, is_entry: bool) -> Step:
        *others, own = (tuple(frame.name for frame in stack) for stack in self.stacks if stack)
        return Step(is_entry, own, sum(others, ()), self.values)

    def innermost(self) -> list[_Frame]:
        """A child's own stack may be empty, while it returns from calls that it inherited."""
        return next((stack for stack in reversed(self.stacks) if stack), [])


def _finish_calls(thread: _Thread, steps: list[Step]) -> None:
    """Returns from the innermost call, and from those that had made it as their tail call."""
    while True:
        steps.append(thread.step(is_entry=False))
        thread.innermost().pop()
        if not any(frame.made_tail_call for frame in thread.innermost()[-1:]):
            return


def read_log(path: Path) -> Log:
    with path.open("rb") as file:
        count = RECORD.unpack(file.read(RECORD.size))[0]
        records = RECORD.iter_unpack(file.read(count * RECORD.size))
    log = Log()
    threads: dict[int, _Thread] = defaultdict(_Thread)
    fibers: dict[int, list[_Frame]] = {}
    for number, (kind, tid, payload) in enumerate(records, 1):
        thread, operand = threads[tid], int.from_bytes(payload, "little")
        match kind:
            case Kind.ENTER:
                thread.stacks[-1].append(_Frame(number, f"f{operand}"))
                thread.values = []
                log.steps[tid].append(thread.step(is_entry=True))
            case Kind.TAIL_CALL:
                thread.innermost()[-1].made_tail_call = True
            case Kind.LANDING:
                while thread.innermost()[-1].number != operand:
                    log.unwound[thread.innermost().pop().name] += 1
            case Kind.RETURNING:
                thread.values = []
            case Kind.RETURN:
                _finish_calls(thread, log.steps[tid])
            case Kind.TICK:
                log.ticks += 1
            case Kind.EXIT_THREAD:
                thread.is_exiting = True
            case Kind.BEGIN_CHILD:
                thread.stacks = [*deepcopy(threads[operand].stacks), []]
            case Kind.CREATE_FIBER:
                fibers[operand] = []
            case Kind.RESUME_FIBER:
                thread.stacks.append(fibers[operand])
            case Kind.LEAVE_FIBER:
                thread.stacks.pop()
            case _:
                thread.values += struct.unpack(VALUE_FORMATS[kind], payload)
    for thread in threads.values():
        log.unwound.update(frame.name for frame in thread.stacks[0] if thread.is_exiting)
    return log
