"""The recorder plans ahead of the program, and does no work twice."""
import os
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
    program = tracer.build("recording/reloads.c", "cc -pg", libraries=["even -DCOUNT=16000", "odd -DCOUNT=16001"])
    assert "left out calls" not in tracer.record(*options, program, "70").err
    counts = tracer.call_counts("--no-libcall")
    assert counts["call_all"] == 70
    assert sum(count for name, count in counts.items() if name.startswith("f")) == 35 * (16000 + 16001)
