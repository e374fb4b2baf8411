"""Checks a trace against the program's own log.

Only the generated functions count: whatever else the trace shows between them is passed over.
"""
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from harness.tree import Call, Replay

from .log import Log, Step

Names = tuple[str, ...]


@dataclass
class Shown:
    """An entry or a return in the trace."""
    is_entry: bool
    stack: Names
    call: Call


def generated_name(call: Call) -> str:
    found = re.fullmatch(r"(?:program::)?(f\d+)", call.name)
    return found[1] if found else ""


def _shown(calls: list[Call], untraced: set[str], callers: Names = ()) -> Iterator[Shown]:
    for call in calls:
        # One that wasn't patched still shows where it is a library call.
        name = "" if generated_name(call) in untraced else generated_name(call)
        stack = (*callers, name) if name else callers
        if name and not call.start:
            yield Shown(True, stack, call)
        yield from _shown(call.children, untraced, stack)
        if name and not call.ending:
            yield Shown(False, stack, call)


def _is_subsequence(part: Names, whole: Names) -> bool:
    rest = iter(whole)
    return all(name in rest for name in part)


def _agree(step: Step, shown: Shown) -> bool:
    """A tracer can't see every switch of stacks, so it may leave out calls of the stacks beneath."""
    outer, inner = shown.stack[:-len(step.stack)], shown.stack[-len(step.stack):]
    return step.is_entry == shown.is_entry and inner == step.stack and _is_subsequence(outer, step.beneath)


def _describe(step: Step | Shown | None) -> str:
    if not step:
        return "nothing"
    beneath = f" (on top of {' > '.join(step.beneath)})" if isinstance(step, Step) and step.beneath else ""
    return f"{'entry to' if step.is_entry else 'return from'} {' > '.join(step.stack)}{beneath}"


def _without(steps: Sequence[Step], untraced: set[str]) -> list[Step]:
    def kept(names: Names) -> Names:
        return tuple(name for name in names if name not in untraced)

    return [Step(step.is_entry, kept(step.stack), kept(step.beneath), step.values)
            for step in steps if step.stack[-1] not in untraced]


def compare(log: Log, replay: Replay, untraced: set[str],
            check_values: Callable[[Step, Call], None] | None = None) -> None:
    for tid in sorted({*log.steps, *replay.threads}):
        pairs = zip_longest(_without(log.steps.get(tid, []), untraced),
                            _shown(replay.threads.get(tid, []), untraced))
        for index, (step, shown) in enumerate(pairs):
            assert step and shown and _agree(step, shown), \
                f"thread {tid}, step {index}: the log has {_describe(step)}, the trace {_describe(shown)}"
            if check_values:
                check_values(step, shown.call)

    calls = replay.calls()
    names = (generated_name(call) for call in calls if call.ending == "unwound")
    unwound = Counter(name for name in names if name and name not in untraced)
    logged = Counter({name: count for name, count in log.unwound.items() if name not in untraced})
    assert unwound == logged, \
        f"unwound only in the log: {dict(logged - unwound)}; only in the trace: {dict(unwound - logged)}"

    ticks = sum(call.is_named("on_timer") and not call.ending for call in calls)
    assert ticks == log.ticks or "on_timer" in untraced, f"{ticks} of {log.ticks} timer signals are traced"
