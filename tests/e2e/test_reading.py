"""replay, report and info on checked-in traces of format 1, which every later release must still read."""
import csv
import json
import shutil

import pytest

from harness.paths import ROOT

SAMPLE = ROOT / "tests/data/format-1.data"
ANNOTATED = ROOT / "tests/data/format-1-annotated.data"
CLOCKLESS = ROOT / "tests/data/format-1-clockless.data"


@pytest.fixture(autouse=True)
def sample(tracer):
    shutil.copy(SAMPLE, tracer.folder / "tracer.data")


def test_replay(tracer):
    assert tracer.output("replay", "-t", "100ns") == """\
# DURATION     TID      FUNCTION
            [    100] | main() {
            [    100] |   app::parse("x") {
            [    100] |     /* linux:sched-out */
            [    101] | worker() {
   1.000 us [    101] | } /* worker: suspended */
            [    101] | worker() { /* resumed */
   1.000 us [    101] | } = 0; /* worker */
   3.000 ms [    100] |     /* linux:sched-in */
   3.001 ms [    100] |   } /* app::parse: unwound */
   3.009 ms [    100] | } /* main: still running */
"""
    assert tracer.replay("--tid", "101").threads[101][0].shape() == "worker:suspended(puts:exit unknown)"


def test_replay_folds_and_names(tracer):
    assert tracer.output("replay", "--fold", "--tid=100", "--libname", "--srcline", "--demangle=full",
                         "--no-comment", "-f", "duration") == """\
# DURATION    FUNCTION [SOURCE]
            | main() { /* /src/prog.cpp:10 */
            |   app::parse(char const*) { /* 60 times */ /* /src/prog.cpp:20 */
   1.230 us |     puts@libc.so.6();
   3.000 us |   }
            |   app::parse(char const*) { /* /src/prog.cpp:20 */
   3.000 ms |     /* linux:schedule */
   3.001 ms |   } /* app::parse(char const*): unwound */
   3.009 ms | } /* main: still running */
"""


def test_replay_cuts_calls_to_a_range(tracer):
    expected = """\
            [    100] | main() { /* entered earlier */
            [    100] |   app::parse() {
   0.020 us [    100] |     puts();
   0.040 us [    100] |   } /* app::parse: still running */
   0.060 us [    100] | } /* main: still running */
"""
    for typed in ("980ns~1.04 us", "0.00000198~0.00000204"):
        assert tracer.output("replay", "-r", typed, "-f", "duration,tid").endswith("FUNCTION\n" + expected)
    assert tracer.output("replay", "-r", "1ms~").startswith("#  ELAPSED   DURATION     TID")


@pytest.mark.parametrize("options, line", [
    ("-f all -F worker", "            [    101]         1030        0.000010000              9.000 us"
                         "          worker             prog | worker() {"),
    ("--flat", "[3] <== 100/2: ip (puts), time (2030:20)"),
    ("--column-view --column-offset 2", "            [    101] |     worker() {"),
    ("--task-newline", "                      | "),
    ("--no-merge", "   0.020 us [    100] |     } /* puts */"),
    ("-F puts@backtrace", "  backtrace [    100] | /* [ 1] app::parse */"),
    ("-T main@color=red --color=yes", "            [    100] | \033[91mmain\033[0m() {"),
    ("--slowest 1 app::parse", "# 1. app::parse: 3.001 ms, from 8.000 us into the trace"),
])
def test_replay_styles(tracer, options, line):
    assert line in tracer.output("replay", *options.split()).splitlines()


def test_replay_is_coloured_and_paged_on_a_terminal(tracer):
    shown = tracer.on_terminal("replay", "-D1", env={"PAGER": "sed s/^/paged:/"}).check().out
    assert shown.startswith("paged:# DURATION") and "\033[32mms" in shown


def test_report(tracer):
    assert tracer.output("report") == """\
  Total time   Self time       Calls  Function
  ==========  ==========  ==========  ====================
    3.009 ms    5.000 us           1  main
    3.004 ms    2.770 us          61  app::parse
    3.000 ms    3.000 ms           1  linux:schedule
    2.000 us    2.000 us           1  worker
    1.230 us    1.230 us          61  puts
"""
    assert tracer.output("report", "--task").splitlines()[2:] == [
        "    3.009 ms    9.000 us      100         123  prog",
        "    2.000 us    2.000 us      101           2  worker"]


def rows(tracer, *options):
    return json.loads(tracer.output("report", "--format=json", *options))


def test_report_for_programs(tracer):
    assert rows(tracer, "-f", "avg,min,max,p50,p99,off-cpu,size", "-s", "name")[0] == {
        "name": "app::parse", "total_avg_ns": 49245, "total_min_ns": 50, "total_max_ns": 3001000,
        "total_p50_ns": 50, "total_p99_ns": pytest.approx(3001000, rel=1 / 64), "off_cpu_ns": 3000000,
        "size": 16}
    table = csv.DictReader(tracer.output("report", "--format=csv", "-f", "all").splitlines())
    assert [{key: text if key == "name" else json.loads(text or "null") for key, text in row.items()}
            for row in table] == rows(tracer, "-f", "all")
    assert rows(tracer, "--tid", "101", "-F", "puts") == [{"name": "puts", "total_ns": None, "self_ns": None,
                                                           "calls": 1}]


