"""`tracer view`, in a browser."""
import json
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from harness.paths import ROOT
from harness.tracer import Tracer
from harness.viewed import (SHOWN_HOSTILE_NAME, caption, record_crash, record_crowded, record_deadlock,
                            record_hostile_name, record_with_gap, report_cells, table)

# One browser serves them all.
pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.release_only]

# More paths than a page holds. `nap` is the one long call among its siblings.
BRANCHING = """
#include <unistd.h>
void left(int), right(int);
void left(int n) { if (n) { left(n - 1); right(n - 1); } }
void right(int n) { if (n) { left(n - 1); right(n - 1); } }
void nap(void) { usleep(20000); }
int main(void) { left(16); nap(); right(16); }
"""


def record_shop(tracer, *options, speedup="1"):
    tracer.record(*options, tracer.build(ROOT / "examples/shop.c", "cc -g -pg -pthread"), speedup)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """With its page, which no test replaces."""
    tracer = Tracer(tmp_path_factory.mktemp("shop"))
    record_shop(tracer, "-a")
    tracer.output("view", "--no-open")
    return tracer


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    tracer = Tracer(tmp_path_factory.mktemp("crowded"))
    record_crowded(tracer)
    return tracer


def show(browser, tracer, *options):
    tracer.output("view", "--no-open", *options)
    browser.open(tracer.folder / "tracer.data.html")


def picked(browser):
    row = browser.evaluate("document.querySelector('tr[aria-selected=true] .name').title")
    assert row == browser.text("#details h2")
    return browser.text("#details h2")


def pixels(browser):
    return browser.evaluate("document.querySelector('section:not([hidden]) canvas').toDataURL()")


@pytest.mark.in_both_browsers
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


def test_tasks_are_tracks(browser, tracer):
    tracer.record(tracer.build("async/futures.rs", "rustc --edition 2021 -g -Z instrument-mcount"))
    options = ("--async", "--hide-std", "--no-libcall")
    show(browser, tracer, *options)
    cells = report_cells(tracer, "total,self,call,p50,max", *options)
    assert table(browser)["futures::step"] == cells["futures::step"]
    browser.press("/", "futures::repeat", "ENTER")
    busy, polls = report_cells(tracer, "busy,polls", *options)["futures::repeat"]
    assert f"Track futures::repeat 2 · Future 4 polls, busy {busy}" in caption(browser)
    assert re.search(rf"Busy\s+{busy}\s+Polls\s+{polls}", browser.text("#details"))


@pytest.mark.in_both_browsers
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
    # It is the widest, unless its caller was pre-empted.
    place = list(report_cells(tracer, "self", "-s", "self", "-F", "rebuild_index")).index("compare_keys")
    browser.press("ESCAPE", "3", "ARROW_DOWN", "ARROW_DOWN", *["ARROW_RIGHT"] * place)
    assert caption(browser).startswith(f"compare_keys · Self {self} · Calls {calls} ·")
    browser.click("#details .action")
    assert caption(browser).startswith(f"compare_keys · Duration {slowest} ·")
    browser.press("ARROW_UP")
    assert picked(browser) == "rebuild_index"

    browser.press("ESCAPE", "0")
    assert pixels(browser) == plain_timeline
    browser.point_at("#timeline canvas", 0.5, 55).perform()
    assert re.match(rf"rebuild_index\s+Duration\s+{total}", browser.text("#tooltip"))
    browser.actions().click().perform()
    assert picked(browser) == "rebuild_index"


def test_timeline_zooms_pans_and_finds(browser, shop):
    browser.open(shop.folder / "tracer.data.html")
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
    assert "tiny\n (culled)" in browser.text("tbody") and browser.text("#info-tab") == "Info (1 warning)"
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
def test_paths_beyond_the_limit_are_merged(browser, tracer):
    tracer.record("--no-event", "--no-libcall", tracer.build_text("branching.c", BRANCHING))
    show(browser, tracer)
    assert table(browser) == report_cells(tracer, "total,self,call,p50,max")
    browser.press("/", "nap", "ENTER")
    assert f"nap · Duration {report_cells(tracer, 'total')['nap'][0]}" in caption(browser)
    browser.press("4")
    assert "162,145 paths with the least time are merged" in browser.text("#info")


