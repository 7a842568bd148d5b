"""Counts, searches and deletes what one owner has, across tables. The catalogue lists them, so none is missed."""

from collections import Counter
from datetime import timedelta

from magallanes.storage.database import Database
from magallanes.storage.runs import Run
from magallanes.text import to_json

_CHECKPOINT_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_IN_NAMESPACE = "store WHERE starts_with(prefix || '.', 'magallanes.' || owner() || '.' || %s || '.')"
_SPARED = ["doomed_traces", "stored_responses"]  # what is left to do of an erasure
_HOLDING = """
    WITH texts (assignment, body) AS (
        SELECT assignment, body FROM artifacts
        UNION ALL SELECT assignment, body FROM inbox
        UNION ALL SELECT assignment, result::text FROM ledger
        UNION ALL SELECT assignment, data::text FROM events JOIN runs USING (thread_id) WHERE kind <> 'memory'
        UNION ALL SELECT assignment, body::text FROM reports JOIN runs USING (thread_id)
    )
    SELECT assignment FROM texts, unnest(%s::text[]) AS needle
    WHERE assignment = coalesce(%s, assignment) AND strpos(body, needle) > 0
    UNION SELECT assignment FROM events JOIN runs USING (thread_id), unnest(%s::text[]) AS needle
    WHERE kind = 'memory' AND strpos(data::text, needle) > 0
"""

Namespace = tuple[str, ...]


def scoped_tables(db: Database, column: str = "owner") -> list[str]:
    """The owner-bound views that have this column."""
    sql = """SELECT DISTINCT relname::text
             FROM pg_depend JOIN pg_rewrite ON pg_rewrite.oid = objid AND classid = 'pg_rewrite'::regclass
             JOIN pg_class ON pg_class.oid = ev_class JOIN pg_attribute ON attrelid = ev_class
             WHERE refclassid = 'pg_proc'::regclass AND refobjid = 'owner()'::regprocedure
               AND attname = %s AND relname <> ALL(%s) ORDER BY 1"""
    return db.column(sql, column, _SPARED)


def census(db: Database) -> Counter[str]:
    """How many rows the owner has, by table."""
    return Counter({table: db.value(f"SELECT count(*) FROM {rows}") for table, rows in owned_rows(db).items()})


def amount_of_work(db: Database, run: Run) -> int:
    """A number that changes whenever a run commits a call's result, or its owner indexes or embeds something."""
    sql = """SELECT (SELECT count(*) FROM ledger WHERE assignment = %s) + (SELECT count(*) FROM vectors)
                    + (SELECT coalesce(max(id), 0) FROM segments)"""
    return int(db.value(sql, run.assignment))


def assignments_holding(db: Database, texts: list[str], memory_ids: list[str], among: str | None = None) -> set[str]:
    """The assignments whose saved work holds one of these texts, or that were served one of these memories."""
    return set(db.column(_HOLDING, as_stored(texts), among, [to_json(memory_id) for memory_id in memory_ids]))


def assignments_over_for(db: Database, age: timedelta, among: str | None = None) -> list[str]:
    """The assignments whose runs have all been done or cancelled for this long."""
    sql = """SELECT assignment FROM runs WHERE assignment = coalesce(%s, assignment) GROUP BY assignment
             HAVING bool_and(status IN ('done', 'cancelled')) AND now() - max(updated) >= %s ORDER BY assignment"""
    return db.column(sql, among, age)


def as_stored(texts: list[str]) -> list[str]:
    """Texts as they are, and as they stand in JSON."""
    return list({*texts, *(to_json(text)[1:-1] for text in texts)})


def values_in(db: Database, namespace: Namespace) -> list[str]:
    """What the Store holds in a namespace, as JSON."""
    return db.column(f"SELECT value::text FROM {_IN_NAMESPACE}", ".".join(namespace))


def size_in_store(db: Database, namespace: Namespace, keys: list[str]) -> int:
    """The bytes that these items take."""
    sql = f"SELECT coalesce(sum(pg_column_size(store.*)), 0) FROM {_IN_NAMESPACE} AND key = ANY(%s)"
    return int(db.value(sql, ".".join(namespace), keys))


def delete_all(db: Database) -> None:
    for rows in owned_rows(db).values():
        db.execute(f"DELETE FROM {rows}")


# Each of the following returns the size in bytes of the rows that it deleted, without their indexes.


def delete_namespace(db: Database, namespace: Namespace) -> int:
    return _delete(db, _IN_NAMESPACE, ".".join(namespace))


def delete_from(db: Database, tables: list[str], assignment: str) -> int:
    """Delete an assignment's rows in these tables."""
    return sum(_delete(db, f"{table} WHERE assignment = %s", assignment) for table in tables)


def delete_history(db: Database, run: Run) -> int:
    """Delete a run's checkpoints and its log, with the record of which spans were sent."""
    checkpoints = sum(_delete(db, f"{table} WHERE thread_id = %s", run.global_id) for table in _CHECKPOINT_TABLES)
    return checkpoints + _delete(db, "events WHERE thread_id = %s", run.thread_id) + delete_sent_spans(db, run)


def delete_sent_spans(db: Database, run: Run) -> int:
    return _delete(db, "sent_spans WHERE thread_id = %s", run.thread_id)


def delete_reports(db: Database, run: Run) -> int:
    return _delete(db, "reports WHERE thread_id = %s", run.thread_id)


def _delete(db: Database, rows: str, *params: object) -> int:
    sql = f"WITH gone AS (DELETE FROM {rows} RETURNING *) SELECT coalesce(sum(pg_column_size(gone.*)), 0) FROM gone"
    return int(db.value(sql, *params))


def owned_rows(db: Database) -> dict[str, str]:
    """For each table, what follows FROM to select the owner's rows."""
    own_thread = "starts_with(thread_id, owner() || ':')"
    return {
        **{table: table for table in scoped_tables(db)},
        **{table: f"{table} WHERE {own_thread}" for table in _CHECKPOINT_TABLES},
        "store": "store WHERE starts_with(prefix || '.', 'magallanes.' || owner() || '.')",
    }
