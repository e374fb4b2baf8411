"""A real server under load, which was neither built nor started for tracing."""
import re
import subprocess

import pytest

from harness import process
from harness.attaching import attached, may_attach
from harness.redis import SOCKET, redis_server

pytestmark = [pytest.mark.release_only, may_attach]


def private_kilobytes(pid):
    with open(f"/proc/{pid}/status") as status:
        return int(re.findall(r"RssAnon:\s*(\d+)", status.read())[0])


@pytest.mark.parametrize("rounds", [3, pytest.param(200, marks=pytest.mark.exhaustive)])
def test_clients_notice_nothing_and_the_server_does_not_grow(tracer, rounds):
    # It ends at the first error.
    load = ["redis-benchmark", "-s", SOCKET, "-l", "-q", "-c", "8", "-t", "set,get,incr", "-r", "100"]
    with redis_server(tracer.folder) as server, \
            process.started(load, tracer.folder, stdout=subprocess.DEVNULL) as clients:
        sizes = []
        for _ in range(rounds + 2):
            with attached(tracer, server.pid, "-P", "."):
                server.ask("ECHO", "here")
            assert tracer.call_counts()["echoCommand"] == 1
            sizes.append(private_kilobytes(server.pid))
        assert clients.poll() is None
        assert "errorstat_" not in server.ask("INFO", "errorstats")
    assert max(sizes[2:]) - sizes[1] < 1024, sizes


def test_a_trigger_finds_one_slow_command(tracer):
    with redis_server(tracer.folder) as server:
        server.ask("DEBUG", "POPULATE", "100000")
        with attached(tracer, server.pid, "-P", "Command$", "--no-libcall", "--ring", "64K",
                      "-T", "keysCommand@time=1ms,snapshot"):
            server.ask("KEYS", "*none*")
            server.ask("-r", "5000", "PING")
    counts = tracer.call_counts()
    assert counts["keysCommand"] == 1 and counts["pingCommand"] < 5000
