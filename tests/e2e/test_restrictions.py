"""A program that runs under limits, or restricts itself, does so traced too."""
import os
import re
import resource

import pytest

from harness import process
from harness.namespaces import SYSTEM_V, in_namespaces
from harness.paths import ROOT
from harness.targets import AARCH64, THUMB

CALLS = 100_020
CURRENT, FUTURE, ON_FAULT = 1, 2, 4


@pytest.fixture
def program(tracer):
    # Linked without -pg, so that it runs no profiler when untraced.
    return tracer.build("recording/restricted.c", "cc -O1 -finstrument-functions -pthread")


@pytest.mark.parametrize("how, flags, limit, privilege", [
    ("lock", CURRENT, 8 << 20, ["drop"]), ("lock", CURRENT | FUTURE, 8 << 20, ["drop"]),
    ("lock", FUTURE, 8 << 20, ["drop"]), ("lock", CURRENT | FUTURE | ON_FAULT, 8 << 20, ["drop"]),
    ("lock", CURRENT, 64 << 10, ["drop"]), ("lock", CURRENT, 64 << 10, []),
    ("bare-lock", CURRENT | FUTURE, 8 << 20, ["drop"])])
def test_mlockall_locks_what_it_would_untraced(tracer, program, how, flags, limit, privilege):
    limit = min(limit, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % (1 << 64))
    words = [program, how, str(flags), str(limit), *privilege]
    result, kilobytes = map(int, process.run(words, tracer.folder).check().out.split())
    traced_result, traced_kilobytes = map(int, tracer.record(*words).out.split())
    thunks_and_stack = 256
    assert traced_result == result and abs(traced_kilobytes - kilobytes) < thunks_and_stack
    assert tracer.call_counts()["work"] == CALLS


@pytest.mark.parametrize("how, clock", [("counter", "auto"), ("counter", "kernel"), ("counter", "none"),
                                        ("bare-counter", "auto")])
def test_a_program_may_forbid_itself_the_counter(tracer, program, how, clock):
    tracer.record("--clock", clock, program, how)
    assert tracer.call_counts()["work"] == CALLS


def test_the_runtime_takes_little_of_the_limit_on_data(tracer, program):
    tracer.record("--force", "prlimit", f"--data={32 << 20}", program, "allocate", str(24 << 20))
    assert tracer.call_counts()["work"] == CALLS


@pytest.mark.release_only
def test_the_recorder_needs_no_large_stack_limit(tracer):
    program = tracer.build_text("limit.c", """
        #include <sys/resource.h>
        int main(void) { struct rlimit r; return getrlimit(RLIMIT_STACK, &r), r.rlim_cur >> 10; }""")
    limited = ["prlimit", f"--stack={32 << 10}", tracer.path]
    assert process.run([*limited, "record", program], tracer.folder).status == 32
    assert "main" in process.run([*limited, "report"], tracer.folder).check().out


def documented_calls(start=""):
    """The system calls in the lists of docs/guarantees.md whose headings start so."""
    section = (ROOT / "docs/guarantees.md").read_text().split("### System calls")[1].split("\n#")[0]
    rows = re.findall(rf"^\| {re.escape(start)}[^|]*\| (`.*)", section, re.M)
    assert rows
    return set(re.findall(r"`(\w+)`", " ".join(rows)))


# What glibc needs for the program's threads and its fork, and for each further thing that it does.
OWN_CALLS = set("""brk clone clone3 exit exit_group futex getrandom madvise mmap mprotect munmap rseq
    rt_sigaction rt_sigprocmask set_robust_list wait4""".split())
OWN_FURTHER_CALLS = {
    "exec": "access arch_prctl close execve fstat newfstatat openat pread64 prlimit64 read set_tid_address",
    "lock": "mlockall munlockall"}
# Or the recorder could read the mappings of a process that isn't dumpable.
NO_PRYING = ["setpriv", "--bounding-set=-all"] * (os.geteuid() == 0)


@pytest.mark.release_only
@pytest.mark.parametrize("heading, what, launcher, options", [
    ("Always", "nothing", [], []), ("Always", "nothing", [], ["--clock", "kernel", "-a"]),
    ("Always", "nothing", [], ["--ring", "64M", "-D", "9"]), ("After `exec`", "exec", [], []),
    ("After `exec`", "exec", "--mount", ["--force", "unshare", "--net"]),
    ("As another user", "namespace", "--mount", []), ("After `PR_SET_DUMPABLE`", "undumpable", NO_PRYING, []),
    ("In `mlockall`", "lock", [], []), ("Under a hard `ulimit -f`", "nothing", SYSTEM_V, [])])
def test_a_seccomp_filter_needs_only_the_documented_calls(tracer, program, heading, what, launcher, options):
    if isinstance(launcher, str):
        launcher = in_namespaces(launcher)
    macros = process.run(["cc", "-E", "-dM", "-include", "sys/syscall.h", "-"], tracer.folder)
    numbers = dict(re.findall(r"__NR_(\w+) (\d+)", macros.check().out))

    def run_with(calls, *recorder):
        words = [*launcher, *recorder, program, "seccomp", what, *(numbers[name] for name in calls)]
        return process.run(words, tracer.folder)

    own = OWN_CALLS | set(OWN_FURTHER_CALLS.get(what, "").split())
    run_with(own).check()
    record = [tracer.path, "record", *options]
    others = documented_calls("Always") if heading != "Always" else set()
    assert run_with(own | others, *record).status != 0
    run_with(own | others | documented_calls(heading), *record).check()
    if "--ring" not in options:
        assert tracer.call_counts()["work"] == CALLS


@pytest.mark.release_only
@pytest.mark.parametrize("target", [THUMB, AARCH64], ids=str)
def test_on_arm_the_runtime_makes_only_the_documented_system_calls(tracer, target):
    """qemu-user takes no filter, but lists the calls."""
    program = tracer.build("core/dummy.c", "cc -O2 -finstrument-functions", target)

    def calls_of(*words):
        log = process.run(words, tracer.folder, {"QEMU_STRACE": "1"}).check().err
        return set(re.findall(r"^\d+ (\w+)\(", log, re.M))

    added = calls_of(tracer.path, "record", program) - calls_of(*target.emulator, program)
    assert "flock" in added
    on_arm = documented_calls("On 32-bit ARM") if target == THUMB else set()
    assert added <= documented_calls("Always") | documented_calls("After `exec`") | on_arm


def test_every_system_call_in_the_runtime_is_documented():
    sources = " ".join(path.read_text() for path in (ROOT / "libmcount").rglob("*.[ch]*"))
    made = set(re.findall(r"\bsyscall\([^,;]*?SYS_(\w+)", sources))
    assert "futex" in made
    only_without_a_filter, as_the_program_asked = "process_vm_readv", "mlockall"
    assert made - documented_calls() <= {only_without_a_filter, as_the_program_asked}
