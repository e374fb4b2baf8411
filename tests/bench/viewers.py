"""The section on `tui` and `view`."""
import os
import select
import time

from harness.browser import Browser, started_browser
from harness.paths import TRACER
from harness.process import Word, started_on_terminal

from .serving import measure_serving
from .subject import Bench, Subject
from .workloads import FIB, JSON

QUIET_S = 0.5
PATIENCE_S = 20
# Each changes the screen: fold all, unfold all, down, search, callers and callees, the report, sort,
# the slowest call, a page down, the last call.
KEYS = [b"C", b"E", b"j", b"/i\n", b"g", b"R", b"s", b"L", b" ", b"\x1bOF"]


def _wait_for(terminal: int, text: bytes) -> None:
    """For any output at all, if `text` is empty."""
    shown = b""
    while not shown or text not in shown:
        assert select.select([terminal], [], [], PATIENCE_S)[0], f"tui didn't answer with {text!r}"
        shown += os.read(terminal, 65536)


def _wait_until_quiet(terminal: int) -> None:
    while select.select([terminal], [], [], QUIET_S)[0]:
        os.read(terminal, 65536)


def _answer_seconds(terminal: int, key: bytes, text: bytes = b"") -> float:
    start = time.perf_counter()
    os.write(terminal, key)
    _wait_for(terminal, text)
    return time.perf_counter() - start


def _time_tui(bench: Bench) -> tuple[float, float, float]:
    start = time.perf_counter()
    with started_on_terminal([TRACER, "tui"], bench.meter.folder) as (_, terminal):
        _wait_for(terminal, b"main")
        first_screen = time.perf_counter() - start
        while_loading = _answer_seconds(terminal, b"?", b"Keys")
        os.write(terminal, b"G")
        answers = []
        for key in KEYS:
            _wait_until_quiet(terminal)
            answers.append(_answer_seconds(terminal, key))
    return first_screen, while_loading, max(answers)


def _measure(subject: Subject, browser: Browser) -> None:
    bench, is_usual_size = subject.bench, subject.times == 1
    table, meter = bench.table, bench.meter
    calls = subject.begin()
    runs = [_time_tui(bench) for _ in range(meter.repeats)]
    first_screen, while_loading, slowest = (min(run[figure] for run in runs) for figure in range(3))
    table.row("tui: function names on the screen", first_screen * 1000, "ms", 500 if is_usual_size else None)
    table.row("tui: a key while it loads", while_loading * 1000, "ms", 50 if is_usual_size else None)
    table.row(f"tui: the slowest of {len(KEYS)} keys afterwards", slowest * 1000, "ms",
              50 if is_usual_size else None)

    page = meter.folder / "page.html"
    view: list[Word] = [TRACER, "view", "--no-open", "-o", page]
    table.row("view: writing the page", meter.seconds(view), "s")
    table.row("view: peak memory", meter.megabytes(view), "MB")
    table.row("view: size of the page", page.stat().st_size / 1e6, "MB", at_most=10)
    drawn = min(browser.open(page) for _ in range(meter.repeats))
    table.row("view: drawn in Chromium", drawn, "s", at_most=2)
    table.claim("view: it counts every call", browser.text("#summary").startswith(f"{calls:,} calls"))
    measure_serving(bench, browser, calls)


def viewers(bench: Bench) -> None:
    """The terminal browser and the page, at the usual size and at ten times that"""
    with started_browser() as browser:
        for times in (1, 10):
            for workload in (FIB, JSON):
                with bench.table.attempt():
                    _measure(Subject(bench, workload, times), browser)
