"""`tracer view`, in Chromium."""
import json
import re
from xml.etree import ElementTree

import pytest

from harness.browser import started_browser
from harness.paths import ROOT
from harness.viewed import SHOWN_HOSTILE_NAME, record_hostile_name, report_cells

# One browser serves them all.
pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.release_only]

# More calls and more paths than a page holds. `nap` is the one long call among its siblings.
CROWDED = """
#include <unistd.h>
void left(int), right(int);
void left(int n) { if (n) { left(n - 1); right(n - 1); } }
void right(int n) { if (n) { left(n - 1); right(n - 1); } }
void nap(void) { usleep(20000); }
int main(void) { left(16); nap(); right(16); }
"""


@pytest.fixture(scope="module")
def chromium():
    with started_browser() as started:
        yield started


@pytest.fixture
def browser(chromium):
    chromium.emulate(1280, 1400)
    yield chromium
    assert chromium.complaints() == []


def record_shop(tracer, *options, speedup="1"):
    tracer.record(*options, tracer.build(ROOT / "examples/shop.c", "cc -g -pg -pthread"), speedup)


def show(browser, tracer, *options):
    tracer.output("view", "--no-open", *options)
    browser.open(tracer.folder / "tracer.data.html")


def table(browser):
    rows = browser.evaluate("[...document.querySelectorAll('tbody tr[aria-selected]')]"
                            ".map((row) => [...row.cells].map((cell) => cell.textContent))")
    return {name: numbers for name, *numbers, _ in rows}


def caption(browser):
    return browser.text("section:not([hidden]) .caption")


def picked(browser):
    assert browser.text("tr[aria-selected=true] td") == browser.text("#details h2")
    return browser.text("#details h2")


def pixels(browser):
    return browser.evaluate("document.querySelector('section:not([hidden]) canvas').toDataURL()")


def test_table_has_the_numbers_of_report(browser, tracer):
    record_shop(tracer, "--no-libcall")
    show(browser, tracer)
    fields = "total,self,call,p50,max"
    assert list(table(browser).items()) == list(report_cells(tracer, fields).items())
    browser.click("th:nth-child(4) button")
    assert list(table(browser)) == list(report_cells(tracer, fields, "-s", "call"))
    browser.press("/", "RENDER")
    assert table(browser) == {}
    browser.press("ESCAPE", "/", "render")
    assert set(table(browser)) == {"render_line", "render_receipt"}


def test_a_pick_reaches_every_view_by_keyboard_or_mouse(browser, tracer):
    record_shop(tracer, "--no-event", "--no-libcall")
    show(browser, tracer, "-F", "rebuild_index")
    cells = report_cells(tracer, "total,self,call,max", "-F", "rebuild_index")
    total, self, _, _ = cells["rebuild_index"]
    plain_timeline = pixels(browser)
    browser.press("2", "ARROW_DOWN", "ARROW_DOWN")
    assert caption(browser) == f"rebuild_index · Total {total} · Self {self} · Calls 1 · Share 100.0%"
    assert picked(browser) == "rebuild_index"
    browser.press("1")
    assert pixels(browser) != plain_timeline

    _, self, calls, slowest = cells["compare_keys"]
    browser.press("3", "ARROW_DOWN", "ARROW_DOWN")
    assert caption(browser).startswith(f"compare_keys · Self {self} · Calls {calls} ·")
    browser.click("#details button")
    assert caption(browser).startswith(f"compare_keys · Duration {slowest} ·")
    browser.press("ARROW_UP")
    assert picked(browser) == "rebuild_index"

    browser.press("ESCAPE", "0")
    assert pixels(browser) == plain_timeline
    browser.point_at("#timeline canvas", 0.5, 55).perform()
    assert re.match(rf"rebuild_index\s+Duration\s+{total}", browser.text("#tooltip"))
    browser.actions().click().perform()
    assert picked(browser) == "rebuild_index"


def test_timeline_zooms_pans_and_finds(browser, tracer):
    record_shop(tracer, "-a")
    show(browser, tracer)
    whole = caption(browser)
    assert whole.endswith("Every call is here.")
    browser.driver.execute_cdp_cmd("Input.dispatchMouseEvent",
                                   {"type": "mouseWheel", "x": 600, "y": 300, "deltaX": 0, "deltaY": -500})
    zoomed, before_drag = caption(browser), pixels(browser)
    drag = browser.point_at("#timeline canvas", 0.5, 300).click_and_hold()
    drag.move_by_offset(-200, 0).release().perform()
    assert whole != zoomed == caption(browser) and pixels(browser) != before_drag

    browser.press("/", "check_field", "ENTER")
    seen = []
    for _ in range(15):
        seen.append(caption(browser))
        browser.press("n")
    assert sorted(int(re.search(r"Arguments (\d+)", text)[1]) for text in seen) == list(range(15))
    assert [text.split(" · ")[-2:] for text in seen if "Note" in text] == [["Arguments 11", "Note unwound"]]


