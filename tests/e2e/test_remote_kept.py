"""The recording lives on the board: --ring and --drop over a bad link, --background, and `collect`."""
import contextlib
import os
import shlex
import shutil
import sys
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness import process
from harness.attaching import attached, may_attach, running
from harness.live import wait_until
from harness.mock_board import has_ended, shell_as_board

SNAPSHOT_IF_SLOW = ("--ring", "1M", "--no-libcall", "-T", "slow_step@snapshot=10ms")


class Service:
    """tests/programs/remote/service.c, on this machine as the board."""

    def __init__(self, tracer):
        self.tracer, self.board, self.pid = tracer, shell_as_board(tracer), 0
        self.program = tracer.build("remote/service.c", "cc -g -pg",
                                    libraries=["one -pg -DPLUGIN=1", "two -O2 -pg -DPLUGIN=2"])
        self.pipe, self.done = tracer.folder / "orders", tracer.folder / "orders.done"
        os.mkfifo(self.pipe)
        self.done.touch()
        self.orders = self.pipe.open("r+b", buffering=0)

    def order(self, *orders):
        for order in orders:
            count = self.done.stat().st_size
            self.orders.write(f"{order}\n".encode())
            wait_until(lambda: self.done.stat().st_size > count, order)

    def end(self, order="exit"):
        relay = int(Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()[1])
        self.orders.write(f"{order}\n".encode())
        wait_until(lambda: has_ended(relay), "the relay's end")

    def command(self, *options):
        """It prints its pid first."""
        script = self.tracer.folder / "start"
        script.write_text(f"#!/bin/sh\necho $$\nexec {self.program} {self.pipe}\n")
        script.chmod(0o755)
        return ["record", *self.board, *options, f":{script}"]

    def leave(self, *options):
        result = self.tracer.record(*self.board, "--background", *options, self.program, self.pipe)
        self.pid = int(result.out)
        return result

    @contextlib.contextmanager
    def recorded(self, *options):
        with process.started([self.tracer.path, *self.command(*options)], self.tracer.folder,
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE) as desk:
            self.pid = int(desk.stdout.readline())
            self.order("tick 1")
            yield desk

    def reach(self, command, *words):
        return self.tracer.run(command, *self.board, *words)

    def kept(self):
        return sorted((self.tracer.folder / "board").glob("*/kept/*"))


@pytest.fixture
def service(tracer):
    service = Service(tracer)
    with service.orders:
        yield service
    if service.pid and not has_ended(service.pid):
        os.kill(service.pid, signal.SIGKILL)


def test_nothing_crosses_the_link_until_a_snapshot(tracer, service):
    # tee writes to its standard output first, so `sent` is never behind.
    service.board[1] = shlex.join(["setsid", "sh", "-c", "tee /dev/fd/3 3>&1 >sent | sh | tee received"])

    def traffic():
        return [(tracer.folder / name).stat().st_size for name in ("sent", "received")]

    with service.recorded(*SNAPSHOT_IF_SLOW) as desk:
        tracer.output("on", str(desk.pid))  # Its answer comes after all else that the start has caused.
        before = traffic()
        service.order("tick 300000", "fork", "tick 300000")
        assert traffic()[0] == before[0] and traffic()[1] - before[1] < 100  # At most a late status.
        service.order("slow")
        wait_until(lambda: "slow_step" in tracer.run("report").out, "the snapshot")
        service.order("fork")
        tracer.output("snapshot", str(desk.pid))
        assert tracer.call_counts()["in_child"] == 2
        service.end()
        assert desk.wait(process.TIME_LIMIT_S) == 0
    assert not service.kept()


