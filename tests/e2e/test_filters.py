"""Filters give the trees that uftrace gives, when reading and when recording."""
import json

import pytest

from harness.paths import TRACER
from harness.process import run
from harness.tracer import Tracer
from harness.tree import parse_replay

ONLY_FUNCTIONS = ["--no-libcall", "--no-event"]
ALONE = ["-F b", "-N b", "-D 3", "-t 100ms", "-C c", "-H b", "-L tree.c", "-L leaf.c@hide", "-F lo.",
         "-F s*w --match glob", "-F b@tree", "-F b;slow", "-F !b", "-T b@depth=1", "-T a@time=100ms",
         "-T b@notrace", "-T b@hide"]
COMBINED = ["-F a -D 2", "-F a -F c -D 1", "-F c -N b", "-F a -N b", "-F ^[bc]$ -D 1", "-H b -D 3",
            "-H a -F a -D 2", "-H slow -t 100ms", "-N slow -t 100ms", "-C c -D 3", "-C c -N b", "-C c -F b",
            "-C c -C b", "-C c -H c", "-C slow -t 100ms", "-F a -L leaf.c", "-F a -N b -D 3 -t 100ms",
            "-T b@depth=3 -D 3", "-T b@filter,depth=2", "-T b@time=0 -t 100ms", "-T c@trace -t 100ms",
            "-T c@trace -C slow"]


def shape(replay):
    return " ".join(call.shape() for roots in replay.threads.values() for call in roots)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A folder with the program, and each tool's unfiltered trace of it."""
    tracer = Tracer(tmp_path_factory.mktemp("filters"), TRACER)
    program = tracer.build("filters/tree.c", "cc -g -pg")
    tracer.record(*ONLY_FUNCTIONS, program)
    run(["uftrace", "record", "--srcline", *ONLY_FUNCTIONS, program], tracer.folder).check()
    return tracer.folder


def read_with(tracer, recorded, options):
    return shape(tracer.replay("-d", recorded / "tracer.data", *options.split()))


@pytest.mark.parametrize("options", ALONE + COMBINED)
def test_reading_agrees_with_uftrace(tracer, recorded, options):
    theirs = shape(parse_replay(run(["uftrace", "replay", *options.split()], recorded).check().out))
    assert read_with(tracer, recorded, options) == theirs
    assert theirs not in ("", read_with(tracer, recorded, "")), "the filter must make a difference"


@pytest.mark.parametrize("options", [*ALONE[:8], *COMBINED[::3], "-T slow@trace_off -T e@trace_on",
                                     "--disable -T slow@trace_on"])
def test_recording_agrees_with_reading(tracer, recorded, options):
    tracer.record(*ONLY_FUNCTIONS, *options.split(), recorded / "tree")
    assert shape(tracer.replay()) == read_with(tracer, recorded, options) != ""


def test_calls_that_start_while_tracing_is_off_are_left_out(tracer, recorded):
    assert read_with(tracer, recorded, "-H ^[cd]$ -T slow@trace_off -T e@trace_on") == "main(a(b) e(b))"


def test_a_library_call_is_as_small_as_its_stub(tracer):
    program = tracer.build_text("sizes.c", """#include <unistd.h>
        volatile int n;
        void large(void) { n++, n++, n++, n++, n++, n++, n++, n++, getppid(); }
        void small(void) { getpid(), large(); }
        int main(void) { small(); }""")
    theirs = shape(parse_replay(run(["uftrace", "--no-event", "-Z100", program], tracer.folder).check().out))
    tracer.record("--no-event", program)
    assert shape(tracer.replay("-Z100")) == theirs == "large"
    assert shape(tracer.replay("-Z16", "-F", "small")) == "small(getpid large(getppid))"
    tracer.record("--no-event", "-Z100", program)
    assert shape(tracer.replay()) == theirs


