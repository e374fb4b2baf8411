"""Who blocked whom: in replay, in report --locks, at a deadlock, and in the exports."""
import json
import re
import signal

import pytest

from harness import perfetto
from harness.exports import IMPORT_ERRORS, reader_folder
from harness.mock_board import shell_as_board
from harness.paths import ROOT, SANITIZED_TRACER, TRACER
from harness.targets import X86_64
from harness.tracer import Tracer
from harness.viewed import record_scenes

CROWD = """
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
sem_t ping, pong;
void answer(void) { sem_wait(&ping); sem_post(&pong); }
void ask(void) { sem_post(&ping); sem_wait(&pong); }
void* partner(void* unused) { for (int i = 0; i < 60000; i++) answer(); return unused; }
int main(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t thread;
  pthread_create(&thread, 0, partner, 0);
  for (int i = 0; i < 60000; i++) ask();
  pthread_join(thread, 0);
}
"""


def held(lock, scene, verb="waited"):
    return rf"{verb} on {lock}, held( for .* of that)? by thread holder \[\d+\] in .*\bhold_{scene}\(\).*"


THEN_GUARD = "; then " + held("guard", "condition")


def woken(name, scene, call):
    return rf"waited on {name}, woken by thread holder \[\d+\] in .*\bhold_{scene}\(\) > \S*{call}\(\)"


def waits_by_scene(tracer, *options):
    """What the calls beneath each `wait_NAME` have waited for."""
    def beneath(call):
        return [*filter(None, [call.wait]), *(wait for child in call.children for wait in beneath(child))]

    return {found[1]: " | ".join(beneath(call)) for call in tracer.replay(*options).calls()
            if (found := re.fullmatch(r"(?:standard::)?wait_(?!for_flag)(\w+)", call.name))}


def check_scenes(tracer, expected, *options):
    waits = waits_by_scene(tracer, *options)
    assert waits.keys() == expected.keys()
    for scene, pattern in expected.items():
        assert re.fullmatch(pattern, waits[scene]), (scene, waits[scene])


def c_scenes(heap_address):
    return {
        "mutex": held("plain", "mutex") + r"> stall\(\).*",
        "tried": held(r"queue\+8", "tried"),
        "heap": held(f"the mutex at {heap_address}", "heap"),
        "reading": held("table", "reading"),
        "writing": held("table", "writing"),
        "spin": held("spinner", "spin"),
        "recursive": held("recursive", "recursive"),
        "timed": held("plain", "timed", "timed out"),
        "condition": woken("ready", "condition", "pthread_cond_signal") + THEN_GUARD,
        "semaphore": woken("jobs", "semaphore", "sem_post"),
        "futex": woken("word", "futex", "syscall"),
    }


def lock_rows(tracer, *options):
    rows = json.loads(tracer.output("report", "--locks", "--format=json", *options))
    return {row["name"]: row for row in rows}


def cycles(text):
    """Each as its sorted `THREAD>LOCK>HOLDER`s."""
    link = r"thread (\S+) \[\d+\] in .* waits on (\S+), (?:held by thread|which it holds) (\S+)"
    return sorted(sorted(map(">".join, re.findall(link, part)))
                  for part in text.split("recording ended in a deadlock:")[1:])


@pytest.fixture(scope="module")
def scenes(request, tmp_path_factory):
    path = SANITIZED_TRACER if request.config.getoption("--sanitized") else TRACER
    tracer = Tracer(tmp_path_factory.mktemp("scenes"), path)
    record_scenes(tracer)
    return tracer


def test_each_wait_of_c_names_its_cause(tracer, target):
    check_scenes(tracer, c_scenes(record_scenes(tracer, target=target).strip()))


@pytest.mark.release_only
@pytest.mark.parametrize("options", ["-a", "--no-sched", "--ring 1M", "--drop"])
def test_causes_survive_options_of_record(tracer, options):
    check_scenes(tracer, c_scenes(record_scenes(tracer, *options.split()).strip()))


@pytest.mark.release_only
def test_a_board_knows_the_names_of_locks(tracer):
    check_scenes(tracer, c_scenes(record_scenes(tracer, *shell_as_board(tracer)).strip()))
    record_rust(tracer, "-O", X86_64, *shell_as_board(tracer))


@pytest.mark.release_only
def test_a_static_program_shows_the_lock_functions_that_are_patched(tracer):
    program = tracer.build("locks/pthreads.c", "cc -O1 -pg -pthread -static")
    tracer.record("-P", "pthread_mutex_(un)?lock$", program)
    assert re.fullmatch(held("plain", "mutex"), waits_by_scene(tracer)["mutex"])


