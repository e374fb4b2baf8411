"""`report` agrees with the times that a program has taken of itself."""
import csv
import fcntl
import os
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

MS = 1_000_000
FUNCTIONS = {"chatter", "trivial", "compute", "nap", "run_threads", "in_thread", "use_plugin", "plugin_work",
             "in_child", "doomed"}


@contextmanager
def slow_disk(tracer):
    """A named pipe whose contents reach tracer.data at 400 KB a second."""
    path = tracer.folder / "slow"
    os.mkfifo(path)

    def copy():
        with open(path, "rb", buffering=0) as pipe, open(tracer.folder / "tracer.data", "wb") as trace:
            while trace.write(pipe.read(4096)):
                time.sleep(0.01)

    with ThreadPoolExecutor() as pool, open(path, "r+b", buffering=0) as held_open:
        fcntl.fcntl(held_open, fcntl.F_SETPIPE_SZ, 4096)
        copying = pool.submit(copy)
        yield path
    copying.result()


def stolen_ns():
    """How long a hypervisor has kept this machine's CPUs from running."""
    with open("/proc/stat") as totals:
        return int(totals.readline().split()[8]) * 1000 * MS // os.sysconf("SC_CLK_TCK")


def read_log(text):
    sums = defaultdict(Counter)
    for name, side, wall, cpu in map(str.split, text.splitlines()):
        sums[name, side].update(calls=1, wall=int(wall), cpu=int(cpu))
    assert {name for name, _ in sums} == FUNCTIONS
    return sums


def rows_under(tracer, function):
    report = tracer.output("report", "--format", "csv", "-F", function, "-f", "total,self,call")
    return {row["name"]: row for row in csv.DictReader(report.splitlines())}


def is_event(name):
    return not name.isidentifier()


@pytest.mark.release_only
@pytest.mark.parametrize("mode", ["", "-a", "--ring 512K", "slow disk"])
def test_report_agrees_with_the_programs_own_log(tracer, mode):
    program = tracer.build("recording/timesheet.c", "cc -g -pg -pthread",
                           libraries=["plugin -g -pg -DPLUGIN"])
    stolen_before = stolen_ns()
    if mode == "slow disk":
        with slow_disk(tracer) as path:
            log = read_log(tracer.record("-d", path, program).out)
        assert "tracer:wait" in rows_under(tracer, "chatter")
    else:
        log = read_log(tracer.record(*mode.split(), program).out)
    stolen = stolen_ns() - stolen_before

    for name in FUNCTIONS:
        inside, outside = log[name, "inside"], log[name, "outside"]
        rows = rows_under(tracer, name)
        assert int(rows[name]["calls"]) == inside["calls"], name
        # The margins are for the drift between two clocks.
        assert inside["wall"] * 0.999 - 0.1 * MS <= int(rows[name]["total_ns"]), name
        assert int(rows[name]["total_ns"]) <= outside["wall"] * 1.001 + 0.1 * MS, name

        # The log lacks the time that a hypervisor takes, and has the CPU time of waiting for the recorder.
        cpu = sum(int(row["self_ns"] or 0) for row in rows.values() if not is_event(row["name"]))
        assert cpu <= outside["cpu"] * 1.25 + 15 * MS + stolen, name
        is_partial = "earlier calls were overwritten" in rows
        assert is_partial == (name == "chatter" and mode.startswith("--ring")), name
        assert is_partial or cpu >= inside["cpu"] * 0.7 - MS, name