def test_a_crowded_page_has_each_counter_mark_and_slowest_call(browser, crowded):
    show(browser, crowded)
    browser.point_at("#timeline canvas", 0.99, 60).perform()
    assert re.match(r"counter:huge\s+Value\s+9,007,199,254,740,993\s", browser.text("#tooltip"))
    browser.point_at("#timeline canvas", 0.99, 96).perform()
    assert re.match(r"counter:queue\s+Value\s+200,000\s", browser.text("#tooltip"))
    browser.press("/", "rare", "ENTER")
    assert caption(browser).startswith('mark · Value "rare"') and "lacks the values" in browser.text("#count")

    slowest = report_cells(crowded, "max,call")
    for name in "job", "step", "tiny":
        browser.press("/", name, "ENTER")
        browser.click("#details .action")
        assert caption(browser).startswith(f"{name} · Duration {slowest[name][0]} ·")
    found = re.fullmatch(r"[\d,]+ of ([\d,]+) match(?:es)?, and ([\d,]+) merged", browser.text("#count"))
    assert sum(int(count.replace(",", "")) for count in found.groups()) == 200_000


def test_the_offered_command_shows_merged_calls_on_a_page_of_its_own(browser, crowded):
    options = ["-F", "crowd", "-N", r"^hid\w+$"]  # That leaves nothing in the middle of the timeline.
    show(browser, crowded, *options, "-r", "1ns~")
    offering = (crowded.folder / "tracer.data.html").read_bytes()
    _, *words = shlex.split(re.search(r"To see those from .*: (tracer .*)", caption(browser))[1])
    crowded.output(*words, "--no-open")
    assert (crowded.folder / "tracer.data.html").read_bytes() == offering
    browser.open(crowded.folder / words[-1])
    counts = crowded.call_counts(*options, *words[-4:-2])
    assert caption(browser).endswith("Every call is here.") and counts["tiny"] > 0
    assert {name: numbers[2] for name, numbers in table(browser).items() if name != "tracer:wait"} == \
        {name: f"{count:,}" for name, count in counts.items()}


def test_bottom_up_says_whose_time_a_caller_has(browser, shop):
    browser.open(shop.folder / "tracer.data.html", "#view=bottom-up&function=read_token")
    self, calls = report_cells(shop, "self,call")["read_token"]
    browser.press("ARROW_DOWN", "ARROW_DOWN")
    assert caption(browser).startswith(
        f"read_token, when called from parse_request · Self {self} · Calls {calls} ·")


def test_the_address_holds_the_view(browser, shop, tmp_path):
    def view():
        return (browser.text("[role=tab][aria-selected=true]"), caption(browser), browser.text("#details"),
                browser.evaluate("document.querySelector('#search').value"), pixels(browser))

    browser.open(shop.folder / "tracer.data.html")
    views = [view()]
    for keys in ["/", "check_f"], ["ENTER"], ["n", "n"], ["w", "w", "a"], ["2"], ["n"], ["ENTER"]:
        browser.press(*keys)
        views.append(view())
        assert views[-1] != views[-2]
    addresses = []
    for expected in reversed(views[1:]):
        assert view() == expected
        addresses.insert(0, browser.evaluate("location.hash"))
        browser.driver.back()
    assert view() == views[0]

    copy = shutil.copy(shop.folder / "tracer.data.html", tmp_path / "sent.html")
    for step in 4, 7:
        browser.open(copy, addresses[step - 1])
        assert view() == views[step]
    browser.open(copy, "#view=no&function=no&from=x&to=-1&call=99.1.1&fold=..&scroll=1e99&zoom=9")
    assert view()[:4] == views[0][:4]


def test_search_finds_and_counts_values_threads_and_states(browser, shop):
    def find(query):
        browser.press("/", query, "ENTER")
        return browser.text("#count"), caption(browser)

    browser.open(shop.folder / "tracer.data.html")
    replay = shop.output("replay", "--no-event")
    count, shown = find("unwound")
    assert count == f"1 of {replay.count('unwound')} matches" and shown.endswith("Note unwound")
    assert set(table(browser)) == set(re.findall(r"(\w+): unwound", replay))
    count, shown = find("stock(3) = 4")
    assert count == "1 of 1 match" and shown.endswith("Arguments 3 · Result 4")
    tid = re.search(r"\[ *(\d+)\] .*check_field", replay)[1]
    count, shown = find(f"shop {tid}")
    assert count == "1 of 1 match" and shown.startswith(f"shop {tid} · From")
    assert find("nothing like it")[0] == "0 matches"
    assert find("check_field")[0] == "1 of 15 matches"
    browser.press("N")
    assert browser.text("#count") == "15 of 15 matches"
    browser.click("#next")
    assert browser.text("#count") == "1 of 15 matches"


