"""Checks that a filter gives the same tree while recording as it does while reading."""
from collections.abc import Iterator
from random import Random

from harness.tracer import Tracer
from harness.tree import Call, Replay

from .compare import generated_name


def choose_filter(random: Random, replay: Replay) -> list[str]:
    """One to three options, about functions that were called."""
    names = sorted({generated_name(call) for call in replay.calls()} - {""})

    def pattern() -> str:
        count = min(len(names), random.choice([1, 2, 3, 12]))
        return "(^|::)(" + "|".join(random.sample(names, count)) + ")$"

    options = [["-F", pattern()], ["-N", pattern()], ["-D", str(random.randint(1, 6))], ["-H", pattern()],
               ["-Z", str(random.randint(20, 400))], ["-T", f"{pattern()}@depth={random.randint(1, 3)}"],
               ["-C", pattern()]]
    return [word for option in random.sample(options, random.randint(1, 3)) for word in option]


def _lines(calls: list[Call], only_generated: bool, depth: int = 0) -> Iterator[str]:
    for call in calls:
        # The timer comes at other times in each run. A filter may hide its handler, and not what that calls.
        if not call.is_named("on_timer") and not call.is_named("count_tick"):
            if generated_name(call) or not only_generated:
                yield f"{'  ' * depth}{call.name} {call.start} {call.ending}"
            yield from _lines(call.children, only_generated, depth + 1)


def _trees(replay: Replay, only_generated: bool) -> list[list[str]]:
    trees = (list(_lines(roots, only_generated)) for roots in replay.threads.values())
    return sorted(filter(None, trees))  # The timer alone can put a thread into one run's trace.


def _only_inherits(lines: list[str]) -> bool:
    return all(line.endswith("inherited still running") for line in lines)


def compare_filtered(tracer: Tracer, options: list[str], filter_options: list[str],
                     has_static_unwinder: bool) -> None:
    """tracer.data must be a trace with `options` alone. A static unwinder's own library calls depend on how
    many stubs it passes, and a dropped call has none."""
    tracer.record("-d", "filtered.data", *options, *filter_options, "./program")
    recorded = _trees(tracer.replay("-d", "filtered.data", "--no-event"), has_static_unwinder)
    read = _trees(tracer.replay("--no-event", *filter_options), has_static_unwinder)
    for name, trees in ("recorded", recorded), ("read", read):
        (tracer.folder / name).write_text("\n\n".join(map("\n".join, trees)))
    # A child with no event at all is in no unfiltered trace.
    unmatched = list(read)
    for lines in list(recorded):
        if lines in unmatched:
            unmatched.remove(lines)
        elif _only_inherits(lines):
            recorded.remove(lines)
    assert recorded == read, f"{' '.join(filter_options)}: the files `recorded` and `read` differ"
