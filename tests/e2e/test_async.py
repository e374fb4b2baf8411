"""`--async`: Rust's futures and C++'s coroutines."""
import json
import re
from collections import defaultdict

import pytest

from harness.mock_board import shell_as_board
from harness.paths import PROGRAMS, ROOT
from harness.targets import AARCH64, ARMV7, THUMB, X86_64
from harness.terminal import in_terminal

RUST, CXX = "async/futures.rs", "async/coroutines.cpp"
DEBUG_RUST = "rustc --edition 2021 -g -Z instrument-mcount"
RELEASE_RUST = "rustc --edition 2021 -O -C debuginfo=1 -Z instrument-mcount"  # It has lines, but no types.

# A future is NAME:POLLS, with how it ended unless it returned. A wait has the name of its await's comment.
STEP = "step:2(@step work)"
RUST_TASKS = [
    "handle:4(query:3(@query @query) work @handle-own)",
    f"repeat:4({STEP} {STEP} {STEP})",
    f"both:3({STEP} @both)",
    "inherited both(step:3(@step @step work))",
    "fail:2 unwound(@fail)",
    *["stuck:1 dropped(step:1 dropped(@step))"] * 2,
    "forgotten:1 still_running(@forgotten)"]
CXX_TASKS = [
    f"handle:5({STEP} {STEP} {STEP} work @handle-own)",
    *["stuck:1 dropped(step:1 dropped(@step))"] * 2,
    *["alone:2(@alone work)"] * 2,
    "starter:1(alone suspended(@alone))",
    "resumed alone:2(@alone work)"]


def awaits_in(source):
    """The names of its awaits, by line."""
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    return {number: found[1] for number, line in lines if (found := re.search(r"await.*// ([\w-]+)$", line))}


def place_of(name):
    return next(f"futures.rs:{line}" for line, each in awaits_in(RUST).items() if each == name)


def calls(tracer, *options):
    return [json.loads(line) for line in tracer.output("dump", "--async", "--json", *options).splitlines()]


def tasks(tracer, source):
    """In the order of their starts, with only the futures, the awaits and `work`."""
    names, found, beneath = awaits_in(source), [], defaultdict(list)
    for call in calls(tracer):
        inner = " ".join(beneath.pop(call["depth"] + 1, []))
        name = call["name"].removeprefix("futures::")
        if call["kind"] == "future":
            opening = "" if call["opening"] == "called" else f"{call['opening']} "
            polls = f":{call['polls']}" if "polls" in call else ""
            ending = "" if call["ending"] == "returned" else f" {call['ending']}"
            text = f"{opening}{name}{polls}{ending}({inner})" if inner or polls else ""
        elif line := re.fullmatch(r"await at \w+\.\w+:(\d+)", name):
            text = f"@{names.get(int(line[1]), line[1])}"
        else:
            text = name if name == "work" or name.startswith("await ") else inner
        if text:
            (beneath[call["depth"]].append(text) if call["depth"] else found.append((call["start_ns"], text)))
    return [text for _, text in sorted(found)]


def build(how, target, *marks):
    marks += (pytest.mark.release_only,) if target.qemu else ()
    return pytest.param(how, target, marks=marks, id=f"{target}-{how.replace(' ', '')}")


EXHAUSTIVE = pytest.mark.exhaustive


@pytest.mark.parametrize(("how", "target"), [
    build(DEBUG_RUST, X86_64), build(RELEASE_RUST, X86_64), build(DEBUG_RUST, ARMV7),
    build(RELEASE_RUST, THUMB), build(RELEASE_RUST, AARCH64), build(RELEASE_RUST, ARMV7, EXHAUSTIVE),
    build(DEBUG_RUST, THUMB, EXHAUSTIVE), build(DEBUG_RUST, AARCH64, EXHAUSTIVE),
    build(f"{RELEASE_RUST} -C debuginfo=2", X86_64, EXHAUSTIVE)])
def test_each_future_is_one_call(tracer, how, target):
    tracer.record(tracer.build(RUST, how, target))
    assert tasks(tracer, RUST) == RUST_TASKS


@pytest.mark.parametrize(("how", "target"), [
    build("c++ -O0", X86_64), build("c++ -O2", X86_64), build("clang++ -O2", X86_64), build("c++ -O2", THUMB),
    build("clang++ -O2", AARCH64), build("clang++ -O0", X86_64, EXHAUSTIVE),
    build("c++ -O0", ARMV7, EXHAUSTIVE), build("c++ -O2", ARMV7, EXHAUSTIVE),
    build("c++ -O2", AARCH64, EXHAUSTIVE)])
