"""Looking at runs, steering them and cancelling them. None of this loads the graph."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self, get_args

from pydantic import BaseModel, Field

from magallanes.errors import Code
from magallanes.events import ApprovalStep, Event, Status, Steered
from magallanes.report.changes import SectionChange, changed_sections
from magallanes.report.model import Report
from magallanes.runs.confinement import require_report_inside, require_sources_inside
from magallanes.service.base import Feedback, Operations, Request, RunRef
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.reports import Reports
from magallanes.storage.runs import Run, Runs, Schedule
from magallanes.text import Json

_ACCENT = re.compile("[\u0300-\u036f]")


class ListRequest(Request):
    state: Status | None = Field(default=None, description=f"A state is one of: {', '.join(get_args(Status))}.")
    search: str = ""  # words that must all be in a run's id, title, brief or file names, or failing that its report
    limit: int | None = Field(default=None, ge=1, description="The number of runs is 1 or more.")  # the newest


class SteerRequest(RunRef):
    guidance: Feedback


class Changes(BaseModel, frozen=True):
    """What the latest version of a report changed in the one before."""

    version: int
    at: datetime
    sections: list[SectionChange]


class RunView(BaseModel, frozen=True):
    thread_id: str
    status: Status
    attempt: int
    turns: int
    tokens: int
    report: Path | None
    reason: str  # why it is not at work
    code: Code | None  # names that reason
    cost: float  # US dollars
    cached_tokens: int  # of the tokens, those that the provider's cache gave
    cache_saving: float  # US dollars
    deadline: datetime | None  # of the approval that it waits for
    model: str
    brief: str
    title: str  # of its report, or else of its plan, or else the start of its brief
    sources: list[str]  # absolute paths, URLs and services
    created: datetime
    updated: datetime
    schedule: Schedule | None  # if the workers keep its report current
    awaiting: str | None = None  # the plan or the report that waits for approval, as Markdown
    changes: Changes | None = None  # a list of runs leaves these out

    @classmethod
    def of(cls, run: Run, awaiting: str | None = None) -> Self:
        return cls(
            thread_id=run.thread_id,
            status=run.status,
            attempt=run.attempt,
            turns=run.turns,
            tokens=run.tokens,
            report=Path(run.report) if run.report else None,
            reason=run.reason,
            code=run.code,
            cost=round(run.cost, 6),
            cached_tokens=run.cached_tokens,
            cache_saving=round(run.cache_saving, 6),
            deadline=run.deadline if run.status == "waiting" else None,
            model=run.spec.model,
            brief=run.spec.brief,
            title=run.title,
            sources=run.spec.sources,
            created=run.created,
            updated=run.updated,
            schedule=run.schedule,
            awaiting=awaiting,
        )


@dataclass(frozen=True)
class EventView:
    id: int
    attempt: int
    at: datetime
    kind: str
    data: Json


def view_of(run: Run, db: Database) -> RunView:
    """A run's view, with what its latest version changed."""
    return _listed(run, db).model_copy(update={"changes": _latest_changes(run, db)})


def _listed(run: Run, db: Database) -> RunView:
    """A run's view, with the text that it shows if it waits for approval."""
    log = EventLog(db, run.thread_id, run.assignment)
    steps = log.events(ApprovalStep) if run.status == "waiting" else []
    return RunView.of(run, steps[-1].text if steps else None)


class RunOperations(Operations):
    def status(self, request: RunRef) -> RunView:
        with self.workspace.connect() as db:
            return view_of(self._run(db, request.thread_id), db)

    def all(self, request: ListRequest) -> list[RunView]:
        """The owner's runs, oldest first."""
        with self.workspace.connect() as db:
            self.workspace.note_ids(db)  # other machines start and delete runs too
            runs = [run for run in Runs(db).observed(Runs(db).all()) if request.state in (None, run.status)]
            if words := _folded(request.search).split():
                runs = _with_words(runs, words, db)
            return [_listed(run, db) for run in runs[-request.limit if request.limit else 0 :]]

    def count_dead(self) -> int:
        with self.workspace.connect() as db:
            return Runs(db).count_dead()

    def have_workers(self) -> bool:
        """Whether a worker is running, without which queued runs and refreshes wait."""
        with self.workspace.connect() as db:
            return Runs(db).have_workers()

    def log(self, request: RunRef) -> list[EventView]:
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            entries = EventLog(db, run.thread_id, run.assignment).entries(Event)
        return [EventView(entry.id, entry.attempt, entry.at, entry.event.kind, entry.event.data()) for entry in entries]

    def steer(self, request: SteerRequest) -> RunView:
        """Give guidance to a run that is not finished, wherever it is working. Its next review takes it in."""
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            require_sources_inside(run, self.workspace.root)
            log = EventLog(db, run.thread_id, run.assignment)
            if Steered(text=db.mask(request.guidance)) in log.events(Steered):  # as when a killed command is repeated
                self.workspace.progress.notice("The run has that guidance already. To press it, use other words.")
            else:
                Runs(db).steer(log, request.guidance)
            return view_of(run, db)

    def cancel(self, request: RunRef) -> RunView:
        """Stop a run wherever it is working, and return once its report file and its memory writes are undone."""
        with self.workspace.connect() as db:
            match = self._match(db, request.thread_id)
            run = match.exactly() if match.run.report else match.run  # a report would be taken back
            require_report_inside(run, self.workspace.root)
            Runs(db).request_cancel(EventLog(db, run.thread_id, run.assignment))

        from magallanes.runs import cancellation  # slow to import, and the request must not wait for that

        return RunView.of(cancellation.finish(self.workspace, run))


def _latest_changes(run: Run, db: Database) -> Changes | None:
    reports = Reports(db, run.thread_id)
    versions = reports.last_two() if reports.count() > 1 and run.status != "cancelled" else []
    if len(versions) < 2:
        return None
    new, old = versions
    return Changes(
        version=new.version, at=new.created, sections=changed_sections(Report(**old.body), Report(**new.body))
    )


def _with_words(runs: list[Run], words: list[str], db: Database) -> list[Run]:
    """The runs that have all these words. Reports mention much in passing, so they count only if nothing else does."""
    lacking = [(run, [word for word in words if not _describes(word, run)]) for run in runs]
    if described := [run for run, missing in lacking if not missing]:
        return described
    return [run for run, missing in lacking if _has_all(_report_text(run, db), missing)]


def _describes(word: str, run: Run) -> bool:
    """Only a word with a slash is looked for in a whole path, or "home" would find every run."""
    paths = [*run.spec.folders, run.report or ""]
    files = paths if "/" in word else [path.rpartition("/")[2] for path in paths]
    description = [run.thread_id, run.title, run.spec.brief, *files, *run.spec.urls, *run.spec.services]
    return word in _folded(" ".join(description))


def _has_all(text: str, words: list[str]) -> bool:
    folded = _folded(text)
    return all(word in folded for word in words)


def _report_text(run: Run, db: Database) -> str:
    """The headings and sentences of a run's latest report. Its footnotes and closing lines would find every run."""
    body = Reports(db, run.thread_id).get() if run.status != "cancelled" else None
    if body is None:
        return ""
    report = Report(**body)
    return " ".join([*(section.title for section in report.sections), *(claim.text for claim in report.claims)])


def _folded(text: str) -> str:
    """A text without case and accents."""
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
