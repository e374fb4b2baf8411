"""`--remote` to emulated boards, which have only BusyBox, Dropbear and a libc."""
import contextlib
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import process
from harness.debugging import check_debugging
from harness.make import copy_project, run_documented
from harness.paths import ROOT
from harness.targets import AARCH64, ARMV7, THUMB
from harness.tracer import Tracer

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("guests")]


@pytest.fixture
def desk(tracer):
    """In a folder that the guests can't see."""
    with tempfile.TemporaryDirectory() as folder:
        yield Tracer(Path(folder), tracer.path)


def stripped(program, target):
    process.run([target.tool("strip"), "-o", "stripped", program], program.parent).check()
    return "./stripped"


def test_stripped_rust_is_named_later(desk, boot):
    program = desk.build("core/dummy.rs", target=ARMV7)
    result = desk.record(*boot("armhf").remote("pi@board"), "--no-libcall", stripped(program, ARMV7))
    assert result.out == "f begins\nin g\nf ends\n"
    replay = desk.replay("--with-syms", program)
    assert replay.only("dummy::f") in replay.only("dummy::main").children
    assert all(call.duration_ns is not None and not call.ending for call in replay.calls())
    assert not [call.name for call in replay.calls() if "+0x" in call.name]


@pytest.mark.parametrize("board, target", [("armhf", THUMB), ("arm64", ARMV7), ("arm64", AARCH64)], ids=str)
def test_stripped_c_gets_its_exits_from_a_copy_that_stays_here(desk, boot, board, target):
    guest, program = boot(board), desk.build("core/dummy.c", target=target)
    desk.record(*guest.remote("pi@board"), "--with-syms", program, stripped(program, target))
    assert desk.replay("--no-event").only("main").shape() == "main(f(puts g(puts) puts))"
    assert guest.shell("find /tmp /home -xdev -user pi -name dummy -o -name '*.data'").out == ""


def test_program_on_the_board_with_libraries_that_the_desk_lacks(desk, boot):
    guest, program = boot("armhf"), desk.build("remote/obey.c", "cc -pg -pthread", ARMV7)
    guest.shell("cat >/bin/obey && chmod 755 /bin/obey", program.read_bytes()).check()
    program.unlink()
    result = desk.run("record", *guest.remote("pi@board"), "--sysroot", ".", ":obey", "copy", stdin=b"a\0b")
    assert (result.status, result.out) == (42, "a\0b")
    assert "fread@libc.so.6" in desk.output("replay", "--libname")


def test_flight_recorder_is_left_in_ram_and_collected_after_a_crash(desk, boot):
    guest, program = boot("armhf"), desk.build("remote/service.c", "cc -g -pg", ARMV7)
    guest.shell("mkfifo -m 666 /tmp/orders").check()
    pid = int(desk.record(*guest.remote("pi@board"), "--background", "--ring", "64K", "-A", "usleep",
                          "-T", "slow_step@snapshot=10ms", program, "/tmp/orders").out)
    guest.shell(f"relay=$(cut -d ' ' -f 4 /proc/{pid}/stat) && ls /tmp/tracer-1000/kept/*-{pid}-service && "
                r"printf 'tick 50000\nslow\ntick 50000\ncrash\n' >/tmp/orders && "
                "while [ -e /proc/$relay/exe ]; do sleep 0.1; done").check()
    assert "was ended by SIGSEGV" in desk.run("collect", *guest.remote("pi@board")).check().err
    replay = desk.output("replay", "-N", "secret_tick")
    assert re.search(r"slow_step.*usleep\(30000\).*crash", replay, re.S)