def test_source_lines_come_from_the_program_that_was_recorded(tracer):
    program = tracer.build("filters/loop.c", "cc -gdwarf-5 -pg")
    tracer.record(*ONLY_FUNCTIONS, program, "1")
    assert "loop.c:7 */" in tracer.output("replay", "--srcline", "-F", "work")
    program.rename(tracer.folder / "kept")
    tracer.build("filters/loop.c", "cc -g -pg -DSHIFTED")
    rebuilt = tracer.run("report", "--srcline").check()
    assert "loop.c" not in rebuilt.out and "build id" in rebuilt.err
    assert "loop.c:7]" in tracer.output("report", "--srcline", "--with-syms", "kept")


def test_hide_std_keeps_the_users_cxx_functions(tracer):
    tracer.record(*ONLY_FUNCTIONS, tracer.build("filters/sorting.cpp"))
    assert shape(tracer.replay("--hide-std")) == "main(app::arrange(app::before))"


def test_hide_std_keeps_the_users_rust_functions(tracer):
    tracer.record(*ONLY_FUNCTIONS, tracer.build("filters/sorting.rs"))
    main = tracer.replay("--hide-std").only("sorting::main")
    assert [call.name.split("::")[-1] for call in main.children] == ["weight", "weight", "drop"]
    assert len(tracer.replay().only("sorting::main").children) > 3


def test_diff_matches_names_across_builds_and_fails_on_a_regression(tracer):
    tracer.record(*ONLY_FUNCTIONS, "-d", "old", tracer.build("filters/loop.c"), "100")
    tracer.record(*ONLY_FUNCTIONS, "-d", "new", tracer.build("filters/loop.c", "cc -pg -DSHIFTED"), "120")
    compare = ["report", "-d", "old", "--diff", "new", "-s", "call", "-f", "call"]
    assert tracer.output(*compare).splitlines()[-2:] == ["           +20   work", "            +0   main"]
    assert "100         120          +20   work" in tracer.output(*compare, "--diff-policy", "full,percent")
    assert json.loads(tracer.output(*compare, "--format=json"))[0] == {
        "name": "work", "base_calls": 100, "other_calls": 120, "diff_calls": 20, "percent_calls": 20}

    failed = tracer.run(*compare, "--fail-above", "10%")
    assert failed.status == 1 and "work: +20 (+20.00%)" in failed.err
    tracer.run(*compare, "--fail-above", "20%").check()
    tracer.run(*compare, "--fail-above", "10%", "--fail-above", "25").check()
    tracer.run(*compare, "-d", "new", "--diff", "old", "--fail-above", "0%").check()


@pytest.mark.release_only
def test_a_limit_on_depth_holds_while_the_runtime_follows_it_and_while_it_does_not(tracer):
    program = tracer.build("filters/phases.cpp", "c++ -O2 -pg")
    tracer.record("--no-libcall", "-d", "whole.data", program)
    for options in (["-D", "7"], ["-F", "wanted", "-D", "5"]):
        tracer.record("--no-libcall", *options, program)
        assert tracer.call_counts() == tracer.call_counts("-d", "whole.data", *options)


def test_a_function_of_interest_is_whole_after_an_exception_has_left_a_deeper_one(tracer, target):
    program = tracer.build_text("left.cpp", """
        #define TRACED extern "C" __attribute__((noipa))
        TRACED int leaf() { return 1; }
        TRACED int unwanted() { return 2; }
        TRACED int wanted(bool throws) { if (throws) throw 1; return unwanted() + leaf(); }
        TRACED int far_down() { volatile char room[4096] = {}; return wanted(true) + room[0]; }
        TRACED int attempt() { try { return far_down(); } catch (int) { return 0; } }
        int main() { for (int i = 0; i < 20; i++) attempt(), wanted(false); }""", "c++ -O2 -pg", target)
    tracer.record("--no-libcall", "-F", "wanted", "-N", "unwanted", program)
    returning = tracer.replay("--no-event").find("wanted")[1::2]
    assert [call.shape() for call in returning] == ["wanted(leaf)"] * 20


