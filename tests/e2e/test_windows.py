"""Windows in time: `--delay`, and splitting a recording."""
import os
import re
import signal
from collections import Counter

import pytest

from harness.live import recording, wait_until


def numbered(tracer):
    return sorted(int(path.suffix[1:]) for path in tracer.folder.glob("tracer.data.[0-9]*"))


def test_a_delay_keeps_tracing_off_until_it_is_up(tracer):
    with recording(tracer, "--delay", "1h") as running:
        running.order("tick", 10)
        assert running.finish() == 0
    assert not tracer.call_counts() and re.search("--delay .* was not up", running.messages())

    with recording(tracer, "--delay", "0.2") as running:
        wait_until(lambda: running.order("tick", 1) or tracer.call_counts()["tick"], "a recorded call")
        running.order("handle", 7)
        assert running.finish() == 0
    assert tracer.call_counts()["handle"] == 7


def test_parts_by_size_hold_every_call_once(tracer):
    with recording(tracer, "--split-size", "1K", "-A", "obey@arg1/s") as running:
        running.order("handle", 60_000)
        running.order("threads", 3)
        assert running.finish() == 0
    parts = [*(f"tracer.data.{number}" for number in numbered(tracer)), "tracer.data"]
    assert len(parts) > 3 and f"split into {len(parts)} parts" in running.messages()
    counts = Counter()
    for part in parts:
        assert not re.search("damaged|lost|cut short|truncated", tracer.run("report", "-d", part).check().err)
        counts += tracer.call_counts("-d", part)
    # A call that is open at a cut is in both parts.
    assert 60_000 <= counts["handle"] < 60_000 + len(parts) and counts["visit"] >= 3
    middle = tracer.replay("-d", parts[2], "-D", "2", "--no-event")
    assert middle.only("main").shape() == "main:still running(obey:still running)"
    assert 'obey("threads")' in "".join(tracer.output("replay", "-d", part, "-D", "2") for part in parts[2:])


def test_only_our_own_old_parts_are_deleted(tracer):
    def put_file(number):
        (tracer.folder / "new").write_text("the user's")
        (tracer.folder / "new").replace(tracer.folder / f"tracer.data.{number}")

    def work_until_part(number):
        wait_until(lambda: running.order("tick", 40_000) or max(numbered(tracer)) >= number, f"part {number}")

    put_file(7)
    with recording(tracer, "--split-size", "1K", "--keep-last", "3") as running:
        work_until_part(8)
        running.recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, running.recorder.pid, os.WSTOPPED)
        replaced = max(numbered(tracer))
        put_file(replaced)
        put_file(replaced + 2)
        running.recorder.send_signal(signal.SIGCONT)
        work_until_part(replaced + 5)
        assert running.finish() == 0
    *theirs, second_last, last = numbered(tracer)
    assert theirs == [7, replaced, replaced + 2] and last == second_last + 1
    assert {(tracer.folder / f"tracer.data.{number}").read_text() for number in theirs} == {"the user's"}
    assert tracer.call_counts("-d", f"tracer.data.{second_last}")["main"] == 1


@pytest.mark.release_only
def test_a_part_by_time_can_be_read_while_the_program_runs(tracer):
    with recording(tracer, "--split-time", "0.1") as running:
        wait_until(lambda: numbered(tracer), "a part")
        assert tracer.call_counts("-d", "tracer.data.1")["main"] == 1
        assert "is being recorded" in tracer.run("record", "--force", "true").err
        running.order("handle", 5)
        assert running.finish() == 0
    assert re.search(r"^# part +: [2-9]", tracer.output("info"), re.M)


@pytest.mark.release_only
@pytest.mark.parametrize("options, says", [
    ("--keep-last 2", "needs --split"), ("--split-size 1M --keep-last 0", "zero"), ("--split-time 0", "zero"),
    ("--split-time 1 --clock none", "needs a clock"), ("--split-size 1M -d /dev/null", "can't be split")])
def test_what_cannot_be_split_is_refused(tracer, options, says):
    result = tracer.run("record", "--force", *options.split(), "true")
    assert result.status == 125 and says in result.err