@pytest.mark.parametrize("options, calls", [
    ("--by module", {"prog": 63, "[event]": 1, "libc.so.6": 61}),
    ("--by file", {"/src/prog.cpp": 63, "[event]": 1, "[libc.so.6]": 61}),
    ("-F .@libc", {"puts": 61}),
    ("--no-libcall --no-sched -N worker", {"main": 1, "app::parse": 61}),
    ("--no-sched-preempt -L prog.cpp@hide", {"puts": 61, "linux:schedule": 1}),
    ("-Z 17", {"linux:schedule": 1}),
])
def test_report_groups_and_filters(tracer, options, calls):
    assert {row["name"]: row["calls"] for row in rows(tracer, *options.split())} == calls


def test_info(tracer):
    lines = tracer.output("info").splitlines()
    for line in ["# cmdline             : ./prog x",
                 "# machine             : x86_64",
                 "# clock               : tsc",
                 "# task list           : 100(prog), 101(worker)",
                 "# exit status         : exited with code: 3",
                 "# /usr/bin/prog (build id 0123456789abcdef)",
                 "# exits of puts (1): its return address is not known; build it with -g"]:
        assert line in lines
    assert tracer.output("info", "--task").split()[-4:] == ["[", "101]", "worker", "2"]
    assert "0x1020: app::parse (size: 16) called" in tracer.output("info", "--symbols")


def test_a_trace_can_come_through_a_pipe(tracer):
    assert tracer.run("report", "-d", "-", stdin=SAMPLE.read_bytes()).check().out == tracer.output("report")


@pytest.mark.parametrize("command", ["replay", "report", "info"])
def test_damage_is_reported_once_and_the_rest_is_shown(tracer, command):
    data = bytearray(SAMPLE.read_bytes())
    data[data.index(b"skip me")] ^= 1
    (tracer.folder / "bad").write_bytes(data[:-3])
    result = tracer.run(command, "-d", "bad").check()
    assert "worker" in result.out
    assert result.err.count("bad: the file is truncated") == 1
    assert result.err.count("of thread 100 are missing") == 1


@pytest.mark.parametrize("words, status, message", [
    ("replay -d nothing", 1, "there is no trace at nothing"),
    ("info -d /etc/passwd", 1, "/etc/passwd is not a trace"),
    ("replay -F parse", 0, "-F 'parse' matches no function that was called; did you mean app::parse?"),
    ("replay -L prog.c", 0, "did you mean prog.cpp?"),
    ("replay --tid 5", 0, "no thread 5"),
    ("replay -r 5s~", 0, "outside the trace"),
    ("replay --slowest 1 mian", 1, "did you mean main?"),
    ("replay --slowest 1", 2, "needs a function"),
    ("replay my.data", 2, "-d my.data"),
    ("replay -F a(", 2, "-F: 'a(' is not a regular expression"),
    ("replay -T main@trace_of", 2, "trace_off"),
    ("replay -r 2ms~1ms", 2, "stops before it starts"),
    ("replay -f speed", 2, "choose from duration"),
    ("report -s speed", 2, "-s: there is no 'speed'"),
    ("report --fail-above 5%", 2, "--diff"),
    ("report --diff tracer.data --fail-above 5", 2, "needs a unit"),
])
def test_mistakes_get_advice(tracer, words, status, message):
    result = tracer.run(*words.split())
    assert result.status == status and message in result.err


def test_the_example_in_the_description_of_the_format(tracer):
    example = (ROOT / "docs/trace-format.md").read_text().split("```")[1]
    data = bytes.fromhex("".join(line[:70] for line in example.splitlines()))
    result = tracer.run("replay", "-d", "-", "-f", "duration", stdin=data)
    assert result.out.splitlines()[2:] == ["   0.010 us |   f();", "   0.400 us | } /* f */"]
    assert result.err == ""


def test_culled_functions_are_named_by_every_reader(tracer):
    assert "culled: f from 2.000 us" in tracer.output("info", "-d", ANNOTATED)
    assert tracer.output("report", "-d", ANNOTATED).endswith("callers': f from 2.000 us\n")
    assert "f from 2.000 us" in tracer.run("replay", "-d", ANNOTATED).check().err


def test_marks_counters_and_compensation(tracer):
    assert "0.3 ns inside it, 100.0 ns outside" in tracer.output("info", "-d", ANNOTATED)
    assert tracer.output("replay", "-d", ANNOTATED, "--compensate", "--no-merge", "-f", "duration") == """\
# DURATION    FUNCTION
            | main() {
            |   f() {
   1.000 us |   } /* f */
            |   /* mark ("ready") */
            |   /* counter:queue (5) */
   3.900 us | } /* main */
"""
    assert "doesn't say what a call cost" in tracer.run("report", "--compensate").err


def test_a_trace_without_a_clock_has_only_order_and_counts(tracer):
    assert tracer.replay("-d", CLOCKLESS).only("main").duration_ns is None
    assert tracer.output("report", "-d", CLOCKLESS).split()[4:] == ["2", "f", "1", "main"]
    for words in ("replay -t 1ms", "replay -r 1s~", "replay --slowest 1 f", "report -s self"):
        result = tracer.run(*words.split(), "-d", CLOCKLESS)
        assert result.status == 1 and "--clock none" in result.err
