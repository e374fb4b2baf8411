"""`tracer view`, without a browser."""
import time

from harness.paths import ROOT


def test_page_is_written_and_opened(tracer):
    (tracer.folder / "tracer.data").write_bytes((ROOT / "tests/data/format-1.data").read_bytes())
    opened = tracer.folder / "opened"
    result = tracer.run("view", env={"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}).check()
    assert "wrote tracer.data.html" in result.err and "no desktop" in result.err
    assert tracer.output("view", "-o", "-") == (tracer.folder / "tracer.data.html").read_text()

    opened.mkdir()
    tracer.run("view", "-o", "my page.html", env={"BROWSER": "cp -t opened"}).check()
    deadline = time.monotonic() + 60
    while not (opened / "my page.html").exists():  # The browser runs in the background.
        assert time.monotonic() < deadline
        time.sleep(0.01)

    refused = tracer.run("view", "-o", "tracer.data")
    assert refused.status == 2 and "is the trace itself" in refused.err
