"""Each format of `dump` is loaded by a reader that others wrote, and must agree with `report`."""
import html
import json
import os
import re
import shutil
from collections import Counter, defaultdict
from xml.etree import ElementTree

import jsonschema
import pytest

from harness import perfetto
from harness.exports import IMPORT_ERRORS, reader_folder
from harness.paths import ROOT
from harness.process import run

SAMPLE = ROOT / "tests/data/format-1.data"  # It has a fiber, a call with no exit, and values.
FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SVG = "{http://www.w3.org/2000/svg}"
# As in the symbol table, and as in formats that have no escapes of their own.
HOSTILE_NAMES = {
    'say "hi", twice': None,
    "a;b 12": None,
    "</script><img src=x onerror=alert(1)>": None,
    "]]>&amp; __init__ `a` *b* <!--": None,
    "ends in\\": None,
    "(1) $$x$$ #35; %%{init}%% \\N": None,
    '"] --> x["': None,
    "\x1b[2Jclear": "\\x1b[2Jclear",
    "two\nfn=lines": "two\\x0afn=lines",
    "café \udcff": "café \\xff",
}
SHOWN = {name.replace("\udcff", "\ufffd"): shown or name for name, shown in HOSTILE_NAMES.items()}


def shown(name):
    return SHOWN.get(name, name)


def record_mixed(tracer):
    program = tracer.build("reading/mixed.c", "cc -g -pg -pthread")
    renames = [f"--redefine-sym=odd{number}={name}" for number, name in enumerate(HOSTILE_NAMES)]
    run(["objcopy", *renames, program], tracer.folder).check()
    tracer.record(program.rename(program.with_name('<a>&"b";')))


class Exported:
    def __init__(self, tracer, options):
        self.tracer, self.options = tracer, options
        rows = json.loads(tracer.output("report", "--format=json", *options))
        self.calls, self.total, self.own = (
            Counter({shown(row["name"]): row[key] for row in rows})
            for key in ("calls", "total_ns", "self_ns"))

    def file(self, *words):
        self.tracer.output("dump", *words, *self.options, "-o", "export")
        path = self.tracer.folder / "export"
        assert "--perfetto" in words or not re.search(r"[\x00-\x09\x0b-\x1f]", path.read_text())
        return path

    def load(self, *command):
        result = run(command, self.tracer.folder).check()
        assert not result.err
        return result.out


@pytest.fixture(params=["recorded", "filtered", "sample"])
def exported(request, tracer):
    if request.param == "sample":
        return Exported(tracer, ["-d", SAMPLE])
    record_mixed(tracer)
    if request.param == "filtered":
        return Exported(tracer, ["-N", "pong", "-D", "2", "--no-event"])
    whole = Exported(tracer, [])
    assert set(SHOWN.values()) < set(whole.calls)
    return whole


# For the readers that take seconds to start.
only_recorded = pytest.mark.parametrize("exported", ["recorded"], indirect=True)


def summed(pairs):
    sums = Counter()
    for name, amount in pairs:
        sums[shown(name)] += amount
    return sums


def test_json_lines(exported):
    calls = [json.loads(line) for line in exported.file("--json").read_text().splitlines()]
    assert summed((call["name"], call["self_ns"]) for call in calls) == exported.own
    assert summed((call["name"], call["opening"] == "called") for call in calls) == exported.calls


def test_graph(exported):
    text = exported.tracer.output("graph", "-f", "none", *exported.options)
    _program, *nodes = re.findall(r"^[ |+-]*\((\d+)\) (.*)", text, re.M)
    assert summed((name, int(calls)) for calls, name in nodes) == exported.calls


def test_raw_events(exported):
    text = exported.file().read_text()
    entries = re.findall(r"^\d+\.\d{9} +\d+: \[entry\] (.*)\(\w+\) depth: \d+$", text, re.M)
    assert Counter(entries) == exported.calls and text.count("[entry]") == text.count("[exit ]")


SLICES = """SELECT json_array(name, dur - (SELECT total(dur) FROM slice WHERE parent_id = call.id),
  coalesce(extract_arg(arg_set_id, 'args.opening'), extract_arg(arg_set_id, 'debug.opening')) IS NULL) AS row
  FROM slice AS call"""
