"""Hands a run to the workers."""

from datetime import datetime, timedelta

from pydantic import BaseModel

from magallanes.calls.kill_switch import Kill
from magallanes.errors import Code
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Run, Runs
from magallanes.storage.spec import SpecChanges
from magallanes.text import Json


class JobArguments(BaseModel, frozen=True):
    """What a job holds: names, and no text or key. A job is good for one try."""

    tenant: str
    user: str
    thread_id: str
    turns: int  # how far the run had come when it was queued
    kill: Kill | None
    is_refresh: bool = False  # by the run's schedule


def enqueue(
    db: Database, thread_id: str, reason: str = "", code: Code | None = None, delay: float = 0, kill: Kill | None = None
) -> None:
    """Queue a run and give it its job, in one transaction. The caller holds its lock."""
    from magallanes.storage.jobs import Jobs  # runs that are never queued skip importing Procrastinate

    runs, jobs = Runs(db), Jobs(db)
    jobs.install()
    with db.transaction():
        runs.hold_state(thread_id)  # its schedule, and so its job, is set without its lock
        run = runs.get(thread_id)
        log = EventLog(db, thread_id, run.assignment)
        if run.status == "running":
            runs.note_death(log)
        if run.status != "queued":
            runs.move(log, "queued", reason, code)
        runs.amend(thread_id, SpecChanges(queued=True))
        due = db.now() + timedelta(seconds=delay) if delay else None
        jobs.replace(run, _arguments(db, run, kill, is_refresh=False), due, is_urgent=run.attempt > 0)


def defer_refresh(db: Database, run: Run, due: datetime | None = None, kill: Kill | None = None) -> None:
    """Give a run the job of its next refresh. Its state, which the caller holds, stays as it is."""
    from magallanes.storage.jobs import Jobs

    Jobs(db).replace(run, _arguments(db, run, kill, is_refresh=True), due, is_urgent=False)


def end_schedule(db: Database, thread_id: str) -> None:
    """Have a report refreshed no more. A refresh that is under way goes on to its end."""
    from magallanes.storage.jobs import Jobs

    runs = Runs(db)
    with db.transaction():
        runs.hold_state(thread_id)
        run = runs.get(thread_id)
        if run.schedule and Jobs(db).withdraw_refresh(run):
            runs.set_job(thread_id, None)
        runs.set_schedule(thread_id, None)


def _arguments(db: Database, run: Run, kill: Kill | None, is_refresh: bool) -> Json:
    names = {"tenant": db.tenant, "user": db.user, "thread_id": run.thread_id}
    return JobArguments(**names, turns=run.turns, kill=kill, is_refresh=is_refresh).model_dump()
