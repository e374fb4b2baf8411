"""docs/coming-from-uftrace.md has a row for all that uftrace has, and each row is true of tracer.

A row that starts with "Not " says that tracer lacks what it names. Any other says that tracer has it.
"""
import html
import json
import re
import statistics

import pytest

from harness.paths import ROOT
from harness.process import run
from harness.tracer import parse_call_counts
from test_manual import commands, options_in_help

pytestmark = pytest.mark.release_only


def rows(heading):
    page = (ROOT / "docs/coming-from-uftrace.md").read_text()
    table = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return [(name, text) for names, text in re.findall(r"^\| (`.*?) \| (.*)", table, re.M)
            for name in re.findall(r"`(.*?)`", names)]


def claims(heading):
    """For each name in the section's table, whether tracer is said to have it."""
    pairs = [(name, not text.startswith("Not ")) for name, text in rows(heading)]
    assert len(pairs) == len(dict(pairs)), "a name has two rows"
    return dict(pairs)


def check(claimed, theirs, ours):
    assert not theirs - claimed.keys(), "these need a row"
    wrong = {name: "tracer has it" if name in ours else "tracer lacks it"
             for name, is_offered in claimed.items() if is_offered != (name in ours)}
    assert not wrong, f"correct these rows of docs/coming-from-uftrace.md: {wrong}"


@pytest.fixture
def their_help(tmp_path):
    return run(["uftrace", "--help"], tmp_path).check().out


def test_commands(tracer, their_help):
    theirs = set(re.findall(r"^   (\w+)  ", their_help, re.M))
    assert {"record", "tui"} < theirs
    check(claims("Commands"), theirs, set(commands(tracer)))


def test_options(tracer, their_help):
    lines = re.findall(r"^  (?:(-\w),? +| {4})(--[\w-]+)", their_help, re.M)
    theirs = {name for names in lines for name in names if name}
    assert {"-g", "--agent", "--Event", "--no-pager"} < theirs
    shared_commands = claims("Commands").keys() & commands(tracer)
    ours = set().union(*(options_in_help(tracer, command) for command in shared_commands))
    ours |= {name for name in ("-V", "--version") if tracer.run(name).status == 0}
    check(claims("Options"), theirs, ours)


@pytest.fixture
def both(tracer):
    """Runs a command line with uftrace and then with tracer, in a folder that has the program `jobs`."""
    tracer.build_text("jobs.cpp", """int twice(int x) { return 2 * x; }
        void job() { twice(21); }
        int main(int count, char**) { while (count--) job(); }""", "c++ -g -pg")

    def outputs(line):
        words = ["--no-event", "--no-libcall", *line.split()]
        return run(["uftrace", *words], tracer.folder).check().out, tracer.output(*words)
    return outputs


def test_unneeded_options_are_accepted_and_missing_ones_refused(tracer, both, their_help):
    both("record jobs")
    with_values = {name for line in re.findall(r"^  +(-.*?)=", their_help, re.M)
                   for name in re.split(",? +", line)}

    def words(name):
        return [name, "1"] if name in with_values else [name]

    unneeded = [word for name, text in rows("Options") if text.startswith("Not needed")
                for word in words(name)]
    assert "--rt-prio" in unneeded
    assert tracer.run(*unneeded, "-f", "none", "-F", "twice", "jobs").check().err == ""
    assert tracer.run("report", *unneeded).check().err == ""
    missing = [name for name, text in rows("Options") if text.startswith("Not offered")]
    assert "--host" in missing
    for name in missing:
        result = tracer.run("replay", *words(name))
        assert result.status == 2 and re.match(r"tracer: --[\w-]+: tracer \w", result.err), name


def test_every_command_knows_every_option(tracer, their_help):
    """An unknown one would be reported before the invalid colour."""
    options = re.findall(r"^  (?:-\w,? +| {4})(--[\w-]+)(=?)", their_help, re.M)
    words = [name + ("=1" if equals or name == "--clock" else "") for name, equals in options
             if name not in ("--help", "--usage", "--version", "--opt-file", "--logfile")]
    for command in claims("Commands").keys() - {"script", "recv"}:
        assert "--color: 'x' is not one of" in tracer.run(command, "--color=x", *words).err


