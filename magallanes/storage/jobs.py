"""The queue, which is Procrastinate's. A job is deferred on our own connection, so it commits with its run's state."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psycopg
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager

from magallanes.storage.database import Database
from magallanes.storage.runs import WORKERS_LOCK, Run, Runs, queue_name
from magallanes.storage.schema import AS_OWNER, ENTER_SCHEMA
from magallanes.storage.session import SETTINGS, connection_options, open_session
from magallanes.text import Json

TASK = "run"
_POOL_PATIENCE = 10  # seconds
_IS_REFRESH = """args @> '{"is_refresh": true}'"""
_BACKLOG = f"""
    SELECT coalesce(bool_or(status = 'todo' AND coalesce(scheduled_at <= now(), true)), false) AS has_due,
           coalesce(bool_and({_IS_REFRESH} AND attempts = 0 AND scheduled_at IS NOT NULL
                             AND scheduled_at > %(since)s), true) AS is_empty
    FROM procrastinate_jobs WHERE queue_name = coalesce(%(queue)s, queue_name)
"""


@dataclass(frozen=True)
class Backlog:
    has_due: bool  # a job can be taken now
    is_empty: bool  # but for later refreshes, of which there is no end


class Jobs:
    def __init__(self, db: Database) -> None:
        self.db = db
        self._app = App(connector=SyncPsycopgConnector())  # never opened: each call is given our connection

    def install(self) -> None:
        """Create the queue, or apply the migrations that it lacks. People without workers never pay for it."""
        migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
        latest = migrations[-1].name
        if self._last_migration() >= latest:
            return
        with self.db.exclusive("migrations", shared_by_all=True, activity="setting up the queue"):
            if not self._last_migration():
                self._apply(SchemaManager.get_schema(), latest)
            for migration in migrations:
                if migration.name > self._last_migration():
                    self._apply(migration.read_text("utf-8"), migration.name)

    def replace(self, run: Run, arguments: Json, due: datetime | None, is_urgent: bool) -> None:
        """Give a run a new job in place of any that it has. An urgent one goes before the others."""
        deferrer = self._app.configure_task(
            TASK,
            queue=queue_name(run.owner, run.spec.root),
            lock=run.global_id,
            priority=int(is_urgent),
            schedule_at=due,
            connection=self.db.connection,
        )
        with self.db.transaction(), _as_database_errors():
            if run.job is not None:  # a job that a worker has taken stays, until that worker sees it is out of date
                self._app.job_manager.cancel_job_by_id(run.job, delete_job=True, connection=self.db.connection)
            Runs(self.db).set_job(run.thread_id, deferrer.defer(**arguments))

    def withdraw_refresh(self, run: Run) -> bool:
        """Delete a run's job if it is a refresh that no worker has taken, and say whether it was."""
        sql = f"DELETE FROM procrastinate_jobs WHERE id = %s AND status = 'todo' AND {_IS_REFRESH}"
        return bool(self.db.execute(sql, run.job))

    def _last_migration(self) -> str:
        return str(self.db.value("SELECT coalesce(queue, '') FROM version"))

    def _apply(self, sql: str, name: str) -> None:
        with self.db.transaction():
            self.db.execute(AS_OWNER)
            self.db.execute(sql)
            self.db.execute("UPDATE version SET queue = %s", name)


def worker_app(url: str, schema: str) -> App:
    """An app with one connection of its own, for taking jobs. It gives up quickly, since its caller reconnects."""

    async def prepare(connection: psycopg.AsyncConnection[object]) -> None:
        await asyncio.to_thread(lambda: open_session(url).close())  # it gets the checks that any other does
        await connection.execute(SETTINGS)
        await connection.execute(ENTER_SCHEMA, [schema])
        await connection.execute("SELECT pg_advisory_lock_shared(%s, 'all_runs'::regclass::oid::int)", [WORKERS_LOCK])

    pool: Json = {"min_size": 1, "max_size": 1, "timeout": _POOL_PATIENCE, "configure": prepare}
    return App(connector=PsycopgConnector(conninfo=url, kwargs=connection_options(), **pool))


async def backlog_of(app: App, queue: str | None, since: datetime) -> Backlog:
    """What this queue holds, or else all. The later refreshes are those that fall due after `since`."""
    return Backlog(**await app.connector.execute_query_one_async(_BACKLOG, queue=queue, since=since))


@contextmanager
def _as_database_errors() -> Iterator[None]:
    """Unwrap Procrastinate's errors: they are those of our own connection, and callers treat them so."""
    try:
        yield
    except ConnectorException as error:
        raise error.__cause__ or error from None
