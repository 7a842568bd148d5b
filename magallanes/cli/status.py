"""`status`."""

import shutil
import sys
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from magallanes.cli.app import AsJson, database, print_json
from magallanes.errors import InputError
from magallanes.text import Json, clip, counted, one_line

if TYPE_CHECKING:
    from magallanes.storage.runs import RunRow


def summary(run: "RunRow") -> Json:
    fields = ("thread_id", "status", "attempt", "turns", "tokens", "report", "reason")
    return {
        **{name: getattr(run, name) for name in fields},
        "cost": round(run.cost, 6),
        "deadline": run.deadline.isoformat() if run.deadline and run.status == "waiting" else None,
        **{name: run.spec[name] for name in ("model", "brief")},
    }


def status(
    thread_id: Annotated[str | None, typer.Argument(metavar="ID", help="A run. Without one, list all.")] = None,
    state: Annotated[str | None, typer.Option("--state", metavar="STATE", help="List only runs in this state.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where a run stands, or list the runs."""
    from magallanes.storage.runs import Runs, Status

    if state is not None and state not in get_args(Status):
        raise InputError(f"There is no state {state!r}. Choose one of: {', '.join(get_args(Status))}.")
    if state and thread_id:
        raise InputError("--state filters the list of runs. Give either an id or --state.")
    with database() as db:
        runs = Runs(db)
        observed = runs.observed([runs.get(thread_id)] if thread_id else runs.all())
        dead = db.value("SELECT count(*) FROM runs WHERE status = 'dead'")
    found = [summary(run) for run in observed if state in (None, run.status)]
    if as_json:
        print_json(found[0] if thread_id else found)
    elif thread_id:
        for name, value in _readable(found[0]).items():
            if value not in (None, ""):
                print(f"{name:<10} {clip(one_line(str(value)), 400)}")
    elif found:
        _print_table([_readable(run) for run in found], "reason" if state == "dead" else "brief")
    else:
        print(f"No run is {state}." if state else "No runs yet. Start one with `magallanes run`.")
    if dead and state != "dead":
        print(f"Warning: {counted(dead, 'dead run')}. See why with: magallanes status --state dead", file=sys.stderr)


def _readable(run: Json) -> Json:
    """A model with no known price has no cost to show, which is not the same as being free."""
    return run | {"cost": f"${run['cost']:.4f}" if run["cost"] else ""}


def _print_table(runs: list[Json], last: str) -> None:
    width = max(len("ID"), *(len(run["thread_id"]) for run in runs))
    columns = max(shutil.get_terminal_size().columns, width + 72)
    row = f"{{thread_id:<{width}}}  {{status:<11}}  {{attempt:>7}}  {{turns:>5}}  {{tokens:>9}}  {{cost:>8}}  {{last}}"
    print(row.format_map({name: name.upper() for name in runs[0]} | {"thread_id": "ID", "last": last.upper()}))
    for run in runs:
        print(clip(row.format_map(run | {"last": one_line(run[last])}), columns))