@pytest.mark.parametrize("line", [
    "-f none jobs", "-f none --max-stack 2 -D 3 jobs", "-f none --demangle full jobs",
    r"-f none --demangle full -F ^job\(\) --no-merge jobs", "-f none -T twice@filter,arg1/x,retval jobs",
    "-f none -T twice@arg1 -T job@recover jobs", "-f none -a --no-args jobs"])
def test_live_prints_the_same(both, line):
    theirs, ours = both(line)
    assert "job" in ours or "twice" in ours
    assert ours == theirs


def test_live_may_keep_its_pid(tracer, both):
    line = f"{tracer.path} --keep-pid --no-event -f none -T twice@filter,auto-args jobs | cat"
    assert run(["sh", "-c", line], tracer.folder).check().out == "twice(21) = 42;\n"


def test_readers_take_the_program_and_the_options_of_other_commands(tracer, both):
    both("record --srcline --flat jobs 1")
    for line in ("replay -f none -a --force jobs 1", "report -f none -s call,func --flat ./jobs"):
        theirs, ours = both(line)
        assert ours == theirs and "twice" in ours
    assert "`tracer report` ignores --flat" in tracer.run("report", "--flat").check().err
    assert tracer.output("dump", "--format=mermaid", "jobs") == tracer.output("dump", "--mermaid")
    for word in ("tracer.data", "twice", "sh"):
        result = tracer.run("report", word)
        assert result.status == 2 and f"unexpected argument '{word}'" in result.err


def test_live_reports_and_keeps_its_trace(tracer, both):
    theirs, ours = (re.sub(r"[\d.]+ +.?s|uftrace|tracer| +", "", text.partition("# DURATION")[0])
                    for text in both("--report --record -s call,func jobs 1"))
    assert ours == theirs and "2job" in ours
    assert tracer.call_counts()["job"] == 2


def test_an_option_file_may_hold_the_command_and_the_program(tracer, both):
    (tracer.folder / "whole").write_text("record  # and no more\n-D 2\n./jobs 1 2\n")
    both("--opt-file whole")
    theirs, ours = both("report -f call")
    assert parse_call_counts(ours) == parse_call_counts(theirs) == {"main": 1, "job": 3}
    (tracer.folder / "part").write_text("-F 'twice' -d \"a b\"")
    tracer.record("--opt-file=part", "--no-event", "jobs", "--opt-file=whole")
    assert tracer.call_counts("-d", "a b") == {"twice": 2}
    for text, complaint in (("--opt-file bad", "over 16 files"), ("-F 'f", "isn't closed"),
                            ("record", "the file is for 'record'")):
        (tracer.folder / "bad").write_text(text)
        assert complaint in tracer.run("report", "--opt-file", "bad").err


def test_messages_go_to_the_log_and_addresses_stay_the_same(tracer):
    program = tracer.build_text("where.c", """
        #include <stdio.h>
        int main(int count, char** words) { printf("%p %p", &count, words[0]); }""")
    runs = [tracer.record("--no-randomize-addr", "--logfile", "log", "--time", program) for _ in range(8)]
    assert {(run.out, run.err) for run in runs} == {(runs[0].out, "")} and runs[0].out
    log = (tracer.folder / "log").read_text()
    assert log.count("recorded") == log.count("user time") == len(runs)


@pytest.mark.parametrize("line, complaint", [
    ("script", "-S FILE"), ("-S a.lua script", "only Python"), ("recv", "--remote"),
    ("replay -T f@trace,clear", "goes alone"), ("replay -T f@libc", "has no action")])
def test_what_is_missing_says_so(tracer, line, complaint):
    result = tracer.run(*line.split())
    assert result.status == 2 and complaint in result.err


@pytest.mark.parametrize("command", ["replay", "report", "graph", "info"])
def test_html_is_the_text_in_colour(tracer, command):
    program = tracer.build_text("tags.c", """
        #include <unistd.h>
        void show(const char* text) { usleep(2000); }
        int main(void) { show("</pre><b>&amp;"); }""", "cc -g -pg")
    tracer.record("-a", program, "</pre><b>&amp;")
    page = tracer.output(command, "--format", "html")
    [body] = re.findall(r"<pre>\n(.*)</pre>\n</body>\n</html>\n$", page, re.S)
    assert body.count("<span") == body.count("</span>") and ("<span" in body) == (command != "info")
    text = re.sub("<span style='[a-z:-]+'>|</span>", "", body)
    assert "<" not in text and html.unescape(text) == tracer.output(command)


