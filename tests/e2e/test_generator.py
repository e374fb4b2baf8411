"""The check on random programs notices a wrong trace."""
import pytest

from generator.compare import compare
from generator.model import Hazard
from generator.trial import Settings, Trial
from harness.targets import X86_64
from harness.tree import Call, Replay

pytestmark = pytest.mark.release_only


def replay_of(log):
    """The trace that a perfect tracer makes of a program without hazards."""
    [(tid, steps)] = log.steps.items()
    stack = [Call("main")]
    for step in steps:
        if step.is_entry:
            stack[-1].children.append(Call(step.stack[-1]))
            stack.append(stack[-1].children[-1])
        else:
            stack.pop()
    return Replay({tid: stack})


FAULTS = {
    "lost": lambda calls: calls.pop(),
    "doubled": lambda calls: calls.append(calls[-1]),
    "under the wrong caller": lambda calls: calls[0].children.append(calls.pop(1)),
    "never closed": lambda calls: setattr(calls[0], "ending", "still running"),
    "wrongly unwound": lambda calls: calls.append(Call("f1", start="resumed", ending="unwound")),
    "an invented signal": lambda calls: calls.append(Call("on_timer")),
}


def test_each_kind_of_wrong_trace_is_refused(tmp_path):
    log = Trial(1, Settings(targets=[X86_64], compilers=["cc"], without=list(Hazard))).run_untraced(tmp_path)
    compare(log, replay_of(log), untraced=set())
    for spoil in FAULTS.values():
        replay = replay_of(log)
        spoil(replay.only("main").children)
        with pytest.raises(AssertionError):
            compare(log, replay, untraced=set())


def test_a_function_counts_as_refused_only_if_tracer_says_so(tmp_path):
    trial = Trial(1, Settings(targets=[X86_64], compilers=["cc"], without=list(Hazard), patch=True))
    log = trial.run_untraced(tmp_path)
    assert trial.refused(log, "# nothing\n") == set()
    assert trial.refused(log, "# patches of f1 (1): a jump leads into its first bytes\n") == {"f1"}
