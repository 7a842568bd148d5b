"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, database, print_json


def export(
    thread_id: ThreadId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Its suffix chooses the format: .md, .html or .json.")],
    version: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="An earlier version, from 1. Default: the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's report again, in any format, with no new calls."""
    from magallanes.runs import publishing

    path = publishing.checked_destination(out)
    with database() as db:
        written = publishing.export(db, thread_id, path, version)
    if as_json:
        print_json({"thread_id": thread_id, "version": written, "report": path})
    else:
        print(path)