def test_a_holder_that_record_hides_is_named_with_the_function_that_locked(tracer):
    record_scenes(tracer, "-F", "wait_mutex")
    assert len(tracer.replay().threads) == 1
    check_scenes(tracer, {"mutex": r"waited on plain, held.* by thread holder \[\d+\] in hold_mutex\(\)"})


@pytest.mark.release_only
def test_a_recording_of_slow_calls_names_the_holder(tracer):
    record_scenes(tracer, "-t", "1ms")
    assert re.fullmatch(held("plain", "mutex") + r"> stall\(\).*", waits_by_scene(tracer)["mutex"])


def test_no_locks_leaves_them_out(tracer):
    record_scenes(tracer, "--no-locks")
    assert not any(waits_by_scene(tracer).values()) and not lock_rows(tracer)


def test_filters_of_replay_hide_no_holder(scenes):
    expected = {"mutex": held("plain", "mutex") + r"> stall\(\).*"}
    main, *_ = scenes.replay().threads
    check_scenes(scenes, expected, "-F", "wait_mutex", "--tid", str(main))
    call = json.loads(scenes.output("dump", "--json", "-F", "wait_mutex", "-D", "1"))
    middle = (call["start_ns"] + call["total_ns"] // 2) / 1e9
    check_scenes(scenes, expected, "-r", f"{middle:.9f}~{middle + 1e-6:.9f}", "-f", "duration,tid")
    assert re.search(held("plain", "timed", "timed out"),
                     scenes.output("replay", "--slowest", "1", "pthread_mutex_timedlock"))
    assert " on plain" not in scenes.output("replay", "--no-comment")


def test_report_ranks_locks_by_the_waits_that_replay_shows(scenes):
    rows = lock_rows(scenes)
    assert {name: (row["kind"], row["waits"], row["holds"]) for name, row in rows.items()} == {
        "plain": ("mutex", 2, 3), "queue+8": ("mutex", 1, 2), "": ("mutex", 1, 2), "table": ("rwlock", 2, 4),
        "spinner": ("spinlock", 1, 2), "recursive": ("mutex", 1, 2), "guard": ("mutex", 1, 3)}
    times = [row["wait_ns"] for row in rows.values()]
    assert times == sorted(times, reverse=True)
    calls = [json.loads(line) for line in scenes.output("dump", "--json").splitlines()]
    waits = [call for call in calls if [wait["name"] for wait in call.get("waits", [])] == ["plain"]]
    plain = rows["plain"]
    assert plain["wait_ns"] == sum(call["total_ns"] for call in waits)
    worst = max(waits, key=lambda call: call["total_ns"])
    holder = worst["waits"][0]["holder"]
    assert (plain["holder_tid"], plain["holder_calls"]) == (holder["tid"], " > ".join(holder["calls"]))
    assert plain["wait_max_ns"] == plain["holder_wait_ns"] == worst["total_ns"]
    assert holder["end_ns"] - holder["start_ns"] <= plain["hold_max_ns"] < plain["hold_ns"]
    table = scenes.output("report", "--locks")
    assert re.search(r" 2 .* 3 .* plain +thread holder \[\d+\] in run_holder", table)
    filtered = lock_rows(scenes, "-F", "wait_reading")
    assert {name: row["waits"] for name, row in filtered.items()} == {"table": 1}
    assert "can't be combined with -s" in scenes.run("report", "--locks", "-s", "call").err


@pytest.mark.release_only
@pytest.mark.parametrize("option", ["--chrome", "--perfetto"])
def test_perfetto_draws_a_flow_for_each_wait(scenes, option):
    scenes.output("dump", option, "-o", "export")
    flows, errors = perfetto.query(reader_folder("perfetto"), scenes.folder / "export", """
        SELECT json_array(source.tid, target.tid) AS row FROM flow
        JOIN (SELECT slice.id, tid FROM slice
              JOIN thread_track ON track_id = thread_track.id JOIN thread USING (utid)) AS source
          ON source.id = slice_out
        JOIN (SELECT slice.id, tid FROM slice JOIN thread_track ON track_id = thread_track.id
              JOIN thread USING (utid)) AS target ON target.id = slice_in""", IMPORT_ERRORS)
    calls = [json.loads(line) for line in scenes.output("dump", "--json").splitlines()]
    links = [((wait.get("holder") or wait["waker"])["tid"], call["tid"])
             for call in calls for wait in call.get("waits", [])]
    assert len(links) == 12 and not errors
    assert sorted(map(tuple, flows)) == sorted(links)


def check_cxx(tracer, how, target, waker="notify_one"):
    tracer.record(tracer.build("locks/standard.cpp", f"{how} -std=c++17 -pg -pthread", target))
    check_scenes(tracer, {
        "mutex": held("plain", "mutex"),
        "reading": held("table", "reading"),
        "condition": woken("ready", "condition", waker) + THEN_GUARD})


@pytest.mark.release_only
def test_cxx_locks(tracer, target):
    check_cxx(tracer, "c++ -O0" if target.qemu else "c++ -O2", target)


@pytest.mark.exhaustive
@pytest.mark.parametrize("how, waker", [("c++ -O0", "notify_one"),
                                        ("c++ -O2 -static-libstdc++", "pthread_cond_signal")])
def test_cxx_locks_in_other_builds(tracer, how, waker):
    """Linked in, `notify_one` is neither instrumented nor a library call."""
    check_cxx(tracer, how, X86_64, waker)


def record_rust(tracer, flags, target, *options):
    program = tracer.build("locks/standard.rs", f"rustc {flags} -Z instrument-mcount", target)
    result = tracer.record(*options, program)
    waits = waits_by_scene(tracer)
    assert re.fullmatch(held("standard::PLAIN", "mutex"), waits["mutex"])
    assert re.fullmatch(held("standard::TABLE", "writing"), waits["writing"])
    assert re.match(woken("standard::READY", "condition", "syscall"), waits["condition"])
    return result.err


@pytest.mark.release_only
def test_rust_locks_unoptimised_have_holds_and_cycles(tracer, target):
    summary = record_rust(tracer, "", target)
    ((first, second),) = cycles(summary)
    assert re.fullmatch(r"holder>standard::LEFT>(\S+) \1>standard::RIGHT>holder",
                        " ".join(sorted([first, second], key=lambda link: "RIGHT" in link)))
    assert lock_rows(tracer)["standard::PLAIN"]["holds"] == 2


@pytest.mark.release_only
def test_rust_locks_optimised_leave_a_deadlock_in_doubt(tracer):
    summary = record_rust(tracer, "-O", X86_64)
    assert "may have ended in a deadlock" in summary and not cycles(summary)
    assert sorted(re.findall(r"waits on (\S+)", summary)) == ["standard::LEFT", "standard::RIGHT"]
    assert lock_rows(tracer)["standard::PLAIN"]["holds"] is None


@pytest.mark.release_only
def test_a_static_program_has_waits_once_it_is_patched(tracer):
    program = tracer.build("locks/deadlock.c", "cc -O1 -pg -pthread -static")
    tracer.run("record", program)
    assert "record it with -P ^pthread_" in tracer.output("report", "--locks")
    assert ["selfish>own>itself"] in cycles(tracer.run("record", "-P", "^pthread_", program).err)


def test_a_deadlock_prints_its_cycle(tracer, target):
    result = tracer.run("record", tracer.build("locks/deadlock.c", "cc -O1 -pg -pthread", target))
    assert result.status == 128 + signal.SIGTERM
    expected = [["ann>second>bob", "bob>third>cyd", "cyd>first>ann"], ["selfish>own>itself"]]
    for text in result.err, tracer.output("replay"), tracer.output("report", "--locks"):
        assert cycles(text) == expected
    last_call = [call for call in tracer.replay().only("behind").children if not call.is_event][-1]
    assert last_call.wait.startswith("waiting on second, held by thread bob ")


@pytest.mark.release_only
def test_parts_of_a_split_recording_have_their_waits(tracer):
    program = tracer.build(ROOT / "examples/cache.c", "cc -pg -pthread")
    tracer.record("--split-time", "100ms", program, "deadlock")
    texts = [tracer.output("report", "--locks", "-d", part) for part in tracer.folder.glob("tracer.data*")]
    assert any(re.search(r"cache_lock +thread compactor", text) for text in texts)
    assert [cycles(text) for text in texts if cycles(text)] == [
        [["evictor>log_lock>reporter", "reporter>cache_lock>evictor"]]]


@pytest.mark.release_only
def test_every_one_of_many_waits_is_explained(tracer):
    """On one CPU, each turn has a wait, and they fill more than one page of the reader."""
    program = tracer.build_text("crowd.c", CROWD, "cc -O1 -D_GNU_SOURCE -fno-inline -pg -pthread")
    tracer.record("--no-sched", program)
    waits = re.findall(r"waited on (\w+), woken by .* > (\w+)\(\) > sem_post\(\) \*/|(waited on.*)",
                       tracer.output("replay"))
    assert set(waits) == {("ping", "ask", ""), ("pong", "answer", "")} and len(waits) > 40000
