"""`submit`, `worker` and `retry`."""

import shlex
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, print_json, workspace
from magallanes.cli.options import Aim, Assignment, Terms
from magallanes.cli.signals import on_signal
from magallanes.cli.status import summary

if TYPE_CHECKING:
    from magallanes.storage.runs import RunRow


def submit(assignment: Assignment, terms: Terms, aim: Aim, as_json: AsJson = False) -> None:
    """Index the sources and queue a run for the workers. Prints its thread id."""
    from magallanes.runs import submission

    spec, kill, changes = assignment.spec(), aim.kill(), assignment.changes() | terms.changes()
    with workspace() as opened:
        _announce(submission.submit(opened, spec, assignment.thread_id, assignment.fresh, kill, **changes), as_json)


def worker(
    until_empty: Annotated[bool, typer.Option("--until-empty", help="Exit once no run is queued or taken.")] = False,
    as_json: AsJson = False,
) -> None:
    """Execute queued runs, and take over those of dead workers. SIGTERM puts the present run back.

    With --json, it prints a line for each run that it brings to rest.
    """
    from magallanes.runs.worker import Worker

    with workspace() as opened:
        working = Worker(opened, lambda run: print_json(summary(run)) if as_json else None)
        on_signal(lambda name: threading.Thread(target=working.stop, args=[f"Stopped by {name}."]).start())
        working.work(until_empty)


def retry(thread_id: ThreadId, terms: Terms, as_json: AsJson = False) -> None:
    """Put a dead, paused or interrupted run on the queue. It keeps the work that it has done."""
    from magallanes.runs import submission

    changes = terms.changes()
    with workspace() as opened:
        _announce(submission.retry(opened, thread_id, **changes), as_json)


def _announce(run: "RunRow", as_json: bool) -> None:
    print(f"The run is {run.status}. Follow it with: magallanes status {shlex.quote(run.thread_id)}", file=sys.stderr)
    if as_json:
        print_json(summary(run))
    else:
        print(run.thread_id)
