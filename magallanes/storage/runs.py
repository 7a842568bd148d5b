"""The table of runs, and the state machine that each moves through."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from magallanes.errors import Code, InputError
from magallanes.events import CancelRequested, FreshStart, StateChanged, Status, Steered
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.spec import Spec, SpecChanges
from magallanes.text import clean, clip, digest, one_line, storable

DIED = "Its process died."
EXPIRED = "Its approval did not come in time."
WORKERS_LOCK = 0x6D616761  # with the oid of our table of runs, names the lock that every worker has a share in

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

_SELECT = """
    SELECT *, coalesce(
        (SELECT title FROM reports WHERE thread_id = runs.thread_id ORDER BY version DESC LIMIT 1),
        (SELECT data->>'title' FROM events
         WHERE kind = 'plan' AND thread_id = runs.thread_id AND json_typeof(data->'title') = 'string'
         ORDER BY id DESC LIMIT 1)
    ) AS given_title FROM runs
"""
_WRITINGS = """
    SELECT thread_id, path, sha256 FROM (
        SELECT id, thread_id, coalesce(body, data->>'path') AS path, data->>'sha256' AS sha256
        FROM events JOIN runs USING (thread_id)
        LEFT JOIN artifacts ON artifacts.assignment = runs.assignment AND hash = data->'path'->>'$artifact'
        WHERE kind IN ('publish', 'export')
        UNION ALL SELECT 0, thread_id, report, '' FROM runs  -- an erasure may have taken the log
    ) AS writings WHERE path = %s OR sha256 = %s ORDER BY id
"""
_LONGEST_TITLE = 120  # characters of a brief that stands in for one


class Schedule(BaseModel, frozen=True):
    """How the workers keep a report current."""

    every: float  # seconds
    due: datetime  # the next refresh, or the one under way
    checked: datetime | None = None  # when the report was last found or made current
    problem: str = ""  # with the last refresh


@dataclass(frozen=True)
class Writing:
    """A file that a run's report was once published or exported to."""

    thread_id: str
    path: str
    sha256: str


@dataclass(frozen=True)
class Run:
    owner: str
    thread_id: str
    assignment: str
    spec: Spec
    status: Status
    reason: str
    code: Code | None
    attempt: int
    turns: int
    tokens: int
    cost: float  # US dollars
    cached_tokens: int  # of those, the ones that a provider's cache gave
    cache_saving: float  # US dollars
    seconds: float  # spent running, over all attempts
    graph_version: int | None  # of its checkpoints; None if another thread has moved the notes on since
    report: str | None  # the path of its file
    created: datetime
    updated: datetime
    failures: int  # of its workers, since its last new turn
    job: int | None
    cancel_requested: bool
    deadline: datetime | None  # of the approval that it waits for
    schedule: Schedule | None
    given_title: str | None  # by its latest report, or else by its plan

    @property
    def title(self) -> str:
        return self.given_title or clip(one_line(self.spec.brief), _LONGEST_TITLE)

    @property
    def global_id(self) -> str:
        """The run's name in the tables that all owners share: the checkpoints and the queue."""
        return f"{self.owner}:{self.thread_id}"


def run_lock(thread_id: str) -> str:
    """The lock that makes one process a run's owner."""
    return f"thread {thread_id}"


def notes_lock(assignment: str) -> str:
    """The lock on an assignment's notes and ledger. Its threads share them, so they take turns."""
    return f"assignment {assignment}"


def traces_lock(assignment: str) -> str:
    """The lock for sending or erasing an assignment's traces."""
    return f"traces {assignment}"


def queue_name(owner: str, root: Path | None) -> str:
    """Each root has a queue, so that a worker can serve it alone, and none that knows no roots takes its runs."""
    return f"runs {digest(owner, str(root))}" if root else "runs"