@pytest.mark.parametrize("view", "123")
def test_keys_work_after_a_pick_in_the_table(browser, shop, view):
    browser.open(shop.folder / "tracer.data.html")
    browser.press(view)
    for key in "n", "ENTER", "ARROW_RIGHT":
        browser.press("ESCAPE", "0")
        browser.click(".name[title=rebuild_index]")
        browser.press(key)
        assert caption(browser).startswith("rebuild_index · ")


def test_going_to_a_call_leaves_its_callees_in_sight(browser, shop):
    browser.emulate(1280, 450)
    browser.open(shop.folder / "tracer.data.html", "#search=handle_order")
    browser.press("N", "ENTER")
    names = []
    for y in range(30, browser.evaluate("document.querySelector('#timeline canvas').height"), 18):
        browser.point_at("#timeline canvas", 0.5, y).perform()
        names += browser.evaluate("[...document.querySelectorAll('#tooltip:not([hidden]) strong')]"
                                  ".map((title) => title.textContent)")
    assert "handle_order" in names[:-1]


def test_a_phone_shows_everything_and_pinches(browser, shop):
    shop.output("view", "--no-open", "--diff", "tracer.data", "-o", "diff.html")
    for width in 1000, 390:
        browser.emulate(width, 800)
        browser.open(shop.folder / "diff.html", "#function=handle_order")
        for part in "#search", "#info-tab", "#details .action", "tr[aria-selected=true]":
            assert browser.is_in_sight(part), part
        assert browser.evaluate("document.documentElement.scrollWidth") == width
    browser.press("ESCAPE", "1")
    browser.touch([(170, 250), (220, 250)], [(145, 250), (245, 250)], [(95, 250), (295, 250)])
    first, last = (browser.evaluate(f"Number(new URLSearchParams(location.hash).get('{end}'))")
                   for end in ("from", "to"))
    browser.touch([(95, 250), (295, 250)], [(145, 250), (245, 250)])
    assert browser.evaluate("((fields) => fields.get('to') - fields.get('from'))"
                            "(new URLSearchParams(location.hash))") == pytest.approx(2 * (last - first), 0.01)
    assert last > first


def test_long_names_lose_whole_scopes_and_leave_room(browser, tracer):
    long = "very_long" * 150
    tracer.record("--no-event", "--no-libcall", tracer.build_text("long.cpp", f"""
        namespace {long}::sys::backtrace {{ void begin() {{}} }}
        int main() {{ {long}::sys::backtrace::begin(); }}""", "c++ -std=c++17 -pg"))
    browser.emulate(1280, 700)
    show(browser, tracer)
    browser.press("/", "begin", "ENTER")
    assert browser.text("tr[aria-selected=true] td") == "…::sys::backtrace::begin"
    assert browser.is_in_sight("#details .action") and len(caption(browser)) < 300


def test_a_crash_is_announced_and_leads_to_its_call(browser, tracer):
    record_crash(tracer)
    show(browser, tracer)
    [sentence] = re.findall(r"rocess \d+ .* ended by SIGSEGV \(.*?\)", tracer.output("replay"))
    assert sentence in browser.text("#crashes")
    browser.click("#crashes button")
    assert re.fullmatch("fault · .* · Note crashed with SIGSEGV", caption(browser))
    browser.press("/", "crashed")
    assert set(table(browser)) == {"main", "fault"}
    browser.press("ESCAPE", "/", "unfinished")
    assert set(table(browser)) == {"main", "fault", "leave"}
    browser.press("ESCAPE", "/", "leave", "ENTER")
    assert caption(browser).endswith("Note still running")


def test_a_gap_is_no_call(browser, tracer):
    record_with_gap(tracer)
    show(browser, tracer)
    assert browser.text("#summary").startswith("3 calls")
    assert caption(browser).endswith("Every recorded call is here.")
    browser.press("/", "was off", "ENTER")
    [total] = report_cells(tracer, "total")["tracing was off"]
    assert caption(browser).startswith(f"tracing was off · Duration {total} · Start")
    assert caption(browser).endswith("Note the trace doesn't say what ran in this time")