VALUES = "SELECT json_quote(string_value) AS row FROM args WHERE key GLOB '*.arguments' OR key GLOB '*.re*'"


@pytest.mark.release_only
@pytest.mark.parametrize("exported", ["recorded", "sample"], indirect=True)
@pytest.mark.parametrize("option", ["--chrome", "--perfetto"])
def test_perfetto_loads(exported, option):
    slices, errors, values = perfetto.query(reader_folder("perfetto"), exported.file(option), SLICES,
                                            IMPORT_ERRORS, VALUES)
    assert not errors
    assert summed((name, own) for name, own, _ in slices) == exported.own
    assert summed((name, is_new) for name, _, is_new in slices) == exported.calls
    if SAMPLE in exported.options:
        assert {value.strip("()") for value in values} == {'"x"', "0"}


def test_speedscope_schema(exported):
    document = json.loads(exported.file("--speedscope").read_text())
    schema = reader_folder("speedscope") / "file-format-schema.json"
    jsonschema.validate(document, json.loads(schema.read_text()))
    frames, spans = document["shared"]["frames"], []
    for profile in document["profiles"]:
        stack, time = [], profile["startValue"]
        for event in profile["events"]:
            assert time <= event["at"] <= profile["endValue"]
            spans += [(frames[frame]["name"], event["at"] - time) for frame in stack[-1:]]
            time = event["at"]
            if event["type"] == "O":
                stack.append(event["frame"])
            else:
                assert stack.pop() == event["frame"]
        assert not stack
    assert summed(spans) == exported.own


def test_folded_stacks(exported):
    path = exported.file("--flame-graph")
    lines = [line.rpartition(" ") for line in path.read_text().splitlines()]
    stacks = [([name.replace("\\x3b", ";").replace("\\x20", " ") for name in stack.split(";")], int(count))
              for stack, _, count in lines]
    assert summed((stack[-1], count) for stack, count in stacks) == exported.own
    assert summed((name, count) for stack, count in stacks for name in set(stack)) == exported.total
    assert f"<title>all ({exported.own.total():,} samples" in exported.load("perl", FLAMEGRAPH_PL, path)


@pytest.mark.parametrize("inclusive", ["no", "yes"])
def test_callgrind_annotate(exported, inclusive):
    text = exported.load("callgrind_annotate", "--threshold=100", f"--inclusive={inclusive}", "--auto=no",
                         "--show-percs=no", exported.file("--callgrind"))
    costs = summed((name, int(cost.replace(",", "")))
                   for cost, name in re.findall(r"^ *([\d,]+) +\?\?\?:(.*) \[.*\]$", text, re.M))
    program = next(name for name in costs.keys() - exported.calls.keys())
    assert costs.pop(program) == (exported.own.total() if inclusive == "yes" else 0)
    assert costs == (exported.total if inclusive == "yes" else exported.own)
    assert re.search(rf"^{exported.own.total():,} +PROGRAM TOTALS", text, re.M)


def test_dot(exported):
    graph = json.loads(exported.load("dot", "-Tjson", exported.file("--graphviz")))
    names = {node["_gvid"]: next(step["text"] for step in node["_ldraw_"] if step["op"] == "T")
             for node in graph["objects"]}
    for key, expected in ("total_ns", exported.total), ("self_ns", exported.own):
        assert summed((names[node["_gvid"]], int(node[key])) for node in graph["objects"][1:]) == expected
    assert summed((names[edge["head"]], int(edge["xlabel"])) for edge in graph["edges"]) == exported.calls


MERMAID_PAGE = """<meta charset=utf-8><script src=mermaid.min.js></script><body><script>
mermaid.render("diagram", %s).then(({svg}) => {
  document.body.innerHTML = svg;
  const texts = (selector) => [...document.querySelectorAll(selector)].map((label) => label.innerText);
  document.body.textContent = JSON.stringify([texts(".nodeLabel"), texts("span.edgeLabel")]);
}, (error) => document.body.textContent = error);
</script>"""


