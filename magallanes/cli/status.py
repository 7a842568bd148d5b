"""`status`."""

import shutil
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, app, database, print_json
from magallanes.text import Json, clip, one_line

if TYPE_CHECKING:
    from magallanes.storage.runs import RunRow


def summary(run: "RunRow") -> Json:
    fields = ("thread_id", "status", "attempt", "turns", "tokens", "report", "reason")
    return {name: getattr(run, name) for name in fields} | {name: run.spec[name] for name in ("model", "brief")}


@app.command()
def status(
    thread_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A run. Without one, list all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where a run stands, or list the runs."""
    from magallanes.storage.runs import Runs

    with database() as db:
        runs = Runs(db)
        found = [summary(run) for run in runs.observed([runs.get(thread_id)] if thread_id else runs.all())]
    if as_json:
        print_json(found[0] if thread_id else found)
    elif thread_id:
        for name, value in found[0].items():
            if value not in (None, ""):
                print(f"{name:<10} {clip(one_line(str(value)), 400)}")
    elif found:
        width = max(len(run["thread_id"]) for run in found)
        columns = max(shutil.get_terminal_size().columns, width + 60)
        row = f"{{thread_id:<{width}}}  {{status:<11}}  {{attempt:>7}}  {{turns:>5}}  {{tokens:>9}}  {{brief}}"
        print(row.format_map({name: name.upper() for name in found[0]} | {"thread_id": "ID"}))
        for run in found:
            print(clip(row.format_map(run | {"brief": one_line(run["brief"])}), columns))
    else:
        print("No runs yet. Start one with `magallanes run`.")
