"""`run`, `resume` and `refresh`."""

import shlex
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from magallanes.cli.app import AsJson, ThreadId, print_json, workspace
from magallanes.cli.options import Aim, Assignment, Sources, Terms
from magallanes.cli.signals import RESUMABLE, on_signal
from magallanes.cli.status import summary
from magallanes.text import clean, counted

if TYPE_CHECKING:
    from magallanes.calls.kill_switch import Kill
    from magallanes.runs.runner import Runner
    from magallanes.runs.workspace import Workspace
    from magallanes.storage.runs import RunRow

_LIMITS = ("--max-tokens N", "--max-cost USD", "--timeout D")


def run(assignment: Assignment, terms: Terms, aim: Aim, as_json: AsJson = False) -> None:
    """Research a brief and write a cited report. The same command continues a stopped run."""
    spec, changes = assignment.spec(), assignment.changes() | terms.changes()
    drive(lambda runner: runner.run(spec, assignment.thread_id, assignment.fresh, **changes), as_json, aim.kill())


def resume(thread_id: ThreadId, *, source: Sources = None, terms: Terms, aim: Aim, as_json: AsJson = False) -> None:
    """Continue a run where it stopped. With --source, the work that is left uses those sources instead."""
    from magallanes.sources.selection import Selection

    changes = (Selection.parse(source, Path.cwd()).model_dump() if source else {}) | terms.changes()
    drive(lambda runner: runner.resume(thread_id, **changes), as_json, aim.kill())


def refresh(thread_id: ThreadId, terms: Terms, aim: Aim, as_json: AsJson = False) -> None:
    """Bring a report up to date with its sources, and show which claims changed."""
    changes = terms.changes()
    drive(lambda runner: runner.refresh(thread_id, **changes), as_json, aim.kill())


def drive(work: Callable[["Runner"], "RunRow"], as_json: bool, kill: "Kill | None" = None) -> None:
    """Run until the work rests, say where it stands, and exit with the matching code."""
    with workspace() as opened:
        run = drive_in(opened, work, as_json, kill)
    report(run, as_json)


def drive_in(
    opened: "Workspace", work: Callable[["Runner"], "RunRow"], as_json: bool, kill: "Kill | None" = None
) -> "RunRow":
    from magallanes.runs.approval import awaited
    from magallanes.runs.equipment import Options
    from magallanes.runs.runner import Runner

    runner = Runner(opened, Options(kill))
    # On a thread, because the signal may have come in the middle of a write to the terminal.
    on_signal(lambda name: threading.Thread(target=runner.stop, args=[f"Stopped by {name}."]).start())
    run = work(runner)
    if run.status == "waiting":
        with opened.connect() as db:
            print(clean(awaited(db, run)), end="", file=sys.stderr if as_json else sys.stdout)
    return run


def report(run: "RunRow", as_json: bool) -> None:
    if run.status == "done":
        usage = f"{counted(run.turns, 'turn')} and {counted(run.tokens, 'token')}"
        print(f"Done in {usage}, with the {clean(run.spec['model'])} model.", file=sys.stderr)
    elif run.status == "waiting":
        thread = shlex.quote(run.thread_id)
        until = f" Decide by {run.deadline:%Y-%m-%d %H:%M %Z}." if run.deadline else ""
        print(f"The run is waiting. {run.reason}{until}", file=sys.stderr)
        print(f"Continue with: magallanes approve {thread}", file=sys.stderr)
        print(f"Or send it back: magallanes reject {thread} --feedback TEXT", file=sys.stderr)
    elif run.status == "cancelled":
        print("The run is cancelled. To start over, use `magallanes run` with --fresh.", file=sys.stderr)
    else:
        print(f"The run is {run.status}. {run.reason}", file=sys.stderr)
        limit = next((f" {it}" for it in _LIMITS if f"higher {it.split()[0]}" in run.reason), "")
        print(f"Continue with: magallanes resume {shlex.quote(run.thread_id)}{limit}", file=sys.stderr)
    if as_json:
        print_json(summary(run))
    elif run.report and run.status != "waiting":
        print(run.report)
    if run.status != "done":
        raise typer.Exit(1 if run.status == "cancelled" else RESUMABLE)
