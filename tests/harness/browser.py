"""A real browser: headless Chromium or Firefox, which is given nothing but files and our own server."""
import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process import TIME_LIMIT_S

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"]


@dataclass(frozen=True)
class Browser:
    driver: Any  # Selenium's, which is only partly typed.

    def emulate(self, width: int = 1280, height: int = 800, theme: str = "light") -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": theme}]})

    def open(self, page: Path | str, view: str = "") -> float:
        """Opens a page of `tracer view`, and returns the seconds until it had been drawn."""
        if view:
            self.driver.get("about:blank")  # Otherwise the same page would only move.
        self.driver.get((page.as_uri() if isinstance(page, Path) else page) + view)
        return float(self.driver.execute_async_script("""
            new PerformanceObserver((marks) => arguments[0](marks.getEntries()[0].startTime / 1000))
                .observe({type: "mark", buffered: true});"""))

    def evaluate(self, expression: str, *arguments: object) -> Any:
        """Once whatever was pending has been drawn."""
        return self.driver.execute_async_script(f"""
            const done = arguments[arguments.length - 1];
            requestAnimationFrame(() => requestAnimationFrame(() => done({expression})));""", *arguments)

    def wait_for(self, condition: str, *arguments: object) -> None:
        """A served page gets its data bit by bit."""
        deadline = time.monotonic() + TIME_LIMIT_S
        while not self.evaluate(f"Boolean({condition})", *arguments):
            assert time.monotonic() < deadline, f"{condition} {arguments}:\n{self.text('body')[:3000]}"
            time.sleep(0.05)

    def wait_for_text(self, selector: str, text: str) -> None:
        self.wait_for("document.querySelector(arguments[0]).innerText.includes(arguments[1])", selector, text)

    def wait_until_loaded(self) -> None:
        """Until a served page has the figures of the whole trace, and the calls in view."""
        self.wait_for("""!document.querySelector("#summary").innerText.includes("counting") &&
                         document.querySelector("#timeline").ariaBusy !== "true" """)

    def text(self, selector: str) -> str:
        return str(self.evaluate("document.querySelector(arguments[0]).innerText", selector))

    def actions(self) -> Any:
        from selenium.webdriver import ActionChains
        chain: Any = ActionChains
        return chain(self.driver, duration=0)

    def press(self, *keys: str) -> None:
        """Each is text, or one of Selenium's names such as "ARROW_DOWN"."""
        from selenium.webdriver import Keys
        typed = (getattr(Keys, key, key) if key.isupper() else key for key in keys)
        self.actions().send_keys(*typed).perform()

    def click(self, selector: str) -> None:
        self.driver.find_element("css selector", selector).click()

    def point_at(self, selector: str, x: float, y: float) -> Any:
        """Actions that start by moving there: `x` is a share of the element's width, and `y` in pixels."""
        box = self.evaluate("document.querySelector(arguments[0]).getBoundingClientRect()", selector)
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + x * box["width"], box["y"] + y)
        return actions

    def touch(self, *moments: list[tuple[int, int]]) -> None:
        """Fingers come down at the first points, move through the others, and lift."""
        lifted: list[tuple[int, int]] = []
        for index, points in enumerate([*moments, lifted]):
            kind = "touchStart" if index == 0 else "touchMove" if points else "touchEnd"
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def is_in_sight(self, selector: str) -> bool:
        """Whether both ends of the element show, without scrolling."""
        return bool(self.evaluate("""((element, box = element.getBoundingClientRect()) => box.width > 0 &&
            [box.left + 2, box.right - 2].every((x) =>
                element.contains(document.elementFromPoint(x, box.top + box.height / 2))))
            (document.querySelector(arguments[0]))""", selector))

    def complaints(self) -> list[str]:
        """Errors in the console since the last call, which include any attempt to load something."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def save_picture(self, path: Path) -> None:
        self.evaluate("0")
        path.write_bytes(self.driver.get_screenshot_as_png())


@contextlib.contextmanager
def started_browser() -> Iterator[Browser]:
    # Selenium is slow to import, and most tests don't need it.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and chromedriver, "Chromium is missing: run scripts/install-packages"
    options: Any = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):  # As root, it doesn't start otherwise.
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(chromedriver), options=options) as driver:
        browser = Browser(driver)
        browser.emulate()
        yield browser
