"""The ledger's table: each finished call's result, under a hash of the call.

A row is written by `EventLog.append_result`, in one statement with its event.
"""

from dataclasses import dataclass

from magallanes.storage.artifacts import Artifacts
from magallanes.text import Json


@dataclass(frozen=True)
class Saved:
    calls: int
    tokens: int


class Results:
    """The saved results of one assignment."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.artifacts, self.db, self.assignment = artifacts, artifacts.db, artifacts.assignment

    def get(self, key: str) -> Json | None:
        packed = self.db.value("SELECT result FROM ledger WHERE assignment = %s AND key = %s", self.assignment, key)
        result: Json | None = self.artifacts.unpack(packed)
        return result

    def keys(self) -> set[str]:
        return set(self.db.column("SELECT key FROM ledger WHERE assignment = %s", self.assignment))

    def keys_by_turn(self) -> dict[str, str]:
        rows = self.db.rows("SELECT turn, key FROM ledger WHERE assignment = %s AND turn IS NOT NULL", self.assignment)
        return {row["turn"]: row["key"] for row in rows}

    def saved(self) -> Saved:
        sql = "SELECT count(*) AS calls, coalesce(sum(tokens), 0) AS tokens FROM ledger WHERE assignment = %s"
        return Saved(**self.db.rows(sql, self.assignment)[0])

    def delete_of_tools(self, names: list[str]) -> None:
        """Delete the results of these tools, so that their calls are made again."""
        sql = """DELETE FROM ledger WHERE assignment = %s AND key IN (
                     SELECT data->>'key' FROM events JOIN runs USING (thread_id)
                     WHERE assignment = %s AND kind = 'call' AND data->>'name' = ANY(%s))"""
        self.db.execute(sql, self.assignment, self.assignment, names)