@pytest.mark.release_only
@only_recorded
def test_mermaid_draws(exported):
    folder, source = exported.tracer.folder, exported.file("--mermaid").read_text()
    shutil.copy(reader_folder("mermaid") / "mermaid.min.js", folder)
    (folder / "page.html").write_text(MERMAID_PAGE % json.dumps(source))
    page = run(["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                "--disable-sync", "--disable-background-networking", "--disable-component-update",
                "--user-data-dir=profile", *["--no-sandbox"] * (os.geteuid() == 0),
                "--virtual-time-budget=20000", "--dump-dom", (folder / "page.html").as_uri()], folder).check()
    boxes, arrows = json.loads(html.unescape(re.search(r"<body>(.*)</body>", page.out, re.S)[1]))
    boxes.remove('<a>&"b";')
    drawn = [re.fullmatch(r"(.*)\n+.*, (\d+) calls?", box).groups() for box in boxes]
    assert summed((name, int(calls)) for name, calls in drawn) == exported.calls
    assert sum(map(int, arrows)) == exported.calls.total()


@pytest.mark.release_only
@pytest.mark.parametrize("prefix", ["f", "long_" * 30], ids=["short", "long"])
def test_a_large_diagram_keeps_what_mermaid_can_draw(tracer, prefix):
    names = [f"{prefix}{number}" for number in range(600)]
    text = "".join(f"void {name}(void) {{}}\n" for name in names) + f"""
        int main(void) {{ {"(); ".join(names)}(); for (int i = 0; i < 9; i++) {names[-1]}(); }}"""
    tracer.record("--clock", "none", "--no-libcall", tracer.build_text("wide.c", text, "cc -pg"))
    result = tracer.run("dump", "--mermaid").check()
    arrows = re.findall(r"(\w+) -->\|(\d+)\| (\w+);", result.out)
    assert 200 < len(arrows) <= 500 and len(result.out) <= 50_000
    assert f"the heaviest {len(arrows)} of 601 edges" in result.out
    assert "10" in {calls for _, calls, _ in arrows}
    boxes = {"program", *re.findall(r"^  (f\d+)\[", result.out, re.M)}
    assert all({caller, callee} <= boxes for caller, _, callee in arrows)


def test_svg(exported):
    picture = ElementTree.parse(exported.file("--svg")).getroot()
    tags = {node.tag.removeprefix(SVG) for node in picture.iter()}
    assert tags == {"svg", "style", "rect", "text", "g", "title"}
    widths, rows = Counter(), defaultdict(list)
    root, *frames = picture.iter(f"{SVG}g")
    for frame in frames:
        box = frame.find(f"{SVG}rect").attrib
        widths[frame.find(f"{SVG}title").text.partition("\n")[0]] += float(box["width"])
        rows[box["y"]].append((float(box["x"]), float(box["x"]) + float(box["width"])))
    assert all(left[1] <= right[0] + 0.02 for row in rows.values() for left, right in zip(row, row[1:]))
    assert widths.keys() <= exported.calls.keys()
    scale = float(root.find(f"{SVG}rect").attrib["width"]) / exported.own.total()
    for name in exported.total.keys() - {"ping", "pong"}:  # These are recursive.
        assert widths[name] == pytest.approx(exported.total[name] * scale, abs=1 + exported.calls[name] / 2)


def test_values_and_sources(tracer):
    def dump(*words):
        return tracer.output("dump", "--srcline", "-d", SAMPLE, *words)

    calls = [json.loads(line) for line in dump("--json").splitlines()]
    assert [(call["name"], call["line"], call["arguments"]) for call in calls if "arguments" in call] == [
        ("app::parse", 20, '"x"')]
    assert [call["result"] for call in calls if "result" in call] == ["0"]
    assert '[args ] "x"\n' in dump()
    assert "arguments" not in dump("--chrome", "--no-args")
    assert re.search(r"^fl=.*\nfn=.*\n20 2770$", dump("--callgrind"), re.M)


MARKS = r"""#include <tracer.h>
int echo(const char* text) { return *text; }
int main() {
  tracer_counter("queue", 3); tracer_mark("here"); tracer_counter("queue", -4); echo("\"}\033\n");
}
"""


