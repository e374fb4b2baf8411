"""`tracer view --serve`, in a browser."""
import json
import re
import subprocess
from urllib.request import ProxyHandler, build_opener

import pytest

from harness.paths import ROOT
from harness.process import started
from harness.tracer import Tracer
from harness.viewed import caption, record_deadlock, report_cells, served, shown_served, table

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.release_only]

FIELDS = "total,self,call,p50,max"
LINES = """\
void leaf(void) { for (volatile int i = 0; i < 1000; i++); }
int descend(int n) { return n ? 1 + descend(n - 1) : 0; }
void work(void) {
  const char* brace = "}"; // }
  for (int i = 0; i < 7; i++) leaf();
  descend(4);
  /* <b>bold</b> } */
}
int main(void) { work(); work(); }
"""


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("busy"))
    tracer.record("--no-sched", "--no-libcall", "-A", "batch@arg1/i32",
                  tracer.build("reading/busy.c", f"cc -pg -pthread -I{ROOT}/include"))
    return tracer


def calls_within(tracer, start, end, *filters):
    """The calls that begin and end in a stretch, in order, with their starts as on the page."""
    def dump(span, *options):
        return map(json.loads, tracer.output("dump", "--json", "-r", span, *options).splitlines())

    origin = min(call["start_ns"] for call in dump("~1us"))
    calls = [call | {"start": call["start_ns"] - origin} for call in dump(f"{start}ns~{end}ns", *filters)]
    return sorted((call for call in calls if (call["opening"], call["ending"]) == ("called", "returned")),
                  key=lambda call: (call["start"], call["depth"]))


def selected_time(browser, fact):
    number, unit = re.search(rf"{fact} ([\d.]+) (\w+)", caption(browser)).groups()
    return round(float(number) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit])


@pytest.mark.in_both_browsers
def test_zooming_loads_single_calls(browser, busy):
    # In one that was held up, the view would be so long that its calls stay merged.
    batches = busy.output("dump", "--json", "-D", "1", "-F", "batch@if:arg1>=21230&&arg1<21240")
    number = min(map(json.loads, batches.splitlines()), key=lambda call: call["total_ns"])["arguments"]
    with shown_served(browser, busy, "-N", "tracer:wait") as address:
        assert table(browser) == report_cells(busy, FIELDS, "-N", "tracer:wait")
        assert caption(browser).endswith("Zoom in for the others.")
        browser.press("/", f"batch({number})", "ENTER")
        start = selected_time(browser, "Start")
        end = start + selected_time(browser, "Duration") * 1001 // 1000 + 1
        tiny = {call["start"]: call["total_ns"] for call in calls_within(busy, start, end)
                if call["name"] == "tiny"}
        assert len(tiny) >= 30

        browser.click("#timeline-tab")
        browser.press("ENTER")
        browser.wait_until_loaded()
        browser.press("ARROW_DOWN")
        first = list(tiny).index(selected_time(browser, "Start"))
        step, key = (1, "ARROW_RIGHT") if first < 15 else (-1, "ARROW_LEFT")
        for index in range(first + step, first + 4 * step, step):
            browser.press(key)
            assert selected_time(browser, "Start") == list(tiny)[index]
            assert selected_time(browser, "Duration") == pytest.approx(list(tiny.values())[index], rel=1e-3)

        selection = caption(browser)
        browser.open(address, browser.evaluate("location.hash"))
        browser.wait_for_text(".caption", selection)
        browser.press("ESCAPE")
        browser.wait_for_text(".caption", "Every call in view is here.")


@pytest.mark.parametrize("filters", [[], ["-H", "batch"],
                                     pytest.param(["-C", "tiny"], marks=pytest.mark.exhaustive)])
