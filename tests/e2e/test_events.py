"""SDT probes, `read=` and -W, beside uftrace where Debian's has them."""
import json
import mmap
import re
import struct

import pytest

from harness.attaching import attached, running
from harness.process import run
from harness.targets import AARCH64, THUMB

# The header is the same for every machine.
SDT = "-idirafter /usr/include/x86_64-linux-gnu"
QUIET = ("--no-libcall", "--no-event")


def events(replay, prefix=""):
    """Each with the name of the call that it is in."""
    return [(parent and parent.name, call.name) for parent, call in replay.edges()
            if call.is_event and call.name.startswith(prefix)]


def number(text, field):
    return int(re.search(rf"\b{field}=([-+]?\d+)", text)[1])


def uftrace(tracer, *words):
    return run(["uftrace", "--no-pager", *words], tracer.folder).check().out


PROBES = [("typed", "shop:typed (-5, 65535, -5000000000, -30, 20, 7)"), ("main", "shop:guarded (1)"),
          ("twice", "shop:first"), ("twice", "shop:second"),
          *[("before_label", f"shop:odd ({n})") for n in (1, 3)],
          *[("in_loop", f"shop:turn ({n})") for n in (3, 2, 1)],
          ("in_switch", "shop:falls"), ("leaf", "shop:leaf (1)"), *[("keeps_flags", "shop:flags")] * 2]


@pytest.mark.parametrize("how, options", [
    ("cc -O0 -pg", []), ("cc -O2", ["-P", "."]),
    *(pytest.param(f"{compiler} {flags}", [], marks=pytest.mark.exhaustive) for compiler in ("cc", "clang")
      for flags in ("-O2 -pg -no-pie", "-O1 -finstrument-functions"))])
def test_probes_fire_with_their_arguments_and_change_nothing(tracer, target, how, options):
    program = tracer.build("events/probes.c", f"{how} {SDT}", target)
    result = tracer.record("--no-event", "-E", "shop:.*", *options, program)
    assert result.out == run([*target.emulator, program], tracer.folder).check().out
    # Thumb code may have a table before a probe, and a label right after it.
    refused = set(re.findall(r"^# probes of (\S+)", tracer.output("info"), re.M))
    assert refused <= ({"shop:falls"} if target is THUMB else set())
    assert events(tracer.replay()) == [probe for probe in PROBES if probe[1] not in refused]


def test_probes_are_listed_and_shown_as_by_uftrace(tracer):
    program = tracer.build("events/probes.c", f"cc -O0 -pg {SDT}")

    def listed(text):
        return sorted(line for line in text.splitlines() if line.startswith("[SDT event] shop:"))
    # uftrace ends before its child has printed the list.
    theirs = run(["sh", "-c", "uftrace --list-event ./probes | cat"], tracer.folder)
    assert listed(tracer.output("--list-event", program)) == listed(theirs.out) != []
    words = (*QUIET, "-f", "none", "-E", "shop:turn", "-E", "shop:first", program)
    assert tracer.output("--no-args", *words) == uftrace(tracer, *words)
    tracer.record(*QUIET, "-E", "shop:turn", program)
    assert tracer.replay("-t", "1000s").only("main").shape() == "main(in_loop)"
    assert "did you mean shop:turn" in tracer.record("-E", "shop:trun", program).err


@pytest.mark.release_only
def test_probe_in_a_library_that_comes_and_goes(tracer):
    program = tracer.build_text("host.c", """#include <dlfcn.h>
        #include <sys/sdt.h>
        #ifdef PLUGIN
        int uses;
        void use(int n) { STAP_PROBE1(plugin, use, n); uses += n; }
        #else
        void after(void) {}
        int main(void) {
          for (int n = 1; n < 3; n++) {
            void* library = dlopen("./libplugin.so", RTLD_NOW);
            ((void (*)(int))dlsym(library, "use"))(n);
            after();
            dlclose(library);
            after();
          }
        }
        #endif""", libraries=["plugin -DPLUGIN"])
    tracer.record(*QUIET, "-E", "plugin:use", "-W", "var:uses", program)
    assert [name for _, name in events(tracer.replay())] == [
        "plugin:use (1)", "watch:var (uses=1)", "plugin:use (2)", "watch:var (uses=2)"]


