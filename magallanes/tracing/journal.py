"""Spans, derived from the event log. The same events always give the same spans, with the same ids."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from typing import Any

from magallanes.storage.database import Database
from magallanes.storage.events import Event, EventLog
from magallanes.storage.runs import DIED, RunRow, Runs
from magallanes.text import Json, digest
from magallanes.tracing.spans import Span


def spans(db: Database, run: RunRow) -> list[Span]:
    """Every attempt of every thread of the run's assignment, in the order in which the spans began."""
    journal = Journal(db, run.assignment)
    found = [*journal.advance(), *journal.under_way()]
    return sorted(found, key=lambda span: (span.start, span.parent_id is not None, span.metadata.get("seq", 0)))


def trace_id(run: RunRow, attempt: int) -> str:
    return digest(run.owner, run.thread_id, run.created.astimezone(UTC).isoformat(), attempt)


class Journal:
    """Follows the log of an assignment, reading each event once."""

    def __init__(self, db: Database, assignment: str) -> None:
        self.db, self.assignment = db, assignment
        self._read: dict[str, int] = {}  # by thread: the last event seen
        self._fresh: set[str] = set()
        self._open: dict[str, _Trace] = {}

    def advance(self) -> list[Span]:
        """The spans that have ended since the last time. They will never change."""
        runs, ended = Runs(self.db), list[Span]()
        # Runs are observed before their events are read, so a run seen dead has no events still to come.
        for run in runs.observed(runs.all(self.assignment)):
            thread = run.thread_id
            for event in EventLog(self.db, thread, self.assignment).read(after=self._read.get(thread, 0)):
                self._read[thread] = event.id
                ended += self._take(run, event)
            if run.reason == DIED and thread in self._open and self._open[thread].number == run.attempt:
                ended += self._open.pop(thread).close("killed", DIED)
        return ended

    def under_way(self) -> list[Span]:
        return [span for trace in self._open.values() for span in (trace.root(), *trace.open.values())]

    def _take(self, run: RunRow, event: Event) -> Iterator[Span]:
        thread, event = run.thread_id, replace(event, at=event.at.astimezone(UTC))
        if event.kind == "fresh":
            self._fresh.add(thread)
        elif event.kind == "attempt":
            self._open[thread] = _Trace(run, event, self.db.mask(run.spec["brief"]), thread in self._fresh)
            self._fresh.discard(thread)
        elif trace := self._open.get(thread):
            if event.kind != "state":
                yield from trace.take(event)
            elif event.data["reason"] == DIED:  # logged by the next attempt, perhaps days later
                yield from self._open.pop(thread).close("killed", DIED)
            else:
                trace.now = event.at
                yield from self._open.pop(thread).close(event.data["status"], event.data["reason"])


class _Trace:
    """One attempt: a root, its sections, and their calls."""

    def __init__(self, run: RunRow, opening: Event, brief: str, fresh: bool) -> None:
        self.run, self.opening, self.brief, self.fresh = run, opening, brief, fresh
        self.number, self.now, self.calls = opening.attempt, opening.at, 0
        self.id = trace_id(run, self.number)
        self.open: dict[int | str, Span] = {}  # calls by event id, sections by topic id

    def root(self, ended: str = "running") -> Span:
        given = {"brief": self.brief, "model": self.opening.data["model"], "resumed_with": self.opening.data["receipt"]}
        metadata = {"calls": self.calls, "ended": ended, "fresh": self.fresh}
        root = self._span("root", "AGENT", f"attempt {self.number}", metadata, input=given)
        return replace(root, parent_id=None, start=self.opening.at)

    def take(self, event: Event) -> Iterator[Span]:
        data, self.now = event.data, event.at
        match event.kind:
            case "call":
                self._call(event)
            case "result" if call := self.open.pop(data["call"], None):
                reused = data.get("reused", False)
                usage = data["output"].get("usage") if call.type == "GENERATION" and not reused else None
                metadata = call.metadata | {"reused": reused}
                yield replace(call, end=self.now, output=data["output"], usage=usage, metadata=metadata)
            case "failure" if call := self.open.pop(data["call"], None):
                yield replace(call, end=self.now, level="ERROR", status_message=data["error"])
            case "section" if section := self.open.pop(data["section"], None):
                yield replace(section, end=self.now)
            case "memory":
                yield replace(self._span(event.id, "EVENT", "memories served", {}, input=data), end=self.now)
            case "retry" | "kill":
                message = data.get("error") or f"SIGKILL at turn {data['turn']}, {data['point']}"
                parent = data["call"] if event.kind == "retry" else "root"
                mark = self._span(event.id, "EVENT", event.kind, {}, parent, input=data)
                yield replace(mark, end=self.now, level="WARNING", status_message=message)

    def close(self, ended: str, reason: str) -> Iterator[Span]:
        """Whatever is still open ends at the attempt's last sign of life."""
        for span in self.open.values():
            metadata = span.metadata | {"interrupted": True}
            yield replace(span, end=self.now, level="WARNING", status_message="Interrupted", metadata=metadata)
        level = "DEFAULT" if ended == "done" else "WARNING"
        yield replace(
            self.root(ended), end=self.now, output={"ended": ended}, level=level, status_message=reason or None
        )

    def _call(self, event: Event) -> None:
        data, parent = event.data, "root"
        place = {"section": data["section"]} if "section" in data else {}
        if place and (parent := data["section"]) not in self.open:
            self.open[parent] = self._span(parent, "SPAN", f"section: {data['title']}", place)
        self.calls += 1
        kind = "GENERATION" if data["type"] == "model" else "TOOL"
        metadata = place | {"key": data["key"], "seq": self.calls, "reused": False, "interrupted": False}
        self.open[event.id] = self._span(
            event.id, kind, data["name"], metadata, parent, input=data["input"], model=data.get("model")
        )

    def _span(self, key: int | str, kind: str, name: str, more: Json, parent: int | str = "root", **rest: Any) -> Span:
        own, above = (digest(self.id, it, length=16) for it in (key, parent))
        metadata = {"attempt": self.number, "thread_id": self.run.thread_id} | more
        return Span(own, self.id, above, self.run.assignment, kind, name, self.now, metadata=metadata, **rest)
