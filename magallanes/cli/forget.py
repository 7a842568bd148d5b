"""`forget`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, print_json, workspace
from magallanes.errors import InputError, ServiceError
from magallanes.text import clean, counted

if TYPE_CHECKING:
    from magallanes.runs.forget import Erased

_RETRY = "magallanes forget --pending"


def forget(
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Everything of a user of this tenant.")] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="A run, and what was remembered from it.")] = None,
    record: Annotated[str | None, typer.Option(metavar="ID", help="A memory, with its versions and copies.")] = None,
    pending: Annotated[bool, typer.Option("--pending", help="Only the traces that still wait for Langfuse.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a user, a run or a memory for good, with all that was derived from it."""
    if sum(it is not None for it in (user, run, record)) != 1 and not (pending and run is record is None):
        raise InputError("Say what to forget with one of --user NAME, --run ID and --record ID.")
    if pending and (run or record):
        raise InputError("--pending finishes earlier erasures, so it takes no --run or --record.")
    from magallanes.runs.forget import Erased, Eraser
    from magallanes.tracing import deletion

    with workspace(user=user) as opened, opened.connect() as db:
        eraser, erased, notice = Eraser(db, opened.settings), Erased(), opened.progress.notice

        def erase(rehearse: bool) -> Erased:
            if run is not None:
                return eraser.run(run, rehearse)
            return eraser.user(rehearse) if record is None else eraser.record(record, rehearse)

        if not pending:
            if not yes:
                _ask(erase(rehearse=True))
            erased = erase(rehearse=False)
        try:
            traces = deletion.deliver(db, opened.settings)
        except ServiceError as error:
            traces = 0
            notice(db.mask(str(error)))
        waiting = deletion.waiting(db)
    if as_json:
        print_json({**erased.counts, "traces": traces, "traces_waiting": waiting, "out_of_reach": erased.out_of_reach})
    else:
        print(_describe(erased, "Erased"))
        if traces:
            print(f"Asked Langfuse to delete {counted(traces, 'trace')}.")
    if waiting:
        whose = "" if user is None else " --user NAME"
        raise ServiceError(
            f"The database is done, but Langfuse still holds {counted(waiting, 'trace')}. "
            f"With the LANGFUSE_ settings that sent them, run: {_RETRY}{whose}"
        )


def _ask(erased: "Erased") -> None:
    if not any(erased.counts.values()):
        return
    print(_describe(erased, "This will erase"), file=sys.stderr)
    if not sys.stdin.isatty():
        raise InputError("Nothing was erased. To go ahead without a terminal, add --yes.")
    typer.confirm("This cannot be undone. Erase?", abort=True, err=True)


def _describe(erased: "Erased", verb: str) -> str:
    if not (rows := [f"{count:>9,}  {table}" for table, count in erased.counts.items() if count]):
        return "There is nothing to erase in the database."
    lines = [f"{verb}:", *rows]
    if erased.runs:
        lines.append(f"Runs, with their traces: {', '.join(erased.runs)}")
    if erased.stripped:
        lines.append(f"Runs that keep their reports but lose their saved work and traces: {', '.join(erased.stripped)}")
    return clean("\n".join([*lines, "Out of reach:", *(f"  {it}" for it in erased.out_of_reach)]))
