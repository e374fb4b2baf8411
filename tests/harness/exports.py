"""What the tests of exports share."""
import shutil
from pathlib import Path

import pytest

from .paths import ROOT
from .process import run

IMPORT_ERRORS = "SELECT json_quote(name) AS row FROM stats WHERE value > 0 AND severity != 'info'"


def reader_folder(name: str) -> Path:
    folder = run([ROOT / "scripts/export-readers", name], ROOT).check().out.strip()
    if name == "perfetto" and not folder and not shutil.which("micromamba"):
        pytest.skip("fetching Perfetto needs micromamba")
    assert folder, f"scripts/export-readers has no folder for {name}"
    return Path(folder)
