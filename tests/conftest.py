"""Fixtures: `tracer` works in a fresh folder, and a test that takes `target` runs for all four."""
import contextlib
import functools
import os
import signal

import pytest

from harness.browser import started_browser
from harness.firefox import started_firefox
from harness.guest import booted
from harness.paths import SANITIZED_TRACER, TRACER
from harness.sshd import serving
from harness.targets import TARGETS
from harness.tracer import Tracer


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true", help="test the build with ASan and UBSan")
    parser.addoption("--exhaustive", action="store_true", help="add the slowest tests")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("in_both_browsers"):
        metafunc.parametrize("browser", ["chromium", "firefox"], indirect=True)


def pytest_collection_modifyitems(config, items):
    unwanted = ["release_only" if config.getoption("--sanitized") else "sanitized_only"]
    unwanted += [] if config.getoption("--exhaustive") else ["exhaustive"]
    items[:] = [item for item in items if not any(map(item.get_closest_marker, unwanted))]


@pytest.fixture
def tracer(request, tmp_path):
    path = SANITIZED_TRACER if request.config.getoption("--sanitized") else TRACER
    assert path.exists(), f"{path} is missing: run make test"
    return Tracer(tmp_path, path)


@pytest.fixture(params=[pytest.param(target, id=name, marks=pytest.mark.release_only if target.qemu else [])
                        for name, target in TARGETS.items()])
def target(request):
    return request.param


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the files that --remote fetches out of the user's own cache."""
    os.environ["TRACER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def no_debuginfod():
    """Some distributions name a server for every login."""
    os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture(scope="session", autouse=True)
def keyboard_signals():
    """A shell has its background jobs ignore these, which every program that a test starts would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("sshd")) as login:
        yield login


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """`boot("armhf")`, "arm64" or "arm64-16k" is a `Guest`. Each boots once, and sees every test's folder."""
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda board: running.enter_context(
            booted(board, tmp_path_factory.mktemp(board), tmp_path_factory.getbasetemp())))


@pytest.fixture(scope="session")
def chromium():
    with started_browser() as started:
        yield started


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    with started_firefox(tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture
def browser(request):
    """Chromium, or Firefox too for a test that is marked `in_both_browsers`."""
    name = getattr(request, "param", "chromium")
    browser = request.getfixturevalue(name)
    if name == "chromium":
        browser.emulate(1280, 1400)
    yield browser
    if name == "chromium":
        assert browser.complaints() == []
