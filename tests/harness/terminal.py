"""A real terminal: a tmux server of our own, with one window."""
import contextlib
import re
import shlex
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .process import Environment, Word, run, started

PATIENCE_S = 60
UNDER_WAY = re.compile(r"Reading \[|Looking\.\.\.")


@dataclass(frozen=True)
class Terminal:
    socket: Path

    def tmux(self, *words: str) -> str:
        return run(["tmux", "-u", "-S", self.socket, *words], self.socket.parent).check().out

    def screen(self, with_styles: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *["-e", "-N"] * with_styles)

    def _is_running(self) -> bool:
        """Whether the window's command has work to do, such as the rest of a frame."""
        shell = self.state("#{pane_pid}")
        with contextlib.suppress(OSError):  # It may end at any moment.
            children = Path(f"/proc/{shell}/task/{shell}/children").read_text().split()
            statuses = (Path(f"/proc/{pid}/stat").read_text() for pid in children)
            return any(status.rpartition(") ")[2][0] in "RD" for status in statuses)
        return False

    def wait_for(self, pattern: str) -> str:
        """Returns the screen once it has a match, and is drawn to the end, and `tui` is not busy."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            screen = self.screen()
            is_ready = re.search(pattern, screen, re.M) and not UNDER_WAY.search(screen)
            if is_ready and not self._is_running() and self.screen() == screen:
                return screen
            assert time.monotonic() < deadline, f"{pattern!r} never came:\n{screen}"
            time.sleep(0.02)

    def press(self, keys: str, until: str) -> str:
        """`keys` are tmux's names, or text, with spaces between them."""
        self.tmux("send-keys", *keys.split())
        return self.wait_for(until)

    def state(self, variables: str) -> str:
        """Such as "#{cursor_flag}"."""
        return self.tmux("display-message", "-p", variables).strip()


@contextlib.contextmanager
def in_terminal(command: Sequence[Word], cwd: Path, env: Environment = None,
                size: tuple[int, int] = (80, 24)) -> Iterator[Terminal]:
    """After the command, the window says `status N`, and `same modes` if it left the terminal's alone."""
    settings = {"LC_ALL": "C.UTF-8", "NO_COLOR": "", "VISUAL": "", **(env or {})}
    # Python's readline exports a size, which curses would take for the window's.
    words = ["env", "-u", "LINES", "-u", "COLUMNS", *map("=".join, settings.items()), *map(str, command)]
    script = (f'trap : INT; modes=$(stty -g); {shlex.join(words)}; echo "status $?"; '
              '[ "$(stty -g)" = "$modes" ] && echo same modes; exec cat')
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(Path(folder, "tmux"))
        with started(["tmux", "-D", "-f", "/dev/null", "-S", terminal.socket], cwd) as server:
            while not terminal.socket.exists():
                assert server.poll() is None, "tmux didn't start"
                time.sleep(0.01)
            terminal.tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", str(cwd),
                          "sh", "-c", script)
            yield terminal
