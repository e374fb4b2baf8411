"""An emulated board: Debian's ARM kernel under qemu-system, with BusyBox, Dropbear and a libc."""
import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .paths import BUILD, ROOT
from .process import TIME_LIMIT_S, Environment, Result, Word, run, started
from .tracer import Tracer

HOST = "board"  # Its name in the ssh configuration. The users are root and pi.
ARM64 = "qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off"
EMULATORS = {"armhf": "qemu-system-arm -M virt,highmem=off -cpu cortex-a15",
             "arm64": ARM64, "arm64-16k": ARM64}
# The guest's clock then advances by a nanosecond for each instruction.
COUNTING = ("-icount", "shift=0")
# With two, qemu 7.2 can go on running old code on one CPU after the other has patched it. The kernel patches
# its scheduler whenever perf starts or stops, and then panics now and then.
ONE_CPU = ("-smp", "1")


@dataclass(frozen=True)
class Login:
    folder: Path
    port: int  # The server's, on 127.0.0.1.

    @property
    def ssh(self) -> list[str]:
        """The command to put before "board" or "pi@board". Each use makes a connection of its own."""
        return ["ssh", "-F", str(self.folder / "ssh_config")]

    def make_key(self, user: str) -> None:
        """Writes the client's configuration. The server is to accept key.pub."""
        folder = self.folder
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], folder).check()
        (folder / "ssh_config").write_text(
            f"Host {HOST}\n  HostName 127.0.0.1\n  Port {self.port}\n  User {user}\n  BatchMode yes\n"
            f'  IdentityFile "{folder}/key"\n  IdentitiesOnly yes\n  IdentityAgent none\n  LogLevel ERROR\n'
            f'  UserKnownHostsFile "{folder}/known_hosts"\n  StrictHostKeyChecking accept-new\n')

    def remote(self, host: str = HOST) -> list[str]:
        """The options that take tracer there."""
        return ["--ssh", shlex.join(self.ssh), "--remote", host]


class Guest(Login):
    @property
    def _shared_ssh(self) -> list[str]:
        return [*self.ssh, "-S", "control"]  # Relative, since a socket's path must be short.

    def remote_without_login(self, folder: Path) -> list[str]:
        """As `remote`, over the connection that is already open, for a command that runs in `folder`."""
        control = os.path.relpath(self.folder / "control", folder)
        return ["--ssh", shlex.join([*self.ssh, "-S", control]), "--remote", HOST]

    def shell(self, script: str, stdin: bytes = b"") -> Result:
        """Runs as root, over a connection that is already open."""
        return run([*self._shared_ssh, HOST, script], self.folder, stdin=stdin)

    def install(self, package: str, architecture: str) -> None:
        """Gives the guest the programs and libraries of one of Debian's packages."""
        fetched = run([ROOT / "scripts/guest-program", package, architecture], self.folder, time_limit_s=900)
        copy = self.folder / package
        shutil.copytree(fetched.check().out.strip(), copy, symlinks=True, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("share"))
        self.shell(f"tar -c -C {shlex.quote(str(copy))} . | tar -x -C /").check()

    def native_tracer(self, triple: str) -> Path:
        """The tool from `make board-TRIPLE`, where the guest sees it."""
        built, copy = BUILD / "boards" / triple, self.folder / triple
        if not copy.exists():
            assert (built / "tracer-static").exists(), f"run make board-{triple}"
            shutil.copytree(built / "lib", copy / "lib")
            shutil.copy(built / "tracer-static", copy / "tracer")
            self.shell(shlex.join(["cp", "-r", str(copy), "/"])).check()
        return Path("/", triple, "tracer")


@dataclass(frozen=True)
class GuestTracer(Tracer):
    """Records in a guest, with its native tracer. The other commands read that trace on the host."""
    guest: Guest = field(kw_only=True)
    triple: str = field(kw_only=True)

    def run(self, *words: Word, env: Environment = None, stdin: bytes = b"") -> Result:
        if words[0] != "record":
            return super().run(*words, env=env, stdin=stdin)
        command = ["env", *map("=".join, (env or {}).items()), self.guest.native_tracer(self.triple), *words]
        # With `exit`, the shell stays to turn a signal into a status.
        script = f"cd {shlex.quote(str(self.folder))} && {shlex.join(map(str, command))}; exit $?"
        return self.guest.shell(script, stdin)


@dataclass(frozen=True)
class RemoteTracer(Tracer):
    """Records on a guest with --remote."""
    guest: Guest = field(kw_only=True)

    def run(self, *words: Word, env: Environment = None, stdin: bytes = b"") -> Result:
        remote = self.guest.remote() if words[0] in ("record", "doctor") else []
        return super().run(words[0], *remote, *words[1:], env=env, stdin=stdin)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _prepare(guest: Guest, image: Path) -> None:
    """Makes a key for this boot alone, and adds it and /init to the image."""
    folder = guest.folder
    guest.make_key("root")
    shutil.copy(Path(__file__).with_name("guest_init"), folder / "init")
    shutil.copy(image / "root.cpio", folder)
    run(["cpio", "--create", "--append", "--format=newc", "--file=root.cpio"], folder,
        stdin=b"init\nkey.pub\n").check()


def _wait_for(path: Path, text: str, child: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + TIME_LIMIT_S
    while text not in (shown := path.read_text(errors="replace")):
        assert child.poll() is None and time.monotonic() < deadline, f"{child.args!r} shows:\n{shown[-3000:]}"
        time.sleep(0.05)


@contextlib.contextmanager
def once_ready(command: list[Word], log: Path, text: str) -> Iterator[None]:
    command = ["setpriv", "--pdeathsig", "KILL", *command]  # It must end even if we are killed.
    with log.open("wb") as output, started(command, log.parent, stdout=output, stderr=output) as child:
        _wait_for(log, text, child)
        yield


@contextlib.contextmanager
def booted(board: str, folder: Path, shared: Path, options: Sequence[str] = ()) -> Iterator[Guest]:
    """`shared` has the same path in the guest, and must hold `folder`. The guest can reach no network."""
    fetched = run([ROOT / "scripts/guest-image", board], folder, time_limit_s=900).check()
    image = Path(fetched.out.strip())
    guest = Guest(folder, free_port())
    _prepare(guest, image)
    emulator: list[Word] = [
        *EMULATORS[board].split(), *ONE_CPU, *options, "-m", "768", "-nographic", "-no-reboot",
        "-kernel", image / "vmlinuz", "-initrd", "root.cpio",
        "-append", f"console=ttyAMA0 loglevel=5 panic=-1 cryptomgr.notests shared={shared}",
        "-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{guest.port}-:22",
        "-device", "virtio-net-device,netdev=net",
        "-fsdev", f"local,id=shared,path={shared},security_model=none",
        "-device", "virtio-9p-device,fsdev=shared,mount_tag=shared"]
    connection: list[Word] = [*guest._shared_ssh, "-M", HOST, "echo connected; exec sleep 1000000"]
    with once_ready(emulator, folder / "console", "The guest is ready"), \
            once_ready(connection, folder / "connection", "connected"):
        yield guest
