"""Real ARM kernels, with what qemu-user only imitates: the counter, signals, exec, a vDSO, page sizes."""
import pytest

from generator.trial import Settings, Trial
from harness import cases, fast_path
from harness.guest import GuestTracer, RemoteTracer
from harness.paths import BUILD
from harness.process import run
from harness.targets import AARCH64, ARMV7, THUMB

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("guests")]
OWN_CODE = [("armhf", ARMV7), ("armhf", THUMB), ("arm64", AARCH64), ("arm64-16k", AARCH64)]
BOARDS = [*OWN_CODE, ("arm64", ARMV7), ("arm64", THUMB)]


@pytest.fixture
def tracer_on(boot, tmp_path, pytestconfig):
    """A native tracer takes minutes to build, so by default AArch64's is used only with --exhaustive."""
    def make(board, machine, way=None):
        is_built = machine != AARCH64 or pytestconfig.getoption("--exhaustive")
        if way == "native" or (is_built and not way):
            return GuestTracer(tmp_path, guest=boot(board), triple=machine.triple)
        return RemoteTracer(tmp_path, guest=boot(board))
    return make


def runtime_for(tracer, machine):
    tree = BUILD if isinstance(tracer, RemoteTracer) else BUILD / "boards" / machine.triple
    return tree / "lib/tracer" / machine.machine / "libmcount.so"


def each_way(*cases):
    """Each case is a board, a machine and any further parameters."""
    return [pytest.param(*case, way, marks=[pytest.mark.exhaustive] * ((case[1], way) == (AARCH64, "native")))
            for case in cases for way in ("remote", "native")]


def clock_of(tracer):
    [line] = [line for line in tracer.output("info").splitlines() if "clock" in line]
    return line.split()[-1]


@pytest.mark.parametrize("board, machine, way", each_way(OWN_CODE[0], *OWN_CODE[2:]), ids=str)
def test_dummies_have_every_exit(board, machine, way, tracer_on):
    tracer = tracer_on(board, machine, way)
    for source, outer, inner in ("dummy.c", "f", "g"), ("dummy.rs", "dummy::f", "dummy::g"):
        assert tracer.record(tracer.build(f"core/{source}", target=machine)).out == "f begins\nin g\nf ends\n"
        replay = tracer.replay("--no-event")
        assert replay.only(inner) in replay.only(outer).children
        assert all(call.duration_ns is not None and not call.ending for call in replay.calls())
        assert clock_of(tracer) == "arch_sys_counter"
    for kind in "gcc", "rustc":
        fast_path.check_calls_stay_in_assembly(tracer, machine, kind, runtime_for(tracer, machine))


@pytest.mark.parametrize("board, machine, kind, clock", [
    *((board, machine, kind, []) for board, machine in OWN_CODE[1:3] for kind in ("clang", "patched")),
    *((board, machine, "gcc", ["--clock", clock]) for board, machine in OWN_CODE[1:3]
      for clock in ("kernel", "none")),
    ("arm64", THUMB, "gcc", []), ("arm64", AARCH64, "signed", [])], ids=str)
def test_calls_stay_in_assembly(board, machine, kind, clock, tracer_on):
    tracer = tracer_on(board, machine)
    fast_path.check_calls_stay_in_assembly(tracer, machine, kind, runtime_for(tracer, machine), clock)


@pytest.mark.parametrize("board, machine", OWN_CODE[1:3], ids=str)
def test_arguments_stay_in_assembly(board, machine, tracer_on):
    tracer = tracer_on(board, machine)
    fast_path.check_arguments_stay_in_assembly(tracer, machine, "gcc", runtime_for(tracer, machine))


@pytest.mark.parametrize("burst", [2, pytest.param(70_000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("kind", ["gcc", "patched"])
@pytest.mark.parametrize("board, machine", OWN_CODE[1:3], ids=str)
def test_signal_at_each_instruction(board, machine, kind, burst, tracer_on):
    tracer = tracer_on(board, machine)
    fast_path.check_signal_at_each_instruction(tracer, machine, kind, runtime_for(tracer, machine), burst)


@pytest.mark.parametrize("board, machine, clock, way", each_way(
    ("armhf", THUMB, "CLOCK_MONOTONIC"), ("arm64", AARCH64, "arch_sys_counter")), ids=str)
def test_counter_that_the_firmware_left_unset(board, machine, clock, way, boot, tracer_on):
    """Only a 32-bit kernel heeds the property."""
    guest, tree = boot(board), "/sys/firmware/devicetree/base"
    guest.shell(f"mount -t tmpfs tree {tree} && mkdir {tree}/timer &&"
                f" touch {tree}/timer/arm,cpu-registers-not-fw-configured").check()
    try:
        tracer = tracer_on(board, machine, way)
        tracer.record(tracer.build("core/dummy.c", target=machine))
        assert clock_of(tracer) == clock
    finally:
        guest.shell(f"umount {tree}").check()


@pytest.mark.parametrize("board, own, way", each_way(OWN_CODE[3]), ids=str)
def test_programs_for_smaller_pages_are_refused_with_the_cure(board, own, way, boot, tracer_on):
    guest, tracer, remote = boot(board), tracer_on(board, own, way), tracer_on(board, own, "remote")
    for machine, how, cause, cure in [
            (ARMV7, "cc -pg", "/lib/ld-linux-armhf.so.3, which is aligned for pages of 4 KB", "kernel8.img"),
            (AARCH64, "cc -pg -Wl,-z,max-page-size=4096", "dummy is aligned for pages of 4 KB", "max-page")]:
        program = remote.build("core/dummy.c", how, machine)
        assert guest.shell(str(program)).status != 0
        refused = tracer.run("record", program)
        assert refused.status == 126 and all(text in refused.err for text in (cause, "16 KB", cure))
        doctor = remote.run("doctor", program)
        assert doctor.status == 1 and cause in doctor.out


def test_own_arm_files_suit_any_page_size(boot):
    files = [*BUILD.glob("lib/tracer/a*/*"), BUILD / "boards" / ARMV7.triple / "tracer-static"]
    assert len(files) == 7
    for path in files:
        rows = map(str.split, run(["readelf", "--segments", "--wide", path], BUILD).check().out.splitlines())
        assert {row[-1] for row in rows if row[:1] == ["LOAD"]} == {"0x10000"}, path
    guest = boot("arm64-16k")
    assert guest.shell(f"{guest.native_tracer(ARMV7.triple)} --version").check().out.startswith("tracer ")


def case_parameters():
    for case in cases.all_cases():
        kind = case.source.parent.name
        for board, machine in BOARDS:
            if machine == case.target and kind in ("core", "hazards"):
                yield pytest.param(board, case, id=f"{board} {case}")


@pytest.mark.exhaustive
@pytest.mark.parametrize("board, case", case_parameters())
def test_case(board, case, tracer_on):
    cases.check(case, tracer_on(board, case.target))


@pytest.mark.parametrize("patch", [False, True], ids=["instrumented", "patched"])
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.exhaustive)
                                       for seed in range(2, 21))])
@pytest.mark.parametrize("board, machine", [
    pytest.param(board, machine, marks=[pytest.mark.exhaustive] * (machine == AARCH64))
    for board, machine in BOARDS], ids=str)
def test_random_program(board, machine, seed, patch, tracer_on):
    """It needs the native tracer, since the program's library and log are in the folder."""
    filters = int(seed > 1 or (not patch and (board, machine) in OWN_CODE[1:3]))
    trial = Trial(seed, Settings(targets=[machine], patch=patch, filters=filters, varies_unwinder=False))
    trial.check(tracer_on(board, machine, "native"))