@pytest.mark.release_only
def test_probes_and_their_semaphores_go_when_the_recorder_detaches(tracer):
    program = tracer.build_text("server.c", r"""#define _SDT_HAS_SEMAPHORES 1
        #include <stdio.h>
        #include <sys/sdt.h>
        __attribute__((section(".probes"))) volatile unsigned short shop_sold_semaphore;
        int main(void) {
          for (int count; scanf("%*s %d", &count) == 1; fflush(stdout)) {
            if (shop_sold_semaphore) STAP_PROBE1(shop, sold, count);
            printf("%d\n", shop_sold_semaphore);
          }
        }""", "cc -O2")
    with running([program], tracer.folder) as server:
        code = server.code()
        with attached(tracer, server.pid, "-E", "shop:sold"):
            assert server.order("sell", 5) == "1"
        assert server.order("sell", 6) == "0" and server.code() == code
    assert [name for _, name in events(tracer.replay(), "shop:")] == ["shop:sold (5)"]


@pytest.mark.parametrize("how", ["cc -g -O2 -pg", "cc -g -O2 -finstrument-functions"])
def test_memory_and_faults_are_read_at_both_ends(tracer, how):
    program = tracer.build("events/readings.c", how)
    result = tracer.record(*QUIET, "-T", "grow@read=proc/statm,read=page-fault", "-T", "spin@read=page-fault",
                           "-R", "grow@retval", program)
    assert result.out == run([program], tracer.folder).out
    replay = tracer.replay()
    inside = [call.name for call in replay.only("grow").children]
    assert [name.split()[0] for name in inside] == [
        "read:proc/statm", "read:page-fault", "touch", "diff:proc/statm", "diff:page-fault"]
    assert number(inside[3], "vmsize") == 300 * mmap.PAGESIZE // 1024
    assert 300 <= number(inside[4], "minor") < 330
    assert [parent for parent, _ in events(replay, "diff:page-fault")] == ["grow", "spin", "spin"]


def test_variables_and_the_cpu_show_when_they_change(tracer, target):
    program = tracer.build("events/readings.c", "cc -g -O2 -pg", target)
    result = tracer.record(*QUIET, "-W", "cpu", "-W", "var:level;var:ratio;var:table;var:levle", program)
    assert "table): only those of 1, 2, 4 or 8 bytes" in result.err
    assert "-W var:levle: no module" in result.err
    replay = tracer.replay()
    assert sorted(events(replay, "watch:var")) == [
        ("main", "watch:var (level=7)"), ("main", "watch:var (ratio=0.5)"), ("tune", "watch:var (level=-42)"),
        ("tune", "watch:var (ratio=1.5)"), ("tune", "watch:var (ratio=4.5)")]
    cpus = [(parent, number(name, "cpu")) for parent, name in events(replay, "watch:cpu")]
    *earlier, last = map(int, result.out.split()[:-1])
    assert cpus[0][0] == "main" and cpus[-1][1] == last
    assert not earlier or (cpus[-2][1], cpus[-1][0]) == (earlier[0], "move_to")


def test_filters_keep_readings_with_their_calls(tracer):
    program = tracer.build("events/readings.c", "cc -g -O2 -pg")
    reads = ("-T", "nap@read=page-fault", "-T", "tune@read=page-fault")

    def kinds(*options):
        return [(parent, name.split()[0]) for parent, name in events(tracer.replay(*options))]
    expected = [("nap", "read:page-fault"), ("nap", "diff:page-fault")]
    tracer.record(*QUIET, *reads, "-T", "tune@time=1000s", "-t", "250ms", program, "nap")
    assert kinds() == expected
    tracer.record(*QUIET, *reads, program, "nap")
    assert kinds("-T", "tune@time=1000s", "-t", "250ms") == kinds("-C", "nap") == expected
    assert kinds("-t", "250ms")[-2:] == expected
    tracer.record(*QUIET, "-F", "spin", "-W", "var:level", program)
    assert events(tracer.replay()) == [("spin", "watch:var (level=7)")]


