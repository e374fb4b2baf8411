"""The documentation agrees with the program, and its pages lead to each other."""
import re

import pytest

from harness.paths import ROOT
from harness.process import run

MANUAL = ROOT / "docs/man"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"
pytestmark = pytest.mark.release_only


def commands(tracer):
    """Each command with its summary."""
    listing = tracer.output("--help").partition("Commands:")[2].partition("\n\n")[0]
    found = dict(re.findall(r"^  (\S+) +(.*)", listing, re.M))
    assert {"record", "replay"} < found.keys()
    return found


def options_in_help(tracer, command):
    terms = re.findall(r"^ {2,6}(-[\w-]+(?:, -[\w-]+)*)", tracer.output(command, "--help"), re.M)
    return set(re.findall(OPTION, " ".join(terms)))


def options_in_tables(page):
    return set(re.findall(OPTION, " ".join(re.findall(r"^\| (`-.*?) \| ", page.read_text(), re.M))))


def pages_for(command):
    """The command's page, and those that it leaves some options to, directly or not."""
    names = [f"tracer-{command}.md", "tracer.md"]
    for name in names:
        section = (MANUAL / name).read_text().partition("\n## Options\n")[2].partition("\n## ")[0]
        names += set(re.findall(r"\]\((tracer[\w-]*\.md)", section)) - set(names)
    return [MANUAL / name for name in names]


def test_each_command_has_a_page_with_an_example(tracer):
    for command, summary in commands(tracer).items():
        text = (MANUAL / f"tracer-{command}.md").read_text()
        assert text.startswith(f"# tracer-{command}\n\n{summary}.\n")
        assert "tracer " in text.partition("\n## Example")[2], f"{command} has no example"
        assert f"(tracer-{command}.md)" in (MANUAL / "tracer.md").read_text()


def test_pages_describe_exactly_the_options_that_exist(tracer):
    offered = {page: set() for page in MANUAL.glob("*.md")}
    for command in commands(tracer):
        options = options_in_help(tracer, command)
        missing = options.difference(*map(options_in_tables, pages_for(command)))
        assert "--help" in options and not missing, f"tracer-{command}.md lacks {missing}"
        for page in pages_for(command):
            offered[page] |= options
    for page, options in offered.items():
        assert not options or not options_in_tables(page) - options, f"{page.name} has unknown options"


def test_pages_convert_to_man_pages(tmp_path):
    for page in MANUAL.glob("*.md"):
        roff = run([ROOT / "scripts/man-page", page, "1.0"], tmp_path).check().out
        shown = run(["mandoc", "-W", "error", "-T", "ascii"], tmp_path, stdin=roff.encode()).check().out
        shown = re.sub(".\b", "", shown)
        assert re.search(rf"^NAME\n +{page.stem} - \w", shown, re.M)
        assert options_in_tables(page) <= set(re.findall(OPTION, shown))


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
    index = (MANUAL / "tracer.md").read_text()
    assert [page.name for page in MANUAL.glob("tracer-*.md") if f"]({page.name}) |" not in index] == []


def test_architecture_names_every_folder():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Folders")[2].partition("```")[0]
    rows = dict(re.findall(r"^\| `(\w+)/`(.*)", table, re.M))
    tops = [top for top in ROOT.iterdir() if not top.name.startswith(("build", "tests", "."))]
    folders = {path.parent.relative_to(ROOT) for top in tops
               for path in top.rglob("*.h") if "node_modules" not in path.parts}
    assert len(folders) > 30
    assert [folder for folder in folders if folder.parts[0] not in rows
            or not all(f"`{part}/`" in rows[folder.parts[0]] for part in folder.parts[1:])] == []


def test_paths_exist():
    """Those in `code` that start with a top-level folder. Words in capitals stand for any name."""
    folders = "|".join(path.name for path in ROOT.iterdir()
                       if path.is_dir() and not re.match(r"build|dist|\.(?!ci)", path.name))
    named = [(page.name, path) for page in PAGES
             for code in re.findall(r"```.*?```|`[^`\n]*`", page.read_text(), re.S)
             for path in re.findall(rf"(?<![\w./-])(?:{folders})/[\w./*+-]*", code)]
    assert ("development.md", "tests/e2e/") in named
    assert [(page, path) for page, path in named
            if not any(ROOT.glob(re.sub("[A-Z]{3,}", "*", path).rstrip("./")))] == []


def test_partial_paths_in_the_guides_for_developers_exist():
    """Such as `page/data.js`, which is named from a folder that the sentence is about."""
    sources = [f"/{path.relative_to(ROOT)}" for top in ROOT.iterdir() if top.name != "build"
               for path in top.rglob("*.*") if "node_modules" not in path.parts]
    text = (ROOT / "docs/development.md").read_text() + (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`(?!build/)([a-z][a-z\d_/]*(?:/|\.(?:cpp|h|S|js|py|mk)))`", text)
    assert "page/data.js" in named
    assert [name for name in named if not any(f"/{name}" in source for source in sources)] == []


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert heading in anchors, f"{page.name} links to {path}#{heading}"
