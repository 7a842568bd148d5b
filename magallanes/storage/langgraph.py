"""LangGraph's saver and store, on our connection, under our lock, and bound to its owner."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import GetOp, Item, Op, PutOp, Result, SearchOp
from langgraph.store.postgres import PostgresStore
from psycopg import Cursor
from psycopg.rows import DictRow

if TYPE_CHECKING:
    from magallanes.storage.database import Database


def _in_a_transaction(migrations: Iterable[str]) -> list[str]:
    """An index that is built concurrently waits for every older transaction in the database, whoever's it is."""
    return [migration.replace(" CONCURRENTLY", "") for migration in migrations]


class Saver(PostgresSaver):
    MIGRATIONS = _in_a_transaction(PostgresSaver.MIGRATIONS)

    def __init__(self, db: "Database") -> None:
        super().__init__(db.connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        self.lock = cast(Any, db.lock)

    def get_next_version(self, current: str | None, channel: None) -> str:
        """Make a short version that sorts as LangGraph's own do. Those are 52 characters, most of a checkpoint."""
        return f"{int(str(current or 0).partition('.')[0]) + 1:07}.{secrets.token_hex(4)}"


class Store(PostgresStore):
    """Puts the owner in front of every namespace, and takes it off again."""

    MIGRATIONS = _in_a_transaction(PostgresStore.MIGRATIONS)

    def __init__(self, db: "Database") -> None:
        super().__init__(db.connection)
        self.lock = cast(Any, db.lock)
        self._root = ("magallanes", db.owner)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        results = super().batch([self._scoped(op) for op in ops])
        for result in results:
            for item in result if isinstance(result, list) else [result]:
                if isinstance(item, Item):
                    item.namespace = item.namespace[len(self._root) :]
        return results

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        """Do without a pipeline, which costs a second round trip. Our longer batches are in transactions."""
        with self.lock, super()._cursor(pipeline=False) as cursor:
            yield cursor

    def _scoped(self, op: Op) -> Op:
        if isinstance(op, GetOp | PutOp):
            return op._replace(namespace=self._root + op.namespace)
        if isinstance(op, SearchOp):
            return op._replace(namespace_prefix=self._root + op.namespace_prefix)
        raise NotImplementedError("Namespaces cannot be listed: the list would cross owners.")
