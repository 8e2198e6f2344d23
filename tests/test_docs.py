"""The manual is true: its examples run, its options exist and its links lead somewhere.

A page's blocks run in order, in an empty folder. Of an `sh` block, the `sysid` and `cc` lines run. A block of any
other language whose first line is a comment with a file name, such as `# arm.toml`, is saved under that name. The other
`python` blocks run, and share their variables.
"""

import glob
import re
import shlex
import subprocess
import sys
import textwrap
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from urllib.parse import unquote

import pytest

from sysid.cli.main import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//|/\*|<!--) ([\w-]+\.\w+)(?: \*/| -->)?\n")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Each one's language, text and first line's number."""
    text = page.read_text(encoding="utf-8")
    return [(m[1], textwrap.dedent(m[2]), text.count("\n", 0, m.start(2)) + 1) for m in BLOCK.finditer(text)]


def commands(code):
    lines = (line.removeprefix("$ ") for line in code.replace("\\\n", " ").splitlines())
    return [line for line in lines if re.match(r"(\.venv/bin/)?sysid |cc ", line)]


def run_sysid(line):
    """In this process, which saves the imports. Patterns and `> file` work as in a shell."""
    words = [path for word in shlex.split(line, comments=True)[1:] for path in sorted(glob.glob(word)) or [word]]
    with ExitStack() as stack:
        if words[-2:-1] == [">"]:
            stack.enter_context(redirect_stdout(stack.enter_context(open(words[-1], "w", encoding="utf-8"))))
            del words[-2:]
        try:
            return main(words)
        except SystemExit as leaving:
            return leaving.code


def run_page(page):
    names = {"__name__": "__main__"}
    for language, code, first in blocks(page):
        if language == "sh":
            for line in commands(code):
                status = subprocess.run(line, shell=True).returncode if line.startswith("cc ") else run_sysid(line)
                assert status == 0, f"{page.name}, block at line {first}: `{line}` ended with status {status}"
        elif named := FILE_NAME.match(code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile("\n" * (first - 1) + code, str(page), "exec"), names)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """Modules that a page generates can be imported from it, and are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@every_page
def test_the_examples_run(page, empty_folder):
    run_page(page)


@pytest.mark.parametrize(
    ("block", "error"),
    [("sh\nsysid derive no-such-arm", AssertionError), ("sh\ncc none.c", AssertionError), ("python\nx", NameError)],
)
def test_a_broken_example_is_noticed(block, error, empty_folder):
    (empty_folder / "page.md").write_text(f"# Page\n\n```{block}\n```\n")
    with pytest.raises(error):
        run_page(empty_folder / "page.md")


@every_page
def test_commands_that_cannot_be_run_have_real_options(page, capsys):
    lines = (line for language, code, _ in blocks(page) if language == "text" for line in commands(code))
    for line in (line for line in lines if line.split()[1] in COMMANDS):
        run_sysid(f"sysid {line.split()[1]} --help")
        options = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert set(re.findall(r"--[\w-]+", line)) <= set(options), line


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The relative ones, each as a path and perhaps a heading's anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = (unquote(target).partition("#") for target in targets if not re.match(r"[a-z]+:", target))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_page
def test_the_links_resolve(page):
    broken = [
        f"{path.name}#{anchor}".rstrip("#")
        for path, anchor in links(page)
        if not (path.is_relative_to(ROOT) and path.exists() and (not anchor or anchor in anchors(path)))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links(PAGES[0])}
    assert not [page.name for page in PAGES[1:] if page not in linked]