def test_each_coroutine_is_one_call(tracer, how, target):
    tracer.record(tracer.build(CXX, f"{how} -std=c++20 -g -pg", target))
    assert tasks(tracer, CXX) == CXX_TASKS


@pytest.fixture
def futures(tracer):
    tracer.record(tracer.build(RUST, DEBUG_RUST))
    return tracer


@pytest.mark.release_only
def test_a_patched_release_build_needs_no_debug_information(tracer):
    how = "rustc --edition 2021 -O -Z unstable-options -C symbol-mangling-version=legacy"
    tracer.record("-P", "^futures::", "-P", "drop_in_place", tracer.build(RUST, how))
    query, own = "await #1 in futures::query", "await #2 in futures::handle"
    assert tasks(tracer, RUST)[0] == f"handle:4(query:3({query} {query}) work {own})"
    assert "no lines for the awaits in" in tracer.run("report", "--async").err


def test_a_future_whose_drop_is_unseen_is_not_joined_to_the_next(tracer):
    tracer.record("-N", "drop_in_place$", tracer.build(RUST, DEBUG_RUST))
    stuck = [call for call in calls(tracer) if call["name"] == "futures::stuck"]
    assert [(call["polls"], call["ending"], call.get("remark")) for call in stuck] == [
        (1, "unknown", "dropped later")] * 2
    assert "it was recorded with -N" in tracer.run("report", "--async").err


def test_no_future_is_followed_across_a_gap(tracer):
    """While tracing is off, the second takes the first's address and reaches its state."""
    tracer.record(tracer.build_text("gap.cpp", """
        #include <coroutine>
        #include <tracer.h>
        struct Task {
          struct promise_type {
            Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
            std::suspend_always initial_suspend() { return {}; }
            std::suspend_always final_suspend() noexcept { return {}; }
            void unhandled_exception() {}
          };
          std::coroutine_handle<> own;
        };
        Task loop() { for (;;) co_await std::suspend_always(); }
        int main() {
          const auto first = loop().own;
          first();
          tracer_off();
          first.destroy();
          const auto second = loop().own;
          second();
          tracer_on();
          second();
          return first != second;
        }""", f"c++ -std=c++20 -pg -I{ROOT}/include"))
    loops = [call for call in calls(tracer) if call["name"] == "loop"]
    assert [(call["opening"], call["ending"], call["polls"]) for call in loops] == [
        ("called", "unknown", 1), ("start_unknown", "still_running", 1)]


@pytest.mark.release_only
def test_coroutines_that_unmap_their_frames_or_throw(tracer):
    tracer.record(tracer.build_text("ends.cpp", """
        #include <coroutine>
        template <typename Final> struct Task {
          struct promise_type {
            Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
            std::suspend_always initial_suspend() { return {}; }
            Final final_suspend() noexcept { return {}; }
            void unhandled_exception() { throw; }
          };
          std::coroutine_handle<> own;
        };
        Task<std::suspend_never> huge() {
          volatile char bytes[1 << 20];
          co_await std::suspend_always();
          bytes[0] = 1;
        }
        Task<std::suspend_always> thrower() { co_await std::suspend_never(); throw 1; }
        int main() {
          const auto first = huge().own;
          first();
          first();
          try { thrower().own(); } catch (int) {}
        }""", "c++ -std=c++20 -pg"))
    assert [(call["name"], call["ending"], call["polls"], call.get("remark")) for call in calls(tracer)
            if "polls" in call] == [("huge", "returned", 2, None), ("thrower", "unwound", 1, None)]


@pytest.mark.release_only
def test_a_closure_is_no_future_though_one_is_inlined_into_it(tracer):
    tracer.record(tracer.build_text("closure.rs", """
        use std::{future::{pending, Future}, hint::black_box, pin::{pin, Pin}, task::{Context, Waker}};
        async fn real() { pending::<()>().await }
        async fn inlined() { pending::<()>().await }
        fn main() {
            let mut context = Context::from_waker(Waker::noop());
            let _ = black_box(pin!(real()) as Pin<&mut dyn Future<Output = ()>>).poll(&mut context);
            let mut flag = black_box(5u8);
            black_box::<&mut dyn FnMut()>(&mut move || {
                if flag == 5 { flag = black_box(9) }
                let mut future = pin!(inlined());
                black_box(&mut future);
                let _ = black_box(future.poll(&mut Context::from_waker(Waker::noop())));
            })();
        }""", RELEASE_RUST))
    assert [call["name"] for call in calls(tracer) if call["kind"] == "future"] == ["closure::real"]


