"""The check that keeps includes pointing one way."""
import sys

import pytest

from harness.paths import ROOT
from harness.process import run

pytestmark = pytest.mark.release_only


def check_include(folder, source, header):
    for path, text in (header, ""), (source, f'#include "{header}"\n'):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return run([sys.executable, ROOT / "scripts/check_includes.py"], folder)


@pytest.mark.parametrize("later, earlier", [
    ("recorder/drain", "recorder/control"),
    ("recorder/control", "recorder/modules"),
    ("recorder/modules", "recorder/stacks"),
    ("recorder/session", "recorder/system"),
    ("views/text", "trace"),
    ("trace", "utils"),
    ("libmcount", "abi"),
])
def test_an_include_may_point_only_one_way(tmp_path, later, earlier):
    check_include(tmp_path / "right", f"{later}/a.cpp", f"{earlier}/b.h").check()
    wrong = check_include(tmp_path / "wrong", f"{earlier}/a.cpp", f"{later}/b.h")
    assert (wrong.status, wrong.out) == (1, f"{earlier}/a.cpp:1: {earlier} must not include {later}\n")


def test_a_new_folder_must_be_given_its_place(tmp_path):
    result = check_include(tmp_path, "recorder/new/a.cpp", "utils/b.h")
    assert result.status == 1 and "give recorder/new its place" in result.out
