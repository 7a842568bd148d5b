"""Removes old runs and expired memory. Unlike erasure, it leaves what the runs taught and their traces."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import timedelta

import psycopg

from magallanes.errors import BusyError
from magallanes.memory.memory import Memory
from magallanes.memory.shelves import NAMESPACES
from magallanes.search.index import Index
from magallanes.search.ranking import Ranker
from magallanes.storage import holdings
from magallanes.storage.database import Database
from magallanes.storage.runs import Runs, lock_name
from magallanes.text import digest

# The threads of an assignment share their notes and ledger, so they go together or not at all.
_OLD = """
    SELECT assignment FROM runs WHERE assignment = coalesce(%s, assignment) GROUP BY assignment
    HAVING bool_and(status IN ('done', 'cancelled')) AND now() - max(updated) >= %s ORDER BY assignment
"""
_OWN_PAGES = "SELECT sha256 FROM pages GROUP BY sha256 HAVING bool_and(assignment = %s)"
_SUBTREE = "store WHERE starts_with(prefix || '.', 'magallanes.' || magallanes.owner() || '.' || %s || '.')"


@dataclass
class Pruned:
    runs: list[str] = field(default_factory=list)
    memories: int = 0
    bytes: int = 0  # of the deleted rows, without their indexes


def prune(db: Database, older_than: timedelta, rehearse: bool = False) -> Pruned:
    """One transaction for each assignment. One that a process is using stays."""
    pruned, index = Pruned(), Index(db, Ranker())
    for assignment in db.column(_OLD, None, older_than):
        with suppress(BusyError), ExitStack() as locks:
            names = [lock_name(run.thread_id) for run in Runs(db).all(assignment)]
            for name in [*names, f"assignment {assignment}", f"traces {assignment}"]:
                locks.enter_context(db.exclusive(name, patience=0))
            with db.transaction():
                if db.value(_OLD, assignment, older_than):  # it may have moved on before we held it
                    _remove(db, index, assignment, pruned)
                if rehearse:
                    raise psycopg.Rollback
    with db.transaction():
        _expire(Memory(db, index), pruned)
        if rehearse:
            raise psycopg.Rollback
    return pruned


def _remove(db: Database, index: Index, assignment: str, pruned: Pruned) -> None:
    for page in db.column(_OWN_PAGES, assignment):
        index.remove(f"page {page}", list(index.docs(f"page {page}")))
    doomed = [(_SUBTREE, f"notes.{assignment}")]
    for run in Runs(db).all(assignment):
        pruned.runs.append(run.thread_id)
        doomed += [(f"{table} WHERE thread_id = %s", run.checkpoint_thread) for table in holdings.SAVER]
        doomed.append((_SUBTREE, f"conversation.{digest(run.thread_id)}"))
        tables = [table for table in holdings.scoped_tables(db, "thread_id") if table != "runs"]
        doomed += [(f"{table} WHERE thread_id = %s", run.thread_id) for table in tables]
    doomed += [(f"{table} WHERE assignment = %s", assignment) for table in holdings.scoped_tables(db, "assignment")]
    for rows, key in doomed:
        pruned.bytes += _size(db, rows, key)
        db.execute(f"DELETE FROM {rows}", key)


def _expire(memory: Memory, pruned: Pruned) -> None:
    now = memory.now()
    gone = [
        entry.record
        for entry in memory.entries()
        if (entry.standing == "unconfirmed" and entry.faded(now))
        or (entry.record.expires and entry.record.expires <= now)
    ]
    for [namespace] in NAMESPACES:
        pruned.bytes += _size(memory.db, f"{_SUBTREE} AND key = ANY(%s)", namespace, [record.key for record in gone])
    pruned.memories = memory.forget(record.id for record in gone) if gone else 0


def _size(db: Database, rows: str, *params: object) -> int:
    size: int = db.value(f"SELECT coalesce(sum(pg_column_size(it.*)), 0) FROM (SELECT * FROM {rows}) AS it", *params)
    return size