def test_marks_counters_and_culled_functions(browser, tracer):
    tracer.record("--cull", "--no-libcall", tracer.build_text("marked.c", """
        #include <tracer.h>
        #include <unistd.h>
        void tiny(void) {}
        int main(void) {
          tracer_mark("warm");
          tracer_counter("queue", 7);
          for (int i = 0; i < 1000000; i++) tiny();
          usleep(100000);
        }""", f"cc -pg -I{ROOT}/include"))
    show(browser, tracer)
    assert "tiny (culled)" in table(browser) and browser.text("#info-tab") == "Info (1 warning)"
    browser.point_at("#timeline canvas", 0.9, 60).perform()
    assert re.match(r"counter:queue\s+Value\s+7\s", browser.text("#tooltip"))
    browser.press("/", "mark", "ENTER")
    assert caption(browser).startswith('mark · Value "warm"')


def test_difference_has_the_changes_of_report(browser, tracer):
    record_shop(tracer, "--no-event", "--no-libcall")
    record_shop(tracer, "--no-event", "--no-libcall", "-d", "after.data", speedup="2")
    show(browser, tracer, "--diff", "after.data", "-F", "rebuild_index", "-F", "render_line")
    changes = {name: numbers[4:] for name, numbers in table(browser).items()}
    assert changes == {"compare_keys": ["40", "-20"], "rebuild_index": ["1", "0"], "render_line": ["60", "0"],
                       "escape_html": ["60", "+60"]}
    browser.press("ARROW_DOWN", "ARROW_DOWN")
    name = picked(browser)
    [before] = report_cells(tracer, "total")[name]
    [after] = report_cells(tracer, "total", "-d", "after.data")[name]
    assert caption(browser).startswith(f"{name} · Total {before} → {after} ({table(browser)[name][1]})")


@pytest.mark.exhaustive
def test_large_trace_is_summarised_and_says_how_to_see_the_rest(browser, tracer):
    tracer.record("--no-event", "--no-libcall", tracer.build_text("crowded.c", CROWDED))
    show(browser, tracer)
    assert table(browser) == report_cells(tracer, "total,self,call,p50,max")
    merged, command = re.search(r"([\d,]+) calls under .* here: tracer view (.*)", caption(browser)).groups()
    kept, bursts = browser.driver.execute_async_script("""
        unpackData(part("#data").textContent).then(({timeline}) => arguments[0](["calls", "bursts"].map(
            (key) => timeline.threads[0].rows.flatMap((row) => row[key]))));""")
    assert sum(bursts[4::5]) == int(merged.replace(",", "")) == tracer.call_counts().total() - len(kept) // 4
    browser.press("/", "nap", "ENTER")
    assert f"nap · Duration {report_cells(tracer, 'total')['nap'][0]}" in caption(browser)
    browser.press("4")
    assert "162,145 paths with the least time are merged" in browser.text("#info")
    show(browser, tracer, *command.split())
    assert caption(browser).endswith("Every call is here.")


def test_hostile_name_is_text(browser, tracer):
    record_hostile_name(tracer)
    show(browser, tracer)
    assert set(table(browser)) == {"main", SHOWN_HOSTILE_NAME}
    browser.point_at("#timeline canvas", 0.5, 73).click().perform()
    assert browser.text("#tooltip strong") == picked(browser) == SHOWN_HOSTILE_NAME
    assert caption(browser).startswith(SHOWN_HOSTILE_NAME)
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 2]

    picture = tracer.folder / "flames.svg"
    tracer.output("dump", "--svg", "-o", picture)
    assert SHOWN_HOSTILE_NAME in [text.text for text in ElementTree.parse(picture).findall(".//{*}text")]
    browser.driver.get(picture.as_uri())
    assert browser.evaluate("document.querySelectorAll('img, script, parsererror').length") == 0


def test_theme_follows_the_system_and_the_button(browser, tracer):
    record_shop(tracer)
    browser.emulate(theme="dark")
    show(browser, tracer)
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
    background = "getComputedStyle(document.body).backgroundColor"
    dark = pixels(browser)
    assert browser.evaluate(background) == "rgb(20, 23, 28)"
    browser.click("#theme")
    assert browser.evaluate(background) == "rgb(255, 255, 255)" and pixels(browser) != dark


def test_every_kind_of_call_and_no_call_at_all(browser, tracer):
    sample = ROOT / "tests/data/format-1.data"
    for filters in [], ["-t", "1h", "-F", "nothing"]:
        show(browser, tracer, "-d", sample, "-o", "tracer.data.html", *filters)
        rows = json.loads(tracer.output("report", "-d", sample, "--format", "json", *filters))
        assert {name: numbers[2] for name, numbers in table(browser).items()} == \
            {row["name"]: str(row["calls"]) for row in rows}
        for view in "1234":
            browser.press(view, "ARROW_DOWN", "ARROW_DOWN", "ARROW_RIGHT", "ENTER", "n", "w", "0")