def test_a_change_in_calls_stays_a_count(tracer, both):
    run(["uftrace", "record", "--no-event", "-d", "one", "jobs"], tracer.folder).check()
    run(["uftrace", "record", "--no-event", "-d", "three", "jobs", "a", "b"], tracer.folder).check()
    for text in both("report -d one --diff three --diff-policy percent"):
        assert re.search(r"% +\+2 +job", text)


def test_deviation_is_relative_to_the_mean(tracer, both):
    both("record jobs 1 2 3 4 5 6")
    times = [call.duration_ns for call in tracer.replay().find("job")]
    report = json.loads(tracer.output("report", "--format=json", "-f", "stdv", "-F", "job", "-D", "1"))
    percent = report[0]["total_stdv_percent"]
    assert percent == pytest.approx(100 * statistics.pstdev(times) / statistics.mean(times), abs=0.1)
    assert f"{percent:.2f}%  job" in tracer.output("report", "-f", "total-stdv", "-s", "self-stdv")


def test_unpatching_hides_and_nop_records_nothing(tracer, both):
    both("record jobs")
    tracer.record("--no-event", "--no-libcall", "-U", "job", "jobs")
    assert tracer.call_counts() == {"main": 1, "twice": 1}
    tracer.record("--nop", "-T", "job@trace_on", "jobs")
    assert tracer.call_counts() == {}


def test_info_has_the_same_figures(both):
    def figures(text):
        names = "number of cpus|memory info|system load|cpu time|context switch|max rss|page fault|disk iops"
        return sorted(re.sub(r"[\d.]+", "N", line) for line in re.findall(f"^# (?:{names}) .*", text, re.M))
    both("record jobs")
    theirs, ours = both("info")
    assert figures(ours) == figures(theirs) != []


def test_clear_takes_earlier_actions_back(tracer, both):
    both("record jobs")
    tracer.record("--no-libcall", "jobs")
    for options, shown in [("-N job -N job@clear", "main job twice"), ("-N job -F job@clear", "main"),
                           ("-T job@hide,depth=1 -H twice -T job@clear", "main job"),
                           ("-T job@filter,depth=1 -T job@clear=depth+trace", "job twice")]:
        assert set(tracer.call_counts(*options.split())) == set(shown.split()), options


def test_symbols_are_all_listed(tracer):
    def tables(text):
        normal, dynamic = text.split("Dynamic symbols")
        return (set(re.findall(r"\] (0x\w+: \w+) \(size", normal)),
                set(re.findall(r"\] 0x\w+: (\w+)", dynamic)))

    program = tracer.build_text("some.c", """#include <unistd.h>
        int level;
        void unused(void) { pause(); }
        int main(void) { getpid(); }""", "cc -pg")
    run(["uftrace", "record", program], tracer.folder).check()
    normal, dynamic = tables(run(["uftrace", "info", "--symbols"], tracer.folder).check().out)
    assert {"level", "unused"} < {symbol.split()[1] for symbol in normal} and "pause" in dynamic
    tracer.record(program)
    text = tracer.output("info", "--symbols")
    assert tables(text)[0] >= normal and tables(text)[1] >= dynamic
    called = set(re.findall(r": (\w+) .*called", text))
    assert {"main", "getpid"} <= called and not {"unused", "pause"} & called
    program.unlink()
    assert tables(tracer.output("info", "--symbols", "-d", "uftrace.data")) == (normal, dynamic)
    text = tracer.output("info", "--symbols")
    assert "main" in text and "unused" not in text and "Its file is missing" in text


def test_recorded_source_lines_outlast_the_program(tracer, both):
    both("record --srcline jobs")
    (tracer.folder / "jobs").unlink()
    for text in both("report --srcline"):
        assert re.search(r"job \[.*jobs\.cpp:2\]", text)


def test_a_program_that_keeps_its_pid_gains_no_child(tracer):
    program = tracer.build_text("childless.c", """#include <stdio.h>
        #include <sys/wait.h>
        int main(void) { printf("%d", waitpid(-1, 0, WNOHANG)); }""", "cc -pg")
    assert tracer.record("--keep-pid", program).out == run([program], tracer.folder).out == "-1"
    assert run(["uftrace", "record", "--keep-pid", program], tracer.folder).out == "0"
