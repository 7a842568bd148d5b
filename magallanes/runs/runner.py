"""Starts and resumes runs: one owner at a time, reconnecting if the database goes away."""

import shlex
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import psycopg

from magallanes.calls.stop import GRACE, StopSignal
from magallanes.errors import InputError, ServiceError
from magallanes.graph.notes import Notebook
from magallanes.models.prices import require_price
from magallanes.runs.attempt import Attempt
from magallanes.runs.creation import Enrolment, owning
from magallanes.runs.equipment import Options
from magallanes.runs.refresh import ask_to_reread
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database, UnreachableError
from magallanes.storage.runs import RunRow, Runs
from magallanes.text import Json
from magallanes.tracing.export import BackgroundExport

_RECONNECT_FOR = 60  # seconds

Attempter = Callable[[Workspace, Database, RunRow, Options, StopSignal], Attempt]


class Runner:
    """In each method, `changes` are the fields of the spec that the person set this time."""

    def __init__(self, workspace: Workspace, options: Options | None = None, attempt: Attempter = Attempt) -> None:
        self.workspace, self.options, self._attempt = workspace, options or Options(), attempt
        self.outage = False  # whether the run paused for a failure that may pass by itself
        self._halt = StopSignal()
        self._stopping = False

    def run(self, spec: Spec, thread_id: str | None = None, fresh: bool = False, **changes: Any) -> RunRow:
        """Start the assignment, or continue it."""
        require_price(spec.model, self.workspace.settings, changes.get("max_cost"))
        with self.workspace.connect() as db:
            enrolment = Enrolment(db, spec, thread_id, self.workspace.progress)
            if fresh:
                enrolment.set_report_apart(db)
        return self._drive(enrolment.thread_id, enrolment.assignment, changes, lambda db: enrolment.save(db, fresh))

    def resume(self, thread_id: str, **changes: Any) -> RunRow:
        run = self._existing(thread_id, changes)
        return self._drive(run.thread_id, run.assignment, changes, lambda db: None)

    def refresh(self, thread_id: str, **changes: Any) -> RunRow:
        """Resume, reading the web again too. A refresh that was stopped goes on with what it had read."""
        run = self._existing(thread_id, changes)
        if gone := [it.label for it in Spec(**run.spec).local() if not it.root.exists()]:
            command = f"magallanes resume {shlex.quote(run.thread_id)} --source FOLDER"
            raise InputError(f"The source {gone[0]} is not where it was. If it moved, name its new place: {command}")

        def prepare(db: Database) -> None:
            if (now := Runs(db).get(run.thread_id)).status == "done":
                ask_to_reread(Notebook(db.store, run.assignment), Spec(**now.spec))

        return self._drive(run.thread_id, run.assignment, changes, prepare)

    def stop(self, reason: str) -> None:
        """Stop cleanly, letting calls in flight finish. Asked twice, abandon them."""
        self._halt.request("interrupted", reason, 0 if self._stopping else GRACE)
        if not self._stopping:
            self._stopping = True
            self.workspace.progress.notice("Stopping once the calls in flight end. Press Ctrl-C to abandon them.")

    def _existing(self, thread_id: str, changes: Json) -> RunRow:
        with self.workspace.connect() as db:
            run = Runs(db).get(thread_id)
        require_price(run.spec["model"], self.workspace.settings, changes.get("max_cost"))
        return run

    def _drive(self, thread_id: str, assignment: str, changes: Json, prepare: Callable[[Database], None]) -> RunRow:
        give_up: float | None = None  # on reconnecting; None until the run is prepared
        while True:
            try:
                with self.workspace.leased() as db, owning(db, thread_id, assignment):
                    if give_up is None:
                        with db.transaction():  # a kill must not leave a run without its limits
                            prepare(db)
                            Runs(db).amend(thread_id, changes)
                    give_up = time.monotonic() + _RECONNECT_FOR
                    try:
                        return self._execute(db, Runs(db).get(thread_id))
                    except psycopg.Error:
                        if not db.connection.broken:
                            raise
                self.workspace.progress.notice("Lost the connection to the database. Reconnecting.")
                give_up = time.monotonic() + _RECONNECT_FOR
                if not self._stopping:
                    self._halt = StopSignal()
            except (UnreachableError, psycopg.OperationalError):
                if give_up is None:
                    raise
                if time.monotonic() > give_up or self._stopping:
                    resume = f"magallanes resume {shlex.quote(thread_id)}"
                    raise ServiceError(f"The database went away. Once it is back, continue with: {resume}") from None
                time.sleep(0.5)

    def _execute(self, db: Database, run: RunRow) -> RunRow:
        with self._tracing(run):
            attempt = self._attempt(self.workspace, db, run, self.options, self._halt)
            attempt.execute()
        self.outage = attempt.outage
        return Runs(db).get(run.thread_id)

    def _tracing(self, run: RunRow) -> AbstractContextManager[object]:
        settings, notice = self.workspace.settings, self.workspace.progress.notice
        keys = [settings.langfuse_public_key, settings.langfuse_secret_key]
        if not (settings.langfuse_tracing_enabled and any(keys)):
            return nullcontext()

        def conclude(link: str | None, problem: str) -> None:
            later = f"The traces are kept. Send them with: magallanes trace {shlex.quote(run.thread_id)} --send"
            notice(f"Traces: {link}" if link else f"{problem} {later}")

        return BackgroundExport(self.workspace.url(), run.assignment, settings, conclude)
