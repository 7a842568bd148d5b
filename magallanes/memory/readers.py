"""Which runs were served a record."""

from magallanes.storage.database import Database
from magallanes.text import Json


def readers(db: Database, record_id: str) -> list[Json]:
    """Their thread ids and the paths of their reports."""
    return db.rows(
        """SELECT thread_id, report FROM runs WHERE thread_id IN (
               SELECT thread_id FROM events WHERE kind = 'memory' AND (data->'ids')::jsonb ? %s
           ) ORDER BY thread_id""",
        record_id,
    )
