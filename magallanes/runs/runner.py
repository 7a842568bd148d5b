"""Starts and resumes runs: one owner at a time, reconnecting if the database goes away."""

from collections.abc import Callable

import psycopg

from magallanes.calls.stop import StopSignal
from magallanes.errors import ServiceError
from magallanes.graph.notes import Notebook, notes_namespace
from magallanes.graph.refresh import request_reread
from magallanes.models.prices import require_prices
from magallanes.runs.attempt import Attempt
from magallanes.runs.creation import NamedRun, owning
from magallanes.runs.options import ProcessOptions
from magallanes.runs.reconnection import Reconnection
from magallanes.runs.sources import require_folders, selection_of
from magallanes.runs.wiring import sending_traces
from magallanes.runs.workspace import Workspace
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.failures import UnreachableError
from magallanes.storage.runs import Run, Runs, run_lock
from magallanes.storage.spec import Spec, SpecChanges

_RECONNECT_FOR = 60  # seconds
_MOST_FRUITLESS = 3  # new connections in a row

AttemptFactory = Callable[[Workspace, Database, Run, ProcessOptions, StopSignal], Attempt]


class Runner:
    """Each method works until the run comes to rest, and returns it."""

    def __init__(self, workspace: Workspace, options: ProcessOptions, attempt: AttemptFactory = Attempt) -> None:
        self.workspace, self.options, self._attempt = workspace, options, attempt

    def run(self, spec: Spec, changes: SpecChanges, thread_id: str | None = None, fresh: bool = False) -> Run:
        """Start the assignment, or continue it."""
        require_prices(spec.models, self.workspace.settings, changes.max_cost)
        with self.workspace.connect() as db:
            named = NamedRun(db, spec, thread_id, self.workspace.progress)
        return self._drive(named.thread_id, named.assignment, changes, lambda db: named.save(db, fresh))

    def resume(self, thread_id: str, changes: SpecChanges) -> Run:
        run = self._existing(thread_id, changes)
        return self._drive(run.thread_id, run.assignment, changes, lambda db: None)

    def refresh(self, thread_id: str, changes: SpecChanges) -> Run:
        """Resume, reading the web again too. A refresh that was stopped goes on with what it had read."""
        run = self._existing(thread_id, changes)
        if not self.options.is_remote:
            require_folders(run)

        def ask_to_reread(db: Database) -> None:
            current = Runs(db).get(run.thread_id)
            if current.status == "done":
                request_reread(Notebook(db.store, notes_namespace(run.assignment)), selection_of(current.spec))

        return self._drive(run.thread_id, run.assignment, changes, ask_to_reread)

    def _existing(self, thread_id: str, changes: SpecChanges) -> Run:
        with self.workspace.connect() as db:
            run = Runs(db).get(thread_id)
        require_prices(run.spec.models, self.workspace.settings, changes.max_cost)
        return run

    def _drive(self, thread_id: str, assignment: str, changes: SpecChanges, prepare: Callable[[Database], None]) -> Run:
        """Take the run, prepare it once, and make attempts until one keeps its connection to the end."""
        with self.workspace.connect() as db, owning(db, thread_id, assignment):
            with db.transaction():  # a kill must not leave a run without its limits
                prepare(db)
                Runs(db).amend(thread_id, changes)
            if not self.options.is_remote:
                self.workspace.note_ids(db)
            try:
                return self._attempt_on(db, thread_id)
            except psycopg.Error as error:
                cause = _cause_of_loss(db, error)
        return self._drive_on_new_connections(thread_id, assignment, cause)

    def _drive_on_new_connections(self, thread_id: str, assignment: str, cause: str) -> Run:
        patience = max(_RECONNECT_FOR, 2 * self.workspace.settings.lease)  # the lost session may last for a lease
        reconnection = Reconnection(self.workspace, patience, _MOST_FRUITLESS, lambda db: _progress(db, thread_id))
        while True:
            try:
                db = reconnection.after_loss(cause)
            except ServiceError as error:
                raise ServiceError(str(error), code="database_lost", thread_id=thread_id) from None
            with db:
                try:
                    with owning(db, thread_id, assignment):
                        return self._attempt_on(db, thread_id)
                except psycopg.Error as error:
                    cause = _cause_of_loss(db, error)

    def _attempt_on(self, db: Database, thread_id: str) -> Run:
        """Make one attempt, and return the run as it leaves it."""
        run = Runs(db).get(thread_id)
        with sending_traces(self.workspace, run):
            self._attempt(self.workspace, db, run, self.options, self.workspace.shutdown.new_signal()).execute()
        return Runs(db).get(thread_id)


def _cause_of_loss(db: Database, error: psycopg.Error) -> str:
    """Why the connection was lost. Any other error is raised again."""
    if not db.connection.broken or isinstance(error, psycopg.errors.DiskFull):
        raise error
    return db.why_lost()


def _progress(db: Database, thread_id: str) -> object:
    """What grows as a run works. It is only known once the server has noticed that the lost session is gone."""
    if db.holders([run_lock(thread_id)]).get(run_lock(thread_id)) == db.name:
        raise UnreachableError("the server still keeps the session that was lost")
    return owner_data.amount_of_work(db, Runs(db).get(thread_id))
