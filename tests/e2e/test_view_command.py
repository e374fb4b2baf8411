"""`tracer view`, without a browser."""
from harness.paths import ROOT
from harness.process import run


def test_page_is_written_and_opened(tracer):
    (tracer.folder / "tracer.data").write_bytes((ROOT / "tests/data/format-1.data").read_bytes())
    result = tracer.run("view", env={"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}).check()
    assert "wrote tracer.data.html" in result.err and "no desktop" in result.err
    assert tracer.output("view", "-o", "-") == (tracer.folder / "tracer.data.html").read_text()

    (tracer.folder / "opened").mkdir()
    # The browser runs in the background, and the harness ends whatever a command leaves running.
    script = '"$0" view -o "my page.html"; until [ -e "opened/my page.html" ]; do sleep 0.01; done'
    run(["sh", "-ec", script, tracer.path], tracer.folder, {"BROWSER": "cp -t opened"}).check()

    refused = tracer.run("view", "-o", "tracer.data")
    assert refused.status == 2 and "is the trace itself" in refused.err
