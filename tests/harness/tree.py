"""Reads the text of `replay` back into trees, and insists that it is well formed."""
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_LINE = re.compile(r"(?P<duration>[^|\[]*)\[ *(?P<tid>\d+)\] \| (?P<indent> *)(?P<text>.*)")
_COMMENT = r"(?: /\* (?P<comment>.*) \*/)?"
_CALL = re.compile(r"(?P<name>.+(?=\(\)(?:;| \{| = ))|.+?(?<!operator))\((?P<arguments>.*?)\)"
                   r"(?: = (?P<result>.*?))?(?P<mark>;| \{)" + _COMMENT)
_CLOSE = re.compile(r"\}(?: = (?P<result>.*?);)?" + _COMMENT)
_WAIT = re.compile(r" /\* (?P<wait>(?:waited|waiting|timed out) on .*) \*/$")
_EVENT = re.compile(r"/\* (?P<name>.*) \*/")
_NANOSECONDS = {"us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9}


@dataclass
class Call:
    name: str
    duration_ns: int | None = None
    start: str = ""  # The comment on how it began, such as "resumed".
    ending: str = ""  # The comment on how it ended, such as "unwound". Empty if it returned.
    arguments: str = ""
    result: str = ""
    wait: str = ""  # What it has waited on, and for whom.
    is_event: bool = False  # Such as "linux:schedule".
    children: list["Call"] = field(default_factory=list)

    def is_named(self, name: str) -> bool:
        return matches(self.name, name)

    def shape(self) -> str:
        """The tree on one line, without events: "main(f(g) h:unwound)"."""
        inside = " ".join(child.shape() for child in self.children if not child.is_event)
        return self.name + (f":{self.ending}" if self.ending else "") + (f"({inside})" if inside else "")


@dataclass
class Replay:
    threads: dict[int, list[Call]]  # The outermost calls by thread id, in order of first appearance.

    def edges(self) -> Iterator[tuple[Call | None, Call]]:
        """Each call with its parent, thread by thread, in order of entry."""
        for roots in self.threads.values():
            pending: list[tuple[Call | None, Call]] = [(None, call) for call in reversed(roots)]
            while pending:
                parent, call = pending.pop()
                yield parent, call
                pending += [(call, child) for child in reversed(call.children)]

    def calls(self) -> list[Call]:
        return [call for _, call in self.edges() if not call.is_event]

    def find(self, name: str) -> list[Call]:
        return [call for _, call in self.edges() if call.is_named(name)]

    def only(self, name: str) -> Call:
        found = self.find(name)
        assert len(found) == 1, f"{len(found)} calls of {name}, not one"
        return found[0]


def matches(function: str, name: str) -> bool:
    """Whether `name` is the function's whole name, or its last `::` components."""
    return f"::{function}".endswith(f"::{name}")


def parse_duration(text: str) -> int | None:
    found = re.search(r"(\d+\.\d+) +(\w+)", text)
    return round(float(found[1]) * _NANOSECONDS[found[2]]) if found else None


def _close(call: Call, close: re.Match[str], duration_ns: int | None) -> None:
    call.duration_ns, call.result = duration_ns, close["result"] or ""
    comment = close["comment"] or call.name
    assert f"{comment}: ".startswith(f"{call.name}: "), f"'{close[0]}' closes {call.name}"
    call.ending = comment[len(call.name) + 2:]


def _open(text: str, duration_ns: int | None) -> tuple[Call, bool]:
    """The call or event on a line, and whether it stays open."""
    if event := _EVENT.fullmatch(text):
        return Call(event["name"], duration_ns, is_event=True), False
    found = _CALL.fullmatch(text)
    assert found, f"not a call: {text}"
    call = Call(found["name"], duration_ns, arguments=found["arguments"], result=found["result"] or "")
    if found["mark"] == ";":
        call.ending = found["comment"] or ""
    else:
        call.start = found["comment"] or ""
    return call, found["mark"] != ";"


def parse_replay(output: str) -> Replay:
    threads: dict[int, list[Call]] = {}
    stacks: dict[int, list[Call]] = {}
    for row in output.splitlines():
        if not (line := _LINE.fullmatch(row)):
            assert "|" not in row or row.startswith("#"), f"not a line of a tree: {row}"
            continue
        tid, duration_ns = int(line["tid"]), parse_duration(line["duration"])
        stack = stacks.setdefault(tid, [])
        text = _WAIT.sub("", line["text"])
        if close := _CLOSE.fullmatch(text):
            assert stack, f"nothing to close: {line[0]}"
            _close(call := stack.pop(), close, duration_ns)
            depth = len(stack)
        else:
            depth = len(stack)
            call, stays_open = _open(text, duration_ns)
            (stack[-1].children if stack else threads.setdefault(tid, [])).append(call)
            if stays_open:
                stack.append(call)
        if wait := _WAIT.search(line["text"]):
            call.wait = wait["wait"]
        assert len(line["indent"]) == 2 * depth, f"should be at depth {depth}: {line[0]}"
    left_open = [call.name for stack in stacks.values() for call in stack]
    assert not left_open, f"never closed: {left_open[:5]}"
    return Replay(threads)
