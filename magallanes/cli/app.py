"""The application, and what its commands share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from magallanes import __version__
from magallanes.cli.completion import run_ids
from magallanes.cli.usage import Commands

if TYPE_CHECKING:
    from magallanes.service.app import Magallanes

app = typer.Typer(cls=Commands, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

ThreadId = Annotated[
    str, typer.Argument(metavar="ID", help="A run's id, the start of it, or its report's path.", autocompletion=run_ids)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"magallanes {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Research a brief and write a cited report. Kill it at any time: the same command continues.

    \b
    To begin:
      magallanes run "YOUR QUESTION" --source FOLDER --out report.html
    """


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, default=str), flush=True)


@contextmanager
def open_service(user: str | None = None, for_approval: TextIO | None = None) -> Iterator["Magallanes"]:
    """The service for this process's settings and folder, with its progress on stderr.

    What waits for approval is printed only if it is given a stream.
    """
    from magallanes.cli.display import Display
    from magallanes.service.app import Magallanes, quieten_libraries
    from magallanes.settings import load_settings

    quieten_libraries()
    settings = load_settings(user=user)
    with Display(for_approval) as display, Magallanes(settings, settings.owner, Path(), display) as service:
        yield service