def test_stalled_link_holds_up_neither_calls_nor_output_nor_libraries(tracer, service):
    with service.recorded(*SNAPSHOT_IF_SLOW) as desk:
        os.kill(desk.pid, signal.SIGSTOP)
        service.order("tick 1000000", "slow", "print 10000", "load ./libone.so", "slow")
        os.kill(desk.pid, signal.SIGCONT)
        service.orders.write(b"exit\n")
        messages = desk.communicate(timeout=process.TIME_LIMIT_S)[1].decode()
    assert desk.returncode == 0
    assert tracer.call_counts()["slow_step"] == 2
    assert "of the program's output were lost" in messages and "while the desk was out of reach" in messages


@pytest.mark.release_only
def test_flight_recorder_outlives_the_desk(tracer, service):
    with service.recorded(*SNAPSHOT_IF_SLOW) as desk:
        desk.kill()
    service.order("print 1000", "slow", "tick 300000")
    service.end("exit 3")
    assert "has exited with status 3" in service.reach("collect").check().err
    assert tracer.replay("-F", "slow_step").only("slow_step").duration_ns >= 30_000_000


@pytest.mark.release_only
def test_program_that_never_waits_runs_on_without_the_desk(service):
    with service.recorded("--drop") as desk:
        desk.kill()
    service.order("print 1000", "tick 300000", "load ./libone.so", "exec")
    service.end()
    assert not service.kept()


def test_left_in_the_background_and_collected_after_a_crash(tracer, service):
    assert "next: tracer collect --remote mock" in service.leave(*SNAPSHOT_IF_SLOW).err
    service.order("tick 5")
    for _ in range(2):  # The first takes a snapshot, since there was none.
        assert "is still being recorded" in service.reach("collect").check().err
        assert tracer.call_counts()["secret_tick"] == 5
    service.reach("off").check()
    service.order("tick 50")
    service.reach("on", str(service.pid)).check()
    service.order("tick 500")
    service.reach("snapshot").check()
    service.reach("collect", "-d", "so-far.data").check()
    assert tracer.call_counts("-d", "so-far.data")["secret_tick"] == 505
    service.order("slow")
    service.end("crash")

    [kept] = service.kept()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (kept, kept.parent)] == [0o600, 0o700]
    service.program.unlink()  # The names are in the desk's cache.
    assert "was ended by SIGSEGV" in service.reach("collect", str(service.pid)).check().err
    replay = tracer.replay("-N", "secret_tick")
    assert replay.only("slow_step").duration_ns and replay.only("crash").ending
    assert "is under way" in service.reach("snapshot").err
    assert "It has those of" in service.reach("collect", "1").err


@pytest.mark.release_only
def test_symbols_stay_on_the_desk_and_another_desk_names_from_a_file(tracer, service):
    full = Path(shutil.copy(service.program, tracer.folder / "full"))
    process.run(["strip", service.program], tracer.folder).check()
    service.board[1] = shlex.join(["setsid", "sh", "-c", "tee -a sent | sh | cat"])
    service.leave("--with-syms", full)
    service.order("tick 7")
    service.end()
    sent = (tracer.folder / "sent").read_bytes()
    assert b"fgets" in sent and b"secret_tick" not in sent
    elsewhere = {"TRACER_CACHE": str(tracer.folder / "other")}
    assert "--with-syms" in tracer.run("collect", *service.board, env=elsewhere).check().err
    assert tracer.call_counts("--with-syms", full)["secret_tick"] == 7


@pytest.mark.release_only
def test_without_a_desk_forks_are_traced_and_new_code_is_named_as_left_out(tracer, service):
    service.orders.write(b"load ./libone.so\n")  # At once, while the desk is there.
    service.leave()
    wait_until(lambda: service.done.stat().st_size, "the first order")
    service.order("fork", "exec", "load ./libtwo.so", "tick 1")
    service.end()
    service.reach("collect").check()
    counts, info = tracer.call_counts(), tracer.output("info")
    assert [counts[name] for name in ("in_child", "after_exec", "use_plugin", "secret_tick")] == [1, 0, 2, 2]
    assert counts["plugin_work"] <= 1
    assert "libtwo.so" in info and "they started while the desk was out of reach" in info


