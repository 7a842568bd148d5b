"""A run's spans: showing, saving and sending them, and counting the work that was done again."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from magallanes.errors import InputError, MagallanesError, ServiceError
from magallanes.files import keep_copy, write_atomically
from magallanes.progress import Progress
from magallanes.runs.confinement import require_writable
from magallanes.service.base import Operations, Request, RunRef
from magallanes.sources.own_reports import is_own_report
from magallanes.text import clean, to_json
from magallanes.tracing import files, journal
from magallanes.tracing.client import connect
from magallanes.tracing.export import Exporter
from magallanes.tracing.rework import LABELS, Rework, count
from magallanes.tracing.spans import Span


class TraceRequest(RunRef):
    out: Path | None = None  # write the spans to this JSON file
    send: bool = False  # send Langfuse those that it lacks


class ReworkRequest(Request):
    name: str  # a run's thread id, or a Langfuse session id
    origin: str = "journal"  # or "langfuse", or the path of a file exported from Langfuse
    roles: dict[str, Literal["search", "read", "write", "other"]] = Field(
        default={}, description="A tool's role is search, read, write or other, as in web_search=search."
    )
    html: Path | None = None  # draw the timeline in this file
    post_scores: bool = False

    @field_validator("name")
    @classmethod
    def _cleaned(cls, name: str) -> str:
        return clean(name)


@dataclass(frozen=True)
class Sent:
    spans: int
    link: str


@dataclass(frozen=True)
class TraceView:
    spans: list[Span]
    has_started: bool  # if so and there are no spans, the run's log was erased
    file: Path | None
    sent: Sent | None


@dataclass(frozen=True)
class ReworkView:
    rework: Rework
    scores_posted: int
    labels: ClassVar = LABELS  # of its figures

    @property
    def caveats(self) -> list[str]:
        """What is missing from the count, or left out of it."""
        first = self.rework.traces[0].number if self.rework.traces else 1
        if self.rework.complete and first > 1:
            return [f"The count starts at attempt {first}, since a refresh or a fresh start begins a new one."]
        return list(self.rework.why_incomplete)


class TraceOperations(Operations):
    def trace(self, request: TraceRequest) -> TraceView:
        """The attempts, sections and calls of a run's assignment, from the log."""
        file = self.workspace.destination(request.out) if request.out else None
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            spans = journal.spans(db, run)
            exporter = Exporter(db, run.assignment, self.workspace.settings, retries=2) if request.send else None
            sent = _send(exporter, run.thread_id) if exporter else None
        if file:
            _write(file, to_json([span.row() for span in spans]), "out", self.workspace.progress)
        return TraceView(spans, run.attempt > 0, file, sent)

    def rework(self, request: ReworkRequest) -> ReworkView:
        """Count the work that was done again after each restart."""
        if request.post_scores:
            connect(self.workspace.settings)  # missing keys are refused before any work
        spans, expected = self._spans(request)
        rework = count(spans, request.roles, expected)
        if request.html:
            from magallanes.tracing.timeline import render  # only a page pays for importing Jinja

            page = self.workspace.path(request.html)
            require_writable(page, self.workspace.root)
            _write(page, render(rework, request.name), "html", self.workspace.progress)
        return ReworkView(rework, self._post_scores(rework, spans) if request.post_scores else 0)

    def _spans(self, request: ReworkRequest) -> tuple[list[Span], list[Span]]:
        """The spans to count, and those that the journal says there should be."""
        if request.origin not in ("journal", "langfuse"):
            return self._spans_in(files.read(self.workspace.path(request.origin)), request.name), []
        api = connect(self.workspace.settings) if request.origin == "langfuse" else None
        with self.workspace.connect() as db:
            try:
                run = self._run(db, request.name)
            except InputError as error:
                if api is None or error.code != "unknown_run":
                    raise
                run = None  # another agent's session
            known = journal.spans(db, run) if run else []
        if api is None:
            return known, known

        from magallanes.tracing.remote import fetch

        return fetch(api, run.assignment if run else request.name, known), known

    def _spans_in(self, exported: list[Span], name: str) -> list[Span]:
        """The spans of a session. The database is only asked for a name that the file does not know."""
        try:
            return files.select(exported, name)
        except InputError:
            with suppress(MagallanesError):
                name = self._thread_id(name)
            return files.select(exported, name)

    def _post_scores(self, rework: Rework, spans: list[Span]) -> int:
        from magallanes.tracing.remote import post_scores

        session = next((span.session for span in spans if span.session), None)
        if session is None:
            raise InputError("No span names a session, so no score was posted.", code="bad_option", option="origin")
        scores = {figure: value for figure, value in rework.figures.items() if value is not None}
        scores["complete"] = int(rework.complete)
        began = min(span.start for span in spans)  # Langfuse overwrites a score only if its date is the same
        settings = self.workspace.settings
        post_scores(connect(settings), session, scores, began, settings.langfuse_tracing_environment)
        return len(scores)


def _send(exporter: Exporter, thread_id: str) -> Sent:
    try:
        sent = sum(exporter.send())
        exporter.check()
    except ServiceError as error:
        raise ServiceError(f"{error} The spans are kept.", code="traces_unsent", thread_id=thread_id) from None
    return Sent(sent, exporter.link)


def _write(path: Path, text: str, option: str, progress: Progress) -> None:
    try:
        before = path.read_bytes() if path.is_file() else b""
        if is_own_report(path.name, before):
            progress.notice(f"{path.name} held a report. That is kept as {keep_copy(path, before)}")
        write_atomically(path, text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", code="bad_option", option=option) from None
