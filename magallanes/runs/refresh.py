"""Brings the notes in line with the sources, without a model call. The graph then does whatever is left."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from magallanes.graph.context import Context
from magallanes.graph.memory import PLAN
from magallanes.graph.notes import Baseline, Notebook, SectionNotes
from magallanes.graph.planning import topics_about
from magallanes.memory.memory import Memory
from magallanes.sources.library import Library
from magallanes.sources.selection import Selection
from magallanes.storage.events import EventLog
from magallanes.text import Json, counted
from magallanes.tools.research import HITS

_RELEVANT = 0.15
_CLOSE = 0.8  # of the best hit


def ask_to_reread(notebook: Notebook, selection: Selection) -> None:
    """The request is stored, so that whichever attempt comes next fulfils it."""
    if (selection.urls or selection.services) and (baseline := notebook.baseline(selection)):
        notebook.write_baseline(selection, baseline.model_copy(update={"reread": True}))


def reread_if_asked(context: Context) -> None:
    library, notebook, log = context.library, context.notebook, context.ledger.log
    if not ((baseline := notebook.baseline(library.selection)) and baseline.reread):
        return
    queries = [search["query"] for _, notes in notebook.sections() for search in notes.searches]
    library.web.reread(list(dict.fromkeys(queries)), log.progress)
    with log.db.transaction():
        # The ledger knows a page by its address, so it would answer with the old text.
        log.db.execute(
            """DELETE FROM ledger WHERE assignment = %s AND key IN (
                   SELECT data->>'key' FROM events JOIN runs USING (thread_id)
                   WHERE assignment = %s AND kind = 'call' AND data->>'name' IN ('buscar', 'leer'))""",
            *(log.assignment, log.assignment),
        )
        notebook.write_baseline(library.selection, Baseline(version="", locations=baseline.locations))


def tainted(notebook: Notebook, memory: Memory) -> list[str]:
    """The sections, or the plan, that were served a memory which has been revoked since."""
    revoked = {record.id for record in memory.revoked()}
    return notebook.served_any(revoked) if revoked else []


def mend(context: Context, memory: Memory, drop_checkpoints: Callable[[], None]) -> None:
    """Reopen what a revoked memory touched. The ledger still answers every call that it had no part in."""
    notebook, log = context.notebook, context.ledger.log
    if not (places := tainted(notebook, memory)):
        return
    with log.db.transaction():
        for place in places:
            notebook.reopen(place)
        if PLAN in places:
            notebook.erase()
        drop_checkpoints()
    again = "the whole report" if PLAN in places else counted(len(places), "section")
    log.progress.notice(f"A memory that this run used was revoked: {again} to research again.")


def is_current(log: EventLog, library: Library) -> bool:
    """Whether this thread last worked on these very sources. The notes cannot tell: threads share them."""
    return [event.data["version"] for event in log.read("sources")][-1:] == [library.version]


def catch_up(context: Context, drop_checkpoints: Callable[[], None]) -> None:
    """Reopen the sections that changes in the sources touch. All of it is stored at once, or none."""
    library, notebook, log = context.library, context.notebook, context.ledger.log
    baseline = notebook.baseline(library.selection)
    changed = baseline is not None and baseline.version != library.version
    if baseline and not changed and is_current(log, library):
        return
    plan, sections = notebook.plan(), notebook.sections()
    revised: dict[str, SectionNotes] = {}
    added = []
    if baseline and changed and plan:
        changes = _Changes(context, baseline.locations)
        for topic, notes in sections:
            context.ledger.halt.check()
            revised[topic.id] = SectionNotes() if changes.touch(notes) else changes.relocated(notes)
        added = topics_about(context, changes.unplaced())
    with log.db.transaction():
        for topic, notes in sections:
            if revised.get(topic.id, notes) != notes:
                if revised[topic.id].turns:
                    notebook.write_section(topic.id, revised[topic.id])
                else:
                    notebook.reopen(topic.id)
        if plan and added:
            notebook.write_plan(plan.model_copy(update={"topics": plan.topics + added}))
        drop_checkpoints()
        notebook.write_baseline(library.selection, Baseline(version=library.version, locations=library.locations))
        touched = [topic.id for topic, notes in sections if notes.turns and not revised.get(topic.id, notes).turns]
        kept = sum(revised.get(topic.id, notes).written is not None for topic, notes in sections)
        log.append("sources", {"version": library.version, "sections": len(sections) + len(added), "kept": kept})
    if revised:
        more = f", and {len(added)} to add" if added else ""
        log.progress.notice(
            f"Compared with the sources: {len(touched)} of {counted(len(sections), 'section')} to research again{more}."
        )


@dataclass
class _Changes:
    """A local document is known by its content, so an edit is one document gone and another come."""

    context: Context
    before: dict[str, str]  # where each document was

    def __post_init__(self) -> None:
        self.library = self.context.library
        self._found: set[str] = set()  # new documents that a section's searches lead to

    @cached_property
    def _pages(self) -> dict[str, str | None]:
        return self.library.web.hashes() if self.library.selection.services else {}

    def touch(self, notes: SectionNotes) -> bool:
        found = {doc for search in notes.searches for doc in self._newly_relevant(search["query"], notes)}
        self._found |= found
        return bool(found) or any(map(self._outdated, notes.documents_read))

    def relocated(self, notes: SectionNotes) -> SectionNotes:
        """The same notes, citing moved files where they are now."""
        artifacts, now = self.context.artifacts, self.library.locations
        if all(now.get(it["doc_id"]) == self.before.get(it["doc_id"]) for it in notes.documents_read):
            return notes
        readings = [it | {"source": now.get(it["doc_id"], it["source"])} for it in artifacts.get(notes.readings)]
        moved = notes.model_copy(update={"readings": [artifacts.put(reading) for reading in readings]})
        for written in artifacts.get([notes.written] if notes.written else []):
            for citation in (it for claim in written.get("claims", []) for it in claim.get("citations", [])):
                citation["source"] = now.get(citation["passage"].partition("#")[0], citation["source"])
            moved.written = artifacts.put(written)
        return moved

    def unplaced(self) -> list[str]:
        """New files that no section will take up. The extractive model's sections keep to their own documents."""
        paths = set(self.before.values())
        taken = set() if self.context.model is self.context.extractive else self._found
        new = [doc for doc, path in self.library.locations.items() if doc not in self.before and path not in paths]
        return [doc for doc in new if doc not in taken]

    def _outdated(self, reading: Json) -> bool:
        if (doc := reading["doc_id"]) in self.before:
            return doc not in self.library.locations
        return bool(self._pages.get(doc, reading["sha256"]) != reading["sha256"])

    def _newly_relevant(self, query: str, notes: SectionNotes) -> list[str]:
        hits = [hit for hit in self.library.search(query, HITS) if self._pages.get(hit.doc_id, "") is not None]
        best = max((hit.relevance for hit in hits), default=0)
        strong = [hit for hit in hits if best >= _RELEVANT and (hit is hits[0] or hit.relevance >= best * _CLOSE)]
        return [hit.doc_id for hit in strong if hit.doc_id not in self.before and hit.doc_id not in notes.leads]
