"""Headless Firefox. Debian has no geckodriver, so this speaks Marionette, the protocol behind that."""
import contextlib
import json
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .browser import Browser
from .process import TIME_LIMIT_S, started

PREFERENCES = {
    "marionette.port": 0,  # Any that is free.
    "network.dns.disabled": True,  # So it reaches nothing but the loopback.
    "network.proxy.type": 0,
    "browser.startup.page": 0,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}


class Marionette:
    """As much of Selenium's driver as `Browser` needs."""

    def __init__(self, connection: socket.socket):
        self._stream = connection.makefile("rwb")
        self._receive()
        self._call("NewSession")

    def _receive(self) -> Any:
        size = b""
        while (digit := self._stream.read(1)).isdigit():
            size += digit
        return json.loads(self._stream.read(int(size)))

    def _call(self, command: str, **parameters: object) -> Any:
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value") if result else None

    def get(self, address: str) -> None:
        self._call("Navigate", url=address)

    def execute_async_script(self, script: str, *arguments: object) -> Any:
        return self._call("ExecuteAsyncScript", script=script, args=arguments)

    def execute(self, command: str, parameters: dict[str, object]) -> None:
        assert command == "actions"
        self._call("PerformActions", **parameters)

    def find_element(self, kind: str, selector: str) -> SimpleNamespace:
        [element] = self._call("FindElement", using=kind, value=selector).values()
        return SimpleNamespace(click=lambda: self._call("ElementClick", id=element))


@contextlib.contextmanager
def started_firefox(folder: Path) -> Iterator[Browser]:
    """`folder` is for its profile."""
    firefox = shutil.which("firefox-esr")
    assert firefox, "Firefox is missing: run scripts/install-packages"
    (folder / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                            for name, value in PREFERENCES.items()))
    screen = {"HOME": str(folder), "MOZ_HEADLESS_WIDTH": "1280", "MOZ_HEADLESS_HEIGHT": "1400"}
    with started([firefox, "--headless", "--marionette", "--no-remote", "--profile", folder,
                  "--window-size=1280,1400"], folder, screen,
                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        port, deadline = folder / "MarionetteActivePort", time.monotonic() + TIME_LIMIT_S
        while not (port.exists() and port.read_text()):
            assert child.poll() is None and time.monotonic() < deadline, "Firefox didn't start"
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), TIME_LIMIT_S) as connection:
            yield Browser(Marionette(connection))
