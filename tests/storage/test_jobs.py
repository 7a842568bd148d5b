"""The queue's schema, and its jobs' place in our transactions."""

from pathlib import Path

from procrastinate.schema import SchemaManager

from magallanes.runs.queue import enqueue
from magallanes.storage.jobs import Jobs
from magallanes.storage.runs import Runs

MIGRATIONS = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))


def job_ids(db):
    return db.column("SELECT id FROM procrastinate_jobs")


def test_a_queue_made_by_an_older_procrastinate_is_migrated_with_its_jobs(db, bare_run):
    older = [migration for migration in MIGRATIONS if migration.name < "03.02"]
    for migration in older:
        db.execute(migration.read_text())
    db.execute("UPDATE version SET queue = %s", older[-1].name)
    db.execute("INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('runs', 'run')")

    bare_run(db)
    enqueue(db, "t")  # it needs a function that the older schema lacks

    assert db.value("SELECT queue FROM version") == MIGRATIONS[-1].name
    assert len(job_ids(db)) == 2


def test_a_job_commits_with_its_run_and_replaces_the_last(db, bare_run):
    Jobs(db).install()
    bare_run(db)
    with db.transaction(roll_back=True):
        enqueue(db, "t")
    assert (job_ids(db), Runs(db).get("t").job) == ([], None)
    for _ in range(2):
        enqueue(db, "t")
    assert job_ids(db) == [Runs(db).get("t").job]
