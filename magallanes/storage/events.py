"""The table of events: each run's append-only log."""

from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Generic, TypeGuard, TypeVar, cast

from magallanes.events import EVENT_TYPES, CallEnded, CallStarted, Event
from magallanes.progress import Progress
from magallanes.storage import artifacts
from magallanes.storage.artifacts import Artifacts, pack
from magallanes.storage.database import Database
from magallanes.storage.prompts import PromptPacker
from magallanes.text import Json, to_json

E = TypeVar("E", bound=Event, covariant=True)

_APPEND = f"""
    WITH texts AS ({artifacts.INSERT})
    INSERT INTO events (thread_id, attempt, kind, data)
    SELECT thread_id, attempt, %s, %s::json FROM runs WHERE thread_id = %s
    RETURNING id, CASE WHEN %s THEN set_config('synchronous_commit', 'off', true) END
"""

# One statement, so that it commits even if the process dies the moment it has been sent.
_APPEND_RESULT = f"""
    WITH texts AS ({artifacts.INSERT}),
    entry AS (
        INSERT INTO ledger (assignment, key, turn, tokens, result) VALUES (%s, %s, %s, %s, %s::json)
        ON CONFLICT DO NOTHING
    ),
    collected AS (DELETE FROM inbox WHERE assignment = %s AND call = %s),
    run AS (
        UPDATE runs SET turns = turns + %s, tokens = tokens + %s, cost = cost + %s,
            cached_tokens = cached_tokens + %s, cache_saving = cache_saving + %s, updated = now()
        WHERE thread_id = %s RETURNING thread_id, attempt
    )
    INSERT INTO events (thread_id, attempt, kind, data) SELECT *, 'result', %s::json FROM run
"""

_REDACT = f"WITH texts AS ({artifacts.INSERT}) UPDATE events SET data = %s::json WHERE thread_id = %s AND id = %s"


@dataclass(frozen=True)
class Entry(Generic[E]):
    """An event with its place in the log."""

    id: int
    attempt: int
    at: datetime
    event: E


