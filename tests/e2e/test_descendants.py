"""A descendant is traced whatever its environment, user and namespaces, or else the summary names it."""
import contextlib
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import process
from harness.live import recording, wait_until
from harness.namespaces import SYSTEM_V, in_namespaces
from harness.targets import AARCH64, THUMB
from harness.tracer import Tracer

CROWD, TOIL = 40, 200_000
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture
def program(tracer):
    return tracer.build("recording/descendants.c", "cc -O1 -pg -pthread")


@pytest.fixture
def public(tracer):
    """An installed copy of tracer, in a folder that every user can read."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        runtime = "lib/tracer/x86_64/libmcount.so"
        (folder / runtime).parent.mkdir(parents=True)
        shutil.copy(tracer.path.parent / runtime, folder / runtime)
        yield Tracer(folder, Path(shutil.copy(tracer.path, folder)))


def record_under(launcher, tracer, *words):
    return Tracer(tracer.folder, launcher[0]).run(*launcher[1:], tracer.path, "record", *words).check()


def assert_whole(tracer, result, calls):
    assert tracer.call_counts()["work"] == calls
    assert not re.search("left out (programs|processes|threads)", result.err), result.err


def test_threads_past_the_first_mapping_are_traced_and_no_descriptor_stays(tracer, target):
    program = tracer.build("recording/descendants.c", "cc -O1 -pg -pthread", target)
    assert_whole(tracer, tracer.record(program, "crowd,fork,crowd,descriptors"), 2 * CROWD)


def test_threads_in_a_new_ipc_namespace_are_traced(tracer, program):
    result = record_under(in_namespaces("--ipc"), tracer, program, "ipc,segments,crowd,untouched")
    assert_whole(tracer, result, CROWD)


def test_a_segment_of_the_program_is_not_taken_for_the_recorder_s(tracer, program):
    launcher = [*in_namespaces("--ipc"), *SYSTEM_V]
    result = record_under(launcher, tracer, program, "ipc,segments,crowd,untouched")
    left_out = re.search(r"left out threads \((\d+)\)", result.err)
    assert left_out and tracer.call_counts()["work"] == CROWD - int(left_out[1])


@pytest.mark.parametrize("options", ["--ipc", "--net", "--user", "--pid --fork", "--pid --fork --mount-proc"])
def test_a_program_that_starts_in_other_namespaces_is_traced(tracer, program, options):
    result = record_under(in_namespaces("--mount"), tracer, "--force", "unshare", *options.split(), program,
                          "crowd,fork,toil,descriptors")
    assert_whole(tracer, result, CROWD + TOIL)


@pytest.mark.parametrize("options", ["-Urn", "-Urn --pid --fork --mount-proc", "-Urn unshare -Un"])
def test_so_is_one_in_another_network_too_for_a_recorder_with_no_privilege(tracer, program, options):
    launcher = [*in_namespaces("--mount"), "unshare", "--map-user=1000", "--map-group=1000"]
    result = record_under(launcher, tracer, "--force", "unshare", *options.split(), program,
                          "crowd,fork,descriptors", "system", program, "work")
    assert_whole(tracer, result, CROWD + 1)


def test_a_child_in_new_network_and_pid_namespaces_is_traced(tracer, program):
    assert_whole(tracer, record_under(in_namespaces("--mount"), tracer, program, "net,pid,fork,crowd"), CROWD)


@pytest.mark.release_only
def test_the_recorder_keeps_no_network_namespace_alive(tracer):
    def sockets():
        count = 0
        for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # It has been closed since.
                count += os.readlink(link).startswith("socket:")
        return count

    script = "echo; read x; unshare -Urn sh -c 'echo; read x'; read x"
    with process.started([*in_namespaces("--mount"), tracer.path, "record", "--force", "sh", "-c", script],
                         tracer.folder, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        before = sockets()
        recorder.stdin.write(b"\n")
        recorder.stdout.readline()
        assert sockets() == before + 1
        recorder.stdin.write(b"\n")
        wait_until(lambda: sockets() == before, "the socket is closed")


@pytest.mark.parametrize("limit", ["1000000:unlimited", "100000000"])
def test_under_a_limit_on_files_other_namespaces_are_traced(tracer, program, limit):
    launcher = [*in_namespaces("--mount"), "prlimit", f"--fsize={limit}"]
    result = record_under(launcher, tracer, "--force", "unshare", "--user", "--ipc", program, "crowd")
    assert_whole(tracer, result, CROWD)


def test_threads_go_on_past_the_memory_that_such_a_limit_leaves_in_a_file(tracer, program):
    assert_whole(tracer, record_under(["prlimit", "--fsize=20000000"], tracer, program, "crowd"), CROWD)


@pytest.mark.parametrize("rest", ["pid,fork,crowd", "pid system {} crowd", "pid vfork {} crowd"])
def test_a_child_in_a_new_pid_namespace_is_traced(tracer, program, rest):
    result = record_under(in_namespaces("--mount"), tracer, program, *rest.format(program).split())
    assert_whole(tracer, result, CROWD)


@pytest.mark.parametrize("offset", [-2, 100_000])
def test_a_time_namespace_does_not_shift_the_trace(tracer, program, offset):
    launcher = in_namespaces("--time")
    result = record_under(launcher, tracer, "--clock", "kernel", "--force", "unshare", "--time", "--fork",
                          f"--monotonic={offset}", program, "toil,fork,work")
    assert_whole(tracer, result, TOIL + 1)
    rows = [line.split(",") for line in tracer.output("report", "--format", "csv").splitlines()]
    total = {row[0]: row[rows[0].index("total_ns")] for row in rows}
    assert 0 < int(total["work"]) < int(total["main"]) < 100_000e9


@pytest.mark.release_only
def test_a_recorder_in_a_time_namespace_has_schedule_events(tracer):
    launcher = [*in_namespaces("--time"), "unshare", "--time", "--fork", "--monotonic=100000"]
    record_under(launcher, tracer, "--force", "sleep", "0.05")
    assert tracer.replay().only("nanosleep").children


@needs_root
def test_threads_of_a_daemon_that_has_dropped_root_are_traced(tracer, program):
    assert_whole(tracer, tracer.record(program, "nobody,crowd,fork,crowd"), 2 * CROWD)


@needs_root
def test_a_program_that_starts_as_another_user_is_traced(public):
    program = public.build("recording/descendants.c", "cc -O1 -pg -pthread")
    assert_whole(public, public.record(program, "nobody", "execv", program, "crowd,descriptors"), CROWD)


@needs_root
@pytest.mark.parametrize("how, name", [("execv", "descendants"), ("system", "sh")])
def test_a_program_whose_user_cannot_read_the_runtime_runs_quietly_and_is_named(public, how, name):
    program = public.build("recording/descendants.c", "cc -O1 -finstrument-functions -pthread")
    (public.folder / "lib").chmod(0o700)
    result = public.record(program, "nobody", how, program, "work")
    assert f"left out programs ({name})" in result.err and "ld.so" not in result.err


OWN = ["execve", "execvpe", "execle", "fexecve", "execveat", "posix_spawn", "posix_spawnp", "vfork",
       "SYS_execve", "SYS_execveat"]
INHERITED = ["execv", "execvp", "execl", "execlp", "system", "popen"]


@pytest.mark.parametrize("how", OWN + INHERITED)
def test_a_child_with_its_own_environment_is_traced_and_sees_only_that(tracer, how):
    program = tracer.build("recording/descendants.c", "cc -O1 -finstrument-functions -pthread")
    words = [program, "clearenv", how, program, "work,environment"]
    result = tracer.record(*words)
    assert result.out == process.run(words, tracer.folder).check().out
    assert_whole(tracer, result, 1)


def test_a_child_keeps_its_own_preload_list_and_passes_the_runtime_on(tracer, program):
    result = tracer.record("--force", "env", "-i", "LD_PRELOAD=libm.so.6", program, "work,environment,fork",
                           "system", program, "work")
    assert result.out.splitlines()[-1] == "LD_PRELOAD=libm.so.6" and "TRACER" not in result.out
    assert_whole(tracer, result, 2)


def test_a_stripped_static_child_is_named_and_one_that_fails_to_start_is_not(tracer, program):
    static = tracer.build_text("alone.c", "int main(void) { return 0; }", "cc -static -s")
    (tracer.folder / "plain").write_text(f"{program} work")
    (tracer.folder / "plain").chmod(0o755)
    result = tracer.record("--force", "sh", "-c", f"env missing; {static}; env ./plain")
    assert "left out programs (alone): they are statically linked" in result.err
    assert tracer.call_counts()["work"] == 1
    assert "runtime wasn't loaded" in tracer.record("--force", static).err


@pytest.mark.release_only
def test_a_child_that_lacks_a_library_is_not_taken_for_a_static_one(tracer):
    needy = tracer.build_text("needy.c", "int main(void) { return 0; }",
                              "cc -pg -L. -Wl,--no-as-needed -lgone", libraries=["gone"])
    assert "(needy): they need libgone.so" in tracer.record("--force", "sh", "-c", f"{needy}; true").err


def test_a_static_child_is_named_also_if_it_starts_from_a_descriptor(tracer, program):
    static = tracer.build_text("alone.c", "int main(void) { return 0; }", "cc -static -s")
    assert "left out programs (alone)" in tracer.record(program, "work", "fexecve", static, "").err


@pytest.mark.release_only
@pytest.mark.parametrize("target, way", [(THUMB, "execv"), (THUMB, "system"), (AARCH64, "execve")], ids=str)
def test_what_an_emulated_program_starts_is_traced(tracer, target, way):
    """The test names the emulator, as binfmt_misc would."""
    program = tracer.build("recording/descendants.c", "cc -O1 -pg -pthread", target)
    (tracer.folder / "emulate").write_text(f'#!/bin/sh\nexec {shlex.join(target.emulator)} {program} "$@"')
    (tracer.folder / "emulate").chmod(0o755)
    result = tracer.record(program, "work", way, "./emulate", "crowd,environment",
                           env={"QEMU_SET_ENV": "OWN=1"})
    assert tracer.call_counts()["work"] == 1 + CROWD and "ld.so" not in result.err
    assert "libmcount" not in result.out and "TRACER_SESSION" not in result.out
    assert ("QEMU_SET_ENV=OWN=1" in result.out.splitlines()) == (way != "execve")


def test_what_it_starts_for_another_machine_is_named(tracer):
    program = tracer.build("recording/descendants.c", "cc -O1 -pg -pthread", THUMB)
    result = tracer.record(program, "work", "execv", "/bin/true", "")
    assert "left out programs (true): an emulated program started them" in result.err


def test_the_socket_gives_the_memory_only_for_the_key(tracer):
    with recording(tracer) as running, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
        environment = Path(f"/proc/{running.pid}/environ").read_text()
        name, _, secret, key = re.search("TRACER_SESSION=([^\0]*)", environment)[1].split(":")
        client.bind("")
        client.connect("\0" + name)

        def descriptors_for(guess):
            client.send(struct.pack("QQ", guess, os.getpid()))
            descriptors = socket.recv_fds(client, 64, 1)[1]
            for descriptor in descriptors:
                os.close(descriptor)
            return len(descriptors)

        assert [descriptors_for(guess) for guess in (0, int(secret), int(key) ^ 1, int(key))] == [0, 0, 0, 1]
        assert running.finish() == 0
