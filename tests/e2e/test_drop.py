"""`--drop`: the program goes on whatever becomes of the recorder, and the trace says what it lacks."""
import os
import re
import signal

import pytest

from harness.live import recording, stopped
from harness.namespaces import SYSTEM_V, in_namespaces
from harness.targets import X86_64

MORE_THAN_ALL_RINGS = 700_000  # Twice over.
LOST = "calls were lost"


def unattended(tracer, *options, target=X86_64, hooks="-pg", launcher=()):
    return recording(tracer, *options, target=target, launcher=launcher, source="recording/unattended.c",
                     build=f"cc -O2 {hooks} -pthread",
                     libraries=[f"small -O2 {hooks} -DSMALL", f"large -O2 {hooks} -DLARGE"])


def left_out(running, kind, cause):
    found = re.search(rf"left out {kind} \(([\d,]+)\): {cause}", running.messages())
    return int(found[1].replace(",", "")) if found else 0


def dropped_calls(running):
    return left_out(running, "calls", "they were dropped")


def wait_for_recorder(tracer, running):
    for _ in range(2):  # The second comes after it has slept, which is when it tells the program.
        tracer.output("on", str(running.recorder.pid))


def outline(tracer):
    return tracer.replay("-N", "tick|escape", "--no-event").only("main").shape()


@pytest.mark.release_only
@pytest.mark.parametrize("hooks", ["-pg", "-finstrument-functions"])
def test_calls_are_dropped_and_counted_and_their_callers_kept(tracer, hooks):
    with unattended(tracer, "--drop", hooks=hooks) as running:
        with stopped(running):
            running.order("stay", 2 * MORE_THAN_ALL_RINGS)
        running.order("go")
        assert running.finish() == 0
    assert outline(tracer) == "main(first second(after))"
    assert dropped_calls(running) > 0
    assert dropped_calls(running) + tracer.call_counts()["tick"] == 4 * MORE_THAN_ALL_RINGS
    assert LOST in tracer.output("report")


@pytest.mark.release_only
@pytest.mark.parametrize("hooks", ["-pg", "-pg -mfentry"])
@pytest.mark.parametrize("options", ["-D 2", "-N first|second", "-F after"])
def test_filtered_calls_take_no_room(tracer, hooks, options):
    with unattended(tracer, "--drop", *options.split(), hooks=hooks) as running:
        with stopped(running):
            running.order("stay", 2 * MORE_THAN_ALL_RINGS)
        running.order("go")
        assert running.finish() == 0
    assert dropped_calls(running) == 0 and "tick" not in tracer.call_counts()


@pytest.mark.release_only
def test_nor_do_tail_calls_past_the_limit(tracer, target):
    patches = ["-P", "^(main|ping|pong)$"]
    with unattended(tracer, "--drop", "-D", "2", *patches, target=target, hooks="") as running:
        with stopped(running):
            running.order("ping", 2 * MORE_THAN_ALL_RINGS)
        assert running.finish() == 0
    assert dropped_calls(running) == 0 and outline(tracer) == "main(ping)"


@pytest.mark.release_only
def test_deep_calls_take_no_room_after_many_shallow_ones(tracer, target):
    with unattended(tracer, "--drop", "-D", "3", target=target) as running:
        running.order("first", 20_000)
        with stopped(running):
            running.order("deeper", 4 * MORE_THAN_ALL_RINGS)
        assert running.finish() == 0
    assert dropped_calls(running) == 0 and tracer.call_counts()["tick"] == 20_000


@pytest.mark.release_only
def test_a_call_that_ends_among_lost_jumps_gets_no_later_callees(tracer):
    with unattended(tracer, "--drop") as running:
        running.order("jumps")
        with stopped(running):
            running.order("stay", 2 * MORE_THAN_ALL_RINGS)
        running.order("go")
        assert running.finish() == 0
    assert re.fullmatch(r"main\(first:exit unknown after second\)", outline(tracer))
    assert dropped_calls(running) > 0


