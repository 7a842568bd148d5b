"""Following a run from outside, whichever process works on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import psycopg

from magallanes.events import ApprovalStep, CallOverdue, CallRetried, Stage, Steered
from magallanes.graph.notes import Notebook, notes_namespace
from magallanes.plan import SectionPlan
from magallanes.progress import ACTIVITIES
from magallanes.service.base import Operations, RunRef
from magallanes.service.runs import EventView, RunView, view_of
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.failures import explained
from magallanes.storage.reports import Reports
from magallanes.storage.runs import Run, Runs, run_lock

_BATCH = 500  # events
_SETTLED = 0.2  # seconds, by which any earlier event is committed too
_POLL = 0.25  # seconds
_STAGES = {"plan": "Planning", "revise": "Revising the plan", "review": "Reviewing", "summarize": "Summing up"}


@dataclass(frozen=True)
class SectionView:
    title: str
    goal: str
    state: Literal["planned", "working", "written"]
    activity: str  # such as "searching", while it is worked on


@dataclass(frozen=True)
class Overview:
    run: RunView
    is_at_rest: bool  # nothing more happens until a person acts
    activity: str  # what a running run is doing
    sections: list[SectionView]
    guidance: list[str]
    stage: Stage | None  # of the approval that it waits for
    has_report: bool
    max_tokens: int | None
    max_cost: float | None
    timeout: float | None


class Feed:
    """A run's events from some point on, without the prompts and results of its calls."""

    def __init__(self, log: EventLog, after: int) -> None:
        self._log, self._after = log, after

    def more(self) -> list[EventView] | Overview:
        """The next events, which may be none yet. Once all are given and the run is at rest, where it stands."""
        log, runs = self._log, Runs(self._log.db)
        try:
            [run] = runs.observed([runs.get(log.thread_id)])
            is_at_rest = _is_at_rest(log.db, run)
            rows = log.outline(self._after, _BATCH, 0 if is_at_rest else _SETTLED)
            if not rows:
                return _overview(log.db, run) if is_at_rest else []
        except psycopg.Error as error:
            raise explained(error) from error
        self._after = rows[-1]["id"]
        return [EventView(**row) for row in rows]


class WatchOperations(Operations):
    def overview(self, request: RunRef) -> Overview:
        """Where a run stands, with its plan and how far each section has come."""
        with self.workspace.connect() as db:
            return _overview(db, self._run(db, request.thread_id))

    def wait(self, request: RunRef, seconds: float) -> Overview:
        """The overview once the run is at rest, or after this long, or when the service is stopped."""
        give_up, stopping = time.monotonic() + seconds, self.workspace.shutdown.requested
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            while not (_is_at_rest(db, run) or time.monotonic() >= give_up or stopping.wait(_POLL)):
                run = self._run(db, run.thread_id)
            return _overview(db, run)

    @contextmanager
    def feed(self, request: RunRef, after: int) -> Iterator[Feed]:
        """Follow the events after the one with this id, on a connection of their own."""
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            yield Feed(EventLog(db, run.thread_id, run.assignment), after)


def _overview(db: Database, run: Run) -> Overview:
    log = EventLog(db, run.thread_id, run.assignment)
    calls = log.latest_calls(run.attempt) if run.status == "running" else {}
    planned = Notebook(db.store, notes_namespace(run.assignment)).sections()
    sections = [_section(section, bool(notes.written), calls.get(section.id)) for section, notes in planned]
    asked = log.events(ApprovalStep) if run.status == "waiting" else []
    return Overview(
        run=view_of(run, db),
        is_at_rest=_is_at_rest(db, run),
        activity=_activity(log, sections, calls) if run.status == "running" else "",
        sections=sections,
        guidance=[steered.text for steered in log.events(Steered)],
        stage=asked[-1].stage if asked else None,
        has_report=Reports(db, run.thread_id).count() > 0,
        **run.spec.model_dump(include={"max_tokens", "max_cost", "timeout"}),
    )


def _is_at_rest(db: Database, run: Run) -> bool:
    """A run that has stopped and still has its job is about to be taken over, or tried again."""
    match run.status:
        case "queued":  # with no job, it is a command's, which may have been killed before it began
            return run.job is None and not db.holders([run_lock(run.thread_id)])
        case "interrupted":
            return run.job is None
        case "paused":  # under a schedule, its job is the next refresh
            return run.job is None or run.schedule is not None
    return run.status != "running"


def _section(section: SectionPlan, is_written: bool, call: str | None) -> SectionView:
    if is_written or call is None:
        return SectionView(section.title, section.goal, "written" if is_written else "planned", "")
    return SectionView(section.title, section.goal, "working", ACTIVITIES.get(call, call))


def _activity(log: EventLog, sections: list[SectionView], calls: dict[str, str]) -> str:
    match log.last():
        case CallRetried(error=error):
            return f"{error} Trying again"
        case CallOverdue():
            return "Waiting for a slow answer from the model"
    if not calls:
        return "Reading the sources"
    if any(section.state != "written" for section in sections) and calls.keys() != {""}:
        return "Researching"
    return _STAGES.get(calls.get("", ""), "Checking" if sections else "Planning")