def test_uftrace_records_the_same_events_and_its_folder_reads_alike(tracer):
    program = tracer.build("events/readings.c", "cc -g -pg")
    words = (*QUIET, "-T", "grow@read=proc/statm,read=page-fault", program)

    def outline(text):
        return re.sub(r"=[-+]?\d+", lambda value: value[0].rstrip("0123456789"), text.partition("\n")[2])
    assert outline(tracer.output("-f", "none", *words)) == outline(uftrace(tracer, "-f", "none", *words))

    # With no PMU here, its counters' records are made here, as is one of a later release's variable.
    uftrace(tracer, "record", "-W", "cpu", *words)
    (path,) = tracer.folder.glob("uftrace.data/[0-9]*.dat")
    records = path.read_bytes()
    (time,) = struct.unpack_from("<Q", records)
    counters = b"".join(struct.pack("<QQH2Q6x", time, kind << 16 | 0x2f, 16, 1000, 300)
                        for kind in range(100005, 100011))
    path.write_bytes(records[:16] + counters + records[16:])
    theirs = uftrace(tracer, "replay", "-f", "none")
    assert "IPC=0.30" in theirs and "watch:cpu" in theirs
    assert tracer.output("replay", "-d", "uftrace.data", "-f", "none") == theirs
    offset = int(re.search(r"^(\w+) .*level$", (path.parent / "readings.sym").read_text(), re.M)[1], 16)
    start = int((next(path.parent.glob("*.map"))).read_text().partition("-")[0], 16)
    variable = struct.pack("<QQHQi2x", time, 100012 << 16 | 0x2f, 12, start + offset, -42)
    path.write_bytes(records[:16] + variable + records[16:])
    assert "watch:var (level=-42)" in tracer.output("replay", "-d", "uftrace.data")

    uftrace(tracer, "record", *QUIET, "-E", "shop:turn", tracer.build("events/probes.c", f"cc -O0 -pg {SDT}"))
    words = ("replay", "-d", "uftrace.data", "-f", "duration")
    assert tracer.output(*words) == uftrace(tracer, *words)


@pytest.fixture
def eventful(tracer):
    program = tracer.build("events/probes.c", f"cc -O0 -pg {SDT}")
    tracer.record(*QUIET, "-E", "shop:leaf", "-T", "leaf@read=page-fault", "-W", "cpu", program)
    return ["shop:leaf", "read:page-fault", "diff:page-fault", "watch:cpu"]


def test_events_show_in_every_text_and_export(tracer, eventful):
    for command in "replay", "report", "graph", "dump", "dump --json", "dump --graphviz", "dump --callgrind":
        text = tracer.output(*command.split())
        assert [name for name in eventful if name not in text] == [], command
    exported = json.loads(tracer.output("dump", "--chrome"))["traceEvents"]
    instants = {event["name"]: event["args"]["arguments"] for event in exported if event["ph"] == "i"}
    assert set(instants) == set(eventful) and instants["shop:leaf"] == "(1)"
    tracer.output("dump", "--perfetto", "-o", "trace")
    assert all(name.encode() in (tracer.folder / "trace").read_bytes() for name in eventful)
    assert events(tracer.replay("--no-event")) == []
    assert events(tracer.replay("-F", "leaf", "-N", "^read:|^diff:|^watch:")) == [("leaf", "shop:leaf (1)")]


@pytest.mark.parametrize("options, complaint", [
    ("-T f@read=heat", "pmu-cycle"), ("-W heat", "var:NAME"), ("-W var:", "var:NAME"), ("-E (", "-E"),
    ("-E a:b@c", "@kernel"), ("-k --clock none", "a clock"), ("--kernel-buffer 0", "range")])
def test_wrong_options_are_refused(tracer, options, complaint):
    result = tracer.run("record", "--force", *options.split(), "true")
    assert result.status == 125 and complaint in result.err


def test_counters_are_read_or_named_as_missing(tracer):
    program = tracer.build("events/readings.c", "cc -g -O2 -pg")
    result = tracer.record(*QUIET, "-T", "spin@read=pmu-cycle;spawn@read=pmu-cycle", program, "fork")
    differences = [name for _, name in events(tracer.replay(), "diff:pmu-cycle")]
    if "left out readings" in result.err:
        assert "pmu-cycle" in result.err
    else:
        assert number(differences[0], "instructions") < 2_000_000 < number(differences[1], "instructions")


@pytest.mark.release_only
@pytest.mark.xdist_group("guests")
@pytest.mark.parametrize("board, target", [("armhf", THUMB), ("arm64", AARCH64)], ids=str)
def test_readings_on_a_board(tracer, boot, board, target):
    """The emulator counts cycles by the clock, but offers no PMU that the 32-bit kernel knows."""
    program = tracer.build("events/readings.c", "cc -g -O2 -pg", target)
    reads = ("-T", "spin@read=pmu-cycle;spawn@read=pmu-cycle;grow@read=page-fault")
    result = tracer.record(*boot(board).remote(), *QUIET, *reads, "-W", "var:level", program, "fork")
    assert result.out.split()[-1] == "3"
    replay = tracer.replay()
    assert 300 <= number(events(replay, "diff:page-fault")[0][1], "minor") < 330
    assert events(replay, "watch:var")[1] == ("tune", "watch:var (level=-42)")
    if board == "armhf":
        assert "no such counter" in result.err and not events(replay, "diff:pmu-cycle")
    else:
        assert number(events(replay, "diff:pmu-cycle")[1][1], "cycles") > 100_000