@pytest.mark.release_only
def test_what_is_kept_is_bounded_and_has_the_last_snapshot(tracer, service):
    service.leave(*SNAPSHOT_IF_SLOW, "--max-size", "4K")
    service.order("tick 30000", "slow")
    wait_until(lambda: service.kept()[0].stat().st_size > 4096, "the snapshot")
    assert "--max-size" in service.reach("snapshot").err
    shutil.rmtree(service.kept()[0].parent)  # As systemd would, at a logout.
    service.order("tick 30000", "slow", "tick 300000")
    service.end("crash")
    service.reach("collect").check()
    counts = tracer.call_counts()
    assert (counts["slow_step"], counts["crash"]) == (1, 1)
    assert "raise that with --max-size" in tracer.output("info")


@pytest.mark.release_only
def test_old_traces_make_room(tracer, service):
    service.leave()
    service.end()
    [first] = service.kept()
    for serial in range(2, 18):
        shutil.copy(first, first.with_name(f"{serial}-0-1-{serial}-old"))
    assert "has made room" in service.leave().err
    service.end()
    assert len(service.kept()) == 17 and not first.exists()
    assert f"process {service.pid}," in service.reach("collect").check().err


@may_attach
def test_attaching_shows_the_open_calls_and_can_be_left_there(tracer):
    board = shell_as_board(tracer)
    with running([tracer.build("recording/obedient.c", "cc -O2 -pthread")], tracer.folder) as server:
        code = server.code()
        with attached(tracer, server.pid, *board, "-P", "."):
            server.order("handle", 3)
        assert server.code() == code and tracer.call_counts()["handle"] == 3
        assert tracer.replay().only("main").start == "entered earlier"

        left = tracer.record(*board, "--background", "--ring", "1M", "-P", ".", "-p", str(server.pid))
        assert left.out == f"{server.pid}\n"
        server.order("handle", 4)
        assert "is no longer being recorded" in tracer.run("collect", *board, "--stop").check().err
        assert tracer.call_counts()["handle"] == 4
        assert tracer.replay().only("main").start == "entered earlier"
        wait_until(lambda: server.code() == code, "the detaching")
    assert "on mock, there is no process" in tracer.run("record", *board, "-p", str(server.pid)).err


@may_attach
@pytest.mark.parametrize("ending", ["duration", "signal"])
def test_attaching_waits_for_the_open_calls_however_soon_it_ends(tracer, ending):
    (tracer.folder / "lag.py").write_text("import os, select, time\n"
                                          "while select.select([0], [], []) and (data := os.read(0, 9**6)):\n"
                                          "    time.sleep(0.1 if len(data) < 1024 else 0)\n"
                                          "    open(1, 'wb', closefd=False).write(data)\n")
    board = shell_as_board(tracer, f"{sys.executable} {tracer.folder}/lag.py | sh; exit")
    with running([tracer.build("recording/obedient.c", "cc -O2 -pthread")], tracer.folder) as server:
        if ending == "duration":
            tracer.record(*board, "-P", ".", "--duration", "1ms", "-p", str(server.pid))
        else:
            with attached(tracer, server.pid, *board, "-P", "."):
                pass
    assert tracer.replay().only("main").start == "entered earlier"


@pytest.mark.release_only
def test_static_program_is_left_in_the_background(tracer, service):
    service.program = tracer.build("remote/service.c", "cc -pg -static -w")
    service.leave()
    service.order("tick 3", "fork")
    service.end()
    service.reach("collect").check()
    assert tracer.call_counts()["secret_tick"] == 4


def test_mistakes_are_named(tracer, service):
    assert "--remote" in tracer.run("record", "--background", service.program).err
    assert "--remote" in tracer.run("collect").err
    assert "tracer collect" in service.reach("record", "--background", "-d", "x", service.program).err
    assert "has kept no trace" in service.reach("collect").err
    assert not (tracer.folder / "tracer.data").exists()
