"""The append-only log of a run: attempts, calls, results, state changes and usage."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from magallanes.progress import Progress
from magallanes.storage import artifacts
from magallanes.storage.artifacts import Artifacts, pack, pack_prompt
from magallanes.storage.database import Database
from magallanes.text import Json, to_json

_APPEND = f"""
    WITH texts AS ({artifacts.INSERT})
    INSERT INTO events (thread_id, attempt, kind, data)
    SELECT thread_id, attempt, %s, %s::json FROM runs WHERE thread_id = %s RETURNING id
"""

# One statement, so that it commits even if the process dies the moment it has been sent.
_APPEND_RESULT = f"""
    WITH texts AS ({artifacts.INSERT}),
    entry AS (
        INSERT INTO ledger (assignment, key, tokens, result) VALUES (%s, %s, %s, %s::json) ON CONFLICT DO NOTHING
    ),
    run AS (
        UPDATE runs SET turns = turns + %s, tokens = tokens + %s, cost = cost + %s, updated = now()
        WHERE thread_id = %s RETURNING thread_id, attempt
    )
    INSERT INTO events (thread_id, attempt, kind, data) SELECT *, 'result', %s::json FROM run
"""


@dataclass(frozen=True)
class Event:
    id: int
    attempt: int
    at: datetime
    kind: str
    data: Json


class EventLog:
    def __init__(self, db: Database, thread_id: str, assignment: str, progress: Progress | None = None) -> None:
        self.db, self.thread_id, self.assignment = db, thread_id, assignment
        self.artifacts = Artifacts(db, assignment)
        self.progress = progress or Progress()

    def append(self, kind: str, data: Json) -> int:
        texts: dict[str, str] = {}
        data = self.db.mask(data)
        prompt = {"input": pack_prompt(data["input"], texts)} if data.get("type") == "model" else {}
        packed = to_json(pack(data | dict.fromkeys(prompt), texts) | prompt)
        event: int = self.db.value(_APPEND, *self.artifacts.parameters(texts), kind, packed, self.thread_id)
        self.progress.event(kind, data)
        return event

    def append_result(self, key: str, data: Json) -> None:
        """Log the end of a call together with its ledger row and the run's usage. `data` is masked already."""
        texts: dict[str, str] = {}
        packed = pack(data, texts)
        self.db.execute(
            _APPEND_RESULT,
            *self.artifacts.parameters(texts),
            *(self.assignment, key, data["tokens"], to_json(packed["output"])),
            *(int(data["turn"]), data["tokens"], data.get("cost", 0), self.thread_id),
            to_json(packed),
        )
        self.progress.event("result", data)

    def read(self, kind: str | None = None, attempt: int | None = None, after: int = 0) -> list[Event]:
        rows = self.db.rows(
            """SELECT id, attempt, at, kind, data FROM events
               WHERE thread_id = %s AND kind = coalesce(%s, kind) AND attempt = coalesce(%s, attempt)
                 AND id > %s ORDER BY id""",
            *(self.thread_id, kind, attempt, after),
        )
        unpacked = self.artifacts.unpack([row["data"] for row in rows])
        return [Event(**{**row, "data": data}) for row, data in zip(rows, unpacked, strict=True)]

    def unanswered(self) -> list[Json]:
        """The model calls of all attempts that started and never ended."""
        rows = self.db.rows(
            """SELECT data FROM events WHERE thread_id = %s AND kind = 'call' AND data->>'type' = 'model' AND id NOT IN
               (SELECT (data->>'call')::bigint FROM events WHERE thread_id = %s AND kind IN ('result', 'failure'))""",
            *(self.thread_id, self.thread_id),
        )
        calls: list[Json] = self.artifacts.unpack([row["data"] for row in rows])
        return calls

    def interrupted(self, attempt: int) -> int:
        """How many calls of an attempt started and never ended."""
        count: int = self.db.value(
            """SELECT count(*) FILTER (WHERE kind = 'call') - count(*) FILTER (WHERE kind IN ('result', 'failure'))
               FROM events WHERE thread_id = %s AND attempt = %s""",
            *(self.thread_id, attempt),
        )
        return count


class PublishedFiles:
    """The report files that the owner's runs wrote. As a source, one would be quoted by its own run."""

    def __init__(self, db: Database) -> None:
        sql = """SELECT left(data->>'sha256', 12) AS doc, json_agg(data->'path') AS paths
                 FROM events WHERE kind = 'publish' GROUP BY 1"""
        self._paths = {row["doc"]: row["paths"] for row in db.rows(sql)}

    def holds(self, file: Path, content_id: str) -> bool:
        return pack(str(file), {}) in self._paths.get(content_id, [])  # the log keeps a long path as a reference
