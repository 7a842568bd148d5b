"""The workers' task: one try at one queued run or one refresh, and what follows from how it went."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

import psycopg

from magallanes.calls.stop import StopSignal
from magallanes.errors import BusyError, Code, MagallanesError
from magallanes.runs import queue, schedule
from magallanes.runs.attempt import Attempt
from magallanes.runs.options import ProcessOptions
from magallanes.runs.queue import JobArguments
from magallanes.runs.runner import Runner
from magallanes.runs.sources import missing_folders
from magallanes.runs.workspace import Workspace
from magallanes.settings import Owner
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.failures import DiskFullError, UnreachableError
from magallanes.storage.runs import Run, Runs, run_lock
from magallanes.storage.spec import SpecChanges
from magallanes.text import clean

_LONGEST_DELAY = 300  # seconds
_MAY_PASS: tuple[Code, ...] = ("service_failed", "request_refused")  # the pauses that need no person


@dataclass(frozen=True)
class _Outcome:
    again: bool = False
    failure: str = ""  # counts towards `dead`
    code: Code | None = None
    back_off: bool = False


class _NotOurs(Exception):
    """The run is no longer this job's to work on."""


class RunJob:
    """A job that a worker has taken. The run's lock is the fence: only its holder decides what becomes of the run."""

    def __init__(
        self, workspace: Workspace, job_id: int, arguments: JobArguments, rested: Callable[[Run], None]
    ) -> None:
        self._workspace = replace(workspace, owner=Owner(arguments.tenant, arguments.user))
        self._id, self._arguments, self._rested = job_id, arguments, rested

    def perform(self) -> None:
        """Work on the run until it rests. Raises `BusyError` if someone else has it, so that the job is tried later."""
        self._conclude(self._work(), patience=1)

    def take_over(self) -> None:
        """Conclude the job of a worker that fell silent. Raises `BusyError` while that worker still holds the run."""
        self._conclude(_Outcome(again=True, failure="Its worker died or froze.", code="process_died"), patience=0)

    def _work(self) -> _Outcome:
        if self._workspace.shutdown.requested.is_set():
            return _Outcome(again=True)
        is_refresh = self._arguments.is_refresh
        options = ProcessOptions(self._arguments.kill, is_remote=True, is_scheduled=is_refresh)
        runner = Runner(self._workspace, options, self._attempt)
        try:
            run = self._refresh(runner) if is_refresh else runner.resume(self._arguments.thread_id, SpecChanges())
        except _NotOurs:
            return _Outcome(again=not is_refresh)  # which matters only if the job is current, and the run unfinished
        except (BusyError, UnreachableError, DiskFullError, psycopg.errors.DiskFull):
            raise  # no fault of the run's, so its job stays
        except Exception as error:  # whatever one run does, the queue goes on
            cause = str(error) if isinstance(error, MagallanesError) else f"{type(error).__name__}: {error}"
            return _Outcome(again=True, failure=cause, code="failed", back_off=True)
        if run.status == "paused" and run.code in _MAY_PASS:
            return _Outcome(again=True, failure=run.reason, code=run.code, back_off=True)
        return _Outcome(again=run.status == "interrupted")

    def _refresh(self, runner: Runner) -> Run:
        with self._workspace.connect() as db:
            run = Runs(db).find(self._arguments.thread_id)
        if not (run and self._may_work_on(run)):
            raise _NotOurs
        self._workspace.progress.notice(f"Refreshing run {run.thread_id}.")
        return runner.refresh(run.thread_id, SpecChanges())

    def _may_work_on(self, run: Run) -> bool:
        """A refresh leaves alone a run that needs a person, and gives one that an outage stopped another try."""
        if run.job != self._id:
            return False
        if run.status in ("queued", "running", "interrupted"):
            return True
        is_wanted = self._arguments.is_refresh and run.schedule is not None
        return is_wanted and (run.status == "done" or run.code in _MAY_PASS)

    def _attempt(
        self, workspace: Workspace, db: Database, run: Run, options: ProcessOptions, stop: StopSignal
    ) -> Attempt:
        """Check the job before each attempt, so that a worker that wakes up after a takeover writes nothing."""
        if not self._may_work_on(run):
            raise _NotOurs
        return Attempt(workspace, db, run, options, stop)

    def _conclude(self, outcome: _Outcome, patience: float) -> None:
        """Release the run from this job and, in the same transaction, give it the next one if it needs any."""
        thread_id = self._arguments.thread_id
        with self._workspace.connect() as db:
            if not self._is_current(db):
                return
            with db.exclusive(run_lock(thread_id), patience), db.transaction():
                runs = Runs(db)
                runs.hold_state(thread_id)
                if not self._is_current(db):
                    return
                runs.set_job(thread_id, None)
                run = runs.get(thread_id)
                if outcome.again and run.status in ("queued", "running", "interrupted", "paused"):
                    self._queue_again(db, run, outcome)
                    run = runs.get(thread_id)
                if run.schedule and run.job is None:
                    self._keep_schedule(db, run, outcome)
                    run = runs.get(thread_id)
        self._announce(run)

    def _announce(self, run: Run) -> None:
        notice = self._workspace.progress.notice
        notice(f"Run {run.thread_id} is {run.status}. {run.reason}".strip(), run.code, thread_id=run.thread_id)
        if run.status == "queued":
            return
        if run.schedule:
            due = f"{run.schedule.due.astimezone():%Y-%m-%d %H:%M:%S}"
            notice(f"{run.schedule.problem} Its next refresh is due at {due}.".strip())
        self._rested(run)

    def _keep_schedule(self, db: Database, run: Run, outcome: _Outcome) -> None:
        """Defer the next refresh. One that was cut short before it changed the run's state is made again at once."""
        was_cut_short = self._arguments.is_refresh and run.status == "done" and outcome.again and not outcome.back_off
        failures = run.failures + bool(outcome.failure)
        if was_cut_short and failures < self._workspace.settings.worker_tries:
            Runs(db).set_failures(run.thread_id, failures)
            queue.defer_refresh(db, run)
        elif run.status != "done":
            schedule.advance(db, run, problem="")  # the run's own reason says it
        elif outcome.failure and self._arguments.is_refresh:
            schedule.advance(db, run, f"The last refresh failed. {db.mask(clean(outcome.failure))}")
        elif missing := ", ".join(missing_folders(run.spec)):
            schedule.advance(db, run, f"The worker did not find {missing}, and used the stored index.")
        else:
            schedule.advance(db, run, problem="")

    def _is_current(self, db: Database) -> bool:
        """Whether nobody has concluded or replaced this job."""
        run = Runs(db).find(self._arguments.thread_id)
        return run is not None and run.job == self._id

    def _queue_again(self, db: Database, run: Run, outcome: _Outcome) -> None:
        """Queue the run with a new job, unless it has now failed too often without a new turn."""
        runs = Runs(db)
        earlier_failures = 0 if run.turns > self._arguments.turns else run.failures
        failures = earlier_failures + bool(outcome.failure)
        runs.set_failures(run.thread_id, failures)
        # A confined run's sources are first read here, so what is wrong with them shows only now, and will not pass.
        is_hopeless = run.spec.root and run.code == "bad_input" and not missing_folders(run.spec)
        if outcome.failure and (is_hopeless or failures >= self._workspace.settings.worker_tries):
            runs.move(EventLog(db, run.thread_id, run.assignment), "dead", outcome.failure, outcome.code)
            return
        delay = min(2.0**failures, _LONGEST_DELAY) * random.uniform(0.5, 1) if outcome.back_off else 0
        queue.enqueue(db, run.thread_id, outcome.failure, outcome.code, delay)