def test_a_thread_with_one_ring_still_ends_its_open_calls(tracer):
    sixteen_slots = [*in_namespaces("--ipc", "echo 2 >/proc/sys/kernel/shmmni"), *SYSTEM_V]
    with unattended(tracer, "--drop", launcher=sixteen_slots) as running:
        with stopped(running):
            running.order("threads", 14)
            running.order("overstay", 100_000)
        wait_for_recorder(tracer, running)
        running.order("go")
        assert running.finish() == 0
    assert outline(tracer) == "main(run_threads first after)"
    assert dropped_calls(running) + tracer.call_counts()["tick"] == 14 + 2 * 100_000 + 1000 + 1


@pytest.mark.parametrize("options", ["--drop", pytest.param("--ring 1M", marks=pytest.mark.release_only)])
def test_libraries_come_and_go_without_the_recorder(tracer, target, options):
    with unattended(tracer, *options.split(), target=target) as running:
        running.order("small")
        with stopped(running):
            running.order("large")
            running.order("large")
        wait_for_recorder(tracer, running)
        running.order("after")
        running.order("large")
        assert running.finish() == 0
    assert outline(tracer) == "main(load(plugin) load after load(plugin))"
    assert dropped_calls(running) == 3 and left_out(running, "requests", "") == 1
    assert tracer.replay().find(LOST)


def test_code_that_was_loaded_meanwhile_is_not_patched(tracer):
    with unattended(tracer, "--drop", "-P", ".", "-P", ".@liblarge", hooks="") as running:
        with stopped(running):
            running.order("large")
        wait_for_recorder(tracer, running)
        running.order("after")
        assert running.finish() == 0
    assert tracer.call_counts()["after"] == 1 and left_out(running, "ranges of patches", "") > 0


def test_programs_and_threads_start_without_the_recorder(tracer):
    with unattended(tracer, "--drop") as running:
        with stopped(running):
            running.order("spawn")
            running.order("threads", 600)
        wait_for_recorder(tracer, running)
        running.order("spawn")
        assert running.finish() == 0
    counts = tracer.call_counts()
    assert 0 < counts["tick"] < 600 and counts["main"] >= 2
    assert dropped_calls(running) + counts["tick"] == 600 + 2 + 1, "the first child's main is dropped too"
    assert "can't be read" not in running.messages()


@pytest.mark.release_only
def test_the_same_where_they_must_ask_the_recorder_who_they_are(tracer):
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    with unattended(tracer, "--drop", "--force", *container, launcher=in_namespaces("--mount")) as running:
        with stopped(running):
            running.order("threads", 50)
            running.order("spawn")
        assert running.finish() == 0
    assert dropped_calls(running) >= 50 and "left out programs (unattended)" in running.messages()


@pytest.mark.release_only
def test_the_program_outlives_a_recorder_that_is_killed_while_it_is_paused(tracer):
    with unattended(tracer, "--drop") as running:
        os.kill(running.recorder.pid, signal.SIGSTOP)
        running.order("small")
        os.kill(running.recorder.pid, signal.SIGKILL)
        for order in ["large", "spawn", "threads", "stay", "go"]:
            running.order(order, 300)
        assert running.finish() == -signal.SIGKILL


@pytest.mark.release_only
def test_a_recorder_that_cannot_write_holds_up_nothing(tracer):
    os.mkfifo(tracer.folder / "full")
    reader = os.open(tracer.folder / "full", os.O_RDONLY | os.O_NONBLOCK)
    with unattended(tracer, "--drop", "-d", "full") as running:
        for order in ["stay", "go", "small", "spawn"]:
            running.order(order, 8 * MORE_THAN_ALL_RINGS)
        running.recorder.stdin.close()
        os.set_blocking(reader, True)
        with open(reader, "rb") as pipe:
            (tracer.folder / "tracer.data").write_bytes(pipe.read())
        assert running.finish() == 0
    assert dropped_calls(running) > 0 and "first second(after)" in outline(tracer)
