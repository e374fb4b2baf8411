"""Makes the pictures in docs/pictures/ from a trace of examples/shop.c. `make pictures` runs it."""
import html
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.browser import Browser, started_browser
from harness.paths import ROOT, TRACER
from harness.process import run
from harness.terminal import in_terminal
from harness.tracer import Tracer

PICTURES = ROOT / "docs/pictures"
PAPER, INK = "#14171c", "#e4e8ee"
HUES = ["#7d8794", "#ff8174", "#7fd88f", "#efc35f", "#5b8fe0", "#d19bf0", "#5fd0dd", INK]
CELL_WIDTH, CELL_HEIGHT, PADDING = 9, 18, 12


def styled_cells(screen: str) -> Iterator[str]:
    """Turns tmux's text and escape codes into HTML."""
    color, flags = INK, set[int]()
    for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", screen, re.S):
        for code in [] if character else [int(code or 0) for code in codes.split(";")]:
            if code in (0, 39) or code // 10 in (3, 9):
                color = INK if code in (0, 39) else HUES[code % 10]
            flags = flags | {code} if code else set()
        if character == "\n":
            yield "<br>"
        elif character:
            paint = f"color:{PAPER};background:{color};padding-bottom:1px" if 7 in flags else f"color:{color}"
            weight = ";font-weight:bold" * (1 in flags) + ";opacity:.55" * (2 in flags)
            yield f'<span style="{paint}{weight}">{html.escape(character)}</span>'


def save(browser: Browser, path: Path) -> None:
    browser.save_picture(path)
    run(["pngquant", "--force", "--strip", "--nofs", "--output", path, "128", path], ROOT).check()


def save_screen(browser: Browser, screen: str, size: tuple[int, int], path: Path) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".html") as page:
        page.write(f"""<!DOCTYPE html><meta charset="utf-8"><style>
            body {{ margin: {PADDING}px; overflow: hidden; background: {PAPER}; white-space: pre;
                    font: 15px/{CELL_HEIGHT}px "DejaVu Sans Mono" }}
            span {{ display: inline-block; width: {CELL_WIDTH}px; height: {CELL_HEIGHT}px;
                    vertical-align: top }}
            </style><body>{"".join(styled_cells(screen))}""")
        page.flush()
        browser.emulate(size[0] * CELL_WIDTH + 2 * PADDING, size[1] * CELL_HEIGHT + 2 * PADDING)
        browser.driver.get(Path(page.name).as_uri())
        save(browser, path)


def picture_terminal(browser: Browser, folder: Path) -> None:
    size = (100, 22)
    replay = "tracer replay -d shop.data -F main -D 4 --no-libcall --no-event"
    script = f"PATH={TRACER.parent}:$PATH; echo '$ {replay}'; {replay} --color yes | head -n 21 | head -c -1"
    with in_terminal(["sh", "-c", f"{script}; exec cat"], folder, size=size) as terminal:
        terminal.wait_for("reserve_stock")
        save_screen(browser, terminal.screen(with_styles=True), size, PICTURES / "tree.png")
    with in_terminal([TRACER, "tui", "--no-event"], folder, size=size) as terminal:
        terminal.wait_for("handle_order")
        terminal.press("/ handle Enter e / reserve Enter", until="^ reserve_stock · shop")
        save_screen(browser, terminal.screen(with_styles=True), size, PICTURES / "tui.png")


def picture_page(browser: Browser, tracer: Tracer) -> None:
    page = tracer.folder / "page.html"
    tracer.output("view", "--no-open", "--no-sched-preempt", "-o", page)
    browser.emulate(1280, 900)
    browser.open(page)
    browser.click("tbody tr:nth-child(3)")
    save(browser, PICTURES / "page.png")


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        tracer = Tracer(Path(folder))
        tracer.build(ROOT / "examples/shop.c", "cc -g -pg -pthread")
        tracer.record("./shop")
        tracer.record("-a", "-d", "shop.data", "./shop")
        with started_browser() as browser:
            picture_terminal(browser, tracer.folder)
            picture_page(browser, tracer)


if __name__ == "__main__":
    main()
