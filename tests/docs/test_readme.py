"""The README's commands work as written, and the manual names nothing that does not exist."""

import re
import shlex
import shutil
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from labs import CORPUS

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
OPTION = r"--[a-z-]+"


@cache
def tokens(page):
    """A page's blocks, each followed by its inline parts."""
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def examples(language):
    return [token.content for token in tokens(README) if token.type == "fence" and token.info == language]


def code():
    """Every code block and span of the manual."""
    parts = [token.content for page in PAGES for token in tokens(page) if token.type in ("fence", "code_inline")]
    return "\n".join(parts)


def named(command):
    """The word after `command`, wherever the manual's code has it."""
    return set(re.findall(rf"^(?:\$ )?{command} ([\w.-]+)", code(), re.MULTILINE))


def options_by_command():
    """From the command reference, which tests/cli keeps true. A group has the options of all its commands."""
    reference = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    options = {}
    for command, usage in re.findall(r"^## magallanes (\w+).*?```text(.*?)```", reference, re.MULTILINE | re.DOTALL):
        options.setdefault(command, set()).update(re.findall(OPTION, usage))
    return options


def links(page):
    targets = [token.attrGet("href") or token.attrGet("src") for token in tokens(page)]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them."""
    headings = [text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture
def checkout(database_url):
    shutil.copytree(CORPUS, "labs/corpus")


def test_the_commands_run(checkout, cli):
    lines = [shlex.split(line, comments=True) for example in examples("sh") for line in example.splitlines()]
    said = {}
    for args in [words[1:] for words in lines if words[:1] == ["magallanes"]]:
        ended = cli(*args)
        assert ended.returncode == 0, f"{shlex.join(args)}\n{ended.stderr}"
        said[args[0]] = ended.stdout

    assert "Victoria" in Path(said["run"].strip()).read_text(encoding="utf-8")
    assert re.search(r"[1-9]\d* citations? checked", said["verify"])


def test_the_python_example_runs(checkout, capsys):
    [example] = examples("python")
    scope = {}
    exec(example, scope)

    assert scope["result"].status == "done" and "Elcano" in scope["result"].report.read_text(encoding="utf-8")
    assert "Pigafetta" in capsys.readouterr().out


def test_the_make_targets_exist():
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE))
    assert {"demo", "test"} <= named("make") <= targets


def test_the_guides_use_only_commands_and_options_that_exist():
    options = options_by_command()
    lines = re.findall(r"^(?:\$ )?magallanes (\w+)([^#\n]*)", code(), re.MULTILINE)
    assert lines
    for command, arguments in lines:
        assert set(re.findall(OPTION, arguments)) <= options[command], f"{command}{arguments}"


def test_the_modules_exist():
    modules = named("python -m")
    assert modules and [module for module in modules if not find_spec(module)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_resolve(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    assert {ROOT / link for link in links(README)} >= set(PAGES[1:])
