"""A run's row, and the state machine that it moves through."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from magallanes.errors import InputError
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.text import Json, clean, to_json

Status = Literal["queued", "running", "interrupted", "waiting", "paused", "done", "dead", "cancelled"]

DIED = "Its process died."
EXPIRED = "Its approval did not come in time."

MOVES: dict[Status, set[Status]] = {
    "queued": {"running", "dead", "cancelled"},
    "running": {"interrupted", "waiting", "paused", "done", "dead", "cancelled"},
    "interrupted": {"queued", "running", "dead", "cancelled"},
    "waiting": {"queued", "paused", "cancelled"},
    "paused": {"queued", "running", "dead", "cancelled"},
    "done": {"queued", "running", "cancelled"},
    "dead": {"queued", "running", "cancelled"},
    "cancelled": set(),
}


@dataclass(frozen=True)
class RunRow:
    owner: str
    thread_id: str
    assignment: str
    spec: Json
    status: Status
    reason: str
    attempt: int
    turns: int
    tokens: int
    graph_version: int | None
    report: str | None
    created: datetime
    updated: datetime
    cost: float
    seconds: float
    failures: int
    cancel_requested: bool
    deadline: datetime | None

    @property
    def checkpoint_thread(self) -> str:
        """The thread's name for the saver, whose tables all owners share."""
        return f"{self.owner}:{self.thread_id}"


def lock_name(thread_id: str) -> str:
    return f"thread {thread_id}"


def notes_lock(assignment: str) -> str:
    """The threads of an assignment share its notes and ledger, so they take turns."""
    return f"assignment {assignment}"


def traces_lock(assignment: str) -> str:
    return f"traces {assignment}"


class Runs:
    def __init__(self, db: Database) -> None:
        self.db = db

    def create(self, thread_id: str, assignment: str, spec: Json) -> RunRow:
        self.db.execute(
            "INSERT INTO runs (thread_id, assignment, spec, status) VALUES (%s, %s, %s::json, 'queued')",
            *(thread_id, assignment, to_json(spec)),
        )
        return self.get(thread_id)

    def find(self, thread_id: str) -> RunRow | None:
        rows = self.db.rows("SELECT * FROM runs WHERE thread_id = %s", clean(thread_id))
        return RunRow(**rows[0]) if rows else None

    def get(self, thread_id: str) -> RunRow:
        if run := self.find(thread_id):
            return run
        raise InputError(f"There is no run {thread_id!r}. `magallanes status` lists the runs.")

    def all(self, assignment: str | None = None) -> list[RunRow]:
        sql = "SELECT * FROM runs WHERE assignment = coalesce(%s, assignment) ORDER BY created"
        return [RunRow(**row) for row in self.db.rows(sql, assignment)]

    def served(self, memory_id: str) -> list[RunRow]:
        """The runs that were given this memory."""
        sql = """SELECT * FROM runs WHERE thread_id IN (
                     SELECT thread_id FROM events WHERE kind = 'memory' AND (data->'ids')::jsonb ? %s
                 ) ORDER BY thread_id"""
        return [RunRow(**row) for row in self.db.rows(sql, memory_id)]

    def observed(self, runs: list[RunRow]) -> list[RunRow]:
        """The runs as they really are: one that is `running` while nobody holds its lock has died."""
        live = self.db.holders([lock_name(run.thread_id) for run in runs])
        now = self.db.value("SELECT now()")

        def observe(run: RunRow) -> RunRow:
            if run.status == "running" and lock_name(run.thread_id) not in live:
                return replace(run, status="interrupted", reason=DIED)
            if run.status == "waiting" and run.deadline and run.deadline < now:
                return replace(run, status="paused", reason=EXPIRED)
            return run

        return [observe(run) for run in runs]

    def amend(self, thread_id: str, changes: Json) -> None:
        """Change fields of a run's spec. None leaves a field as it is."""
        if given := {name: value for name, value in changes.items() if value is not None}:
            spec = to_json(self.get(thread_id).spec | given)
            self.db.execute("UPDATE runs SET spec = %s::json WHERE thread_id = %s", spec, thread_id)

    @contextmanager
    def claim(self, assignment: str, patience: float) -> Iterator[list[RunRow]]:
        """An assignment's runs, with everyone else kept off them, their notes and their traces."""
        runs = self.all(assignment)
        with ExitStack() as locks:
            for name in [*(lock_name(run.thread_id) for run in runs), notes_lock(assignment), traces_lock(assignment)]:
                locks.enter_context(self.db.exclusive(name, patience))
            yield runs

    def move(self, log: EventLog, status: Status, reason: str = "") -> None:
        """Change state and log the change, in one transaction. Entering `running` starts an attempt."""
        reason = self.db.mask(clean(reason))
        with self.db.transaction():
            now = self.db.value("SELECT status FROM runs WHERE thread_id = %s FOR UPDATE", log.thread_id)
            if status not in MOVES[now]:
                raise InputError(f"Run {log.thread_id} is {now}, so it cannot become {status}.")
            self.db.execute(
                """UPDATE runs SET status = %s, reason = %s, attempt = attempt + %s, updated = now()
                   WHERE thread_id = %s""",
                *(status, reason, int(status == "running"), log.thread_id),
            )
            log.append("state", {"status": status, "reason": reason})

    def request_cancel(self, log: EventLog) -> None:
        """A finished run is taken back whole, and a refresh under way to the report that it started from."""
        with self.db.transaction():
            if status := self.db.value(
                """UPDATE runs SET cancel_requested = true
                   WHERE thread_id = %s AND status <> 'cancelled' AND NOT cancel_requested RETURNING status""",
                log.thread_id,
            ):
                finished = [event.id for event in log.read("state") if event.data["status"] == "done"]
                log.append("cancel", {"back_to": 0 if status == "done" else max(finished, default=0)})