def test_a_stretch_has_every_call_of_dump(busy, filters):
    landmark = calls_within(busy, 0, 10**12, "-F", "landmark")[0]
    start, end = landmark["start"], landmark["start"] + landmark["total_ns"] + 30_000
    with served(busy, *filters) as (address, _):
        def ask(start, end):
            return json.load(build_opener(ProxyHandler({})).open(f"{address}stretch?from={start}&to={end}"))

        whole = ask(0, 10**12)
        stretch = ask(start, end)
    shown = []
    for row in (row for thread in stretch["threads"] for row in thread["rows"]):
        time = 0
        for index, (gap, total, function, self) in enumerate(zip(*[iter(row["calls"])] * 4)):
            arguments = row["remarks"].get(str(index), [""] * 4)[2]
            name = stretch["functions"][function]["name"]
            shown.append((time + gap, total, self, row["depth"], name, arguments))
            time += gap + total
    dumped = calls_within(busy, start, end, *filters)
    expected = [(call["start"], call["total_ns"], call["self_ns"], call["depth"], call["name"],
                 call.get("arguments", "")) for call in dumped if call["name"] != "counter:round"]
    assert sorted(call for call in shown if call[0] >= start and call[0] + call[1] <= end) == sorted(expected)
    assert expected and stretch["mergedCalls"] == 0
    settings = [int(call["arguments"]) for call in dumped if call["name"] == "counter:round"]
    plotted = [value for counter in stretch["counters"] for value in counter["values"][0::3]]
    assert plotted[len(plotted) - len(settings):] == settings
    if not filters:
        report = busy.output("report", "--format", "json", "--tid", str(whole["threads"][0]["tid"]))
        rows = {row["name"]: row for row in json.loads(report)}
        assert [call[1] for call in shown if call[4] == "main"] == [rows["main"]["total_ns"]]
        assert (sum(calls for _, _, calls in whole["coverage"]["0"]["blocks"]) ==
                sum(row["calls"] for row in rows.values()))


@pytest.mark.in_both_browsers
def test_the_page_follows_a_recording(browser, tracer):
    program = tracer.build_text("fed.c", """
        #include <unistd.h>
        void early(void) {}
        void late(void) {}
        int main(void) { for (char c; read(0, &c, 1) == 1;) c == 'e' ? early() : late(); }""")
    with started([tracer.path, "record", "--no-sched", "--no-libcall", program], tracer.folder,
                 stdin=subprocess.PIPE, bufsize=0) as recorder:
        recorder.stdin.write(b"eee")
        while "early" not in tracer.run("report").out:
            assert recorder.poll() is None
        with shown_served(browser, tracer):
            assert "still recording" in browser.text("#summary") and "late" not in table(browser)
            browser.press("/", "early", "ENTER", "n")
            selection = caption(browser)
            recorder.stdin.write(b"lle")
            browser.wait_for_text("#count", "2 of 4 matches")
            assert caption(browser) == selection
            browser.press("ESCAPE", "2", "ARROW_DOWN", "ARROW_DOWN")
            recorder.communicate()
            cells = report_cells(tracer, FIELDS)
            browser.wait_for_text("#flame .caption", f"main · Total {cells['main'][0]}")
            assert table(browser) == cells and "recording" not in browser.text("#summary")


@pytest.mark.in_both_browsers
def test_source_has_the_calls_of_each_line(browser, tracer):
    (tracer.folder / "lines.c").write_text(LINES)
    tracer.record("--srcline", "--no-sched", tracer.build(tracer.folder / "lines.c", "cc -g -pg"))
    totals = report_cells(tracer, "total")
    with shown_served(browser, tracer):
        browser.click(".name[title=work]")
        browser.wait_for_text("#source", "lines.c:3")
        rows = browser.evaluate("[...document.querySelectorAll('.listing > div')]"
                                ".map((row) => [...row.children].map((cell) => cell.textContent))")
        counted = {5: [*totals["leaf"], "14×"], 6: [*totals["descend"], "2×"]}
        assert rows == [[*counted.get(number, ["", ""]), str(number), LINES.splitlines()[number - 1]]
                        for number in range(3, 9)]
        browser.click(".name[title=descend]")
        browser.wait_for_text("#source", "lines.c:2")
        assert "8×" in browser.text("#source") and "changed" not in browser.text("#source")
        (tracer.folder / "lines.c").write_text("\n" + LINES)
        browser.click(".name[title=leaf]")
        browser.wait_for_text("#source", "has changed since the recording")


def test_a_wait_leads_to_the_holder(browser, tracer):
    record_deadlock(tracer)
    with shown_served(browser, tracer):
        browser.click("#crashes .action")
        browser.wait_until_loaded()
        said = re.search(r"waiting on \w+_lock, held by thread [^·]*\)", caption(browser))[0]
        assert said in tracer.output("replay")


def test_the_page_says_when_its_server_has_gone(chromium, tracer):
    with served(tracer, "-d", str(ROOT / "tests/data/format-1.data")) as (address, _):
        chromium.open(address)
    chromium.wait_for_text("#trouble", "The server has gone")
    chromium.driver.get("about:blank")
    assert all("net::ERR_" in complaint for complaint in chromium.complaints())
