"""The queue: Procrastinate's tables and SQL functions, called on our own connection.

So a job commits together with its run's change of state. A job is good for one try, and holds no text but names.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path

from magallanes.calls.kill_switch import Kill
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import DIED, Runs
from magallanes.text import Json, to_json

_INSTALLED = "SELECT 1 FROM pg_tables WHERE schemaname = 'magallanes' AND tablename = 'procrastinate_jobs'"
_JOBS_FOLLOW_RUNS = """
    CREATE FUNCTION drop_jobs() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        DELETE FROM procrastinate_jobs WHERE queueing_lock = OLD.owner || ':' || OLD.thread_id;
        RETURN NULL;
    END $$;
    CREATE TRIGGER drop_jobs AFTER DELETE ON all_runs FOR EACH ROW EXECUTE FUNCTION drop_jobs();
"""
_DEFER = """
    SELECT procrastinate_defer_jobs_v1(ARRAY[
        ROW('runs', 'run', %s, NULL, %s, %s::jsonb, now() + make_interval(secs => %s))
    ]::procrastinate_job_to_defer_v1[])
"""


@dataclass(frozen=True)
class Job:
    id: int
    tenant: str
    user: str
    thread_id: str
    turns: int  # how far the run had come when it was queued
    kill: Json | None


def install(db: Database) -> None:
    """Create the queue on first use, so that people without workers never pay for it."""
    if not db.value(_INSTALLED):
        schema = metadata.distribution("procrastinate").locate_file("procrastinate/sql/schema.sql")
        with db.exclusive("migrations", shared_by_all=True), db.transaction():
            if not db.value(_INSTALLED):
                db.execute(Path(str(schema)).read_text("utf-8") + _JOBS_FOLLOW_RUNS)


def enqueue(db: Database, thread_id: str, reason: str = "", delay: float = 0, kill: Kill | None = None) -> None:
    """Hand a run to the workers. The caller holds its lock. A run that has started goes before new ones."""
    install(db)
    runs = Runs(db)
    with db.transaction():
        run = runs.get(thread_id)
        log = EventLog(db, thread_id, run.assignment)
        if run.status == "running":
            runs.move(log, "interrupted", DIED)
        if run.status != "queued":
            runs.move(log, "queued", reason)
        runs.amend(thread_id, {"queued": True})
        names = {"tenant": db.tenant, "user": db.user, "thread_id": thread_id}
        args = to_json(names | {"turns": run.turns, "kill": asdict(kill) if kill else None})
        db.execute("DELETE FROM procrastinate_jobs WHERE queueing_lock = %s", run.checkpoint_thread)
        db.execute(_DEFER, int(run.attempt > 0), run.checkpoint_thread, args, delay)


@contextmanager
def take(db: Database) -> Iterator[Job | None]:
    """The next job that is due. Its lock is taken before the claim commits, so it never looks abandoned."""
    with ExitStack() as lock:
        with db.transaction():
            [row] = db.rows("SELECT id, args FROM procrastinate_fetch_job_v2(NULL, NULL)")
            if row["id"]:
                lock.enter_context(db.exclusive(f"job {row['id']}", shared_by_all=True))
        yield Job(row["id"], **row["args"]) if row["id"] else None


def abandoned(db: Database) -> list[Job]:
    """Jobs that were taken, and whose lock is free: their worker died, froze or lost its connection."""
    rows = db.rows("SELECT id, args FROM procrastinate_jobs WHERE status = 'doing' ORDER BY id")
    held = db.holders([f"job {row['id']}" for row in rows], shared_by_all=True) if rows else {}
    return [Job(row["id"], **row["args"]) for row in rows if f"job {row['id']}" not in held]


def stands(db: Database, job: Job) -> bool:
    """Whether nobody has finished or replaced this job. The answer lasts while the run's lock is held."""
    return bool(db.value("SELECT 1 FROM procrastinate_jobs WHERE id = %s", job.id))


def finish(db: Database, job: Job) -> None:
    db.execute("SELECT procrastinate_finish_job_v1(%s, 'succeeded', true)", job.id)


def is_empty(db: Database) -> bool:
    return not db.value("SELECT 1 FROM procrastinate_jobs LIMIT 1")
