"""`show`."""

import re
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.text import clean

_WIDEST = 100  # columns; longer lines are hard to read
_FOOTNOTE_MARK = re.compile(r"\\.|(`+).*?\1|\[\^(?P<number>\d+)\](?P<colon>:?)", re.DOTALL)  # outside escapes and code


def show(
    thread_id: ThreadId,
    version: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="An earlier version, from 1. Default: the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a run's report. It is laid out for a terminal, and is plain Markdown in a pipe."""
    from magallanes.service.reports import ShowRequest

    with open_service() as service:
        shown = service.reports.show(ShowRequest(thread_id=thread_id, version=version))
    if as_json:
        print_json(asdict(shown))
    elif sys.stdout.isatty():
        _lay_out(clean(shown.markdown))
    else:
        print(clean(shown.markdown), end="")
    if shown.status != "done":
        print(f"The run is {shown.status}. This is what it had published before.", file=sys.stderr)


def _lay_out(markdown: str) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console()
    page = Markdown(_FOOTNOTE_MARK.sub(_as_number, markdown), code_theme="ansi_dark", hyperlinks=False)
    console.print(page, width=min(console.width, _WIDEST))


def _as_number(found: re.Match[str]) -> str:
    """Rich knows no footnotes, so a mark becomes a number in brackets, and a definition a paragraph after one."""
    if not found["number"]:
        return found[0]
    is_definition = found["colon"] and found.string[found.start() - 1] == "\n"
    return rf"**\[{found['number']}\]**" if is_definition else rf"\[{found['number']}\]{found['colon']}"
