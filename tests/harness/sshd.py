"""OpenSSH's server on loopback, which makes this machine a board for the user who runs the tests."""
import contextlib
import getpass
import os
from collections.abc import Iterator
from pathlib import Path

from .guest import Login, free_port, once_ready
from .process import run


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Login]:
    """The board's TMPDIR is `folder`."""
    login = Login(folder, free_port())
    login.make_key(getpass.getuser())
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key"], folder).check()
    (folder / "sshd_config").write_text(
        f'ListenAddress 127.0.0.1:{login.port}\nHostKey "{folder}/host_key"\nPidFile none\nStrictModes no\n'
        f'AuthorizedKeysFile "{folder}/key.pub"\nAuthenticationMethods publickey\nPermitUserRC no\n'
        f'KexAlgorithms curve25519-sha256\nSetEnv "TMPDIR={folder}" "HOME={folder}"\n')
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Made at boot where the service is enabled.
    with once_ready(["/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"], folder / "log",
                    "listening"):
        yield login
