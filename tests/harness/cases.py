"""Programs that describe their own test. docs/development.md explains the comment lines at their top."""
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .paths import PROGRAMS
from .process import Result
from .targets import TARGETS, Target
from .tracer import Tracer
from .tree import Replay, matches

KEYS = ("build", "lib", "arch", "record", "out", "status", "calls", "edges", "ends", "open", "replay")


@dataclass(frozen=True)
class Mode:
    name: str
    options: tuple[str, ...]
    exact_tree: bool  # The tree holds the instrumented functions and no others.


MODES = (Mode("mcount", ("--no-libcall",), exact_tree=True), Mode("libcall", (), exact_tree=False))


class Header:
    def __init__(self, source: Path) -> None:
        self._lines: dict[str, list[str]] = {key: [] for key in KEYS}
        in_header = True
        for line in source.read_text().splitlines():
            in_header = in_header and line.startswith("//")
            if found := re.match(r"// *([\w-]+) *:(.*)", line):
                key, value = found.groups()
                assert (key in KEYS) == in_header, \
                    f"{source}: '{key}:' " + (f"is none of {KEYS}" if in_header else "is below the header")
                if in_header:
                    self._lines[key].append(value.strip())
        assert self._lines["build"] or not any(self._lines.values()), f"{source} has checks but no 'build:'"
        assert self.words("open") in ([], ["yes"]) and self.words("replay") in ([], ["no"]), \
            f"{source}: 'open:' takes only yes, and 'replay:' only no"

    def lines(self, key: str) -> list[str]:
        return self._lines[key]

    def words(self, key: str) -> list[str]:
        return " ".join(self._lines[key]).split()

    def pairs(self, key: str, separator: str) -> list[tuple[str, str]]:
        return [(left, right) for left, _, right in (word.rpartition(separator) for word in self.words(key))]


@dataclass(frozen=True)
class Case:
    source: Path
    header: Header
    build: str
    target: Target
    mode: Mode

    def __str__(self) -> str:
        return f"{self.source.name} {self.target} {self.mode.name} {self.build}"


def all_cases() -> list[Case]:
    cases = []
    for source in sorted(path for path in PROGRAMS.rglob("*") if path.suffix in (".c", ".cpp", ".rs")):
        header = Header(source)
        cases += [Case(source, header, build, TARGETS[name], mode)
                  for name in header.words("arch") or TARGETS
                  for build in header.lines("build") for mode in MODES]
    return cases


def _check_behaviour(header: Header, recorded: Result) -> None:
    expected = ("".join(header.lines("out")).replace("\\n", "\n"), int("".join(header.lines("status")) or 0))
    actual = (recorded.out.rstrip("\n"), recorded.status)
    assert actual == expected, f"output and status are {actual}, not {expected}:\n{recorded.err[-2000:]}"


def _check_counts(header: Header, counts: Counter[str], printed: str) -> None:
    stated = dict(re.findall(r"^(\S+)=(\d+)$", printed, re.M))
    for name, count in header.pairs("calls", "="):
        expected = int(stated[name] if count == "?" else count)
        actual = sum(calls for function, calls in counts.items() if matches(function, name))
        assert actual == expected, f"{name} has {actual} calls, not {expected}"


def _check_edges(header: Header, replay: Replay) -> None:
    edges = {(parent.name if parent else "(nothing)", call.name) for parent, call in replay.edges()}
    for allowed, child in header.pairs("edges", ">"):
        parents = {parent for parent, function in edges if matches(function, child)}
        assert parents, f"{child} is never called"
        for parent in parents:
            assert any(matches(parent, name) for name in allowed.split(",")), \
                f"{child} is under {parent}, not {allowed}"


def _check_endings(case: Case, replay: Replay) -> None:
    for name, allowed in case.header.pairs("ends", "="):
        endings = {call.ending.replace(" ", "-") or "returned" for call in replay.find(name)}
        assert endings == set(allowed.split(",")), f"{name} ends as {sorted(endings)}, not {allowed}"
    if case.header.words("open") == ["yes"]:
        return
    named = [name for name, _ in case.header.pairs("calls", "=")]
    untimed = [name for name, allowed in case.header.pairs("ends", "=") if "exit-unknown" in allowed]
    for call in replay.calls():
        timed = call.duration_ns is not None and call.ending != "still running"
        ended = timed or call.ending == "suspended" or any(map(call.is_named, untimed))
        # Library calls such as exit() rightly never return.
        if not ended and (case.mode.exact_tree or any(map(call.is_named, named))):
            raise AssertionError(f"{call.name} has no end with a duration ({call.ending})")


def check(case: Case, tracer: Tracer) -> None:
    header = case.header
    program = tracer.build(case.source, case.build, case.target, header.lines("lib"))
    options = [*case.mode.options, *shlex.split(" ".join(header.lines("record")))]
    recorded = tracer.run("record", *options, f"./{program.name}")
    _check_behaviour(header, recorded)
    _check_counts(header, tracer.call_counts(), recorded.err)
    if header.words("replay") == ["no"]:
        assert not header.words("edges") + header.words("ends"), "edges and ends need a replay"
        return
    replay = tracer.replay("--no-event")
    assert replay.calls(), "the trace has no calls"
    if case.mode.exact_tree:
        _check_edges(header, replay)
    _check_endings(case, replay)
