"""Checks the arguments and results that `replay` shows against those in the log."""
import math
import re

from harness.tree import Call

from .log import Step, Value
from .model import Program
from .values import scalars_of

UNAVAILABLE = "?"
SCALAR = re.compile(r"""\"(?P<text>\w*)"|'(?P<letter>.)'|(?<![\w.])(?P<word>\?|true|false|-?\d[\d.e+-]*)""")


def _split(arguments: str) -> list[str]:
    """At the commas that are outside any braces."""
    return re.findall(r"(?:[^,{ ]|\{[^}]*\})(?:[^,{]|\{[^}]*\})*", arguments)


def _parse(scalar: re.Match[str]) -> Value | None:
    if scalar["word"] is None:
        return ord(scalar["letter"]) if scalar["letter"] else scalar["text"].encode()
    word = {"false": "0", "true": "1"}.get(scalar["word"], scalar["word"])
    if word == UNAVAILABLE:
        return None
    return int(word) if word.lstrip("-").isdigit() else float(word)


def _equal(logged: Value, shown: Value | None) -> bool:
    if shown is None:  # One field of a struct.
        return True
    if isinstance(logged, float) and not isinstance(shown, bytes):
        return math.isclose(logged, shown, rel_tol=1e-7)  # A float's shortest decimal form is not exact.
    return logged == shown


class ValueCheck:
    def __init__(self, program: Program, may_be_unavailable: bool) -> None:
        self._functions = {function.name: function for function in program.functions}
        self._may_be_unavailable = may_be_unavailable

    def __call__(self, step: Step, call: Call) -> None:
        function = self._functions[step.stack[-1]]
        types = function.parameters if step.is_entry else [function.result] if function.result else []
        text = call.arguments if step.is_entry else call.result
        problem = f"{function.name} {'takes' if step.is_entry else 'returns'} {step.values}, not '{text}'"
        shown = [part for part in _split(text) if part != "..."]
        assert len(shown) == len(types) and (self._may_be_unavailable or UNAVAILABLE not in text), problem
        logged = iter(step.values)
        for part, type_ in zip(shown, types):
            expected = [next(logged) for _ in scalars_of("", type_)]
            if part != UNAVAILABLE:
                actual = list(map(_parse, SCALAR.finditer(part)))
                assert len(actual) == len(expected) and all(map(_equal, expected, actual)), problem
