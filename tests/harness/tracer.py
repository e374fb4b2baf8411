"""Drives the tracer in a folder of its own."""
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import compile, process
from .paths import PROGRAMS, TRACER
from .process import Environment, Result, Word
from .targets import X86_64, Target
from .tree import Replay, parse_replay


@dataclass(frozen=True)
class Tracer:
    folder: Path
    path: Path = TRACER

    def build(self, source: Word, how: str = "", target: Target = X86_64,
              libraries: Sequence[str] = ()) -> Path:
        """Builds a file of tests/programs/ into the folder. See `compile.build`."""
        return compile.build(PROGRAMS / source, self.folder, how, target, libraries)

    def build_text(self, name: str, text: str, how: str = "", target: Target = X86_64,
                   libraries: Sequence[str] = ()) -> Path:
        return compile.build_text(name, text, self.folder, how, target, libraries)

    def run(self, *words: Word, env: Environment = None, stdin: bytes = b"") -> Result:
        """Runs any command. It may fail, but not with a sanitizer's report."""
        result = process.run([self.path, *words], self.folder, env, stdin)
        assert not re.search(r"SUMMARY: \w+Sanitizer", result.err), result.err
        return result

    def on_terminal(self, *words: Word, env: Environment = None) -> Result:
        return process.run_on_terminal([self.path, *words], self.folder, env)

    def output(self, *words: Word) -> str:
        """The standard output of a command that must succeed."""
        return self.run(*words).check().out

    def record(self, *words: Word, env: Environment = None) -> Result:
        """Records into tracer.data. The program must exit with 0."""
        return self.run("record", *words, env=env).check()

    def replay(self, *options: Word) -> Replay:
        return parse_replay(self.output("replay", *options))

    def call_counts(self, *options: Word) -> Counter[str]:
        return parse_call_counts(self.output("report", "-f", "call", "--no-event", *options))


def parse_call_counts(report: str) -> Counter[str]:
    """Reads `report -f call`, ours or uftrace's."""
    counts: Counter[str] = Counter()
    for count, name in re.findall(r"^ *(\d+) {2,}(.*\S)", report, re.M):
        counts[name] += int(count)
    return counts
