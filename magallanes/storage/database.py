"""The single connection. It holds a run's lock and carries all its writes, so losing one loses both."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import psycopg
from psycopg.pq import TransactionStatus

from magallanes.errors import BusyError
from magallanes.masking import Masker
from magallanes.storage.failures import UnreachableError, cause_of
from magallanes.storage.lease import Lease
from magallanes.storage.placement import USUAL_SCHEMA
from magallanes.storage.schema import migrate
from magallanes.storage.session import open_session
from magallanes.text import Json, digest

if TYPE_CHECKING:
    from magallanes.storage.langgraph import Saver, Store

_POLL = 0.05  # seconds
_IN_SILENCE = 3  # seconds that a lock is waited for before the person is told
_LAPSED = "this process was frozen or starved for longer than MAGALLANES_LEASE"
_HOLDERS = """
    SELECT (classid::bigint << 32) | objid::bigint AS key, application_name
    FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objsubid = 1
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# Postgres does not count a session as idle while it waits for the rest of a pipeline, or for a result to be read.
_END_STUCK_HOLDER = """
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32) | objid::bigint = %s
      AND datname = current_database() AND usename = current_user
      AND state = 'active' AND wait_event_type = 'Client'
      AND clock_timestamp() - state_change > nullif(current_setting('idle_session_timeout'), '0')::interval
"""


