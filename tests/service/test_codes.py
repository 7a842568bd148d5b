"""Below the front ends a message names no flag and no command. It carries a code, and they word the next step."""

import ast
import re
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

import magallanes
from magallanes.api import remedies as python
from magallanes.cli import remedies as command
from magallanes.errors import Code
from magallanes.mcp import remedies as agent
from magallanes.web import remedies as web

PACKAGE = Path(magallanes.__file__).parent
# These pass flags to other programs.
NOT_OURS = [PACKAGE / name for name in ("storage/server", "storage/conda.py", "sources/ocr/tesseract.py")]
NOT_OURS.append(PACKAGE / "report/formats.py")  # and this one names the installer's
FLAG_OR_COMMAND = re.compile(r"(?<![\w!<-])--[a-z]{3}|(?:`|: )magallanes [a-z]")


def nodes(*without):
    """Every node of the package's code, with its file."""
    for file in PACKAGE.rglob("*.py"):
        if not any(file.is_relative_to(folder) for folder in without):
            yield from ((file, node) for node in ast.walk(ast.parse(file.read_text())))


def test_no_text_below_the_front_ends_names_a_flag_or_a_command():
    texts = [
        (file.name, node.value)
        for file, node in nodes(PACKAGE / "cli", PACKAGE / "api", PACKAGE / "mcp", PACKAGE / "web", *NOT_OURS)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(texts) > 1000
    assert [(name, text) for name, text in texts if FLAG_OR_COMMAND.search(text)] == []


@pytest.mark.parametrize("front_end", [command, python, web, agent], ids=["command", "python", "web", "agent"])
def test_whatever_gives_a_code_gives_the_details_that_its_remedy_names(front_end):
    assert set(front_end.REMEDIES) <= set(get_args(Code))
    checked = 0
    for file, call in nodes():
        if not (isinstance(call, ast.Call) and re.search(r"(Error|notice)$", ast.unparse(call.func))):
            continue
        for argument in [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "code")]:
            if isinstance(argument, ast.Constant) and argument.value in front_end.REMEDIES:
                named = {name for _, name, _, _ in Formatter().parse(front_end.REMEDIES[argument.value]) if name}
                assert named <= {keyword.arg for keyword in call.keywords}, f"{file.name}:{call.lineno}"
                checked += 1
    assert checked > 20
