"""Stripped programs, named from a copy of their symbols at `record` or in any reader."""
import re

import pytest

from harness import process
from harness.targets import ARMV7, X86_64

SHAPE = "main(f(g))"


def sh(tracer, script):
    return process.run(["sh", "-ec", script], tracer.folder).check().out


def strip(tracer, how="cc -g -pg", target=X86_64):
    """Leaves ./dummy stripped, and returns its build id. The unstripped copy is full/dummy."""
    tracer.build("core/dummy.c", how, target)
    sh(tracer, f"mkdir full; cp dummy full; {target.tool('strip')} dummy")
    return re.search(r"Build ID: (\w+)", sh(tracer, "readelf -n dummy"))[1]


# Where to put the symbols, and the options that then lead to them.
PLACES = {
    "file": ("mv full/dummy any-name", ["--with-syms", "any-name"]),
    "folder": (":", ["--with-syms", "full"]),
    "debug file": ("objcopy --only-keep-debug full/dummy full/dummy.debug; rm full/dummy",
                   ["--with-syms", "full"]),
    "debuglink": ("mkdir .debug; objcopy --only-keep-debug full/dummy .debug/linked;"
                  "objcopy --add-gnu-debuglink .debug/linked dummy", []),
    "build-id folder": ("mkdir -p ids/.build-id/{head}; mv full/dummy ids/.build-id/{head}/{tail}.debug",
                        ["--with-syms", "ids"]),
    "sysroot": ("mkdir -p root/$PWD; mv full/dummy root/$PWD", ["--sysroot", "root"]),
    "sysroot's build-id folder": ("ids=root/usr/lib/debug/.build-id/{head};"
                                  "mkdir -p $ids; mv full/dummy $ids/{tail}.debug",
                                  ["--sysroot", "root"]),
}


@pytest.mark.parametrize("place", PLACES)
def test_symbols_are_found_when_reading_and_when_recording(tracer, place):
    build_id = strip(tracer)
    assert "dummy is stripped" in tracer.record("--no-libcall", "./dummy").err
    assert "<dummy+0x" in tracer.output("replay")
    script, options = PLACES[place]
    sh(tracer, script.format(head=build_id[:2], tail=build_id[2:]))
    assert tracer.replay(*options).only("main").shape() == SHAPE
    assert "dummy.c:" in tracer.output("replay", "--srcline", *options)

    assert "warning" not in tracer.record("--no-libcall", *options, "./dummy").err
    sh(tracer, "rm dummy")
    assert tracer.replay().only("main").shape() == SHAPE


def test_every_reader_takes_late_names(tracer):
    strip(tracer)
    tracer.record("./dummy")
    for command in ("replay -F main", "report", "graph main", "dump --chrome", "info --symbols"):
        name, *words = command.split()
        shown = tracer.output(name, "--with-syms", "full", *words)
        assert "main" in shown and "<dummy+0x" not in shown, command


@pytest.mark.parametrize("name", ["dummy", "other-name"])
def test_copy_of_another_build_is_refused_by_name(tracer, name):
    tracer.build("core/dummy.c", "cc -g -O1 -pg")
    sh(tracer, f"mkdir old; mv dummy old/{name}")
    strip(tracer)
    for command in (["record", "--with-syms", f"old/{name}", "./dummy"],
                    ["replay", "--with-syms", f"old/{name}"]):
        assert re.search(f"old/{name} is .*from another build", tracer.run(*command).check().err)
    assert not tracer.replay("--with-syms", f"old/{name}").find("main")


def test_missing_places_are_errors(tracer):
    strip(tracer)
    tracer.record("./dummy")
    for option in ("--with-syms", "--sysroot"):
        for command, status in ((["record", option, "nowhere", "./dummy"], 125),
                                (["report", option, "nowhere"], 1)):
            result = tracer.run(*command)
            assert result.status == status and f"{option} nowhere: No such file" in result.err


@pytest.mark.release_only
def test_stripped_clang_code_has_its_exits_with_no_help(tracer, target):
    strip(tracer, "clang -O2 -pg", target)
    tracer.record("--no-libcall", "./dummy")
    calls = tracer.replay("--with-syms", "full").calls()
    assert {call.name for call in calls} == {"main", "f", "g"}
    assert all(call.duration_ns is not None and not call.ending for call in calls)


@pytest.mark.release_only
def test_stripped_gcc_code_for_arm_needs_its_copy_at_record(tracer):
    strip(tracer, "cc -O2 -pg", ARMV7)
    assert re.search("left out functions' exits.*--with-syms", tracer.record("./dummy").err)
    assert "exits" not in tracer.record("--with-syms", "full", "./dummy").err
    assert tracer.replay().only("f").duration_ns
