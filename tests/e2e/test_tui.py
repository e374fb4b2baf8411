"""`tracer tui`, in tmux."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness.paths import ROOT
from harness.terminal import in_terminal
from harness.viewed import (HOSTILE_NAME, SHOWN_HOSTILE_NAME, record_crash, record_deadlock,
                            record_hostile_name, record_with_gap, report_cells)

# Far more calls than the time order holds at once. `needle` is called once, in the middle.
HAYSTACK = """
void straw(void) {}
void needle(void) {}
void bale(int n) { for (int i = 0; i < 500; i++) straw(); if (n == 150) needle(); }
void last(void) {}
int main(void) { for (int n = 0; n < 300; n++) bale(n); last(); }
"""


def record_shop(tracer, *options):
    """Without main's waits for its threads, so that the hottest path always leads to `handle_order`."""
    program = tracer.build(ROOT / "examples/shop.c", "cc -g -pg -pthread")
    tracer.record("--no-event", "-N", "pthread_create;pthread_join", *options, program)


@pytest.fixture
def shop(tracer):
    record_shop(tracer)
    return tracer


def tui(tracer, *options, **settings):
    return in_terminal([tracer.path, "tui", *options], tracer.folder, **settings)


def rows(screen):
    return [line for line in screen.splitlines()[2:-1] if line]


def cells(screen):
    """The numbers after the share, by name."""
    found = (re.split(r" {2,}(?!s )", row.split("%", 1)[1].strip()) for row in rows(screen))
    return {name: [number.replace("  ", " ") for number in numbers] for *numbers, name in found}


def status(name):
    return rf"^ {name} · "


def test_report_has_the_numbers_of_the_command(shop):
    with tui(shop, "--report", "-s", "self", size=(80, 40)) as terminal:
        shown = cells(terminal.wait_for("handle_order"))
        assert list(shown.items()) == list(report_cells(shop, "total,self,call", "-s", "self").items())
        assert cells(terminal.press("f f", "p99")) == report_cells(shop, "p50,p90,p99")
        assert [*cells(terminal.press("s s s s", "▼Function"))] == sorted(shown)


def test_graph_opens_on_the_hottest_path_and_folds(tracer):
    tracer.record("--no-event", "--no-libcall", tracer.build_text("hot.c", """
        #include <unistd.h>
        void leaf(void) {}
        void cold(void) { leaf(); leaf(); }
        void nap(void) { usleep(300000); }
        void hot(void) { nap(); }
        int main(void) { cold(); hot(); }"""))
    with tui(tracer, size=(99, 24)) as terminal:
        screen = terminal.wait_for("nap")
        tree = [row[33:] for row in rows(screen)]
        assert tree == ["▾ hot", "└ ▾ main", "  ├ ▾ hot", "  │ └ nap", "  └ ▸ cold"]
        expected = report_cells(tracer, "total,self,call")
        shown = {name.split()[-1]: numbers for name, numbers in cells(re.sub("[│├└▾▸]", " ", terminal.press(
            "E f", r"Self time(?s:.*)leaf"))).items()}
        assert shown == expected
        terminal.press("l l n", status("cold"))
        assert "leaf" not in terminal.press("Enter", "▸ cold")
        terminal.press("/ LEAF Enter", "Nothing here matches 'LEAF'")
        terminal.press("/ lea Enter", status("leaf"))
        terminal.press("g", r"Callers of leaf\n.* 2 .*cold\n.* 2 .*main\n.*Callees of leaf")
        assert "nap" not in terminal.press("BSpace & leaf Enter", "&leaf(?s:.*)▾ cold")
        terminal.press("Escape", "nap")


def test_a_long_name_keeps_its_end(tracer):
    source = f"namespace {'outer' * 20} {{ struct Lexer {{ static void scan() {{}} }}; }}" \
        f"int main() {{ {'outer' * 20}::Lexer::scan(); }}"
    tracer.record("--no-event", "--no-libcall", tracer.build_text("long.cpp", source, "c++ -pg"))
    with tui(tracer) as terminal:
        assert "outer" not in terminal.wait_for(r" \.\.Lexer::scan$")


