"""`--remote`, with this machine as the board behind an sshd of the test's own."""
import os
import pty
import re
import signal
import socket
import subprocess
import termios
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import cases, process
from harness.guest import HOST, Login
from harness.live import wait_until
from harness.mock_board import has_ended, shell_as_board
from harness.targets import ARMV7
from harness.tracer import Tracer

HOSTILE = ["", " ", "a b", "it's", '"q"', "$HOME", "`touch x`", "$(touch x)", "a;b", "*", "\\", "a\nb", "-d",
           "é",
           "[a,b]", "~", "!!", "%s%n"]


@dataclass(frozen=True)
class RemoteTracer(Tracer):
    options: list[str] = field(kw_only=True)

    def run(self, *words, **how):
        return super().run(*((words[0], *self.options, *words[1:]) if words[0] == "record" else words), **how)


@pytest.fixture
def obey(tracer):
    return tracer.build("remote/obey.c", "cc -g -pg -pthread")


def recording(tracer, *words, **streams):
    return process.started([tracer.path, "record", *words], tracer.folder, **streams)


def one_case_of_each_program():
    """Not those with libraries, which aren't copied. Most need only run where processes come and go."""
    usual = ("threads", "spawn_exec", "spawn_mix", "daemon_fds", "sigkill", "fiber_ring")
    chosen = {case.source.stem: case for case in cases.all_cases()
              if not case.target.qemu and case.mode.name == "libcall" and not case.header.lines("lib")}
    assert chosen.keys() >= set(usual)
    return [pytest.param(case, id=name, marks=[] if name in usual else pytest.mark.exhaustive)
            for name, case in chosen.items()]


@pytest.mark.parametrize("case", one_case_of_each_program())
def test_case_is_recorded_as_it_is_locally(case, tracer):
    cases.check(case, RemoteTracer(tracer.folder, tracer.path, options=shell_as_board(tracer)))


def test_trace_has_names_source_lines_and_threads(tracer, sshd, obey):
    tracer.record(*sshd.remote(), obey, "threads")
    assert tracer.call_counts()["name_thread"] == 100
    assert "obey.c:" in tracer.output("replay", "--srcline")
    assert tracer.output("report", "--task").count("worker") == 100


@pytest.mark.parametrize("hooks, linking", [("-pg", "-pie"), ("-finstrument-functions", "-no-pie")])
def test_board_gives_the_trace_that_a_local_run_does(tracer, hooks, linking):
    """With a filter, values, a library that comes and goes, a fork, an exec, and two runs."""
    program = tracer.build("remote/service.c", f"cc -g {hooks} {linking}",
                           libraries=[f"one -g {hooks} -DPLUGIN=1"])
    (tracer.folder / "orders").write_text("tick 2\nload ./libone.so\nfork\nload ./libone.so\nexec\nexit\n")

    def findings(*words):
        messages = tracer.record("--repeat", "2", "--no-event", "-N", "^str|scanf", "-N", "nothing",
                                 "-A", "use_plugin|dlopen", "-R", "plugin_work", *words, "orders").err
        return ([[call.shape() for call in calls] for calls in tracer.replay().threads.values()],
                re.findall('.*["=].*', tracer.output("replay", "-f", "none")),
                re.findall(".*(?:warning|left out).*", messages))

    trees, values, messages = local = findings(program)
    assert "plugin_work" in str(trees) and "./libone.so" in values[0] and "'nothing'" in str(messages)
    assert findings(*shell_as_board(tracer), f":{program}") == local


def test_conditions_names_and_lines_of_calls_come_from_the_board(tracer):
    program = tracer.build("values/pointers.cpp", "c++ -g -pg")
    rules = 'count@if:*arg1==1;serve@if:request.path~"^/b";partly@if:absent==0'
    result = tracer.record(*shell_as_board(tracer), "--srcline", "-F", rules, program)
    assert "'partly@if:absent==0': no call had the values" in result.err
    assert re.fullmatch(r"count\(&totals -> 1, \w+ -> &totals\+8, .* from \S*pointers.cpp:\d+ \*/\n",
                        tracer.output("replay", "--srcline", "--no-event", "-f", "none"))


@pytest.mark.release_only
def test_escapes_in_brackets_mean_the_same_on_the_board(tracer, obey):
    for pattern, count in (r"^[\d\w\-\]]+$", 1), (r"^[^\d]+$", 0), (r"[\s\.]", 0), \
            (r"^[[:alpha:]][\d.]-\]$", 1):
        tracer.record(*shell_as_board(tracer), "-F", f'getenv@if:arg1~"{pattern}"', "--remote-env", "a1-]=x",
                      obey, "variable", "a1-]")
        assert tracer.call_counts()["getenv"] == count, pattern


