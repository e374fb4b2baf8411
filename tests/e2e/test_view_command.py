"""`tracer view`, without a browser."""
from harness.paths import ROOT
from harness.process import run
from harness.viewed import page_data, record_crowded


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


def test_a_crowded_timeline_accounts_for_every_call_mark_and_setting(tracer):
    record_crowded(tracer)
    data = page_data(tracer)
    timeline = data["timeline"]
    rows = [row for thread in timeline["threads"] for row in thread["rows"]]
    counts = {func["name"]: func["statistics"][0]["calls"] for func in data["functions"]}
    merged = sum(sum(row["bursts"][4::5]) for row in rows)
    kept = sum(len(row["calls"]) // 4 for row in rows)
    assert merged == timeline["mergedCalls"] > 0 and timeline["droppedCalls"] == 0
    assert merged + kept == sum(count for name, count in counts.items() if "counter:" not in name)
    assert '"rare"' in [remark[2] for row in rows for remark in row["remarks"].values()]

    huge, queue = timeline["counters"]
    assert huge["values"] == ["9007199254740993"] * 3
    # It counts up from 1, so each step ends on the number of settings so far.
    settings = 0
    for count, value, least in zip(queue["steps"][2::3], queue["values"][0::3], queue["values"][1::3]):
        assert (least, value) == (settings + 1, settings + count)
        settings += count
    assert settings == counts["counter:queue"] == 200_000

    last_setting = sum(queue["steps"][0::3]) + sum(queue["steps"][1::3])
    later = page_data(tracer, "-r", f"{last_setting + 1}ns~{last_setting + 1000}ns")["timeline"]
    assert [counter["values"][0::3] for counter in later["counters"]] == [["9007199254740993"], [200_000]]