@pytest.mark.exhaustive
def test_ten_million_calls_fit_in_32_megabytes(desk, boot):
    source = (ROOT / "tests/bench/programs/fib.c").read_text().replace(
        "int main(int argc, char** argv) {",
        'int main(int argc, char** argv) { void measure(void); atexit(measure);') + r"""
        #include <unistd.h>
        void measure(void) {
          char command[99];
          sprintf(command, "LD_PRELOAD= grep -h VmHWM /proc/%d/status /proc/%d/status", getppid(), getpid());
          system(command);
        }"""
    program = desk.build_text("fib.c", source, "cc -O2 -pg", ARMV7)
    command = [desk.path, "record", *boot("armhf").remote("pi@board"), program, "33"]
    result = process.run(command, desk.folder, time_limit_s=900).check()
    relay_kb, program_kb = map(int, re.findall(r"VmHWM:\s*(\d+) kB", result.out))
    assert relay_kb + program_kb < 32_000
    assert desk.call_counts()["fib"] == 11_405_773


@contextlib.contextmanager
def remounted(guest, folder, option, undone):
    guest.shell(f"mount -o remount,{option} {folder}").check()
    try:
        yield
    finally:
        guest.shell(f"mount -o remount,{undone} {folder}").check()


@pytest.mark.parametrize("option, undone, cause",
                         [("noexec", "exec", "mounted noexec"), ("ro", "rw", "read-only")])
def test_unfit_folder_is_passed_over_or_named(desk, boot, option, undone, cause):
    guest, program = boot("armhf"), desk.build("core/dummy.c", target=ARMV7)
    with remounted(guest, "/tmp", option, undone):
        desk.record(*guest.remote("pi@board"), program)
        refused = desk.run("record", *guest.remote("pi@board"), "--remote-dir", "/tmp", program)
    assert desk.replay().only("g").duration_ns
    assert refused.status == 125 and f"/tmp is {cause}" in refused.err and "--remote-dir" in refused.err


@contextlib.contextmanager
def with_gdbserver(guest, board):
    guest.install("gdbserver", board)
    try:
        yield
    finally:
        guest.shell("rm /usr/bin/gdbserver").check()


@pytest.mark.exhaustive
@pytest.mark.parametrize("board, target", [("armhf", THUMB), ("arm64", AARCH64)], ids=str)
def test_debugging_through_gdbserver(desk, boot, board, target):
    guest = boot(board)
    refused = desk.run("record", *guest.remote(), "--gdb", desk.build("core/dummy.c", target=target))
    assert refused.status == 125 and "on board, there is no gdbserver" in refused.err
    with with_gdbserver(guest, board):
        check_debugging(desk, target, *guest.remote("pi@board"), "--sysroot", f"/usr/{target.triple}")


@pytest.mark.exhaustive
def test_walk_through(desk, boot):
    """The commands of docs/raspberry-pi.md, as they stand there."""
    guest, tools = boot("armhf"), desk.folder / "tools"
    tools.mkdir()
    (tools / "tracer").symlink_to(desk.path)
    (tools / "ssh").write_text(f'#!/bin/sh\nexec {shlex.join([shutil.which("ssh"), *guest.ssh[1:]])} "$@"\n')
    (tools / "ssh").chmod(0o755)
    shutil.copytree(ROOT / "examples", desk.folder / "examples")
    copy_project("cargo", desk.folder)
    (desk.folder / "build.rs").unlink()  # That rustc has no standard library for the host.
    environment = {"PATH": f"{tools}:{os.environ['PATH']}", "RUSTC": str(ROOT / "scripts/cross-rustc")}

    def section(heading):
        result = run_documented("raspberry-pi.md", heading, desk.folder, environment)
        return result.out + result.err

    assert re.search("ok +login +armv7l", section("Check the board"))
    assert "} /* greet */" in section("Record a C program")
    assert "} /* greet */" in section("Keep the symbols on the desk")
    assert re.search(r"\d +fibonacci\n", section("Record a program that is already there"))
    assert "greeter::greet" in section("Record a Rust project")
    assert "think" in section("Leave it on in the field")
    with with_gdbserver(guest, "armhf"):
        assert re.search(r"#0 +think .*\n#\d.* greet .*\n#\d.* main ", section("Debug while recording"))