def test_hostile_arguments_and_paths_arrive_as_typed(tracer, sshd, obey):
    program = obey.rename(tracer.folder / "-it's a $(touch x); \"name\"\n*")
    folder = tracer.folder / "a `touch x` 'folder': $HOME"
    result = tracer.record(*sshd.remote(), "--remote-dir", folder, f"./{program.name}", "arguments", *HOSTILE)
    assert result.out.split("\0") == [f"./{program.name}", "arguments", *HOSTILE, ""]
    assert tracer.replay().only("main").duration_ns
    assert [path.name for path in folder.glob("*/*/-it*")] == [program.name]
    assert not (tracer.folder / "x").exists() and not (Path.home() / "x").exists()


def test_streams_and_status_are_the_programs(tracer, sshd, obey):
    text = "".join(f"{number}\0\r\n~.\n" for number in range(200_000))
    result = tracer.run("record", *sshd.remote(), obey, "copy", stdin=text.encode())
    assert (result.status, result.out == text) == (42, True)
    assert result.err.startswith("copied\ntracer: recorded")


def test_output_and_errors_keep_their_order_in_one_file(tracer, obey):
    with recording(tracer, *shell_as_board(tracer), obey, "alternate", stdout=subprocess.PIPE,
                   stderr=subprocess.STDOUT) as child:
        assert child.communicate()[0].split()[:200] == [b"%d" % number for number in range(200)]


def test_closed_output_ends_the_program_with_sigpipe(tracer, obey):
    with recording(tracer, *shell_as_board(tracer), obey, "flood", stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"more\n"
        child.stdout.close()
        assert child.wait(process.TIME_LIMIT_S) == -signal.SIGPIPE


def test_crash_is_reported_with_its_stack(tracer, obey):
    result = tracer.run("record", *shell_as_board(tracer), obey, "abort")
    assert result.status == 128 + signal.SIGABRT
    assert "SIGABRT" in result.err and "\n  main" in result.err


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_interrupt_reaches_the_program_once(tracer, sshd, obey, send):
    with recording(tracer, *sshd.remote(), obey, "catch", stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        send(child.pid, signal.SIGINT)
        assert child.communicate(timeout=process.TIME_LIMIT_S)[0] == b"1 signals\n" and child.returncode == 0
    assert tracer.replay().only("count_signal")


def test_program_gets_a_terminal_whose_modes_ours_follows(tracer, sshd, obey):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 97))
    with recording(tracer, *sshd.remote(), obey, "secret", stdin=theirs, stdout=theirs, stderr=theirs,
                   preexec_fn=lambda: os.login_tty(0)) as child, open(ours, "rb") as screen:
        assert screen.readline() == b"terminals 111, 97 columns\r\n"
        wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO, "the end of echoing")
        os.write(ours, b"hunterx\x7f2\n")
        assert screen.readline() == b"7 letters\r\n"
        os.write(ours, b"\4")
        assert child.wait(process.TIME_LIMIT_S) == 0
        assert termios.tcgetattr(theirs)[3] & termios.ECHO
    os.close(theirs)


def test_files_are_copied_once_and_replace_their_older_selves(tracer, obey):
    def copies():
        tracer.record(*shell_as_board(tracer), obey)
        return {(path.name, path.stat().st_ino, path.stat().st_ctime_ns)
                for path in (tracer.folder / "board").rglob("*") if path.is_file()}

    first = copies()
    names = sorted(name for name, *_ in first)
    assert names == ["libmcount.injected.so", "libmcount.so", "obey", "tracer-relay"]
    assert copies() == first
    process.run(["strip", obey], tracer.folder).check()
    assert [name for name, *_ in copies() ^ first] == ["obey", "obey"]


def test_program_on_the_board_is_not_copied(tracer, obey):
    result = tracer.record(*shell_as_board(tracer), "--remote-env", "COLOUR=a b=c", f":{obey}", "variable",
                           "COLOUR")
    assert result.out == "a b=c\n"
    assert tracer.replay().only("say").duration_ns
    assert not list((tracer.folder / "board").rglob("obey"))


def test_script_on_the_board_needs_no_force(tracer, obey):
    script = tracer.folder / "start"
    script.write_text(f"#!/bin/sh\n{obey} variable HOME\n")
    script.chmod(0o755)
    tracer.record(*shell_as_board(tracer), f":{script}")
    assert tracer.replay().only("say").duration_ns