@pytest.mark.release_only
@pytest.mark.parametrize("option", ["--chrome", "--perfetto"])
def test_marks_counters_and_values_reach_perfetto(tracer, option):
    tracer.record("-A", "echo", tracer.build_text("marks.c", MARKS, f"cc -g -pg -I {ROOT}/include"))
    tracer.output("dump", option, "-o", "export")
    samples, instants, values, errors = perfetto.query(
        reader_folder("perfetto"), tracer.folder / "export",
        "SELECT json_array(name, value) AS row FROM counter JOIN track ON track_id = track.id ORDER BY ts",
        "SELECT json_quote(name) AS row FROM slice WHERE dur = 0", VALUES, IMPORT_ERRORS)
    assert [(name.split()[0], value) for name, value in samples] == [("queue", 3), ("queue", -4)]
    assert instants == ["mark"] and not errors
    echoed = re.search(r"echo\((.*)\)", tracer.output("replay"))[1]
    assert {value.strip("()") for value in values} == {'"here"', echoed}


@pytest.mark.release_only
def test_tasks_are_tracks_in_perfetto(tracer):
    tracer.record(tracer.build("async/futures.rs", "rustc --edition 2021 -g -Z instrument-mcount"))
    tracer.output("dump", "--async", "--perfetto", "-o", "export")
    tracks, errors = perfetto.query(
        reader_folder("perfetto"), tracer.folder / "export",
        "SELECT json_array(ts, dur, track.name, slice.name, extract_arg(arg_set_id, 'debug.polls')) AS row "
        "FROM slice JOIN track ON track_id = track.id WHERE depth = 0 ORDER BY ts", IMPORT_ERRORS)
    tasks = map(json.loads, tracer.output("dump", "--async", "--json", "-D", "1").splitlines())
    assert tracks and not errors
    assert tracks == sorted([task["start_ns"], task["total_ns"], f"{task['name']} {task['track']}",
                             task["name"], task.get("polls")] for task in tasks)


def test_without_a_clock_flames_count_calls(tracer):
    program = tracer.build("reading/mixed.c", "cc -g -pg -pthread")
    tracer.record("--clock=none", "--no-libcall", program, "plain")
    assert tracer.output("dump", "--flame-graph", "-F", "twig") == "twig 4\ntwig;leaf 8\n"
    assert "<title>twig\n12 calls (100.00%), self 4 calls<" in tracer.output("dump", "--svg", "-F", "twig")
    assert tracer.output("graph", "-F", "twig").endswith("=\n(1) mixed\n(4) twig\n(8) leaf\n\n")
    assert "--chrome needs times" in tracer.run("dump", "--chrome").err


def test_a_view_with_no_calls_is_still_well_formed(tracer):
    def dump(option):
        return tracer.output("dump", option, "-d", SAMPLE, "-t", "1h")

    assert {event["ph"] for event in json.loads(dump("--chrome"))["traceEvents"]} == {"M"}
    assert json.loads(dump("--speedscope"))["profiles"] == []
    assert len(list(ElementTree.fromstring(dump("--svg")).iter(f"{SVG}g"))) == 1
    assert dump("--json") == dump("--flame-graph") == ""


@pytest.mark.parametrize("words, status, message", [
    ("--svg --json", 2, "can't be combined with --svg"),
    ("--sample-time 1us", 2, "only with --flame-graph"),
    ("--flame-graph --sample-time 0", 2, "can't be zero"),
    ("-o ./tracer.data", 2, "is the trace itself"),
    ("-o missing/out", 1, "there is no folder missing"),
    ("-o /dev/full", 1, "/dev/full: No space"),
])
def test_refusals(tracer, words, status, message):
    shutil.copy(SAMPLE, tracer.folder / "tracer.data")
    result = tracer.run("dump", *words.split())
    assert result.status == status and message in result.err
    assert (tracer.folder / "tracer.data").read_bytes() == SAMPLE.read_bytes()


def test_binary_output_stays_off_a_terminal(tracer):
    result = tracer.on_terminal("dump", "--perfetto", "-d", SAMPLE)
    assert result.status == 2 and "write it to a file" in result.out


def test_the_kernels_calls_have_a_kind_and_a_colour(tracer):
    trace = ("-d", ROOT / "tests/fuzz/seeds/trace/kernel-calls")
    calls = map(json.loads, tracer.output("dump", "--json", *trace).splitlines())
    assert {call["name"]: call["kind"] for call in calls}["vfs_read"] == "kernel"
    assert re.search(r"hsl\(2[6-9]\d,", tracer.output("dump", "--svg", *trace))
