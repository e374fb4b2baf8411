"""Launchers that change the surroundings of a recording."""
import re
import subprocess

import pytest

# So small a limit on the size of files rules out a memfd.
SYSTEM_V = ["prlimit", "--fsize=16000000"]


def in_namespaces(kind: str, setup: str = "true") -> list[str]:
    command = ["unshare", "--map-root-user", kind, "sh", "-c", f'{setup} && exec "$@"', "sh"]
    probe = subprocess.run([*command, "true"], cwd="/", capture_output=True, text=True)
    if re.search("not permitted|[Pp]ermission denied|Read-only|No space left", probe.stderr):
        pytest.skip(f"this machine allows no private namespace: {probe.stderr.strip()}")
    assert probe.returncode == 0, probe.stderr
    return command
