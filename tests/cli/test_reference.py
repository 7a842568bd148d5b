"""docs/commands.md is the CLI's own help. After changing a command, run: python tests/cli/test_reference.py"""

from pathlib import Path

import typer
from typer.testing import CliRunner

from magallanes.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"


def paths(command, path=()):
    yield path
    for name, child in getattr(command, "commands", {}).items():
        yield from paths(child, (*path, name))


def reference():
    parts = ["# Commands\n\nThis page is generated from `--help`.\n"]
    for path in paths(typer.main.get_command(app)):
        text = CliRunner().invoke(app, [*path, "--help"], prog_name="magallanes", terminal_width=110).stdout
        parts.append(f"## {' '.join(('magallanes', *path))}\n\n```text\n{text}```\n")
    return "\n".join(parts)


def test_the_reference_is_the_help():
    assert PAGE.read_text(encoding="utf-8") == reference(), __doc__


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
