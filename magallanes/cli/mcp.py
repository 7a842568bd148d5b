"""`mcp`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from magallanes.errors import InputError

Root = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Sources and reports stay inside this folder. Default: the current one."),
]


def mcp(root: Root = None) -> None:
    """Let another agent do research, over MCP on stdio. The runs that it starts go on after it has gone."""
    if root is None and Path.cwd() == Path("/"):  # where desktop clients start their servers
        raise InputError("The current folder is /, which holds every file. Name the documents' folder with --root.")

    from magallanes.mcp.server import serve
    from magallanes.settings import load_settings

    with redirect_stdout(sys.__stdout__):  # the SDK takes over the real stream, and sends stray output to stderr
        serve(load_settings(), (root or Path()).expanduser().resolve())
