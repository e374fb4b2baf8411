"""A stripped program gets its names, and on ARM its exits, from a copy that has the symbols."""
import re

import pytest

from harness import process
from harness.targets import ARMV7, THUMB, X86_64
from harness.tracer import parse_call_counts

SHAPE = "main(f(g))"
QUIET = ("--no-libcall", "--no-event")


def sh(tracer, script):
    return process.run(["sh", "-ec", script], tracer.folder).check().out


def strip(tracer, how="cc -g -pg", target=X86_64, name="dummy"):
    """Leaves ./NAME stripped, and returns its build id. The unstripped copy is full/NAME."""
    tracer.build(f"core/{name}.c", how, target)
    sh(tracer, f"mkdir full; cp {name} full; {target.tool('strip')} {name}")
    return re.search(r"Build ID: (\w+)", sh(tracer, f"readelf -n {name}"))[1]


def all_have_returned(calls):
    return calls and all(call.duration_ns is not None and not call.ending for call in calls)


# Where to put the symbols, and the options that then lead to them.
PLACES = {
    "file": ("mv full/dummy any-name", ["--with-syms", "any-name"]),
    "folder": (":", ["--with-syms", "full"]),
    "debug file": ("objcopy --only-keep-debug full/dummy full/dummy.debug; rm full/dummy",
                   ["--with-syms", "full"]),
    "debuglink": ("mkdir .debug; objcopy --only-keep-debug full/dummy .debug/linked;"
                  "objcopy --add-gnu-debuglink .debug/linked dummy", []),
    "debuglink beside it": ("objcopy --only-keep-debug full/dummy linked;"
                            "objcopy --add-gnu-debuglink linked dummy", []),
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
    sh(tracer, "find . -type f ! -name tracer.data -delete")
    assert tracer.replay().only("main").shape() == SHAPE


@pytest.mark.release_only
@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_uftraces_sym_files_give_names(tracer, flags):
    strip(tracer, f"cc -pg {flags}")
    sh(tracer, "uftrace record -d syms full/dummy; uftrace record --no-libcall --with-syms syms ./dummy")
    theirs = parse_call_counts(sh(tracer, "uftrace report -f call --no-event --with-syms syms"))
    assert theirs == {"main": 1, "f": 1, "g": 1}
    tracer.record(*QUIET, "--with-syms", "syms", "-F", "f", "./dummy")
    assert tracer.call_counts() == {"f": 1, "g": 1}
    tracer.record(*QUIET, "./dummy")
    assert tracer.call_counts("--with-syms", "syms") == theirs
    sh(tracer, "rm -r dummy full")
    assert tracer.call_counts("--with-syms", "syms/dummy.sym") == theirs

    sh(tracer, "sed -i 's/build-id: /&00/' syms/dummy.sym; echo nonsense >junk.sym")
    result = tracer.run("report", "--with-syms", "syms", "--with-syms", "junk.sym").check()
    assert "syms/dummy.sym is from another build" in result.err and "main" not in result.out
    assert "junk.sym is not used" in result.err


def test_patterns_match_the_names_in_a_sym_file(tracer):
    strip(tracer, "cc -O2", name="prologues")
    sh(tracer, "uftrace record --force -d syms full/prologues")
    assert tracer.record("-P", "recurse", "--with-syms", "syms", *QUIET, "./prologues").out == "0 wrong\n"
    assert tracer.call_counts() == {"recurse": 18}


def test_sizes_come_with_late_names(tracer):
    strip(tracer)
    tracer.record(*QUIET, "./dummy")
    size = int(re.search(r"(\w+) T main", sh(tracer, "nm -S full/dummy"))[1], 16)
    assert re.search(rf" {size} +main\n", tracer.output("report", "-f", "size", "--with-syms", "full"))


def test_every_reader_takes_late_names(tracer):
    strip(tracer)
    tracer.record("./dummy")
    for command in ("replay -F main", "report", "graph main", "dump --chrome", "info --symbols"):
        name, *words = command.split()
        shown = tracer.output(name, "--with-syms", "full", *words)
        assert "main" in shown and "<dummy+0x" not in shown, command


def test_patterns_match_the_names_in_a_copy(tracer, target):
    strip(tracer, "cc -O2", target, "prologues")
    tracer.record("-P", "recurse", "--with-syms", "full", *QUIET, "./prologues")
    assert tracer.call_counts() == {"recurse": 18}


@pytest.mark.parametrize("name, verdict", [("dummy", "is"), ("dummy.debug", "is"),
                                           ("other-name", "is not used: it is")])
def test_copy_of_another_build_is_refused_by_name(tracer, name, verdict):
    tracer.build("core/dummy.c", "cc -g -O1 -pg")
    sh(tracer, f"mkdir old; mv dummy old/{name}")
    strip(tracer)
    options = ["--with-syms", f"old/{name}"]
    for command in (["record", *options, "./dummy"], ["replay", *options], ["report", *options]):
        assert f"old/{name} {verdict} from another build" in tracer.run(*command).check().err
    assert not tracer.replay(*options).find("main") and "main" not in tracer.call_counts(*options)


def test_missing_places_are_errors(tracer):
    strip(tracer)
    tracer.record("./dummy")
    for option in ("--with-syms", "--sysroot"):
        for command, status in ((["record", option, "nowhere", "./dummy"], 125),
                                (["report", option, "nowhere"], 1)):
            result = tracer.run(*command)
            assert result.status == status and f"{option} nowhere: No such file" in result.err


@pytest.mark.parametrize("how, options", [("clang -O2 -pg", []), ("cc -O2 -funwind-tables", ["-P", "."])])
def test_calls_have_their_exits_with_no_help_and_are_named_later(tracer, target, how, options):
    strip(tracer, how, target, "prologues")
    assert tracer.record(*options, *QUIET, "./prologues").out == "0 wrong\n"
    assert "recurse" not in tracer.call_counts()
    assert all_have_returned(tracer.replay().calls())
    counts = tracer.call_counts("--with-syms", "full/prologues")
    assert counts["recurse"] == 18 and not any(name.startswith("<") for name in counts)
    assert counts["main"] == 1


@pytest.mark.parametrize("arm", [pytest.param(ARMV7, marks=pytest.mark.release_only), THUMB], ids=str)
def test_gcc_code_for_arm_needs_its_copy_at_record(tracer, arm):
    strip(tracer, "cc -O2 -pg", arm, "prologues")
    summary = tracer.record("./prologues").err
    assert re.search("left out functions' exits.*its start is unknown.*--with-syms", summary)
    assert "exits" not in tracer.record("--with-syms", "full", *QUIET, "./prologues").err
    assert all_have_returned(tracer.replay().calls())
    assert tracer.replay().only("main").duration_ns


@pytest.mark.release_only
@pytest.mark.parametrize("is_split", [False, True])
def test_lines_of_a_rebuilt_program_are_refused_without_a_build_id(tracer, is_split):
    """Only the lines move, and the code stays the same."""
    def build(first_line):
        (tracer.folder / "moved.c").write_text("\n" * (first_line - 1) + "int main(void) { return 0; }")
        split = "objcopy --only-keep-debug moved moved.dbg && objcopy -g --add-gnu-debuglink=moved.dbg moved"
        script = f"cc -g -pg -Wl,--build-id=none moved.c -o moved && {split if is_split else ':'}"
        process.run(["sh", "-c", script], tracer.folder).check()

    build(1)
    tracer.record("./moved")
    assert "moved.c:1" in tracer.output("replay", "--srcline")
    build(5)
    result = tracer.run("replay", "--srcline").check()
    assert "moved.c" not in result.out and "moved is from another build" in result.err