def test_time_order_reaches_every_part_of_a_long_thread(tracer):
    tracer.record("--no-event", "--no-libcall", tracer.build_text("haystack.c", HAYSTACK))
    replay = tracer.output("replay", "-D", "2")
    bales = [time.replace("  ", " ") for time in re.findall(r"^ *(\S+ +\w+) \[.*bale", replay, re.M)]
    with tui(tracer) as terminal:
        terminal.wait_for("straw")
        assert report_cells(tracer, "total")["main"][0] in rows(terminal.press("T", r"straw\(\)"))[0]
        terminal.press("End", status("last"))
        terminal.press("/ needle Enter", "No more calls")
        terminal.press("p", status("needle"))
        assert bales[150] in terminal.press("u", status("bale"))
        terminal.press("u", status("main"))
        screen = terminal.press("c", r"▸ bale\(\)")
        assert re.findall(r"(\S+ \w+) +▸ bale", screen) == bales[:20]

        slowest = report_cells(tracer, "max")["straw"][0]
        terminal.press("Escape", status("main"))
        terminal.press("R / straw Enter", status("straw"))
        terminal.press("L", rf"Duration(?s:.*) {slowest} +straw")
        # Each of these keys needs the cursor where the one before it will put that.
        terminal.press("Home / needle Enter u g", "Callers of bale")
        terminal.press("T End r", r"Self time(?s:.*)" + status("last"))
        terminal.press("T Home j L", rf"Duration(?s:.*) {report_cells(tracer, 'max')['bale'][0]} +▾ bale")
        terminal.press("Escape", status("bale"))
        terminal.press("Home", status("main"))
        # 501 rows for each bale, and 21 for each page: this passes the end of the first window.
        for bale in range(1, 6):
            keys = "j " * (bale == 1) + "Space " * 23 + "j " * 18
            terminal.press(keys, f"{bales[bale]} +▾ bale(?s:.*)" + status("bale"))


def test_time_order_shows_values_endings_and_threads(tracer):
    record_shop(tracer, "-a")
    with tui(tracer, size=(120, 60)) as terminal:
        terminal.wait_for("handle_order")
        terminal.press("T & reserve Enter", r"reserve_stock\(0\) = 1\n.*reserve_stock\(3\) = 4")
        screens = [terminal.press("& check Enter", "check_field")]
        screens += [terminal.press("]", f"thread {number}/3") for number in (2, 3)]
        orders = re.findall(r"check_field\((\d+)\)(.*)", "".join(screens))
        assert sorted(int(order) for order, _ in orders) == list(range(15))
        assert [order for order in orders if order[1]] == [("11", " /* unwound */")]


@pytest.mark.release_only
def test_a_gap_says_what_it_is(tracer):
    record_with_gap(tracer)
    [total] = report_cells(tracer, "total")["tracing was off"]
    with tui(tracer, size=(120, 24)) as terminal:
        terminal.wait_for("main")
        terminal.press("T / was Enter", rf"{total} +tracing was off$(?s:.*)doesn't say what ran")


def test_a_crash_shows_on_the_calls_that_it_cut_short(tracer):
    record_crash(tracer)
    with tui(tracer) as terminal:
        terminal.wait_for("Info SIGSEGV")
        terminal.press("T", r"leave\(\) /\* still running")
        terminal.press("]", r"fault\(\) /\* crashed with SIGSEGV")


def test_editor_gets_the_file_and_line(shop):
    source = ROOT / "examples/shop.c"
    line = 1 + source.read_text().split("void charge_card")[0].count("\n")
    (shop.folder / "editor").write_text('echo "$@" >edited')
    with tui(shop, "--report", env={"EDITOR": "sh editor"}) as terminal:
        terminal.wait_for("charge_card")
        terminal.press("/ charge Enter O I", "cmdline")
        assert (shop.folder / "edited").read_text() == f"+{line} {source}\n"
        terminal.press("R / usleep Enter O", "No source for usleep")