def test_hostile_name_is_text(browser, tracer):
    record_hostile_name(tracer)
    show(browser, tracer)
    assert set(table(browser)) == {"main", SHOWN_HOSTILE_NAME}
    call, main = map(json.loads, tracer.output("dump", "--json").splitlines())
    middle = (call["start_ns"] - main["start_ns"] + call["total_ns"] / 2) / main["total_ns"]
    browser.point_at("#timeline canvas", middle, 73).click().perform()
    assert browser.text("#tooltip strong") == picked(browser) == SHOWN_HOSTILE_NAME
    assert caption(browser).startswith(SHOWN_HOSTILE_NAME)
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 2]

    picture = tracer.folder / "flames.svg"
    tracer.output("dump", "--svg", "-H", "main", "-o", picture)  # A label needs room.
    assert SHOWN_HOSTILE_NAME in [text.text for text in ElementTree.parse(picture).findall(".//{*}text")]
    browser.driver.get(picture.as_uri())
    assert browser.evaluate("document.querySelectorAll('img, script, parsererror').length") == 0


def test_theme_follows_the_system_until_one_is_chosen(browser, shop):
    browser.emulate(theme="dark")
    browser.open(shop.folder / "tracer.data.html")
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
    background = "getComputedStyle(document.body).backgroundColor"
    dark = pixels(browser)
    assert browser.evaluate(background) == "rgb(20, 23, 28)"
    browser.click("#theme")
    assert browser.evaluate(background) == "rgb(255, 255, 255)" and pixels(browser) != dark
    browser.open(shop.folder / "tracer.data.html")
    assert browser.evaluate(background) == "rgb(255, 255, 255)"
    browser.click("#theme")
    browser.emulate(theme="light")
    assert browser.evaluate(background) == "rgb(255, 255, 255)"


def test_every_kind_of_call_and_no_call_at_all(browser, tracer):
    sample = ROOT / "tests/data/format-1.data"
    for filters in [], ["-t", "1h", "-F", "nothing"]:
        show(browser, tracer, "-d", sample, "-o", "tracer.data.html", *filters)
        rows = json.loads(tracer.output("report", "-d", sample, "--format", "json", *filters))
        assert {name: numbers[2] for name, numbers in table(browser).items()} == \
            {row["name"]: str(row["calls"]) for row in rows}
        for view in "1234":
            browser.press(view, "ARROW_DOWN", "ARROW_DOWN", "ARROW_RIGHT", "ENTER", "n", "w", "0")


def test_a_wait_leads_to_the_holder(browser, tracer):
    record_deadlock(tracer)
    show(browser, tracer, "-F", "worker", "-F", "compactor")
    browser.click("tr:has(.name[title=pthread_mutex_lock])")
    browser.click("#details .action")
    said = re.search(r"/\* (waited on .*) \*/", tracer.output("replay", "-F", "worker", "--slowest", "1",
                                                              "pthread_mutex_lock"))[1]
    assert said in caption(browser) and "write_to_disk()" in said
    browser.click("section:not([hidden]) .caption .action")
    assert picked(browser) == "usleep" and "Thread compactor" in caption(browser)

    show(browser, tracer)
    assert re.search(r"deadlock: .*thread evictor .* waits on log_lock, held by", browser.text("#crashes"))
    browser.click("#crashes .action")
    assert re.search(r"waiting on \w+_lock, held by thread (evictor|reporter)", caption(browser))


def test_readings_and_changes_are_marks(browser, tracer):
    program = tracer.build("events/readings.c", "cc -g -O2 -pg")
    tracer.record("-T", "grow@read=page-fault", "-W", "var:level", program)
    show(browser, tracer)
    assert "diff:page-fault" in browser.text("tbody")
    browser.press("/", "level=-42", "ENTER")
    assert caption(browser).startswith("watch:var · Value level=-42")
    browser.press("/", "grow", "ENTER")
    change = re.search(r"diff:page-fault \((.*)\)", tracer.output("replay"))[1]
    assert f"page-fault {change}" in caption(browser)


def test_a_call_that_was_entered_earlier_has_no_exact_time(browser, tracer):
    record_with_gap(tracer)
    options = ("-F", "main", "-r", "40ms~")
    [total] = report_cells(tracer, "total", *options)["main"]
    show(browser, tracer, *options)
    browser.press("/", "main", "ENTER")
    assert re.match(rf"main · Duration at least {total} · .*Start before 40\.0+ ms", caption(browser))
