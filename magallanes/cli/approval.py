"""`approve` and `reject`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, print_json, workspace
from magallanes.cli.options import Terms, read_text
from magallanes.cli.research import drive_in, report
from magallanes.cli.status import summary
from magallanes.text import Json


def approve(
    thread_id: ThreadId,
    *,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Approve this edited plan instead.")] = None,
    terms: Terms,
    as_json: AsJson = False,
) -> None:
    """Approve the plan or the report that a run waits with, and continue the run."""
    _decide(thread_id, terms.changes(), as_json, plan=read_text(plan, "plan", "--plan") if plan else None)


def reject(
    thread_id: ThreadId,
    feedback: Annotated[str, typer.Option(metavar="TEXT", help="What to change, add or drop.")],
    as_json: AsJson = False,
) -> None:
    """Send a plan or a report back. The run redoes what the feedback touches, and waits again."""
    _decide(thread_id, {}, as_json, feedback=feedback)


def _decide(thread_id: str, changes: Json, as_json: bool, **decision: str | None) -> None:
    from magallanes.models.prices import require_price
    from magallanes.runs.approval import Decision, decide
    from magallanes.storage.runs import Runs

    with workspace() as opened:
        with opened.connect() as db:
            require_price(Runs(db).get(thread_id).spec["model"], opened.settings, changes.get("max_cost"))
            run = decide(db, thread_id, Decision(**decision), changes)
        if not run.spec.get("queued"):
            run = drive_in(opened, lambda runner: runner.resume(thread_id, **changes), as_json)
    if run.status != "queued":
        report(run, as_json)
        return
    print(f"{run.reason} The run is queued for a worker.".strip(), file=sys.stderr)
    if as_json:
        print_json(summary(run))
