"""Puts runs on the queue, for the first time or again."""

import shlex
from pathlib import Path
from typing import Any

from magallanes.calls.kill_switch import Kill
from magallanes.calls.stop import StopSignal
from magallanes.errors import InputError
from magallanes.models.prices import require_price
from magallanes.runs import cancellation, queue
from magallanes.runs.creation import Enrolment, owning
from magallanes.runs.equipment import Equipment, Options
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.sources.library import Library
from magallanes.storage.database import Database
from magallanes.storage.runs import RunRow, Runs, lock_name

_PATIENCE = 2  # seconds; a worker may still be letting go of the run


def submit(
    workspace: Workspace,
    spec: Spec,
    thread_id: str | None = None,
    fresh: bool = False,
    kill: Kill | None = None,
    **changes: Any,
) -> RunRow:
    """Index the sources here, where the files are, and leave the rest to a worker."""
    require_price(spec.model, workspace.settings, changes.get("max_cost"))
    if out := changes.get("out"):
        Path(out).parent.mkdir(parents=True, exist_ok=True)  # a worker creates no folders
    with workspace.leased() as db:
        queue.install(db)
        runs, enrolment = Runs(db), Enrolment(db, spec, thread_id, workspace.progress)
        thread_id = enrolment.thread_id
        with owning(db, thread_id, enrolment.assignment):
            index = Index.open(db, workspace.settings, workspace.progress)
            library = Library(index, spec, workspace.settings, enrolment.assignment)
            if library.folders:
                library.sync(workspace.progress)
                index.prepare([folder.collection for folder in library.folders])
            with db.transaction():  # a kill must not leave a run `queued` that no job names
                enrolment.save(db, fresh)
                runs.amend(thread_id, changes)
                if (run := runs.get(thread_id)).status == "queued" and not run.cancel_requested:
                    _queue_afresh(db, thread_id, kill)
                    return runs.get(thread_id)
            equipment = Equipment(workspace, db, run, Options(remote=True), StopSignal())
            if cancellation.settle(equipment.log, equipment.memory):
                raise InputError(f"Run {thread_id} was cancelled. Submit it with --fresh to start over.")
            if run.status != "waiting" and not equipment.hand_back():
                _queue_afresh(db, thread_id, kill)
        return runs.get(thread_id)


def retry(workspace: Workspace, thread_id: str, **changes: Any) -> RunRow:
    """Queue a run that has stopped, with its count of failures back at zero."""
    with workspace.connect() as db:
        runs = Runs(db)
        thread_id = runs.get(thread_id).thread_id
        queue.install(db)
        with db.exclusive(lock_name(thread_id), _PATIENCE), db.transaction():
            run = runs.get(thread_id)
            if run.status in ("waiting", "done", "cancelled"):
                raise InputError(
                    f"Run {thread_id} is {run.status}, so there is nothing to retry. "
                    f"See: magallanes status {shlex.quote(thread_id)}"
                )
            require_price(run.spec["model"], workspace.settings, changes.get("max_cost"))
            runs.amend(thread_id, changes)
            _queue_afresh(db, thread_id)
            return runs.get(thread_id)


def _queue_afresh(db: Database, thread_id: str, kill: Kill | None = None) -> None:
    db.execute("UPDATE runs SET failures = 0 WHERE thread_id = %s", thread_id)
    queue.enqueue(db, thread_id, kill=kill)
