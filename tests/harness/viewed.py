"""What the tests of the viewers share."""
import base64
import contextlib
import json
import re
import subprocess
import zlib
from collections.abc import Iterator
from typing import Any

from .browser import Browser
from .paths import ROOT
from .process import Environment, started
from .targets import X86_64, Target
from .tracer import Tracer

HOSTILE_NAME = "</script><img src=x onerror=alert(1)>\x1b]2;owned\x07\x1b[31m&amp;"
SHOWN_HOSTILE_NAME = r"</script><img src=x onerror=alert(1)>\x1b]2;owned\x07\x1b[31m&amp;"


def record_hostile_name(tracer: Tracer) -> None:
    """No compiler takes that name, so it replaces another in the built program."""
    stand_in = "f" * len(HOSTILE_NAME)
    program = tracer.build_text("named.c", f"""
        void {stand_in}(void) {{ for (volatile int i = 0; i < 1000000; i++); }}
        int main(void) {{ {stand_in}(); }}""")
    program.write_bytes(program.read_bytes().replace(stand_in.encode(), HOSTILE_NAME.encode()))
    tracer.record("--no-event", "--no-libcall", program)


def record_crowded(tracer: Tracer) -> None:
    program = tracer.build("reading/crowded.c", f"cc -pg -pthread -I{ROOT}/include")
    tracer.record("--no-sched", "--no-libcall", program)


def record_with_gap(tracer: Tracer) -> None:
    """Tracing is off for most of `main`."""
    tracer.record("--no-sched", "--no-libcall", tracer.build_text("gap.c", """
        #include <tracer.h>
        #include <unistd.h>
        void seen(void) {}
        int main(void) { seen(); tracer_off(); usleep(50000); tracer_on(); seen(); }
        """, f"cc -pg -I{ROOT}/include"))


def record_crash(tracer: Tracer) -> None:
    """A child crashes in `fault`, while its parent waits and then ends well."""
    tracer.record("--no-sched", "--no-libcall", tracer.build_text("crash.c", """
        #include <sys/wait.h>
        #include <unistd.h>
        void fault(volatile int* nowhere) { *nowhere = 1; }
        void leave(void) { _exit(0); }
        int main(void) { if (!fork()) fault(0); wait(0); leave(); }"""))


def record_scenes(tracer: Tracer, *options: str, target: Target = X86_64) -> str:
    """Each `wait_NAME` waits for a thread in `hold_NAME`. Returns what the program prints."""
    return tracer.record(*options, tracer.build("locks/pthreads.c", "cc -O1 -pg -pthread", target)).out


def record_deadlock(tracer: Tracer) -> None:
    """Workers wait for `compactor`. Then `evictor` and `reporter` block each other."""
    tracer.record("--no-sched", tracer.build(ROOT / "examples/cache.c", "cc -pg -pthread"), "deadlock")


def report_cells(tracer: Tracer, fields: str, *options: str) -> dict[str, list[str]]:
    """The cells of `report` by function, in its order, spaced and grouped as the viewers show them."""
    count = len(fields.split(","))
    rows = {}
    for line in tracer.output("report", "-f", fields, *options).splitlines()[2:]:
        if not line or line.startswith("#"):  # Whether there is a note depends on the machine's speed.
            continue
        cells = [re.sub(" +", " ", line[12 * column:12 * column + 12].strip()) for column in range(count)]
        rows[line[12 * count + 2:]] = [f"{int(cell):,}" if cell.isdigit() else cell for cell in cells]
    return rows


def page_data(tracer: Tracer, *options: str) -> Any:
    [packed] = re.findall(r'<script id="data"[^>]*>([^<]*)', tracer.output("view", "-o", "-", *options))
    return json.loads(zlib.decompress(base64.b64decode(packed)))


@contextlib.contextmanager
def served(tracer: Tracer, *options: str, env: Environment = None) -> Iterator[tuple[str, int]]:
    """Runs `view --serve`, and gives its address and pid. It starts a browser only if `env` names one."""
    command = [str(tracer.path), "view", "--serve", *options, *([] if env else ["--no-open"])]
    with started(command, tracer.folder, env, stdout=subprocess.PIPE) as server:
        assert server.stdout
        address = server.stdout.readline().decode().strip()
        assert address, f"{command} exits {server.wait()}"
        yield address, server.pid


@contextlib.contextmanager
def shown_served(browser: Browser, tracer: Tracer, *options: str) -> Iterator[str]:
    """Opens the served page, and leaves it before its server ends."""
    with served(tracer, *options) as (address, _):
        try:
            browser.open(address)
            browser.wait_until_loaded()
            yield address
        finally:
            browser.driver.get("about:blank")


def table(browser: Browser) -> dict[str, list[str]]:
    rows = browser.evaluate("[...document.querySelectorAll('tbody tr[aria-selected]')]"
                            ".map((row) => [...row.cells].map((cell) =>"
                            "    cell.firstChild?.title || cell.textContent))")
    return {name: numbers for name, *numbers, _ in rows}


def caption(browser: Browser) -> str:
    return browser.text("section:not([hidden]) .caption")
