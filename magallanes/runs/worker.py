"""A worker: executes queued runs one at a time, so that a run which crashes it takes no other along."""

import copy
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psycopg

from magallanes.calls.kill_switch import Kill
from magallanes.calls.stop import StopSignal
from magallanes.errors import BusyError, MagallanesError
from magallanes.runs import queue
from magallanes.runs.attempt import Attempt
from magallanes.runs.equipment import Options
from magallanes.runs.queue import Job
from magallanes.runs.runner import Runner
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database, UnreachableError
from magallanes.storage.events import EventLog
from magallanes.storage.runs import RunRow, Runs, lock_name

_POLL = 0.5  # seconds
_LONGEST_DELAY = 300
_CRASHED = "Its worker died or froze."


@dataclass(frozen=True)
class _Outcome:
    again: bool = False
    failure: str = ""  # counts towards `dead`
    back_off: bool = False


class _Superseded(Exception):
    """The job is no longer this worker's to do."""


class Worker:
    def __init__(self, workspace: Workspace, rested: Callable[[RunRow], None] = lambda run: None) -> None:
        self.workspace, self.settings, self._notice = workspace, workspace.settings, workspace.progress.notice
        self._rested = rested
        self._stopping = threading.Event()
        self._runner: Runner | None = None

    def work(self, until_empty: bool = False) -> None:
        with self.workspace.connect() as db:
            queue.install(db)
        self._notice("Waiting for runs.")
        connected = True
        while not self._stopping.is_set():
            try:
                with self.workspace.leased() as db:
                    connected = True
                    return self._serve(db, until_empty)
            except (UnreachableError, psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout):
                if connected:
                    self._notice("Lost the connection to the queue. Reconnecting.")
                connected = False
                self._stopping.wait(_POLL)
        return None

    def stop(self, reason: str) -> None:
        """Take no more runs, and put the present one back once its calls in flight have ended."""
        self._stopping.set()
        if runner := self._runner:
            runner.stop(reason)

    def _serve(self, db: Database, until_empty: bool) -> None:
        while not self._stopping.is_set():
            for orphan in queue.abandoned(db):
                self._settle(orphan, _Outcome(again=True, failure=_CRASHED), patience=0)
            with queue.take(db) as job:
                if job:
                    self._settle(job, self._execute(job), patience=1)
                    continue
            if until_empty and queue.is_empty(db):
                return
            self._stopping.wait(_POLL)

    def _execute(self, job: Job) -> _Outcome:
        def attempt(workspace: Workspace, db: Database, run: RunRow, options: Options, halt: StopSignal) -> Attempt:
            # Also after a reconnection: a worker that wakes up after a takeover must write nothing.
            if not queue.stands(db, job) or run.status not in ("queued", "running", "interrupted"):
                raise _Superseded
            return Attempt(workspace, db, run, options, halt)

        options = Options(Kill(**job.kill) if job.kill else None, remote=True)
        self._runner = runner = Runner(self._as_owner(job), options, attempt)
        try:
            if self._stopping.is_set():
                return _Outcome(again=True)
            run = runner.resume(job.thread_id)
        except _Superseded:
            return _Outcome(again=True)  # if the job stands after all, and the run is unfinished
        except (BusyError, UnreachableError):
            return _Outcome(again=True, back_off=True)
        except Exception as error:  # whatever one run does, the queue goes on
            cause = str(error) if isinstance(error, MagallanesError) else f"{type(error).__name__}: {error}"
            return _Outcome(again=True, failure=cause, back_off=True)
        finally:
            self._runner = None
        if run.status == "paused" and runner.outage:
            return _Outcome(again=True, failure=run.reason, back_off=True)
        return _Outcome(again=run.status == "interrupted")

    def _settle(self, job: Job, outcome: _Outcome, patience: float) -> None:
        """End the job and, in the same transaction, queue its run again or give it up.

        If someone is working on the run, the job stays, and is settled as abandoned once they let go.
        """
        with (
            suppress(BusyError),
            self._as_owner(job).leased() as db,
            db.exclusive(lock_name(job.thread_id), patience),
            db.transaction(),
        ):
            if not queue.stands(db, job):
                return
            queue.finish(db, job)
            runs = Runs(db)
            run = runs.get(job.thread_id)
            if outcome.again and run.status in ("queued", "running", "interrupted", "paused"):
                failures = (0 if run.turns > job.turns else run.failures) + bool(outcome.failure)
                db.execute("UPDATE runs SET failures = %s WHERE thread_id = %s", failures, run.thread_id)
                if outcome.failure and failures >= self.settings.worker_tries:
                    runs.move(EventLog(db, run.thread_id, run.assignment), "dead", outcome.failure)
                else:
                    delay = min(2.0**failures, _LONGEST_DELAY) * random.uniform(0.5, 1) if outcome.back_off else 0
                    queue.enqueue(db, run.thread_id, outcome.failure, delay)
                run = runs.get(job.thread_id)
            self._notice(f"Run {run.thread_id} is {run.status}. {run.reason}".strip())
            if run.status != "queued":
                self._rested(run)

    def _as_owner(self, job: Job) -> Workspace:
        theirs = copy.copy(self.workspace)
        theirs.settings = self.settings.model_copy(update={"tenant": job.tenant, "user": job.user})
        return theirs
