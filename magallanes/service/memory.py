"""Seeing, searching and correcting what is remembered."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from magallanes.errors import InputError
from magallanes.memory.audit import Flag, audit
from magallanes.memory.dates import DateOrder
from magallanes.memory.importing import import_lines
from magallanes.memory.memory import Memory
from magallanes.memory.records import Kind, Record
from magallanes.memory.scoring import Weights
from magallanes.memory.selection import select
from magallanes.memory.store import COLLECTION
from magallanes.memory.trust import Entry, Standing
from magallanes.search.index import Index
from magallanes.service.base import Limit, Operations, Queries, Request
from magallanes.service.runs import RunView
from magallanes.sources.readers import content_id
from magallanes.storage.runs import Runs
from magallanes.text import counted


class MemoryRef(Request):
    """Names a memory."""

    id: str


class AddRequest(Request):
    text: str
    kind: Literal["fact", "preference", "procedure"] = "fact"
    subject: str | None = None  # it supersedes the last of its kind on this subject
    expires: datetime | str | None = None  # a time in any common form


class DistrustRequest(Request):
    file: Path


class ImportRequest(Request):
    lines: str  # JSON Lines


class ListMemoriesRequest(Request):
    kind: Kind | None = None


class RecallRequest(Request):
    queries: Queries
    limit: Limit = 5
    kind: Kind | None = None


class SwitchRequest(Request):
    enabled: bool


class MemoryView(Record):
    """A record, and how far it is trusted."""

    standing: Standing


@dataclass(frozen=True)
class Added:
    memory: MemoryView
    superseded: Record | None


@dataclass(frozen=True)
class Recalled:
    query: str
    hits: list[Record]


@dataclass(frozen=True)
class Revoked:
    memory: MemoryView
    used_by: list[RunView]


@dataclass(frozen=True)
class Audit:
    quarantined: list[Record]
    flags: list[Flag]


class MemoryOperations(Operations):
    def add(self, request: AddRequest) -> Added:
        """Remember something on the person's word, which is trusted."""
        dates = DateOrder.of([request.expires])
        expires = None if request.expires is None else dates.moment(request.expires)
        if dates.doubt:
            self.workspace.progress.notice(dates.doubt)
        with self._memory() as memory:
            if expires and expires <= memory.now():
                raise InputError(f"{expires:%Y-%m-%d %H:%M} UTC has passed.", code="bad_option", option="expires")
            added = memory.add(request.text, request.kind, subject=request.subject, expires=expires)
            earlier = [entry.record for entry in memory.history(added.id) if entry.record.superseded_by == added.id]
            return Added(_view(memory.entry(added.id)), earlier[-1] if earlier else None)

    def distrust(self, request: DistrustRequest) -> MemoryView:
        """Remember that a document is unreliable, for as long as its content stays the same."""
        try:
            content = content_id(self.workspace.path(request.file).read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {request.file}: {error.strerror}. Name the document's file.") from None
        with self._memory() as memory:
            text = f"{request.file.name} is unreliable."
            return _view(memory.entry(memory.add(text, "verdict", subject=content, data={"reliable": False}).id))

    def import_lines(self, request: ImportRequest) -> int:
        """Remember every line on the person's word, or none. Returns how many records that was."""
        progress = self.workspace.progress
        with self._memory() as memory:
            imported = import_lines(memory, request.lines)
            records, skipped = imported.records, imported.skipped
            if imported.dates.doubt:
                progress.notice(imported.dates.doubt)
            if skipped:
                progress.notice(f"Skipped {counted(skipped, 'record')}: superseded, or not vouched for by a person.")
            on_the_same_topics = memory.store.on([topic for record in records if (topic := record.topic)])
            if outdated := sum(bool(entry.record.superseded_by) for entry in on_the_same_topics):
                progress.notice(f"Superseded by a later word: {counted(outdated, 'record')}.", "memories_superseded")
            memory.index.embed_all([COLLECTION], progress)
        return len(records)

    def in_force(self, request: ListMemoriesRequest) -> list[Record]:
        """The memories that may be served, oldest first."""
        with self._memory() as memory:
            return [record for record in memory.all() if request.kind in (None, record.kind)]

    def everything(self) -> list[MemoryView]:
        """Every record, whatever its standing, oldest first."""
        with self._memory() as memory:
            return [_view(entry) for entry in memory.entries()]

    def search(self, request: RecallRequest) -> Iterator[Recalled]:
        """Yield, for each query, the memories that a run could be served."""
        kinds = [request.kind] if request.kind else None
        with self._memory() as memory:
            for query in request.queries:
                yield Recalled(query, select(memory, query, request.limit, kinds=kinds))

    def show(self, request: MemoryRef) -> MemoryView:
        with self._memory() as memory:
            return _view(memory.entry(request.id))

    def history(self, request: MemoryRef) -> list[MemoryView]:
        """Every version of a memory, oldest first."""
        with self._memory() as memory:
            return [_view(entry) for entry in memory.history(request.id)]

    def rollback(self, request: MemoryRef) -> MemoryView:
        """Put an earlier version back in force."""
        with self._memory() as memory:
            return _view(memory.entry(memory.rollback(request.id).id))

    def confirm(self, request: MemoryRef) -> MemoryView:
        """Vouch for a memory, so that it is served."""
        with self._memory() as memory:
            return _view(memory.entry(memory.confirm(request.id).id))

    def revoke(self, request: MemoryRef) -> Revoked:
        """Stop serving a memory."""
        with self._memory() as memory:
            revoked = memory.entry(memory.revoke(request.id).id)
            return Revoked(_view(revoked), [RunView.of(run) for run in Runs(memory.db).served(request.id)])

    def waiting(self) -> list[Record]:
        """The claims that wait in quarantine, oldest first."""
        with self._memory() as memory:
            return memory.quarantined()

    def audit(self) -> Audit:
        """The claims that wait in quarantine, and signs of drift."""
        with self._memory() as memory:
            return Audit(memory.quarantined(), audit(memory))

    def switch(self, request: SwitchRequest) -> None:
        """Turn remembering on or off. Nothing is deleted."""
        with self._memory() as memory:
            memory.set_enabled(request.enabled)

    @contextmanager
    def _memory(self) -> Iterator[Memory]:
        settings = self.workspace.settings
        with self.workspace.connect() as db:
            yield Memory(db, Index.open(db, settings, self.workspace.progress), weights=Weights.of(settings))


def _view(entry: Entry) -> MemoryView:
    return MemoryView(**dict(entry.record), standing=entry.standing)