class EventLog:
    """One run's log. Whatever is appended is masked, and shown to `progress`."""

    def __init__(self, db: Database, thread_id: str, assignment: str, progress: Progress | None = None) -> None:
        self.db, self.thread_id, self.assignment = db, thread_id, assignment
        self.artifacts = Artifacts(db, assignment)
        self._progress = progress or Progress()
        self._prompts = PromptPacker(db.mask)

    def append(self, event: Event) -> int:
        """Log an event, and return the id of its entry. A log whose thread is no run's keeps nothing, and returns 0."""
        masked = self._masked(event)
        texts: dict[str, str] = {}
        packed = self._packed(event, masked, texts)
        with self.artifacts.inserting(texts) as new_texts:
            # The start of a paid request reaches the disk with its inbox row, before it is sent.
            is_unflushed = _holds_a_prompt(event) and not self.db.is_in_transaction
            entry_id = self.db.value(_APPEND, *new_texts, event.kind, packed, self.thread_id, is_unflushed)
        self._progress.event(event.model_validate(masked))
        return int(entry_id or 0)

    def append_result(self, key: str, ended: CallEnded, turn_id: str | None = None) -> None:
        """Log the end of a call, and move its reply from the inbox to the ledger. Its output is masked already."""
        texts: dict[str, str] = {}
        packed = pack(ended.data(), texts)
        ledger_row = (self.assignment, key, turn_id, ended.tokens, to_json(packed["output"]))
        usage = (int(ended.turn), ended.tokens, ended.cost, ended.cached_tokens, ended.cache_saving, self.thread_id)
        with self.artifacts.inserting(texts) as new_texts:
            self.db.execute(_APPEND_RESULT, *new_texts, *ledger_row, self.assignment, key, *usage, to_json(packed))
        self._progress.event(ended)

    def redact(self, entry_id: int, event: Event) -> None:
        """Put an event in the place of a logged one. Only an erasure may do that."""
        texts: dict[str, str] = {}
        packed = self._packed(event, self._masked(event), texts)
        with self.artifacts.inserting(texts) as new_texts:
            self.db.execute(_REDACT, *new_texts, packed, self.thread_id, entry_id)

    def entries(self, event_type: type[E], after: int = 0) -> list[Entry[E]]:
        """The entries of one kind, or of all with `Event` itself, oldest first."""
        sql = """SELECT id, attempt, at, kind, data FROM events
                 WHERE thread_id = %s AND kind = coalesce(%s, kind) AND id > %s ORDER BY id"""
        rows = self.db.rows(sql, self.thread_id, None if event_type is Event else event_type.kind, after)
        unpacked = self.artifacts.unpack([row["data"] for row in rows])
        return [
            Entry(row["id"], row["attempt"], row["at"], cast(E, EVENT_TYPES[row["kind"]].model_validate(data)))
            for row, data in zip(rows, unpacked, strict=True)
        ]

    def events(self, event_type: type[E]) -> list[E]:
        return [entry.event for entry in self.entries(event_type)]

    def outline(self, after: int, limit: int, settled: float) -> list[Json]:
        """Rows without the prompts and results of calls, up to the first that is not `settled` seconds old.

        Two writers may commit out of the order of their ids, and a reader that has passed an id never goes back.
        """
        sql = """SELECT id, attempt, at, kind, data::jsonb - 'input' - 'output' AS data,
                        at <= clock_timestamp() - %s * interval '1 second' AS is_settled
                 FROM events WHERE thread_id = %s AND id > %s ORDER BY id LIMIT %s"""
        rows = self.db.rows(sql, settled, self.thread_id, after, limit)
        outlined: list[Json] = self.artifacts.unpack(list(takewhile(lambda row: row.pop("is_settled"), rows)))
        return outlined

    def latest_calls(self, attempt: int) -> dict[str, str]:
        """The name of each section's latest call in an attempt. That of the calls outside any is under ""."""
        sql = """SELECT DISTINCT ON (1) coalesce(data->>'section', '') AS section, data->>'name' AS name
                 FROM events WHERE thread_id = %s AND attempt = %s AND kind = 'call' ORDER BY 1, id DESC"""
        return {row["section"]: row["name"] for row in self.db.rows(sql, self.thread_id, attempt)}

    def last(self) -> Event | None:
        last_id = self.db.value("SELECT coalesce(max(id), 0) FROM events WHERE thread_id = %s", self.thread_id)
        return next((entry.event for entry in self.entries(Event, after=last_id - 1)), None)

    def time_of(self, entry_id: int) -> datetime | None:
        sql = "SELECT at FROM events WHERE thread_id = %s AND id = %s"
        return cast(datetime | None, self.db.value(sql, self.thread_id, entry_id))

    def count_interrupted(self, attempt: int) -> int:
        """How many calls of an attempt started and never ended."""
        sql = """SELECT count(*) FILTER (WHERE kind = 'call') - count(*) FILTER (WHERE kind IN ('result', 'failure'))
                 FROM events WHERE thread_id = %s AND attempt = %s"""
        return int(self.db.value(sql, self.thread_id, attempt))

    def _masked(self, event: Event) -> Json:
        """An event's data without keys. A model's prompt is left out: it is masked as it is packed, and never shown."""
        shown = event.model_copy(update={"input": {}}) if _holds_a_prompt(event) else event
        masked: Json = self.db.mask(shown.data())
        return masked

    def _packed(self, event: Event, masked: Json, texts: dict[str, str]) -> str:
        """An event's JSON with references in place of its long texts, which are added to `texts`."""
        packed = pack(masked, texts)
        if _holds_a_prompt(event):
            packed["input"] = self._prompts.pack(event.input, texts)
        return to_json(packed)


def _holds_a_prompt(event: Event) -> TypeGuard[CallStarted]:
    return isinstance(event, CallStarted) and event.type == "model"
