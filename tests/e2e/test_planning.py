"""The recorder plans ahead of the program, and does no work twice."""
import os
import re
import select
import signal
import subprocess

import pytest

from harness.process import TIME_LIMIT_S, started


def test_first_calls_go_on_while_the_recorder_is_stopped(tracer, target):
    program = tracer.build("recording/first_calls.c", "cc -pg", target, ["plugin -DPLUGIN -pg"])
    with started([tracer.path, "record", program], tracer.folder, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, bufsize=0) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        recorder.stdin.write(b"\n")
        assert select.select([recorder.stdout], [], [], TIME_LIMIT_S)[0]
        assert recorder.stdout.readline() == b"done\n"
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(TIME_LIMIT_S) == 0
    shape = tracer.replay("--no-libcall").only("main").shape()
    assert shape == "main(outer(inner) plugin_outer(plugin_inner))"


@pytest.mark.release_only
@pytest.mark.parametrize("options", [[], ["--nest-libcall"]], ids=["plain", "with thunks"])
def test_reloaded_plugins_use_up_neither_sites_nor_edges(tracer, options):
    """A process has room for 2 ** 20 of each."""
    plugins = ["even -DCOUNT=16000", "odd -DCOUNT=16001"]
    program = tracer.build("recording/reloads.c", "cc -pg", libraries=plugins)
    assert "left out" not in tracer.record(*options, program, "70").err
    counts = tracer.call_counts("--no-libcall")
    assert counts["call_all"] == 70
    assert sum(count for name, count in counts.items() if name.startswith("f")) == 35 * (16000 + 16001)


def test_threads_may_race_to_make_the_same_first_calls(tracer):
    tracer.record("--no-libcall", tracer.build("recording/racing_first_calls.c", "cc -pg -pthread"))
    counts = [count for name, count in tracer.call_counts().items() if re.fullmatch(r"f\d+", name)]
    assert counts == 20000 * [4]


# Large enough to be cached. `victim` can be patched for as long as `other` has its two nops.
LARGE = r"""
    asm(".text; .type victim, @function; .type other, @function;"
        "victim: xor %eax, %eax; add $1, %eax; ret; .size victim, . - victim;"
        "other: .byte 0x0f, 0x1f, 0x44, 0x66, 0x66; nop; nop; ret; .size other, . - other;"
        ".fill 200000, 1, 0xcc");
    int victim(void);
    int main(void) { return victim() != 1; }"""
NOPS, JUMP_INTO_VICTIM = b"\x44\x66\x66\x90\x90", b"\x44\x66\x66\xeb\xf5"


class CachedProgram:
    def __init__(self, tracer):
        self.tracer = tracer
        self.path = tracer.build_text("large.c", LARGE, "cc -pg -Wl,--build-id")
        self.folder = tracer.folder / "cache/plans"

    def shape(self):
        env = {"TRACER_CACHE": str(self.folder.parent)}
        self.tracer.record("--no-libcall", "-P", "victim", self.path, env=env)
        return self.tracer.replay().only("main").shape()

    def entries(self):
        """An entry that is written anew has another inode."""
        return {path.name: path.stat().st_ino for path in self.folder.iterdir()}


def test_plans_are_kept_privately_and_used_again(tracer):
    program = CachedProgram(tracer)
    assert program.shape() == "main(victim)"
    entries = program.entries()
    assert len(entries) == 2  # The sites, and the verdicts.
    assert all(path.stat().st_mode & 0o077 == 0 for path in [program.folder, *program.folder.iterdir()])
    assert program.shape() == "main(victim)"
    assert program.entries() == entries


def test_other_code_with_the_same_build_id_gets_its_own_plan(tracer):
    program = CachedProgram(tracer)
    assert program.shape() == "main(victim)"
    program.path.write_bytes(program.path.read_bytes().replace(NOPS, JUMP_INTO_VICTIM))
    for _ in "cold", "warm":
        assert program.shape() == "main"
        assert "a jump leads into its first instructions" in tracer.output("info")


@pytest.mark.release_only
@pytest.mark.parametrize("damage", [
    lambda path: path.write_bytes(path.read_bytes()[:-1]),
    lambda path: path.write_bytes(path.read_bytes()[:-2] + b"\x01\x00"),
    lambda path: path.chmod(0o666),
], ids=["short", "changed", "writable"])
def test_a_plan_that_cannot_be_trusted_is_made_again(tracer, damage):
    program = CachedProgram(tracer)
    program.shape()
    sound = {path: path.read_bytes() for path in program.folder.iterdir()}
    for path in sound:
        damage(path)
    assert program.shape() == "main(victim)"
    assert {path: path.read_bytes() for path in program.folder.iterdir()} == sound
    assert all(path.stat().st_mode & 0o077 == 0 for path in sound)


def test_the_oldest_plans_make_room_and_other_files_stay(tracer):
    program = CachedProgram(tracer)
    program.folder.mkdir(0o700, parents=True)
    for age, name in enumerate([32 * "a", 32 * "b", "notes"]):
        (program.folder / name).touch()
        os.truncate(program.folder / name, 200 << 20)
        os.utime(program.folder / name, (1000 - age, 1000 - age))
    program.shape()
    assert {32 * "a", 32 * "b", "notes"} & program.entries().keys() == {32 * "a", "notes"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("has_folder", [False, True])
def test_root_leaves_the_cache_of_another_user_alone(tracer, has_folder):
    program = CachedProgram(tracer)
    for folder in [program.folder.parent, program.folder][:1 + has_folder]:
        folder.mkdir(0o700)
        os.chown(folder, 1234, 1234)
    assert program.shape() == "main(victim)"
    assert list(program.folder.parent.rglob("*")) == [program.folder] * has_folder
