"""The table of reports: every version that a run has published, as data."""

from dataclasses import dataclass
from datetime import datetime

from magallanes.storage.database import Database
from magallanes.text import Json, to_json


@dataclass(frozen=True)
class Version:
    version: int
    created: datetime
    body: Json


class Reports:
    """The versions of one run's report, numbered from 1."""

    def __init__(self, db: Database, thread_id: str) -> None:
        self.db, self.thread_id = db, thread_id

    def count(self) -> int:
        return int(self.db.value("SELECT coalesce(max(version), 0) FROM reports WHERE thread_id = %s", self.thread_id))

    def get(self, version: int | None = None) -> Json | None:
        """That version, or else the latest."""
        sql = """SELECT body FROM reports WHERE thread_id = %s AND version = coalesce(%s, version)
                 ORDER BY version DESC LIMIT 1"""
        body: Json | None = self.db.value(sql, self.thread_id, version)
        return body

    def all(self) -> list[Version]:
        sql = "SELECT version, created, body FROM reports WHERE thread_id = %s ORDER BY version"
        return [Version(**row) for row in self.db.rows(sql, self.thread_id)]

    def last_two(self) -> list[Version]:
        """The latest version and then the one before it, as far as there are any."""
        sql = "SELECT version, created, body FROM reports WHERE thread_id = %s ORDER BY version DESC LIMIT 2"
        return [Version(**row) for row in self.db.rows(sql, self.thread_id)]

    def restore(self, versions: list[Version]) -> None:
        """Put back versions that went with the run's row."""
        sql = "INSERT INTO reports (thread_id, version, created, body) VALUES (%s, %s, %s, %s::json)"
        for kept in versions:
            self.db.execute(sql, self.thread_id, kept.version, kept.created, to_json(kept.body))

    def add(self, body: Json) -> int:
        """Store a new version, and return its number."""
        sql = """INSERT INTO reports (thread_id, version, body)
                 SELECT %s, coalesce(max(version), 0) + 1, %s::json FROM reports WHERE thread_id = %s
                 RETURNING version"""
        return int(self.db.value(sql, self.thread_id, to_json(body), self.thread_id))

    def replace(self, version: int, body: Json) -> None:
        sql = "UPDATE reports SET body = %s::json WHERE thread_id = %s AND version = %s"
        self.db.execute(sql, to_json(body), self.thread_id, version)

    def delete_partial(self) -> None:
        """Delete what a paused run published. It is no version to keep."""
        self.db.execute("DELETE FROM reports WHERE thread_id = %s AND body->>'partial' = 'true'", self.thread_id)