def test_and_after_one_has_left_an_unwanted_tail_call(tracer, target):
    program = tracer.build_text("tail.cpp", """
        #define TRACED extern "C" __attribute__((noipa))
        TRACED int leaf() { return 1; }
        TRACED int unwanted() { throw 1; }
        TRACED int pass_on() { return unwanted(); }
        TRACED int wanted() { try { pass_on(); } catch (int) {} return leaf() + 1; }
        int main() { for (int i = 0; i < 5; i++) wanted(); }""", "c++ -O2", target)
    tracer.record("--no-libcall", "-P", ".", "-F", "wanted", "-N", "unwanted", program)
    assert tracer.call_counts()["leaf"] == 5


@pytest.mark.release_only
@pytest.mark.parametrize("hooks, patches", [("-pg", []), ("", ["-P", "."])])
def test_recording_agrees_with_reading_where_functions_recur(tracer, target, hooks, patches):
    program = tracer.build("filters/tangle.c", f"cc -O2 {hooks}", target)
    tracer.record(*ONLY_FUNCTIONS, *patches, "-d", "whole.data", program)
    for options in map(str.split, ["-H one", "-H two|three -D 4", "-F one -D 1", "-F two -F handler -D 3",
                                   "-N four -D 4", "-F three -N one"]):
        tracer.record(*ONLY_FUNCTIONS, *patches, *options, program)
        assert shape(tracer.replay()) == shape(tracer.replay("-d", "whole.data", *options)) != "", options


def test_a_hidden_call_still_ends_one_that_has_no_exit(tracer):
    program = tracer.build_text("sibling.c", """
        #define TRACED __attribute__((noipa))
        TRACED void* who_called(void) { return __builtin_return_address(0); }
        TRACED void shown(void) {}
        TRACED void hidden(int a, int b, int c, int d, int e, int f, int on_stack) { shown(); asm(""); }
        TRACED void step(void) { who_called(); hidden(1, 2, 3, 4, 5, 6, 7); asm(""); }
        int main(void) { for (int i = 0; i < 3; i++) step(), shown(); }""", "cc -O2 -pg -mfentry")
    tracer.record(*ONLY_FUNCTIONS, "-H", "hidden", program)
    steps = tracer.replay().find("step")
    assert [[call.name for call in step.children] for step in steps] == [["who_called", "shown"]] * 3
    tracer.record(*ONLY_FUNCTIONS, "-H", "hidden;step", program)
    names = [call.name for call in tracer.replay().only("main").children]
    assert names == ["who_called", "shown", "shown"] * 3


def test_a_filter_on_a_function_acts_although_it_is_too_small_to_patch(tracer):
    program = tracer.build_text("small.c", """
        volatile int sum;
        #define EIGHT(code) code code code code code code code code
        __attribute__((noipa)) void large(void) { EIGHT(EIGHT(sum++;)) }
        __attribute__((noipa)) void small(void) { large(), sum++; }
        int main(void) { large(), small(), small(); }""", "cc -O2")
    for option, count in ("-F", 2), ("-N", 1):
        tracer.record("--no-libcall", "-P", ".", "-Z", "200", option, "small", program)
        assert tracer.call_counts("--no-event") == {"large": count}


def test_a_rare_sleep_in_a_brief_function_is_hidden_with_it(tracer):
    program = tracer.build_text("rare.c", """
        #include <unistd.h>
        __attribute__((noipa)) int brief(int naps) { return naps && usleep(50000); }
        int main(void) { for (int i = 0; i < 20000; i++) brief(i % 9000 == 0); }""", "cc -O2 -pg")
    tracer.record("-N", "brief", program)
    main = tracer.replay().only("main")
    assert main.shape() == "main" and main.duration_ns > 150e6
    assert "linux:schedule" not in [event.name for event in main.children]


def test_a_child_that_only_returns_from_dropped_calls_is_in_the_trace(tracer):
    program = tracer.build_text("child.c", """
        #include <sys/wait.h>
        #include <unistd.h>
        __attribute__((noipa)) int split(int really) { return really && fork() == 0; }
        int main(void) { if (split(0) + split(1)) _exit(0); wait(0); }""", "cc -O2 -pg")
    tracer.record("--no-libcall", "-D", "1", program)
    assert [call.start for call in tracer.replay().find("main")] == ["", "inherited"]