@pytest.mark.parametrize("ending", ["q", "C-c", signal.SIGTERM, signal.SIGQUIT])
def test_terminal_is_restored(shop, ending):
    with tui(shop) as terminal:
        terminal.wait_for("handle_order")
        assert terminal.state("#{alternate_on}#{cursor_flag}") == "10"
        if isinstance(ending, str):
            terminal.press(ending, "status 0" if ending == "q" else "status 130")
        else:
            shell = terminal.state("#{pane_pid}")
            os.kill(int(Path(f"/proc/{shell}/task/{shell}/children").read_text()), ending)
        assert "handle_order" not in terminal.wait_for("same modes")
        assert terminal.state("#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}") == "010"


def test_any_size_works(shop):
    with tui(shop) as terminal:
        terminal.wait_for("handle_order")
        assert "more below" not in terminal.press("?", "this help")
        terminal.press("q", "handle_order")
        for width, height in (1, 1), (20, 3), (150, 50):
            terminal.tmux("resize-window", "-x", str(width), "-y", str(height))
            terminal.press("Tab End Tab End Tab End Tab Home", "")
        lines = terminal.wait_for("Self time(?s:.*)handle_order").splitlines()
        assert len(lines) == 50 and len(lines[0]) == 149


@pytest.mark.parametrize("env, has_color, has_unicode", [
    ({}, True, True), ({"NO_COLOR": "1"}, False, True), ({"LC_ALL": "C", "TERM": "unheard-of"}, True, False)])
def test_it_suits_the_terminal(shop, env, has_color, has_unicode):
    with tui(shop, env=env) as terminal:
        assert terminal.wait_for("handle_order").isascii() != has_unicode
        assert bool(re.search(r"[\[;]3[0-7]m", terminal.screen(with_styles=True))) == has_color


def test_hostile_name_is_text(tracer):
    record_hostile_name(tracer)
    with tui(tracer, size=(220, 24)) as terminal:
        title = terminal.state("#{pane_title}")
        terminal.wait_for("main")
        for keys, heading in ("/ img Enter", "Self"), ("g", "Callers"), ("r", "Report"), ("L", "Duration"):
            terminal.press(keys, f"{heading}(?s:.*){re.escape(SHOWN_HOSTILE_NAME)}")
        assert "\x1b]" in HOSTILE_NAME and terminal.state("#{pane_title}") == title


def test_warnings_show_during_and_after(shop):
    trace = shop.folder / "tracer.data"
    trace.write_bytes(trace.read_bytes()[:-5])
    with tui(shop, "-F", "main", "-t", "1h") as terminal:
        terminal.press("", "1 warning")
        terminal.press("R", "No calls")
        terminal.press("T j Enter L g I", "warning: tracer.data: the file is truncated")
        terminal.press("q", "truncated(?s:.*)status 0")


def test_it_needs_a_terminal(shop):
    result = shop.run("tui")
    assert (result.status, result.out) == (1, "") and "needs a terminal" in result.err


@pytest.mark.release_only
def test_a_wait_leads_to_the_holder(tracer):
    record_deadlock(tracer)
    with tui(tracer, "--report", "-F", "worker", "-F", "compactor", size=(200, 40)) as terminal:
        terminal.wait_for(r"deadlock(?s:.*)pthread_mutex_lock")
        terminal.press("/ pthread_mutex_lock Enter Escape", status("pthread_mutex_lock"))
        terminal.press("L", r"pthread_mutex_lock\(\) /\* waited on cache_lock, held by thread compactor")
        terminal.wait_for(r"^ w: go to thread compactor .*write_to_disk\(\)")
        terminal.press("w", r"write_to_disk\(\)\n.*usleep\(\)(?s:.*)cache_lock: thread compactor")
        terminal.press("j k", status("usleep"))
        terminal.press("I", r"thread evictor .* waits on log_lock, held by thread reporter")


@pytest.mark.release_only
def test_readings_and_changes_show_in_time_order(tracer):
    program = tracer.build("events/readings.c", "cc -g -O2 -pg")
    tracer.record("--no-event", "--no-libcall", "-T", "grow@read=page-fault", "-W", "var:level", program)
    with tui(tracer, size=(120, 40)) as terminal:
        terminal.wait_for("watch:var")
        terminal.press("T", r"diff:page-fault \(major=\+\d+ minor=\+3\d\d\)(?s:.*)watch:var \(level=-42\)")
        terminal.press("/ diff: Enter", r"^ +[\d.]+ s +diff:page-fault(?s:.*)the change during its call")