@pytest.mark.release_only
def test_repeated_runs_are_compared_run_by_run(tracer):
    program = tracer.build(RUST, DEBUG_RUST).rename(tracer.folder / "first")
    tracer.record("--repeat", "2", "-d", "two.data", program)
    tracer.record("--repeat", "3", program)
    compare = ("report", "--async", "-d", "two.data", "--diff", "tracer.data",
               "-F", "futures::repeat", "-D", "1")
    assert re.search(r"\+0 +\+0 +futures::repeat", tracer.output(*compare, "-f", "call,polls"))

    tracer.record("--repeat", "3", tracer.build_text("futures.rs", (PROGRAMS / RUST).read_text().replace(
        "finish(Box::pin(repeat()));", "for _ in 0..2 { finish(Box::pin(repeat())) }"), DEBUG_RUST))
    result = tracer.run(*compare, "-s", "polls", "--fail-above", "10%")
    assert result.status == 1 and "futures::repeat: +4 (+100" in result.err


def test_values_are_recorded_beside_the_states(tracer):
    tracer.record("-a", tracer.build(RUST, DEBUG_RUST))
    assert tasks(tracer, RUST) == RUST_TASKS
    assert "= Ready([7, 7, 7, 7, 7, 7, 7, 7]); /* futures::query::{closure#0} */" in tracer.output("replay")


@pytest.mark.release_only
def test_on_a_board(tracer):
    tracer.record(*shell_as_board(tracer), tracer.build(RUST, DEBUG_RUST))
    assert tasks(tracer, RUST) == RUST_TASKS


def test_the_views_agree_on_times_and_polls(futures):
    counted = [call for call in calls(futures) if "polls" in call]
    rows = {row["name"]: row for row in json.loads(futures.output("report", "--async", "--format", "json"))}
    for name in {call["name"] for call in counted}:
        own = [call for call in counted if call["name"] == name]
        assert rows[name]["calls"] == len(own)
        for key in ("total_ns", "busy_ns", "polls"):
            assert rows[name][key] == sum(call[key] for call in own), (name, key)
    assert all(0 < call["busy_ns"] <= call["total_ns"] for call in counted)

    # A future is busy for as long as its polls last, and otherwise it waits.
    plain = {row["name"]: row for row in json.loads(futures.output("report", "--format", "json"))}
    query, polls = rows["futures::query"], plain["futures::query::{closure#0}"]
    assert (query["busy_ns"], query["polls"]) == (polls["total_ns"], polls["calls"])
    assert query["total_ns"] == query["busy_ns"] + rows[f"await at {place_of('query')}"]["total_ns"]

    assert re.search(r"\b6 :.*\(3\) futures::step\n", futures.output("graph", "--async", "futures::repeat"))
    assert re.search(r"\b4 \| \} /\* futures::repeat: 4 polls, busy ",
                     futures.output("replay", "--async", "-f", "polls"))


def test_the_slowest_future_comes_with_its_branches(futures):
    shown = futures.output("replay", "--async", "--slowest", "1", "futures::both", "-f", "none", "-D", "2")
    awaited = f"awaited at {place_of('both')}"
    assert re.findall(r"meanwhile|\d polls|awaited at [\w.:]+", shown) == [
        "2 polls", awaited, "3 polls", "meanwhile", "3 polls", awaited]


def test_without_the_option_polls_are_plain_calls(futures):
    assert "`--async`" in futures.output("report").splitlines()[-1]
    assert "--async" not in futures.output("report", "--async")
    assert " = " not in futures.output("replay")
    for command in ("report", "graph", "replay"):
        assert "--async" in futures.run(command, "-f", "busy").err
    futures.record(futures.build("core/dummy.c", "cc -O2 -pg"))
    assert "--async" not in futures.output("report")
    assert "has no futures or coroutines" in futures.run("report", "--async").err


@pytest.mark.release_only
def test_tasks_are_tracks_in_the_tui(futures):
    command = [futures.path, "tui", "--async", "--report", "--hide-std", "--no-libcall"]
    with in_terminal(command, futures.folder, size=(140, 50)) as terminal:
        assert re.search(r"Busy time.*Polls", terminal.wait_for("futures::handle"))
        shown = terminal.press("T", "track 1/")
        assert "futures::handle(): 4 polls, busy " in shown and "await at futures.rs:" in shown
