"""Everything that one owner has in the database. The catalogue lists the tables, so a new one cannot be missed."""

from collections import Counter

from magallanes.storage.database import Database

SAVER = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
NAMESPACE = "store WHERE starts_with(prefix || '.', 'magallanes.' || magallanes.owner() || '.' || %s || '.')"
_SPARED = "doomed_traces"  # what is left to do of an erasure


def scoped_tables(db: Database, column: str = "owner") -> list[str]:
    """The owner-bound views that have this column."""
    return db.column(
        """SELECT relname::text FROM pg_class JOIN pg_attribute ON attrelid = oid
           WHERE relnamespace = 'magallanes'::regnamespace AND relkind = 'v' AND attname = %s AND relname <> %s
           ORDER BY relname""",
        *(column, _SPARED),
    )


def census(db: Database) -> Counter[str]:
    """How many rows the owner has, by table."""
    return Counter({table: db.value(f"SELECT count(*) FROM {rows}") for table, rows in _holdings(db).items()})


def delete(db: Database, rows: str, *params: object) -> int:
    """`rows` is a table with a condition. Returns their size in bytes, without indexes."""
    sql = f"WITH gone AS (DELETE FROM {rows} RETURNING *) SELECT coalesce(sum(pg_column_size(gone.*)), 0) FROM gone"
    size: int = db.value(sql, *params)
    return size


def delete_all(db: Database) -> None:
    for rows in _holdings(db).values():
        db.execute(f"DELETE FROM {rows}")


def _holdings(db: Database) -> dict[str, str]:
    return {
        **{table: table for table in scoped_tables(db)},
        **{table: f"{table} WHERE starts_with(thread_id, magallanes.owner() || ':')" for table in SAVER},
        "store": "store WHERE starts_with(prefix || '.', 'magallanes.' || magallanes.owner() || '.')",
    }
