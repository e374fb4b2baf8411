"""Figures on `view --serve`, for the trace in the folder."""
import re
import time
from pathlib import Path

from harness.browser import Browser
from harness.viewed import served

from .subject import Bench

# Zooms in by a factor of about 2, and gives the milliseconds until what that loads has been painted.
ZOOM = """
    const [done, start] = [arguments[0], performance.now()];
    for (const key of "ww") document.dispatchEvent(new KeyboardEvent("keydown", {key}));
    const look = () => document.querySelector("#timeline").ariaBusy === "true" ? setTimeout(look, 1) :
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    setTimeout(look);"""
MOST_ZOOMS = 40


def _zoom_to_single_calls(bench: Bench, browser: Browser, when: str) -> None:
    times: list[float] = []
    while len(times) < MOST_ZOOMS and "in view is here" not in browser.text(".caption"):
        times.append(browser.driver.execute_async_script(ZOOM))
    bench.table.claim(f"view --serve: zooming reaches single calls {when}", len(times) < MOST_ZOOMS)
    bench.table.row(f"view --serve: the slowest of {len(times)} zooms {when}",
                    max(times, default=0), "ms", 200)


def measure_serving(bench: Bench, browser: Browser, calls: int) -> None:
    table = bench.table
    start = time.perf_counter()
    with served(bench.tracer) as (address, pid):
        browser.open(address)
        table.row("view --serve: from the command to the first view", time.perf_counter() - start, "s", 2)
        _zoom_to_single_calls(bench, browser, "at first")
        browser.press("0")
        browser.wait_until_loaded()
        table.row("view --serve: until the table is filled", time.perf_counter() - start, "s")
        table.claim("view --serve: it counts every call",
                    browser.text("#summary").startswith(f"{calls:,} calls"))
        _zoom_to_single_calls(bench, browser, "after that")
        [peak] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        table.row("view --serve: peak memory", int(peak) * 1024 / 1e6, "MB", 500)
        browser.driver.get("about:blank")
