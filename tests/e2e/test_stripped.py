"""A stripped program gets its names, and on ARM its exits, from a copy that has the symbols."""
import re
import shutil

import pytest

from harness.process import run
from harness.targets import THUMB, X86_64

QUIET = ("--no-libcall", "--no-event")


def strip(tracer, how, target=X86_64):
    """Leaves `prologues` stripped, and returns its unstripped copy, `symbols/prologues`."""
    program = tracer.build("core/prologues.c", how, target)
    (tracer.folder / "symbols").mkdir()
    copy = shutil.copy(program, tracer.folder / "symbols/prologues")
    run([target.tool("strip"), program], tracer.folder).check()
    return copy


@pytest.mark.parametrize("how, options", [("clang -O2 -pg", []), ("cc -O2 -funwind-tables", ["-P", "."])])
def test_calls_are_named_after_recording(tracer, target, how, options):
    copy = strip(tracer, how, target)
    assert tracer.record(*options, *QUIET, "./prologues").out == "0 wrong\n"
    assert "recurse" not in tracer.call_counts()
    assert {call.ending for call in tracer.replay().calls()} == {""}
    assert tracer.call_counts("--with-syms", copy)["recurse"] == 18


def test_patterns_match_the_names_in_a_copy(tracer, target):
    strip(tracer, "cc -O2", target)
    tracer.record("-P", "recurse", "--with-syms", "symbols", *QUIET, "./prologues")
    assert tracer.call_counts() == {"recurse": 18}


def test_arm_code_from_gcc_gets_its_exits_from_a_copy(tracer):
    copy = strip(tracer, "cc -O2 -pg", THUMB)
    assert "its start is unknown" in tracer.record(*QUIET, "./prologues").err
    tracer.record("--with-syms", copy, *QUIET, "./prologues")
    assert {call.ending for call in tracer.replay().calls()} == {""}


def test_a_debuglink_is_followed(tracer):
    copy = strip(tracer, "cc -O2 -pg")
    run(["objcopy", "--only-keep-debug", copy, "names.debug"], tracer.folder).check()
    run(["objcopy", "--add-gnu-debuglink=names.debug", "prologues"], tracer.folder).check()
    tracer.record(*QUIET, "./prologues")
    (tracer.folder / "names.debug").unlink()
    assert tracer.call_counts()["recurse"] == 18


def test_a_build_id_folder_in_a_sysroot_is_searched(tracer):
    copy = strip(tracer, "cc -O2 -pg")
    tracer.record(*QUIET, "./prologues")
    [build_id] = re.findall(r"Build ID: (\w+)", run(["readelf", "-n", copy], tracer.folder).out)
    folder = tracer.folder / "root/usr/lib/debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    copy.rename(folder / f"{build_id[2:]}.debug")
    assert tracer.call_counts("--sysroot", "root")["recurse"] == 18


def test_a_copy_from_another_build_is_refused_by_name(tracer):
    other = tracer.build("core/prologues.c", "cc -O0 -pg").rename(tracer.folder / "prologues.debug")
    strip(tracer, "cc -O2 -pg")
    assert f"{other} is from another build" in tracer.record("--with-syms", other, "./prologues").err
    report = tracer.run("report", "--with-syms", other).check()
    assert f"{other} is from another build" in report.err and "recurse" not in report.out
