"""Prints each figure as soon as it is known."""
from collections.abc import Iterator
from contextlib import contextmanager

from .measure import CommandFailed


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Table:
    def __init__(self) -> None:
        self.met = self.missed = 0

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def _print(self, label: str, figure: str, target: str = "", is_met: bool = True) -> None:
        verdict = "" if not target else "ok" if is_met else "MISSED"
        self.met += verdict == "ok"
        self.missed += verdict == "MISSED"
        print(f"  {label:<46}{figure:>22}   {target:<16}{verdict}".rstrip(), flush=True)

    def row(self, label: str, value: float, unit: str, at_most: float | None = None,
            at_least: float | None = None) -> None:
        figure = f"{number(value)} {unit:<7}"
        if at_most is not None:
            self._print(label, figure, f"at most {number(at_most)}", value <= at_most)
        elif at_least is not None:
            self._print(label, figure, f"at least {number(at_least)}", value >= at_least)
        else:
            self._print(label, figure)

    def claim(self, label: str, holds: bool) -> None:
        self._print(label, f"{'yes' if holds else 'no'} {'':<7}", "yes", holds)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A command that fails misses its target, and the others are still measured."""
        try:
            yield
        except (CommandFailed, AssertionError) as error:
            self.missed += 1
            print(f"  FAILED {' '.join(str(error).split())}", flush=True)
