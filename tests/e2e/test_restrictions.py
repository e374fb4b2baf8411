"""A program that runs under limits, or restricts itself, does so traced too."""
import re
import resource

import pytest

from harness import process
from harness.paths import ROOT

CALLS = 100_020
CURRENT, FUTURE, ON_FAULT = 1, 2, 4


@pytest.fixture
def program(tracer):
    # Linked without -pg, so that it runs no profiler when untraced.
    return tracer.build("recording/restricted.c", "cc -O1 -finstrument-functions -pthread")


@pytest.mark.parametrize("flags, limit, privilege", [
    (CURRENT, 8 << 20, ["drop"]), (CURRENT | FUTURE, 8 << 20, ["drop"]), (FUTURE, 8 << 20, ["drop"]),
    (CURRENT | FUTURE | ON_FAULT, 8 << 20, ["drop"]), (CURRENT, 64 << 10, ["drop"]), (CURRENT, 64 << 10, [])])
def test_mlockall_locks_what_it_would_untraced(tracer, program, flags, limit, privilege):
    limit = min(limit, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % (1 << 64))
    words = [program, "lock", str(flags), str(limit), *privilege]
    result, kilobytes = map(int, process.run(words, tracer.folder).check().out.split())
    traced_result, traced_kilobytes = map(int, tracer.record(*words).out.split())
    thunks_and_stack = 256
    assert traced_result == result and abs(traced_kilobytes - kilobytes) < thunks_and_stack
    assert tracer.call_counts()["work"] == CALLS


@pytest.mark.parametrize("clock", ["auto", "mono", "none"])
def test_a_program_may_forbid_itself_the_counter(tracer, program, clock):
    tracer.record("--clock", clock, program, "counter")
    assert tracer.call_counts()["work"] == CALLS


def test_the_runtime_takes_little_of_the_limit_on_data(tracer, program):
    tracer.record("--force", "prlimit", f"--data={32 << 20}", program, "allocate", str(24 << 20))
    assert tracer.call_counts()["work"] == CALLS


# What glibc needs for the program's threads, fork and exec.
OWN_CALLS = """access arch_prctl brk clone clone3 close execve exit exit_group fstat futex getrandom madvise
    mmap mprotect munmap newfstatat openat pread64 prlimit64 read rseq rt_sigaction rt_sigprocmask
    set_robust_list set_tid_address wait4""".split()


@pytest.mark.parametrize("options", [[], ["--clock", "mono", "-a"]])
def test_a_seccomp_filter_needs_only_the_documented_system_calls(tracer, program, options):
    page = (ROOT / "docs/guarantees.md").read_text()
    lists = re.findall(r"^  - (?:Always|Around `exec`):(.*)", page, re.M)
    documented = re.findall(r"`(\w+)`", " ".join(lists))
    macros = process.run(["cc", "-E", "-dM", "-include", "sys/syscall.h", "-"], tracer.folder)
    numbers = dict(re.findall(r"__NR_(\w+) (\d+)", macros.check().out))
    process.run([program, "seccomp", *(numbers[name] for name in OWN_CALLS)], tracer.folder).check()
    assert tracer.run("record", program, "seccomp", *(numbers[name] for name in OWN_CALLS)).status != 0
    tracer.record(*options, program, "seccomp", *(numbers[name] for name in {*OWN_CALLS, *documented}))
    assert tracer.call_counts()["work"] == 2 * CALLS
