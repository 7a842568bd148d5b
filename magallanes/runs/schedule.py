"""Has the workers keep a report current.

A run with a schedule always has exactly one job: the one at work, or else its next refresh, which is deferred in the
transaction that concludes the last. So refreshes neither get lost nor overlap, and missed ones do not add up.
"""

from datetime import timedelta
from pathlib import Path

from magallanes.calls.kill_switch import Kill
from magallanes.errors import InputError
from magallanes.models.prices import require_prices
from magallanes.runs import queue
from magallanes.runs.sources import require_folders
from magallanes.runs.workspace import Workspace
from magallanes.settings import OWN_MODEL
from magallanes.sources.selection import OWN
from magallanes.storage.database import Database
from magallanes.storage.jobs import Jobs
from magallanes.storage.runs import Run, Runs, Schedule
from magallanes.storage.spec import SpecChanges


def start(workspace: Workspace, thread_id: str, every: float, changes: SpecChanges, kill: Kill | None) -> Run:
    """Have a report refreshed now, and then every so many seconds. The run may be at work meanwhile."""
    with workspace.connect() as db:
        runs, jobs = Runs(db), Jobs(db)
        jobs.install()
        with db.transaction():
            runs.hold_state(thread_id)
            run = runs.get(thread_id)
            _require_fit_for_workers(run)
            require_prices(run.spec.models, workspace.settings, changes.max_cost)
            if changes.out:
                Path(changes.out).parent.mkdir(parents=True, exist_ok=True)  # a worker creates no folders
            runs.amend(thread_id, changes)
            checked = run.schedule.checked if run.schedule else None
            runs.set_schedule(thread_id, Schedule(every=every, due=db.now(), checked=checked))
            if run.job is None or jobs.withdraw_refresh(run):
                queue.defer_refresh(db, run, kill=kill)
        return runs.get(thread_id)


def advance(db: Database, run: Run, problem: str) -> None:
    """Note how a job went, and defer the next refresh to the first of its times that is still to come."""
    assert run.schedule
    now, every = db.now(), timedelta(seconds=run.schedule.every)
    due = run.schedule.due + every * ((now - run.schedule.due) // every + 1)
    checked = now if run.status == "done" and not problem else run.schedule.checked
    Runs(db).set_schedule(run.thread_id, Schedule(every=run.schedule.every, due=due, checked=checked, problem=problem))
    Runs(db).set_failures(run.thread_id, 0)
    queue.defer_refresh(db, run, due)


def _require_fit_for_workers(run: Run) -> None:
    if run.status == "cancelled" or run.cancel_requested:
        message = f"Run {run.thread_id} is cancelled, so there is no report to keep current."
        raise InputError(message, code="wrong_state", thread_id=run.thread_id)
    own = [name for name in run.spec.services + run.spec.models if name.startswith((OWN, OWN_MODEL))]
    if own:
        raise InputError(f"A worker cannot use {own[0]}, which is a Python object. Have your program refresh this run.")
    require_folders(run)
