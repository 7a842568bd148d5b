"""`prune`."""

from dataclasses import asdict
from datetime import timedelta
from typing import Annotated

import typer

from magallanes.cli.app import AsJson, database, print_json
from magallanes.cli.options import duration
from magallanes.text import counted


def prune(
    older_than: Annotated[str, typer.Option(metavar="D", help="Since a run was done or cancelled, such as 30d.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove old runs and expired memory. Report files stay."""
    from rich.filesize import decimal

    from magallanes.runs import prune as housekeeping

    age = timedelta(seconds=duration(older_than, "--older-than"))
    with database() as db:
        pruned = housekeeping.prune(db, age, dry_run)
    if as_json:
        print_json(asdict(pruned))
    else:
        what = f"{counted(len(pruned.runs), 'run')} and {counted(pruned.memories, 'expired record')}"
        print(f"{'Would remove' if dry_run else 'Removed'} {what}, freeing about {decimal(pruned.bytes)}.")