class Database:
    """A connection bound to one tenant and user. Safe to share between threads."""

    def __init__(
        self,
        url: str,
        tenant: str,
        user: str,
        mask: Masker | None = None,
        lease: float | None = None,
        notify: Callable[[str], None] = lambda _: None,
        stopping: threading.Event | None = None,
    ) -> None:
        """With a `lease`, it loses its locks once this process is frozen that long.

        `notify` hears of long waits. Once `stopping` is set, a server that has long been silent is hung up on.
        """
        self.tenant, self.user = tenant, user
        self.owner = digest(tenant, user, length=16)
        self.mask = mask or Masker()
        self.lock = threading.RLock()
        self.schema = USUAL_SCHEMA
        self._notify = notify
        self._lease: Lease | None = None
        self._farewell: str | None = None
        self.connection = open_session(url)
        self.connection.add_notice_handler(self._note_farewell)
        try:
            self.execute("SELECT set_config('magallanes.owner', %s, false)", self.owner)
            self._lease = Lease(self.connection, lease, notify, stopping or threading.Event()) if lease else None
            self.schema = migrate(self)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        has_lost_lease = isinstance(error, psycopg.Error) and self._has_lost_lease
        self.close()
        if has_lost_lease:
            raise UnreachableError(_LAPSED, "Try again, or raise that.", "Lost the database") from error

    def close(self) -> None:
        with self.lock:
            if self._lease:
                self._lease.end()
            self.connection.close()

    @property
    def name(self) -> str | None:
        """What `holders` calls this process."""
        return self.connection.info.parameter_status("application_name")

    @property
    def is_in_transaction(self) -> bool:
        """Ask while holding `lock`, or the answer may be about another thread."""
        return self.connection.pgconn.transaction_status != TransactionStatus.IDLE

    @cached_property
    def saver(self) -> "Saver":
        from magallanes.storage.langgraph import Saver

        return Saver(self)

    @cached_property
    def store(self) -> "Store":
        from magallanes.storage.langgraph import Store

        return Store(self)

    def execute(self, sql: str, *params: Any) -> int:
        """Run a statement and return how many rows it touched."""
        with self.lock:
            return self.connection.execute(sql, params or None).rowcount

    def execute_unflushed(self, sql: str, *params: Any) -> None:
        """Commit without waiting for the disk. The next ordinary commit flushes this one too."""
        with self.lock:
            if not self.is_in_transaction:
                sql = f"WITH work AS ({sql}) SELECT set_config('synchronous_commit', 'off', true)"
            self.execute(sql, *params)

    def rows(self, sql: str, *params: Any) -> list[Json]:
        with self.lock:
            return self.connection.execute(sql, params or None, binary=True).fetchall()

    def column(self, sql: str, *params: Any) -> list[Any]:
        return [next(iter(row.values())) for row in self.rows(sql, *params)]

    def value(self, sql: str, *params: Any) -> Any:
        return next(iter(self.column(sql, *params)), None)

    def now(self) -> datetime:
        """The server's time, on which all machines agree."""
        now: datetime = self.value("SELECT clock_timestamp()")
        return now

    def check(self) -> None:
        """Raise if the connection is lost."""
        self.value("SELECT 1")

    def why_lost(self) -> str:
        """Why the connection was lost. Another thread may have had the error that said so, but libpq keeps it."""
        if self._has_lost_lease:
            return _LAPSED
        return self._farewell or cause_of(self.connection.pgconn.get_error_message())

    @contextmanager
    def transaction(self, roll_back: bool = False) -> Iterator[None]:
        """Keep other threads off the connection until the block ends. With `roll_back`, nothing in it is kept."""
        with self.lock, self.connection.transaction(force_rollback=roll_back):
            yield

    @contextmanager
    def exclusive(
        self,
        name: str,
        patience: float = float("inf"),
        shared_by_all: bool = False,
        activity: str = "working on this run",
    ) -> Iterator[None]:
        """Hold a named lock. If that takes long, the person is told who has it, and that they are at `activity`.

        It is polled, so that other threads can use the connection meanwhile.
        """
        key = self._key(name, shared_by_all)
        began, has_told = time.monotonic(), False
        while not self.value("SELECT pg_try_advisory_lock(%s)", key):
            self.execute(_END_STUCK_HOLDER, key)  # only if this connection has a lease, and after that long
            waited = time.monotonic() - began
            if waited > patience:
                raise BusyError(f"{self._holder(name, shared_by_all)} is {activity}.")
            if waited > _IN_SILENCE and not has_told:
                self._notify(f"{self._holder(name, shared_by_all)} is {activity}. Waiting for it.")
                has_told = True
            time.sleep(_POLL)
        try:
            yield
        finally:
            try:
                self.execute("SELECT pg_advisory_unlock(%s)", key)
            except psycopg.Error as error:  # a lost connection has let go, and one that a signal cut short soon will
                if not (self.connection.closed or isinstance(error, psycopg.OperationalError)):
                    raise

    def share(self, name: str) -> None:
        """Take a share in a named lock, until this connection closes."""
        self.execute("SELECT pg_advisory_lock_shared(%s)", self._key(name))

    def is_shared_by_others(self, name: str) -> bool:
        sql = "SELECT CASE WHEN pg_try_advisory_lock(%s) THEN NOT pg_advisory_unlock(%s) ELSE true END"
        return bool(self.value(sql, self._key(name), self._key(name)))

    def holders(self, names: list[str], shared_by_all: bool = False) -> dict[str, str]:
        """Which of these locks are held, and by which process."""
        held = {row["key"]: row["application_name"] or "Another process" for row in self.rows(_HOLDERS)}
        return {name: held[key] for name in names if (key := self._key(name, shared_by_all)) in held}

    def _note_farewell(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized in ("FATAL", "PANIC"):
            self._farewell = notice.message_primary

    @property
    def _has_lost_lease(self) -> bool:
        return self.connection.broken and self._lease is not None and self._lease.has_lapsed

    def _holder(self, name: str, shared_by_all: bool) -> str:
        return self.holders([name], shared_by_all).get(name, "Another process")

    def _key(self, name: str, shared_by_all: bool = False) -> int:
        """Locks belong to the whole database, in which another role may have a schema with the same names."""
        scope = (USUAL_SCHEMA, "") if shared_by_all else (self.schema, self.owner)
        return int(digest(*scope, name, length=15), 16)
