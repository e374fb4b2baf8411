"""Keeps the fuzzers and their seeds in working order between runs of `make fuzz`."""
import pytest

from harness.paths import ROOT, SANITIZED_TRACER
from harness.process import run


@pytest.mark.sanitized_only
@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/fuzz/*_fuzzer.cpp")))
def test_fuzzer_survives_its_seeds(name):
    fuzzer = SANITIZED_TRACER.parent / name
    run([ROOT / "scripts/fuzz", fuzzer, "-runs=0"], ROOT).check()
    assert any(fuzzer.with_suffix(".corpus").iterdir()), f"{name} has no seeds"