def test_chatty_login_and_a_shell_without_head(tracer, obey):
    tools = tracer.folder / "tools"
    tools.mkdir()
    for name in "sh uname id mkdir chmod rm mv dd wc".split():
        (tools / name).symlink_to(f"/usr/bin/{name}")
    tracer.record(*shell_as_board(tracer), obey)  # Byte by byte, the relay would take a while.
    next((tracer.folder / "board").rglob("obey")).unlink()
    result = tracer.record(*shell_as_board(tracer, f"printf 'Welcome\\nhome'; PATH={tools}"), obey,
                           "variable", "PATH")
    assert result.out == f"{tools}\n"


def refusal(tracer, *words, status=125):
    """An earlier trace must survive it."""
    (tracer.folder / "tracer.data").write_text("earlier")
    result = tracer.run("record", *words)
    assert (result.status, result.out) == (status, ""), result.err
    assert (tracer.folder / "tracer.data").read_text() == "earlier"
    return result.err


def test_wrong_host(tracer, obey):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        login = Login(tracer.folder, closed.getsockname()[1])
        login.make_key("pi")
        message = refusal(tracer, *login.remote(), obey)
    assert "Connection refused" in message and f"can't log in to {HOST}" in message
    assert f"{HOST} true" in message


def test_refused_login(tracer, sshd, obey):
    stranger = Login(tracer.folder, sshd.port)
    stranger.make_key("pi")
    message = refusal(tracer, *stranger.remote(), obey)
    assert "Permission denied" in message and f"can't log in to {HOST}" in message


def test_mistakes_are_named(tracer, obey):
    board = shell_as_board(tracer)
    assert "is no host" in refusal(tracer, "--remote=-oProxyCommand=false", "--ssh", "false", obey)
    assert "--remote" in refusal(tracer, "--ssh", "false", obey)
    assert "--ssh" in refusal(tracer, "--remote", "mock", "--ssh", "./no-such-ssh", obey)
    assert "NAME=VALUE" in refusal(tracer, *board, "--remote-env", "A", obey)
    assert "on mock, there is no program /no/such" in refusal(tracer, *board, ":/no/such", status=127)
    assert "mock:true has no instrumentation" in refusal(tracer, *board, ":true")
    assert "prints without end" in refusal(tracer, "--remote", "mock", "--ssh", "yes", obey)
    (tracer.folder / "uname").write_text("#!/bin/sh\necho mips\n")
    (tracer.folder / "uname").chmod(0o755)
    assert "mock is a mips machine" in refusal(tracer, *shell_as_board(tracer, "PATH=.:$PATH"), obey)


def test_program_for_another_board(tracer):
    board = shell_as_board(tracer)
    arm = tracer.build("core/dummy.c", target=ARMV7)
    assert "is for arm, and mock is a x86_64 machine" in refusal(tracer, *board, arm, status=126)
    other = tracer.build("core/dummy.c", "cc -pg -Wl,--dynamic-linker=/lib/ld-other.so.1")
    assert "needs the C library of /lib/ld-other.so.1" in refusal(tracer, *board, other, status=126)


def test_full_folder_keeps_no_partial_copy(tracer, obey):
    assert "--remote-dir" in refusal(tracer, *shell_as_board(tracer, "ulimit -f 8"), obey)
    assert not [path for path in (tracer.folder / "board").rglob("*") if path.is_file()]


def ssh_of(child):
    children = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
    return next(int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "ssh\n")


@pytest.mark.parametrize("cut, cause", [(signal.SIGKILL, "closed"),
                                        pytest.param(signal.SIGSTOP, "30 seconds",
                                                     marks=pytest.mark.exhaustive)])
def test_cut_link_leaves_a_readable_trace(tracer, sshd, obey, cut, cause):
    with recording(tracer, *sshd.remote(), obey, "wait", stdout=subprocess.PIPE,
                   stderr=subprocess.PIPE) as child:
        program = int(child.stdout.readline())
        wait_until(lambda: "tick" in tracer.run("report").out, "the first calls")
        os.kill(ssh_of(child), cut)
        message = child.communicate(timeout=process.TIME_LIMIT_S)[1].decode()
    assert child.returncode == 125
    assert f"the link to {HOST} was lost" in message and cause in message and "readable trace" in message
    assert tracer.replay().only("main").ending == "still running"
    assert tracer.call_counts()["tick"] > 10
    assert "the trace has no end" in tracer.run("replay").err
    wait_until(lambda: has_ended(program), "the program's end")
