"""Debian's redis-server, on a socket in the test's folder."""
import contextlib
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import process
from .live import wait_until

SOCKET = "redis.sock"


@dataclass
class Redis:
    pid: int
    folder: Path

    @contextlib.contextmanager
    def client(self) -> Iterator[socket.socket]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(process.TIME_LIMIT_S)
            connection.connect(str(self.folder / SOCKET))
            yield connection

    def ask(self, *words: str) -> str:
        return process.run(["redis-cli", "-s", SOCKET, *words], self.folder).check().out


@contextlib.contextmanager
def redis_server(folder: Path) -> Iterator[Redis]:
    command = ["redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "",
               "--enable-debug-command", "yes"]
    with process.started(command, folder, stdout=subprocess.DEVNULL) as server:
        # Its socket is there before it listens.
        ping = ["redis-cli", "-s", SOCKET, "PING"]
        wait_until(lambda: process.run(ping, folder).status == 0, "redis's start")
        yield Redis(server.pid, folder)
