"""Puts runs on the queue, for the first time or again."""

from pathlib import Path

from magallanes.calls.kill_switch import Kill
from magallanes.errors import BusyError, InputError
from magallanes.models.prices import require_prices
from magallanes.runs import cancellation, queue
from magallanes.runs.attempt import Attempt
from magallanes.runs.creation import NamedRun, owning
from magallanes.runs.options import ProcessOptions
from magallanes.runs.sources import selection_of
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.sources.library import Library
from magallanes.sources.ocr.reading import Ocr
from magallanes.sources.selection import is_paid
from magallanes.sources.services import connect
from magallanes.storage.database import Database
from magallanes.storage.jobs import Jobs
from magallanes.storage.runs import Run, Runs, run_lock
from magallanes.storage.spec import Spec, SpecChanges

_PATIENCE = 2  # seconds; a worker may still be letting go of the run


def submit(
    workspace: Workspace, spec: Spec, changes: SpecChanges, thread_id: str | None, fresh: bool, kill: Kill | None
) -> Run:
    """Index the sources here, where the files are, and leave the rest to a worker.

    A confined run's caller waits for an answer. So the indexing is left too, and a run that is at work is returned.
    """
    require_prices(spec.models, workspace.settings, changes.max_cost)
    if spec.root:  # its worker has these same settings, so a missing key is refused now
        _require_keys(spec, workspace)
    if changes.out:
        Path(changes.out).parent.mkdir(parents=True, exist_ok=True)  # a worker creates no folders
    with workspace.connect() as db:
        Jobs(db).install()
        runs, named = Runs(db), NamedRun(db, spec, thread_id, workspace.progress)
        try:
            with owning(db, named.thread_id, named.assignment):
                if not spec.root:
                    _index_folders(workspace, db, named)
                _save_and_queue(workspace, db, named, changes, fresh, kill)
        except BusyError:
            run = runs.find(named.thread_id)
            if fresh or not (spec.root and run and run.assignment == named.assignment):
                raise
        workspace.note_ids(db)
        return runs.get(named.thread_id)


def retry(workspace: Workspace, thread_id: str, changes: SpecChanges) -> Run:
    """Queue a run that has stopped, with its count of failures back at zero."""
    with workspace.connect() as db:
        runs = Runs(db)
        thread_id = runs.get(thread_id).thread_id
        Jobs(db).install()
        with db.exclusive(run_lock(thread_id), _PATIENCE), db.transaction():
            run = runs.get(thread_id)
            if run.status in ("waiting", "done", "cancelled"):
                message = f"Run {thread_id} is {run.status}, so there is nothing to retry."
                raise InputError(message, code="wrong_state", thread_id=thread_id)
            require_prices(run.spec.models, workspace.settings, changes.max_cost)
            runs.amend(thread_id, changes)
            _queue_afresh(db, thread_id)
            return runs.get(thread_id)


def _save_and_queue(
    workspace: Workspace, db: Database, named: NamedRun, changes: SpecChanges, fresh: bool, kill: Kill | None
) -> None:
    runs = Runs(db)
    with db.transaction():  # a kill must not leave a run `queued` that no job names
        named.save(db, fresh)
        runs.amend(named.thread_id, changes)
        run = runs.get(named.thread_id)
        is_ready = run.status == "queued" and not run.cancel_requested
        if is_ready:
            _queue_afresh(db, run.thread_id, kill)
    if not is_ready and _has_work_left(workspace, db, run):
        _queue_afresh(db, run.thread_id, kill)


def _require_keys(spec: Spec, workspace: Workspace) -> None:
    for name in spec.services:
        if is_paid(name):
            connect(name, workspace.settings)


def _index_folders(workspace: Workspace, db: Database, named: NamedRun) -> None:
    index = Index.open(db, workspace.settings, workspace.progress)
    ocr = Ocr(workspace.settings, workspace.progress)
    library = Library(index, selection_of(named.spec), workspace.settings, named.assignment, ocr=ocr)
    if library.folders:
        library.sync(workspace.progress)
        index.prepare([folder.collection for folder in library.folders])


def _has_work_left(workspace: Workspace, db: Database, run: Run) -> bool:
    """Whether a run that was there before needs a worker. A finished one that is up to date gets its file instead."""
    attempt = Attempt(workspace, db, run, ProcessOptions(is_remote=True), workspace.shutdown.new_signal())
    if cancellation.carry_out(attempt.log, workspace):
        raise InputError(f"Run {run.thread_id} was cancelled.", code="run_cancelled")
    return run.status != "waiting" and not attempt.hand_back()


def _queue_afresh(db: Database, thread_id: str, kill: Kill | None = None) -> None:
    with db.transaction():
        Runs(db).set_failures(thread_id, 0)
        queue.enqueue(db, thread_id, kill=kill)