class Runs:
    def __init__(self, db: Database) -> None:
        self.db = db

    def find(self, thread_id: str) -> Run | None:
        return next(iter(self._select("thread_id = %s", clean(thread_id))), None)

    def get(self, thread_id: str) -> Run:
        if run := self.find(thread_id):
            return run
        raise InputError(f"There is no run {thread_id!r}.", code="unknown_run")

    def all(self, assignment: str | None = None) -> list[Run]:
        return self._select("assignment = coalesce(%s, assignment) ORDER BY created", assignment)

    def ids(self) -> list[str]:
        return self.db.column("SELECT thread_id FROM runs ORDER BY created")

    def starting_with(self, prefix: str) -> list[Run]:
        return self._select("starts_with(thread_id, %s) ORDER BY created", prefix)

    def with_fingerprint(self, fingerprint: str) -> list[Run]:
        """The runs that a report names in this way."""
        reports = "SELECT thread_id FROM reports WHERE body->'origin'->>'run' = %s"
        return self._select(f"thread_id IN ({reports}) ORDER BY created", fingerprint)

    def writings(self, path: str, sha256: str | None) -> list[Writing]:
        """Each time that a report was written to this path, or with this content, oldest first."""
        return [Writing(**row) for row in self.db.rows(_WRITINGS, storable(path), sha256)]

    def served(self, memory_id: str) -> list[Run]:
        """The runs that were given this memory."""
        given = "SELECT thread_id FROM events WHERE kind = 'memory' AND (data->'ids')::jsonb ? %s"
        return self._select(f"thread_id IN ({given}) ORDER BY thread_id", memory_id)

    def count_dead(self) -> int:
        return int(self.db.value("SELECT count(*) FROM runs WHERE status = 'dead'"))

    def have_workers(self) -> bool:
        """Whether any worker serves this database now."""
        sql = """SELECT EXISTS (
                     SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
                     WHERE locktype = 'advisory' AND objsubid = 2 AND datname = current_database()
                       AND classid::int = %s AND objid = 'all_runs'::regclass)"""
        return bool(self.db.value(sql, WORKERS_LOCK))

    def observed(self, runs: list[Run]) -> list[Run]:
        """The runs as they really are: one that is `running` while nobody holds its lock has died."""
        live = self.db.holders([run_lock(run.thread_id) for run in runs])
        now = self.db.now()

        def observe(run: Run) -> Run:
            if run.status == "running" and run_lock(run.thread_id) not in live:
                return replace(run, status="interrupted", reason=DIED, code="process_died")
            if run.status == "waiting" and run.deadline and run.deadline < now:
                return replace(run, status="paused", reason=EXPIRED, code="approval_expired")
            return run

        return [observe(run) for run in runs]

    @contextmanager
    def claim(self, assignment: str, patience: float) -> Iterator[list[Run]]:
        """Yield an assignment's runs, with everyone else kept off them, their notes and their traces."""
        runs = self.all(assignment)
        with ExitStack() as locks:
            for name in [*(run_lock(run.thread_id) for run in runs), notes_lock(assignment), traces_lock(assignment)]:
                locks.enter_context(self.db.exclusive(name, patience))
            yield runs

    def create(self, thread_id: str, assignment: str, spec: Spec) -> Run:
        sql = "INSERT INTO runs (thread_id, assignment, spec, status) VALUES (%s, %s, %s::json, 'queued')"
        self.db.execute(sql, thread_id, assignment, spec.model_dump_json())
        return self.get(thread_id)

    def delete(self, run: Run) -> None:
        """Delete a run with its checkpoints, events, reports and jobs."""
        self.drop_checkpoints(run)
        self.db.execute("DELETE FROM runs WHERE thread_id = %s", run.thread_id)

    def drop_checkpoints(self, run: Run) -> None:
        self.db.saver.delete_thread(run.global_id)

    def move(self, log: EventLog, status: Status, reason: str = "", code: Code | None = None) -> None:
        """Change state and log the change, in one transaction. Entering `running` starts an attempt."""
        reason = self.db.mask(clean(reason))
        with self.db.transaction():
            now = self.hold_state(log.thread_id)
            if status not in MOVES[now]:
                raise InputError(f"Run {log.thread_id} is {now}, so it cannot become {status}.")
            changes = "status = %s, reason = %s, code = %s, attempt = attempt + %s, updated = now()"
            self._update(log.thread_id, changes, status, reason, code, int(status == "running"))
            log.append(StateChanged(status=status, reason=reason, code=code))

    def hold_state(self, thread_id: str) -> Status:
        """A run's state, which nobody else can change until the caller's transaction ends."""
        status: Status = self.db.value("SELECT status FROM runs WHERE thread_id = %s FOR UPDATE", thread_id)
        return status

    def steer(self, log: EventLog, text: str) -> None:
        """Log guidance for an unfinished run. Its owner looks for more in the transaction that ends the run."""
        with self.db.transaction():
            status = self.hold_state(log.thread_id)
            if status in ("done", "cancelled"):
                message = f"Run {log.thread_id} is {status}, so there is no work left to steer."
                raise InputError(message, code="wrong_state", thread_id=log.thread_id)
            log.append(Steered(text=text))

    def note_death(self, log: EventLog) -> None:
        """Record that the process which left a run `running` has died. The caller holds the lock that it lost."""
        self.move(log, "interrupted", DIED, "process_died")

    def amend(self, thread_id: str, changes: SpecChanges) -> None:
        if changes != SpecChanges():
            spec = changes.applied_to(self.get(thread_id).spec)
            self._update(thread_id, "spec = %s::json", spec.model_dump_json())

    def clear_destination(self, thread_id: str) -> None:
        """Take away the run's leave to overwrite the file that the person named."""
        self._update(thread_id, "spec = (spec::jsonb - 'out')::json")

    def set_report(self, thread_id: str, path: str | None) -> None:
        self._update(thread_id, "report = %s", path)

    def set_seconds(self, thread_id: str, seconds: float) -> None:
        self._update(thread_id, "seconds = %s", seconds)

    def add_usage(self, thread_id: str, tokens: int, cost: float) -> None:
        self._update(thread_id, "tokens = tokens + %s, cost = cost + %s", tokens, cost)

    def set_failures(self, thread_id: str, failures: int) -> None:
        self._update(thread_id, "failures = %s", failures)

    def set_job(self, thread_id: str, job: int | None) -> None:
        self._update(thread_id, "job = %s", job)

    def set_schedule(self, thread_id: str, schedule: Schedule | None) -> None:
        self._update(thread_id, "schedule = %s::json", schedule and schedule.model_dump_json())

    def set_deadline(self, thread_id: str, seconds_from_now: float | None) -> None:
        self._update(thread_id, "deadline = now() + %s::float8 * interval '1 second'", seconds_from_now)

    def set_graph_version(self, run: Run, version: int) -> None:
        """Mark this run's checkpoints as current, and those of its assignment's other threads as out of date."""
        sql = "UPDATE runs SET graph_version = CASE thread_id WHEN %s THEN %s END WHERE assignment = %s"
        self.db.execute(sql, run.thread_id, version, run.assignment)

    def request_cancel(self, log: EventLog) -> None:
        """Ask to take back a finished run whole, or a refresh under way to the report that it started from.

        What it published before it was started over is not taken back.
        """
        sql = """UPDATE runs SET cancel_requested = true
                 WHERE thread_id = %s AND status <> 'cancelled' AND NOT cancel_requested RETURNING status"""
        with self.db.transaction():
            if status := self.db.value(sql, log.thread_id):
                finishes = [entry.id for entry in log.entries(StateChanged) if entry.event.status == "done"]
                beginning = next((entry.id for entry in log.entries(FreshStart) if entry.attempt == 0), 0)
                log.append(CancelRequested(back_to=beginning if status == "done" else max(finishes, default=beginning)))

    def is_cancel_requested(self, thread_id: str) -> bool:
        return bool(self.db.value("SELECT cancel_requested FROM runs WHERE thread_id = %s", thread_id))

    def _select(self, condition: str, *params: object) -> list[Run]:
        rows = self.db.rows(f"{_SELECT} WHERE {condition}", *params)
        for row in rows:
            row["spec"] = Spec(**row["spec"])
            row["schedule"] = Schedule(**row["schedule"]) if row["schedule"] else None
        return [Run(**row) for row in rows]

    def _update(self, thread_id: str, changes: str, *params: object) -> None:
        self.db.execute(f"UPDATE runs SET {changes} WHERE thread_id = %s", *params, thread_id)
