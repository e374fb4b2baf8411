"""`tracer script` and -S give a script what uftrace gives it."""
import json
import re

import pytest

from harness.process import run

PROGRAM = r"""
#include <unistd.h>
enum color { RED, GREEN = 5 };
int add(int a, unsigned b) { return a + b; }
const char* label(const char* text, char letter, double size, enum color color) { return "a\n\"b\", (c"; }
void nap(void) { usleep(20000); }
int main(void) {
  add(2, 4000);
  label("x, y", ',', 1.5, GREEN);
  nap();
  return 0;
}"""
SCRIPT = """
# uftrace-option: -F main --no-libcall -A add@arg1/i32,arg2/u32 -R add@retval/i32 -A label -R label@retval/s
def show(what, ctx):
    print(what, list(ctx), ctx["name"], ctx["depth"], ctx.get("args"), repr(ctx.get("retval")))
def uftrace_begin(ctx):
    print(__name__, list(ctx), ctx["record"], ctx["cmds"])
def uftrace_entry(ctx):
    show("entry", ctx)
def uftrace_exit(ctx):
    show("exit", ctx)
def uftrace_end():
    print("end")
"""
ENV = {"PATH": "/usr/bin:/bin"}  # Debian's Python, which starts quickly.


@pytest.fixture
def script(tracer):
    """Runs a command line, once `s.py` has this text."""
    tracer.build_text("prog.c", PROGRAM, "cc -g -pg")

    def run_script(text, line):
        (tracer.folder / "s.py").write_text(text)
        return tracer.run(*line.split(), env=ENV)
    return run_script


@pytest.mark.release_only
def test_a_script_prints_the_same_as_under_uftrace(tracer, script):
    for text, line in [(SCRIPT, "record -S s.py ./prog x"), (SCRIPT, "script -S s.py one two"),
                       (SCRIPT + "UFTRACE_FUNCS = ['^.a', 'add']", "script -S s.py -N nap"),
                       (SCRIPT, "script -S s.py --no-args -D 2"),
                       (SCRIPT, "--no-event -f none -D 1 -S s.py ./prog"),
                       (SCRIPT, "script -S s.py -F add --no-libcall --record ./prog y")]:
        ours = script(text, line).check().out
        theirs = run(["uftrace", *line.split()], tracer.folder, {"PYTHONDONTWRITEBYTECODE": "1"}).check().out
        assert ours == theirs and "exit" in ours, line


def test_values_times_and_events(tracer, script):
    with_events = SCRIPT + "def uftrace_event(ctx): print(ctx['name'])"
    shown = script(with_events, "script -S s.py --record ./prog").check().out
    assert "add 1 (2, 4000) None" in shown and "label 1 ('x, y', ',', 1.5, 5) None" in shown
    assert repr('a\n"b", (c') in shown
    if "schedule events" not in tracer.output("info"):
        assert "linux:sched-out\nlinux:sched-in\n" in shown
    times = "def uftrace_exit(ctx): print(ctx['tid'], ctx['timestamp'] - ctx['duration'], ctx['duration'])"
    nap = json.loads(tracer.output("dump", "--json", "-F", "nap", "-D", "1"))
    assert script(times, "script -S s.py -F nap").out == "{tid} {start_ns} {total_ns}\n".format(**nap)


@pytest.mark.release_only
def test_a_script_gets_numbers_for_results_with_errno_and_for_pointers(tracer, script):
    source = """#include <fcntl.h>
        int main(int count, char** words) { return open("absent/file", O_CREAT, 0600) + 1; }"""
    tracer.record("-a", "-F", "main", "--no-event", tracer.build_text("fail.c", source, "cc -g -pg"))
    shown = script(SCRIPT, "script -S s.py").check().out
    assert "open 1 ('absent/file', 64, 384) None" in shown and "open 1 None -1" in shown
    assert re.search(r"main 0 \(1, \d+\) None", shown)


def test_failures_are_shown(tracer, script):
    tracer.record("--no-libcall", "./prog")
    failing = script("def uftrace_entry(ctx): ctx['args']\ndef uftrace_end(): print('end')", "script -S s.py")
    assert (failing.status, failing.out) == (1, "end\n")
    assert failing.err.count("KeyError") == 1 and "failed 4 times" in failing.err
    for text, line, status, says in [
            ("def (", "script -S s.py", 1, "SyntaxError"),
            ("import sys\ndef uftrace_entry(ctx): sys.exit(3)", "script -S s.py", 1, "status 3"),
            ("UFTRACE_FUNCS = ['mian']", "script -S s.py", 0, "'mian' matches no function"),
            ("", "script -S absent.py", 2, "no script absent.py"),
            ("# uftrace-option: -S s.py", "record -S s.py ./prog", 125, "another script"),
            ("# uftrace-option: --wrong", "record -S s.py ./prog", 125, "'--wrong'"),
            ("", "record -S s.py -d /dev/null ./prog", 125, "can't be read back")]:
        result = script(text, line)
        assert result.status == status and says in result.err, result.err
    assert "needs python3" in tracer.run("script", "-S", "s.py", env={"PATH": "/absent"}).err
