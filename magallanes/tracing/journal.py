"""Spans, derived from the event log. The same events always give the same spans, with the same ids."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from typing import Any

from magallanes.events import (
    AttemptStarted,
    CallEnded,
    CallFailed,
    CallOverdue,
    CallRetried,
    CallStarted,
    Event,
    FreshStart,
    KillFired,
    MemoriesServed,
    QuestionAsked,
    QuestionEnded,
    RequestWasted,
    SectionWritten,
    StateChanged,
)
from magallanes.storage.database import Database
from magallanes.storage.events import Entry, EventLog
from magallanes.storage.runs import DIED, Run, Runs, notes_lock
from magallanes.text import Json, digest
from magallanes.tracing.spans import Span

SpanKey = int | str  # the id of a call's or an event's entry, a section's id, or the root
_ROOT = "root"


def spans(db: Database, run: Run) -> list[Span]:
    """Every attempt and question of every thread of the run's assignment, in the order in which the spans began."""
    journal = Journal(db, run.assignment)
    found = [*journal.advance(), *journal.under_way()]
    return sorted(found, key=lambda span: (span.start, span.parent_id is not None, span.metadata.get("seq", 0)))


def trace_ids(db: Database, run: Run) -> list[str]:
    """The ids of a run's traces: one for each attempt, and one for each question."""
    questions = EventLog(db, run.thread_id, run.assignment).events(QuestionAsked)
    attempts = [_trace_id(run, attempt, question=0) for attempt in range(1, run.attempt + 1)]
    return attempts + [_trace_id(run, 0, question) for question in range(1, len(questions) + 1)]


def _trace_id(run: Run, attempt: int, question: int) -> str:
    which = f"question {question}" if question else attempt
    return digest(run.owner, run.thread_id, run.created.astimezone(UTC).isoformat(), which)


class Journal:
    """Follows the log of an assignment, reading each event once."""

    def __init__(self, db: Database, assignment: str) -> None:
        self.db, self.assignment = db, assignment
        self._last_read: dict[str, int] = {}  # by thread: the id of an entry
        self._fresh: set[str] = set()  # the threads whose next attempt starts anew
        self._questions: Counter[str] = Counter()  # by thread
        self._open: dict[str, _Trace] = {}  # by thread

    def advance(self) -> list[Span]:
        """The spans that have ended since the last time. They will never change."""
        runs = Runs(self.db)
        ended: list[Span] = []
        # Runs are observed before their events are read, so a run seen dead has no events still to come.
        for run in runs.observed(runs.all(self.assignment)):
            thread = run.thread_id
            for entry in EventLog(self.db, thread, self.assignment).entries(Event, self._last_read.get(thread, 0)):
                self._last_read[thread] = entry.id
                ended += self._take(run, replace(entry, at=entry.at.astimezone(UTC)))
            if thread in self._open and self._was_killed(run, self._open[thread]):
                ended += self._open.pop(thread).close("killed", DIED)
        return ended

    def under_way(self) -> list[Span]:
        """The spans that had not ended by the last `advance`."""
        return [span for trace in self._open.values() for span in (trace.root(), *trace.open.values())]

    def _was_killed(self, run: Run, trace: "_Trace") -> bool:
        """Whether an open trace will never end. A question's process holds the notes' lock until it has logged that."""
        if not trace.question:
            return run.reason == DIED and trace.number == run.attempt
        log = EventLog(self.db, run.thread_id, self.assignment)
        is_held = self.db.holders([notes_lock(self.assignment)])
        return not (is_held or log.entries(Event, self._last_read[run.thread_id]))

    def _take(self, run: Run, entry: Entry[Event]) -> Iterator[Span]:
        """Follow one event, and yield the spans that it ends."""
        thread, trace = run.thread_id, self._open.get(run.thread_id)
        match entry.event:
            case FreshStart():
                self._fresh.add(thread)
            case AttemptStarted() as started:
                given = {"brief": self.db.mask(run.spec.brief), "model": started.model}
                given["resumed_with"] = started.receipt.model_dump(exclude_unset=True)
                self._open[thread] = _Trace(run, entry, given, thread in self._fresh)
                self._fresh.discard(thread)
            case QuestionAsked(text=text):
                if trace:
                    yield from trace.close("killed", DIED)
                self._questions[thread] += 1
                given = {"question": text, "model": run.spec.model}
                self._open[thread] = _Trace(run, entry, given, question=self._questions[thread])
            case QuestionEnded(outcome=outcome, reason=reason) if trace:
                trace.now = entry.at
                yield from self._open.pop(thread).close(outcome, reason)
            case StateChanged(reason=reason) if trace and (reason == DIED or trace.question):
                yield from self._open.pop(thread).close("killed", DIED)  # the next attempt logs this, maybe days later
            case StateChanged(status=status, reason=reason) if trace:
                trace.now = entry.at
                yield from self._open.pop(thread).close(status, reason)
            case _ if trace:
                yield from trace.take(entry)


