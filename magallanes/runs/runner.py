"""Starts and resumes runs: one owner at a time, reconnecting if the database goes away."""

import shlex
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import psycopg

from magallanes.errors import BusyError, InputError, ServiceError
from magallanes.graph.notes import Notebook
from magallanes.halt import GRACE, Halt
from magallanes.models.prices import require_price
from magallanes.runs.attempt import Attempt, Options
from magallanes.runs.refresh import ask_to_reread
from magallanes.runs.spec import Spec, checked_thread_id
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database, UnreachableError
from magallanes.storage.events import EventLog
from magallanes.storage.runs import RunRow, Runs, lock_name
from magallanes.tracing.export import BackgroundExport

_LOCK_PATIENCE = 0.5  # seconds; the server needs a moment to notice that an owner was killed
_RECONNECT_FOR = 60


class Runner:
    def __init__(self, workspace: Workspace, options: Options | None = None, attempt: type[Attempt] = Attempt) -> None:
        self.workspace, self.options, self._attempt = workspace, options or Options(), attempt
        self._halt = Halt()
        self._stopping = False

    def run(self, spec: Spec, thread_id: str | None = None, fresh: bool = False, **changes: Any) -> RunRow:
        """Start the assignment, or continue it. `changes` are options that the person gave this time."""
        self._check_price(spec.model, changes)
        with self.workspace.connect() as db:
            if (brief := db.mask(spec.brief)) != spec.brief:
                self.workspace.progress.notice("The brief holds what looks like a key. It was masked.")
                spec = spec.model_copy(update={"brief": brief})
            assignment = spec.assignment(db.owner)
        thread = checked_thread_id(assignment if thread_id is None else thread_id)

        def prepare(db: Database) -> None:
            runs = Runs(db)
            if (run := runs.find(thread)) and run.assignment != assignment:
                other = "brief" if run.spec["brief"] != spec.brief else "model or other sources"
                raise InputError(
                    f"Thread {thread} was started with a different {other}. Choose another --thread-id, "
                    f"or continue that run with: magallanes resume {shlex.quote(thread)}"
                )
            with db.transaction():
                if fresh:
                    _start_over(db, assignment, run)
                if fresh or not run:
                    runs.create(thread, assignment, spec.model_dump())
                if fresh:
                    EventLog(db, thread, assignment).append("fresh", {})
            _amend(runs, thread, changes)

        return self._drive(thread, assignment, prepare)

    def resume(self, thread_id: str, **changes: Any) -> RunRow:
        with self.workspace.connect() as db:
            run = Runs(db).get(thread_id)
        self._check_price(run.spec["model"], changes)
        return self._drive(run.thread_id, run.assignment, lambda db: _amend(Runs(db), run.thread_id, changes))

    def refresh(self, thread_id: str, **changes: Any) -> RunRow:
        """Resume, reading the web again too. A refresh that was stopped goes on with what it had read."""
        with self.workspace.connect() as db:
            run = Runs(db).get(thread_id)

        def prepare(db: Database) -> None:
            _amend(Runs(db), run.thread_id, changes)
            if (now := Runs(db).get(run.thread_id)).status == "done":
                ask_to_reread(Notebook(db.store, run.assignment), Spec(**now.spec))

        return self._drive(run.thread_id, run.assignment, prepare)

    def stop(self, reason: str) -> None:
        """Stop cleanly, letting calls in flight finish. Asked twice, abandon them."""
        self._halt.request("interrupted", reason, 0 if self._stopping else GRACE)
        if not self._stopping:
            self._stopping = True
            self.workspace.progress.notice("Stopping once the calls in flight end. Press Ctrl-C to abandon them.")

    def _drive(self, thread_id: str, assignment: str, prepare: Callable[[Database], None]) -> RunRow:
        prepared, give_up, quoted = False, 0.0, shlex.quote(thread_id)
        while True:
            try:
                with self._connect() as db, ExitStack() as locks:
                    # Threads of one assignment share its notes, so they too take turns.
                    for name in (lock_name(thread_id), f"assignment {assignment}"):
                        locks.enter_context(db.exclusive(name, _LOCK_PATIENCE))
                    if not prepared:
                        prepare(db)
                    prepared, give_up = True, time.monotonic() + _RECONNECT_FOR
                    try:
                        run = Runs(db).get(thread_id)
                        with self._tracing(run):
                            self._attempt(self.workspace, db, run, self.options, self._halt).execute()
                        return Runs(db).get(thread_id)
                    except psycopg.Error:
                        if not db.connection.broken:
                            raise
                self.workspace.progress.notice("Lost the connection to the database. Reconnecting.")
                give_up = time.monotonic() + _RECONNECT_FOR
                if not self._stopping:
                    self._halt = Halt()
            except BusyError as error:
                raise BusyError(f"{error} Wait for it, or follow it with: magallanes status {quoted}") from None
            except (UnreachableError, psycopg.OperationalError):
                if not prepared:
                    raise
                if time.monotonic() > give_up or self._stopping:
                    raise ServiceError(
                        f"The database went away. Once it is back, continue with: magallanes resume {quoted}"
                    ) from None
                time.sleep(0.5)

    def _check_price(self, model: str, changes: dict[str, Any]) -> None:
        """Before the limit is stored, or the run could not be continued without it."""
        if changes.get("max_cost") is not None:
            require_price(model, self.workspace.settings)

    def _connect(self) -> AbstractContextManager[Database]:
        return self.workspace.connect()

    def _tracing(self, run: RunRow) -> AbstractContextManager[object]:
        settings, notice = self.workspace.settings, self.workspace.progress.notice
        keys = [settings.langfuse_public_key, settings.langfuse_secret_key]
        if not (settings.langfuse_tracing_enabled and any(keys)):
            return nullcontext()

        def conclude(link: str | None, problem: str) -> None:
            later = f"The traces are kept. Send them with: magallanes trace {shlex.quote(run.thread_id)} --send"
            notice(f"Traces: {link}" if link else f"{problem} {later}")

        return BackgroundExport(self.workspace.url(), run.assignment, settings, conclude)


def _amend(runs: Runs, thread_id: str, changes: dict[str, Any]) -> None:
    if given := {name: value for name, value in changes.items() if value is not None}:
        runs.set_spec(thread_id, runs.get(thread_id).spec | given)


def _start_over(db: Database, assignment: str, run: RunRow | None) -> None:
    Notebook(db.store, assignment).erase()
    for table in ("ledger", "searches", "leads"):
        db.execute(f"DELETE FROM {table} WHERE assignment = %s", assignment)
    if run:
        db.saver.delete_thread(run.checkpoint_thread)
        db.execute("DELETE FROM runs WHERE thread_id = %s", run.thread_id)
