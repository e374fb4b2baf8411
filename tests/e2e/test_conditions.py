"""Conditions on values, as in -C 'open@if:retval<0', and the triggers size= and callsite."""
import re

import pytest

from harness import process
from harness.paths import PROGRAMS
from harness.targets import X86_64
from harness.tracer import Tracer

SOURCE = "values/requests.c"
QUIET = ["--no-event", "-f", "none"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """With everything in tracer.data, and the program as `program`."""
    tracer = Tracer(tmp_path_factory.mktemp("conditions"))
    tracer.build(SOURCE, "cc -g -pg").rename(tracer.folder / "program")
    tracer.record("-a", "--no-event", "./program")
    return tracer


def ids(text, function="serve"):
    """The first arguments of that function's calls."""
    return "".join(re.findall(rf"\b{function}\((\d+)", text))


@pytest.mark.parametrize("rule, expected", [
    ("handle@if:arg1==2", "2"), ("handle@if:arg1!=2", "134"), ("handle@if:arg1<2", "1"),
    ("handle@if:arg1<=2", "12"), ("handle@if:arg1>0x3", "4"), ("handle@if: id >= 3", "34"),
    ("handle@if:retval<0", "23"), ("handle@if:retval==-3", "3"), ("handle@if:retval/u32>100", "23"),
    ("handle@if:arg1==1||arg1>2&&retval==0", "14"), ("handle@if:(arg1==1||arg1>2)&&retval<0", "3"),
    ("handle@if:arg1==1||arg1==3,if:retval==0", "1"), ("handle@if:weight==0.1", "1"),
    ("handle@if:fparg1>0.25", "34"), ("handle@if:request->kind==PUT", "34"),
    ("handle@if:arg2.urgent==1", "2"), ("handle@if:request!=NULL", "1234"),
    ('handle@if:request.path=="/"', "3"), (r'open@if:arg1=="no;such,\"file\""', "2"),
    ('open@if:arg1~"null"', "14"), (r'open@if:arg1!~"^/(dev/\w+)?$"', "2"), ("open@if:errno==ENOENT", "2"),
    ("open@if:errno!=0", "23"), ("open@if:arg2&O_APPEND", "34"), ("open@if:arg2==O_WRONLY|O_APPEND", "34"),
    ("snprintf@if:arg5==3", "3"), ('snprintf@libc,if:arg4~"such"', "2"),
    ("handle@if:arg1==1;open@if:errno==EISDIR", "13")])
def test_a_condition_picks_its_calls(recorded, rule, expected):
    result = recorded.run("replay", "-C", rule).check()
    assert (ids(result.out), result.err) == (expected, "")


@pytest.mark.parametrize("options, serves, steps", [
    (["-F", "handle@if:arg1==2"], "", "2"), (["-F", "handle@if:retval<0"], "", "23"),
    (["-N", "serve@if:arg2==PUT"], "12", "12"), (["-N", "handle@if:retval==0", "-t", "1ns"], "1234", "23"),
    (["-C", "open@if:retval<0"], "23", ""), (["-H", "serve@if:arg1<4", "-D", "3"], "4", "123"),
    (["-D", "2", "-T", "serve@depth=3,if:arg1==3"], "1234", "3"),
    (["-t", "1h", "-T", "handle@trace,if:retval==-2"], "2", ""),
    (["-T", "serve@trace_off,if:arg1==2", "-T", "serve@trace_on,if:arg1==4"], "14", "14"),
    (["--disable", "-T", "step@trace_off,if:arg1==3;handle@trace_on,if:retval<0"], "34", "4")])
def test_recording_keeps_what_reading_shows(recorded, options, serves, steps):
    read = recorded.output("replay", *QUIET, *options)
    assert (ids(read), ids(read, "step")) == (serves, steps)
    live = recorded.output("-a", *QUIET, *options, "./program")
    assert re.sub(r"0x\w+", "", live) == re.sub(r"0x\w+", "", read)


def test_the_failing_call_shows_under_its_callers_with_no_other_option(tracer, target):
    shown = tracer.output(*QUIET, "-C", "open@if:errno==EISDIR", tracer.build(SOURCE, "cc -pg", target))
    assert shown.split("\n")[:4] == ["main() {", "  serve() {", "    handle() {",
                                     '      open("/", O_WRONLY|O_APPEND) = -1 EISDIR;']


@pytest.mark.release_only
def test_conditions_need_no_debug_information(tracer):
    program = tracer.build(SOURCE, "cc -pg", X86_64)
    options = [*QUIET, "-D", "1", program]
    assert tracer.output("-F", "serve@if:arg1==3", *options) == "serve(3);\n"
    assert tracer.output("-F", 'serve@if:arg3~"^/$"', "-A", "serve@arg1", *options) == 'serve(3, "/");\n'
    assert tracer.output("-F", "handle@if:retval<-2", *options) == "handle() = -3;\n"
    tracer.record("-A", "serve@arg2,arg1", program)
    assert tracer.output("replay", *QUIET, "-D", "1", "-F", "serve@if:arg1==1") == "serve(0, 1);\n"


def test_a_value_takes_a_snapshot_or_ends_the_recording(recorded):
    recorded.record("-d", "ring.data", "--ring", "64K", "-T", "handle@snapshot,if:retval==-3",
                    "./program", "50000")
    assert ids(recorded.output("replay", "-d", "ring.data", "-F", "handle"), "handle") == "123"
    assert ids(recorded.output("-T", "handle@finish,if:retval<0", "./program"), "handle") == "12"


def test_what_was_cut_off_a_string_is_unknown(tracer):
    source = 'void take(const char* text) {} int main(void) { take("%s"); }' % ("a" * 128 + "b")
    tracer.record("-a", tracer.build_text("cut.c", source, "cc -g -pg"))
    tests = ['~"^aa"', '!="a"', '~"a$"', '!~"b"', '=="%s"' % ("a" * 128), '!="%sb"' % ("a" * 128)]
    assert [test for test in tests if tracer.replay("-C", f"take@if:arg1{test}").find("take")] == tests[:2]


def test_a_condition_gives_a_colour(recorded):
    shown = recorded.output("replay", "--color", "on", "-T", "handle@color=red,if:retval<0")
    assert re.findall(r"91mhandle\S+?\((\d)", shown) == ["2", "3"]


@pytest.mark.release_only
def test_a_call_that_is_too_long_to_wait_for_is_kept(recorded):
    result = recorded.record("-d", "long.data", "-F", "busy@if:retval!=0", "./program", "600000")
    assert "kept untested" in result.err
    assert recorded.call_counts("-d", "long.data")["step"] == 600000


@pytest.mark.release_only
def test_values_that_are_text_can_be_tested(recorded):
    process.run(["uftrace", "record", "-a", "./program"], recorded.folder).check()
    for rule in ('serve@if:arg3=="/"', "serve@if:arg1>2&&arg2==PUT&&arg1<4", "handle@if:retval==-3"):
        assert ids(recorded.output("replay", "-d", "uftrace.data", "-C", rule)) == "3"


@pytest.mark.parametrize("rule", ["handle@if:arg9==1", "handle@if:request.size>0", 'handle@if:id=="1"',
                                  "open@if:errno==ENONSENSE"])
def test_a_condition_that_nothing_can_meet_is_explained(recorded, rule):
    result = recorded.run("replay", "-C", rule).check()
    assert not ids(result.out) and "no call had the values to test" in result.err


@pytest.mark.parametrize("rule, complaint", [
    ("f@if:", "needs argN"), ("f@if:arg1", "one of =="), ("f@if:arg1=1", "at '=1'"),
    ("f@if:arg1==", "at its end"), ("f@if:arg1==1x", "a number"), ("f@if:arg1~GET", "double quotes"),
    ('f@if:arg1~"("', "not a regular expression"), ('f@if:arg1<"a"', "a number"),
    ("f@if:arg0==1", "from 1"), ("f@if:(arg1==1", "closing"), ("f@if:arg1==1 arg2==1", "&& or ||")])
def test_a_wrong_condition_is_refused(tracer, rule, complaint):
    result = tracer.run("replay", "-F", rule)
    assert result.status == 2 and complaint in result.err


@pytest.mark.parametrize("options", [["-T", "serve@size=60"], ["-Z", "60", "-T", "handle@size=1"]])
def test_size_works_as_in_uftrace(recorded, options):
    options = [*QUIET, "--no-libcall", *options, "./program"]
    theirs = process.run(["uftrace", *options], recorded.folder).check().out
    assert recorded.output(*options) == theirs
    assert recorded.output("replay", "--no-args", *options) == theirs
    assert ("step" in theirs) == ("-Z" in options)


def line_of(text):
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    return str(next(number for number, line in enumerate(lines, 1) if text in line))


def call_lines(shown):
    return re.findall(r"(\w+)\(.*from \S*requests.c:(\d+) \*/", shown)


def test_srcline_gives_the_line_of_each_call(tracer, target):
    tracer.record("--srcline", "-C", "open", tracer.build(SOURCE, "cc -g -pg", target))
    shown = tracer.output("replay", "--srcline")
    assert call_lines(shown) == [
        each for id_ in "1234" for each in
        [("serve", line_of(f"serve({id_}")), ("handle", line_of("handle(id")), ("open", line_of("open("))]]
    assert re.search(rf"serve\(\) {{ /\* \S*requests.c:{line_of('void serve')} from ", shown)
    assert "from" not in tracer.output("replay")


def test_callsite_gives_the_lines_of_some_calls(recorded):
    recorded.record("-d", "sites.data", "-T", "serve@callsite,if:arg1>2;step@callsite", "./program")
    shown = recorded.output("replay", "-d", "sites.data", "--srcline", "--no-args")
    step = ("step", line_of("step(id)"))
    third, fourth = [("serve", line_of(f"serve({id_}")) for id_ in "34"]
    assert call_lines(shown) == [step, step, third, step, fourth, step]


@pytest.mark.release_only
def test_a_call_in_inlined_code_has_the_line_in_its_caller(tracer):
    source = """#include <unistd.h>
        static inline void wrap(int fd) { close(fd); }
        int main(void) {
          wrap(-1);
          return 0;
        }"""
    shown = tracer.output("--srcline", tracer.build_text("inlined.c", source, "cc -O2 -g -pg"))
    assert re.search(r"close\(\).* /\* from \S*inlined.c:4 \*/", shown)


def test_every_call_of_a_loop_has_its_line(recorded):
    shown = recorded.output("--srcline", "-A", "step", "./program", "3000")
    assert call_lines(shown).count(("step", line_of("step(0)"))) == 3000


def test_a_condition_limits_readings(recorded):
    shown = recorded.output("-f", "none", "-T", "step@read=page-fault,if:arg1==3", "./program")
    assert re.findall(r"step\((\d)\) {\n.*read:page-fault", shown) == ["3"]
    assert shown.count("page-fault") == 2