class _Trace:
    """One attempt, or one question about the report: a root, its sections, and their calls."""

    def __init__(self, run: Run, opening: Entry[Event], given: Json, is_fresh: bool = False, question: int = 0) -> None:
        self._run, self._given, self._is_fresh, self._start = run, given, is_fresh, opening.at
        self._id, self._calls = _trace_id(run, opening.attempt, question), 0
        self.number, self.question = opening.attempt, question
        self.now = opening.at  # its last sign of life
        self.open: dict[SpanKey, Span] = {}

    def root(self, ended: str = "running") -> Span:
        metadata = {"calls": self._calls, "ended": ended, "fresh": self._is_fresh}
        name = f"question {self.question}" if self.question else f"attempt {self.number}"
        root = self._span(_ROOT, "AGENT", name, metadata, input=self._given)
        return replace(root, parent_id=None, start=self._start)

    def take(self, entry: Entry[Event]) -> Iterator[Span]:
        """Open or end a span for one event, and yield any that it ends."""
        event, self.now = entry.event, entry.at
        match event:
            case CallStarted():
                self._open_call(entry.id, event)
            case CallEnded() if event.call in self.open:
                yield self._end_call(event)
            case CallFailed() if event.call in self.open:
                yield replace(self.open.pop(event.call), end=self.now, level="ERROR", status_message=event.error)
            case SectionWritten() if event.section in self.open:
                yield replace(self.open.pop(event.section), end=self.now)
            case MemoriesServed():
                yield self._span(entry.id, "EVENT", "memories served", {}, input=event.data(), end=self.now)
            case CallRetried():
                yield self._warning(entry, event.error, parent=event.call)
            case CallOverdue():
                yield self._warning(entry, f"No reply after {event.seconds:g} s", parent=event.call)
            case RequestWasted():
                waste = self._warning(entry, "A request gave no usable reply, and may have been billed", parent=_ROOT)
                yield replace(waste, cost=event.cost or None)
            case KillFired():
                yield self._warning(entry, f"SIGKILL at turn {event.turn}, {event.point}", parent=_ROOT)

    def close(self, ended: str, reason: str) -> Iterator[Span]:
        """End the root, and whatever is still open, at the attempt's last sign of life."""
        for span in self.open.values():
            metadata = span.metadata | {"interrupted": True}
            yield replace(span, end=self.now, level="WARNING", status_message="Interrupted", metadata=metadata)
        level = "DEFAULT" if ended == "done" else "WARNING"
        yield replace(
            self.root(ended), end=self.now, output={"ended": ended}, level=level, status_message=reason or None
        )

    def _open_call(self, entry_id: int, call: CallStarted) -> None:
        """Open a call's span, and its section's if this is the first call there."""
        in_section = {"section": call.section} if call.section else {}
        if call.section and call.section not in self.open:
            self.open[call.section] = self._span(call.section, "SPAN", f"section: {call.title}", in_section)
        self._calls += 1
        metadata = in_section | {"key": call.key, "seq": self._calls, "reused": False, "interrupted": False}
        span_type = "GENERATION" if call.type == "model" else "TOOL"
        self.open[entry_id] = self._span(
            entry_id, span_type, call.name, metadata, call.section or _ROOT, input=call.input, model=call.model
        )

    def _end_call(self, ended: CallEnded) -> Span:
        call = self.open.pop(ended.call)
        usage = ended.output.get("usage") if call.type == "GENERATION" and not ended.reused else None
        metadata = call.metadata | {"reused": ended.reused}
        if ended.recovered:
            metadata["recovered"] = True
        return replace(call, end=self.now, output=ended.output, usage=usage, cost=ended.cost or None, metadata=metadata)

    def _warning(self, entry: Entry[Event], message: str, parent: SpanKey) -> Span:
        span = self._span(entry.id, "EVENT", entry.event.kind, {}, parent, input=entry.event.data())
        return replace(span, end=self.now, level="WARNING", status_message=message)

    def _span(self, key: SpanKey, span_type: str, name: str, more: Json, parent: SpanKey = _ROOT, **rest: Any) -> Span:
        span_id, parent_id = digest(self._id, key, length=16), digest(self._id, parent, length=16)
        metadata = {"attempt": self.number, "thread_id": self._run.thread_id} | more
        if self.question:
            metadata["question"] = self.question
        return Span(
            span_id, self._id, parent_id, self._run.assignment, span_type, name, self.now, metadata=metadata, **rest
        )
