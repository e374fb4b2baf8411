"""One runtime loads with glibc 2.28 and later, and with musl."""
import re
from pathlib import Path

import pytest

from harness.paths import BUILD
from harness.process import run
from harness.targets import AARCH64, ARMV7, X86_64

pytestmark = pytest.mark.release_only
RUNTIMES = {"x86_64": X86_64, "arm": ARMV7, "aarch64": AARCH64}


def dynamic_symbols(library):
    """(binding, is defined, name with any version) for each."""
    rows = map(str.split, run(["readelf", "--dyn-syms", "--wide", library], BUILD).check().out.splitlines())
    return [(row[4], row[6] != "UND", row[7]) for row in rows if len(row) > 7 and row[0][:-1].isdigit()]


def required_imports(architecture):
    imports = [(binding, name) for binding, defined, name
               in dynamic_symbols(BUILD / "lib/tracer" / architecture / "libmcount.so")
               if not defined and binding != "LOCAL"]
    assert imports and [name for _, name in imports if "@" in name] == []
    return {name for binding, name in imports if binding != "WEAK"}


@pytest.mark.parametrize("architecture", RUNTIMES)
def test_runtime_needs_only_what_libc_had_in_glibc_2_28(architecture):
    # A symbol that has since moved in from libpthread or libdl has a newer default version too.
    libc = run([*RUNTIMES[architecture].compiler("cc"), "-print-file-name=libc.so.6"], BUILD).out.strip()
    versioned = (re.fullmatch(r"(\w+)@@GLIBC_2\.(\d+).*", name) for _, _, name in dynamic_symbols(libc))
    old_enough = {found[1] for found in versioned if found and int(found[2]) <= 28}
    assert required_imports(architecture) <= old_enough


@pytest.mark.parametrize("architecture", RUNTIMES)
def test_runtime_needs_only_what_musl_has(architecture):
    offered = {name for _, defined, name in dynamic_symbols(Path("/lib/ld-musl-x86_64.so.1")) if defined}
    assert required_imports(architecture) <= offered
