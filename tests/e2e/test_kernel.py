"""-k and -K, on the emulated boards. Debian's 6.1 gives an instance no function_graph, and its 6.12 does."""
import re
import signal
import subprocess

import pytest

from harness import process
from harness.live import wait_until
from harness.namespaces import in_namespaces
from harness.targets import AARCH64, ARMV7, THUMB
from harness.viewed import page_data

pytestmark = [pytest.mark.release_only, pytest.mark.xdist_group("guests")]
BUILD = "cc -pg -pthread"


def instances(guest):
    return guest.shell("ls /sys/kernel/tracing/instances").check().out.split()


def system_calls(caller):
    return [call for call in caller.children if not call.is_event and call.name != "do_page_fault"]


def check_system_calls(replay):
    assert system_calls(replay.only("greet"))[0].name == "sys_write"
    asked = [[call.name for call in system_calls(ask)] for ask in replay.find("ask")]
    assert asked == [["sys_getpgid"]] * 103
    faults = [call for call in replay.only("touch").children if call.name == "do_page_fault"]
    assert len(faults) >= 5 and all(call.duration_ns and not call.ending for call in faults)
    (sleep,) = system_calls(replay.only("nap"))
    assert sleep.name.startswith("sys_clock_nanosleep") and sleep.duration_ns >= 20_000_000
    return sleep


@pytest.mark.parametrize("board, target", [
    ("armhf", THUMB), pytest.param("arm64-16k", AARCH64, marks=pytest.mark.exhaustive),
    *(pytest.param("arm64", target, marks=pytest.mark.exhaustive) for target in (AARCH64, ARMV7))], ids=str)
def test_system_calls_show_beneath_their_callers(tracer, boot, board, target):
    guest, program = boot(board), tracer.build("events/system_calls.c", BUILD, target)
    result = tracer.record(*guest.remote(), "--no-libcall", "-k", "-E", "sched:*_fork@kernel", program)
    assert result.out == "hello\n" and instances(guest) == []
    replay = tracer.replay()
    sleep = check_system_calls(replay)
    assert "linux:schedule" in [call.name for call in sleep.children]
    forks = [parent.name for parent, call in replay.edges()
             if call.name.startswith("sched:sched_process_fork (comm=")]
    assert len(forks) == 2 and all(name.startswith("sys_clone") for name in forks)
    assert not replay.find("sys_exit_group")
    assert len(tracer.replay("--kernel-full").find("sys_exit_group")) == 2
    others = {name for name in tracer.call_counts("--kernel-only") if not name.startswith("sys_")}
    assert {"do_page_fault", "irq_handler"} <= others <= {"do_page_fault", "irq_handler", "softirq"}
    assert not replay.find("irq_handler")
    assert tracer.call_counts("-F", "getpgid$@kernel") == {"sys_getpgid": 103}
    kinds = {func["name"]: func["kind"] for func in page_data(tracer)["functions"]}
    assert (kinds["sys_getpgid"], kinds["ask"]) == ("kernel", "function")


@pytest.mark.parametrize("board, has_exits", [("arm64", False), ("arm64-16k", True)])
def test_kernel_functions_show_beneath_system_calls(tracer, boot, board, has_exits):
    guest, program = boot(board), tracer.build("events/system_calls.c", BUILD, AARCH64)
    result = tracer.record(*guest.remote(), "--no-libcall", "--no-sched", "-K", "4", program)
    assert ("no function_graph" not in result.err) == has_exits
    replay = tracer.replay()
    check_system_calls(replay)
    assert {parent.name for parent, call in replay.edges() if call.name == "vfs_write"} == {"ksys_write"}
    assert not replay.find("arch_counter_read")

    def depth(call):
        return 1 + max((depth(child) for child in call.children if not child.is_event), default=0)
    assert depth(system_calls(replay.only("greet"))[0]) == 4
    assert depth(system_calls(tracer.replay("-K", "2").only("greet"))[0]) == 2
    assert "handle_mm_fault" in replay.only("touch").shape()
    assert not tracer.replay("-K", "2", "-D", "2").only("greet").children


@pytest.mark.exhaustive
def test_uftraces_kernel_records_are_read(tracer, boot):
    """uftrace finds tracefs only where that is a shared mount."""
    guest, program = boot("arm64"), tracer.build("events/system_calls.c", BUILD, AARCH64)
    guest.install("uftrace", "arm64")
    guest.shell(f"""grep -q tracefs /proc/mounts || mount -t tracefs tracefs /sys/kernel/tracing
        mount --make-shared /sys/kernel/tracing
        cd /tmp && uftrace record -K 3 {program} && cp -r uftrace.data {tracer.folder}""").check()
    options = ("replay", "-d", "uftrace.data", "-F", "nap", "-f", "duration", "--no-event")
    ours, theirs = tracer.output(*options), process.run(["uftrace", *options], tracer.folder).check().out
    assert "do_el0_svc() {" in ours and "do_el0_svc() {" in theirs
    # Each call's duration and depth. uftrace misnames some of the kernel's static functions, and
    # goes on with stray exits from other calls.
    ends = re.compile(r"\d+\.\d+ +\w+ \| +")
    assert ends.findall(ours) == ends.findall(theirs.partition("/* nap */")[0]) != []


def test_instance_goes_when_the_recorder_is_killed(tracer, boot):
    guest, program = boot("arm64"), tracer.build("events/system_calls.c", BUILD, AARCH64)
    with process.started([tracer.path, "record", *guest.remote(), "-k", program, "wait"], tracer.folder,
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"hello\n"
        (name,) = instances(guest)
        assert guest.shell("cat /sys/kernel/tracing/current_tracer").out == "nop\n"
        guest.shell(f"kill -{int(signal.SIGKILL)} {re.fullmatch('tracer-([0-9]+)', name)[1]}").check()
        wait_until(lambda: not instances(guest), "the instance is removed")


def test_without_root_it_says_what_is_needed(tracer, boot):
    program = tracer.build("events/system_calls.c", BUILD, AARCH64)
    result = tracer.run("record", *boot("arm64").remote("pi@board"), "-k", program)
    assert (result.status, result.out) == (125, "") and "needs root" in result.err
    assert "--remote" in tracer.run("record", "-k", program).err


def test_pid_namespace_is_refused(tracer):
    """There the kernel would take the program's id for that of another process."""
    launcher = [*in_namespaces("--pid")[:3], "--fork", "--mount-proc"]
    result = process.run([*launcher, tracer.path, "record", "--force", "-k", "true"], tracer.folder)
    assert result.status == 125 and "PID namespace" in result.err
