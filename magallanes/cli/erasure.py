"""`forget` and `prune`."""

import sys
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, open_service, print_json
from magallanes.cli.completion import run_ids
from magallanes.cli.options import Yes, duration
from magallanes.errors import InputError, ServiceError
from magallanes.text import clean, counted

if TYPE_CHECKING:
    from magallanes.service.erasure import Erased, ForgetRequest, Forgotten


def forget(
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Everything of a user of this tenant.")] = None,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="A run, and what was remembered from it.", autocompletion=run_ids)
    ] = None,
    record: Annotated[str | None, typer.Option(metavar="ID", help="A memory, with its versions and copies.")] = None,
    pending: Annotated[bool, typer.Option("--pending", help="Only what services still have to delete.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete a user, a run or a memory for good, with all that was derived from it."""
    if pending and (run is not None or record is not None):
        raise InputError("--pending finishes earlier erasures, so it takes no --run or --record.")
    request = None if pending else _request(user, run, record)
    with open_service(user) as service:
        if request and not yes:
            _confirm(service.erasure.preview(request))
        forgotten = service.erasure.forget(request) if request else service.erasure.finish_forgetting()
    _print_forgotten(forgotten, as_json)
    if forgotten.traces_waiting:
        message = f"The database is done, but Langfuse still holds {counted(forgotten.traces_waiting, 'trace')}."
        raise ServiceError(message, code="traces_undeleted", user=service.owner.user)
    if forgotten.responses_waiting:
        left = counted(forgotten.responses_waiting, "response")
        message = f"The database is done, but the model's provider still stores {left}."
        raise ServiceError(message, code="responses_undeleted", user=service.owner.user)


def prune(
    older_than: Annotated[str, typer.Option(metavar="D", help="Since a run was done or cancelled, such as 30d.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove old runs and expired memory. Their stored reports go too, and report files stay."""
    from rich.filesize import decimal

    from magallanes.service.erasure import PruneRequest

    request = PruneRequest(older_than=timedelta(seconds=duration(older_than, "--older-than")), dry_run=dry_run)
    with open_service() as service:
        pruned = service.erasure.prune(request)
    if as_json:
        print_json(asdict(pruned))
    else:
        what = f"{counted(len(pruned.runs), 'run')} and {counted(pruned.memories, 'expired record')}"
        print(f"{'Would remove' if dry_run else 'Removed'} {what}, freeing about {decimal(pruned.bytes)}.")


def _request(user: str | None, run: str | None, record: str | None) -> "ForgetRequest":
    from magallanes.service.erasure import ForgetRequest

    if [user, run, record].count(None) != 2:
        raise InputError("Say what to forget with one of --user NAME, --run ID and --record ID.")
    if run is not None:
        return ForgetRequest(what="run", id=run)
    if record is not None:
        return ForgetRequest(what="record", id=record)
    return ForgetRequest(what="user")


def _confirm(erased: "Erased") -> None:
    """Show what would go, and raise unless the person agrees."""
    if not any(erased.counts.values()):
        return
    print(_describe(erased, "This will erase"), file=sys.stderr)
    if not sys.stdin.isatty():
        raise InputError("Nothing was erased. To go ahead without a terminal, add --yes.")
    typer.confirm("This cannot be undone. Erase?", abort=True, err=True)


def _print_forgotten(forgotten: "Forgotten", as_json: bool) -> None:
    erased = forgotten.erased
    if as_json:
        traces = {"traces": forgotten.traces_deleted, "traces_waiting": forgotten.traces_waiting}
        print_json({**erased.counts, **traces, "unfinished": erased.unfinished, "out_of_reach": erased.out_of_reach})
        return
    print(_describe(erased, "Erased"))
    if forgotten.traces_deleted:
        print(f"Asked Langfuse to delete {counted(forgotten.traces_deleted, 'trace')}.")


def _describe(erased: "Erased", verb: str) -> str:
    rows = [f"{count:>9,}  {table}" for table, count in erased.counts.items() if count]
    if not rows:
        return "There is nothing to erase in the database."
    unfinished = ", ".join(f"{thread_id} ({status})" for thread_id, status in erased.unfinished.items())
    lines = [f"{verb} the unfinished work of: {unfinished}"] if unfinished else []
    lines += [f"{verb}:", *rows]
    if erased.runs:
        lines.append(f"Runs, with their traces: {', '.join(erased.runs)}")
    if erased.stripped:
        lines.append(f"Runs that keep their reports but lose their saved work and traces: {', '.join(erased.stripped)}")
    if erased.scrubbed:
        kept = ", ".join(erased.scrubbed)
        lines.append(f"Runs that keep their work, but lose sent traces and what their logs quote of it: {kept}")
    lines += ["Out of reach:", *(f"  {place}" for place in erased.out_of_reach)]
    return clean("\n".join(lines))
