"""Removes old runs and expired memory. Unlike erasure, it leaves what the runs taught and their traces."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import psycopg

from magallanes.errors import BusyError
from magallanes.memory.memory import Memory
from magallanes.memory.store import NAMESPACES
from magallanes.runs import deletion as removal
from magallanes.search.index import Index
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.runs import Runs

_OLD = """
    SELECT assignment FROM runs WHERE assignment = coalesce(%s, assignment) GROUP BY assignment
    HAVING bool_and(status IN ('done', 'cancelled')) AND now() - max(updated) >= %s ORDER BY assignment
"""


@dataclass
class Pruned:
    runs: list[str] = field(default_factory=list)
    memories: int = 0
    bytes: int = 0  # of the deleted rows, without their indexes


def prune(db: Database, older_than: timedelta, rehearse: bool = False) -> Pruned:
    """One transaction for each assignment. One that a process is using stays."""
    pruned, index = Pruned(), Index(db)
    for assignment in db.column(_OLD, None, older_than):
        with suppress(BusyError), Runs(db).claim(assignment, patience=0) as runs, db.transaction():
            if db.value(_OLD, assignment, older_than):  # it may have moved on before we held it
                pruned.runs += [run.thread_id for run in runs]
                pruned.bytes += removal.delete_assignment(index, assignment)
            if rehearse:
                raise psycopg.Rollback
    with db.transaction():
        _expire(Memory(db, index), pruned)
        if rehearse:
            raise psycopg.Rollback
    return pruned


def _expire(memory: Memory, pruned: Pruned) -> None:
    gone = memory.spent()
    sql = f"SELECT coalesce(sum(pg_column_size(store.*)), 0) FROM {owner_data.NAMESPACE} AND key = ANY(%s)"
    pruned.bytes += sum(memory.db.value(sql, namespace, [it.key for it in gone]) for [namespace] in NAMESPACES)
    pruned.memories = memory.forget(record.id for record in gone) if gone else 0
