"""`tracer cargo`, with the real cargo."""
import pytest

from harness.make import copy_project
from harness.paths import ROOT
from harness.process import run
from harness.targets import ARMV7

release_only = pytest.mark.release_only


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    copy_project("cargo", tmp_path)
    for name in ("RUSTFLAGS", "RUSTC_BOOTSTRAP", "CARGO_TARGET_DIR"):
        monkeypatch.delenv(name, raising=False)


def test_run_keeps_the_users_flags_arguments_and_status(tracer):
    (tracer.folder / ".cargo").mkdir()
    (tracer.folder / ".cargo/config.toml").write_text('build.rustflags = ["--cfg", "formal"]\n')
    result = tracer.run("cargo", "run", "--data", "it's mine", "--release", "--", "a  $b", "--data", "nobody")
    assert (result.out, result.status) == ("Good day, a  $b\nGood day, --data\n", 3), result.err
    assert tracer.call_counts("-d", "it's mine")["greeter::greet"] == 2
    assert not (tracer.folder / "target/release").exists()


@release_only
def test_each_test_program_gets_a_trace(tracer):
    elsewhere = tracer.folder / "src"
    run([tracer.path, "cargo", "--no-libcall", "test"], elsewhere).check()
    assert sorted(path.name for path in elsewhere.glob("tracer.data*")) == ["tracer.data", "tracer.data.2"]
    assert tracer.call_counts("-d", "src/tracer.data")["greeter::greet"] == 1
    assert tracer.call_counts("-d", "src/tracer.data.2")["greeter::greet"] == 2


@release_only
def test_build_records_nothing_and_keeps_the_users_wrapper(tracer):
    wrapper = tracer.folder / "my wrapper"
    wrapper.write_text(f'#!/bin/sh\necho "$@" >>{tracer.folder}/wrapped\nexec "$@"\n')
    wrapper.chmod(0o755)
    tracer.run("cargo", "build", "--target-dir=out", env={"RUSTC_WRAPPER": str(wrapper)}).check()
    assert "instrument-mcount" in (tracer.folder / "wrapped").read_text()
    assert not (tracer.folder / "tracer.data").exists()
    tracer.record("out/tracer/debug/greeter", "you")
    assert tracer.call_counts()["greeter::greet"] == 1


@release_only
def test_a_configured_wrapper_runs_and_a_configured_build_folder_stays_clean(tracer):
    (tracer.folder / ".cargo").mkdir()
    (tracer.folder / ".cargo/config.toml").write_text('[build]\nbuild-dir = "work"\nrustc-wrapper = "./wrap"')
    (tracer.folder / "wrap").write_text(f'#!/bin/sh\necho "$@" >>{tracer.folder}/wrapped\nexec "$@"\n')
    (tracer.folder / "wrap").chmod(0o755)
    result = run([tracer.path, "cargo", "run", "-q", "-d", "../t", "-Nputs", "you", "-a"],
                 tracer.folder / "src")
    assert result.check().out == "Hello, you\nHello, -a\n" and "-N 'puts'" in result.err
    assert "instrument-mcount" in (tracer.folder / "wrapped").read_text()
    assert tracer.call_counts("-d", "t")["greeter::greet"] == 2
    assert not list(tracer.folder.glob("*/debug"))


@release_only
def test_another_target_gets_its_linker_and_emulator(tracer):
    (tracer.folder / "build.rs").unlink()  # That rustc has no standard library for the host.
    result = tracer.run("cargo", "run", "--target", ARMV7.rust_triple, "you",
                        env={"RUSTC": str(ROOT / "scripts/cross-rustc")}).check()
    assert result.out == "Hello, you\n"
    assert tracer.replay().only("greeter::greet").duration_ns


@pytest.mark.parametrize("words, complaint", [
    ("publish", "run, test, bench or build"),
    ("+stable", "run, test, bench or build"),
    ("run --data", "--data needs a value"),
    ("run -F greet", "write --filter greet"),
    ("test --doc", "can't be traced"),
    ("run --manifest-path missing/Cargo.toml", "cargo project")])
def test_mistakes_are_named(tracer, words, complaint):
    result = tracer.run("cargo", *words.split())
    assert result.status == 125 and complaint in result.err


def test_missing_cargo_is_named(tracer):
    result = tracer.run("cargo", "run", env={"PATH": str(tracer.folder)})
    assert result.status == 127 and "cannot run cargo" in result.err
