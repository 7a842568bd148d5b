"""Hands a run to the workers."""

from pydantic import BaseModel

from magallanes.calls.kill_switch import Kill
from magallanes.errors import Code
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs
from magallanes.storage.spec import SpecChanges


class JobArguments(BaseModel, frozen=True):
    """What a job holds: names, and no text or key. A job is good for one try."""

    tenant: str
    user: str
    thread_id: str
    turns: int  # how far the run had come when it was queued
    kill: Kill | None


def enqueue(
    db: Database, thread_id: str, reason: str = "", code: Code | None = None, delay: float = 0, kill: Kill | None = None
) -> None:
    """Queue a run and give it its job, in one transaction. The caller holds its lock."""
    from magallanes.storage.jobs import Jobs  # runs that are never queued skip importing Procrastinate

    runs, jobs = Runs(db), Jobs(db)
    jobs.install()
    with db.transaction():
        run = runs.get(thread_id)
        log = EventLog(db, thread_id, run.assignment)
        if run.status == "running":
            runs.note_death(log)
        if run.status != "queued":
            runs.move(log, "queued", reason, code)
        runs.amend(thread_id, SpecChanges(queued=True))
        arguments = JobArguments(tenant=db.tenant, user=db.user, thread_id=thread_id, turns=run.turns, kill=kill)
        jobs.replace(run, arguments.model_dump(), delay)
