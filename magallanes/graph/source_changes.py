"""What has changed in the sources since the notes were made, and which sections that touches."""

from functools import cached_property

from magallanes.graph.notes import Baseline
from magallanes.report.model import Section
from magallanes.sources.library import Library
from magallanes.sources.results import Reading
from magallanes.storage.artifacts import Artifacts
from magallanes.tools.notes import SectionNotes
from magallanes.tools.search import HITS

_RELEVANT = 0.15
_CLOSE = 0.8  # of the best hit
_TELLING = 0.5  # a relevance at which a new file counts, however well the others match
_FILES_COMPARED = 3 * HITS


class SourceChanges:
    """A local document is known by its content, so an edit is one document gone and another come."""

    def __init__(self, library: Library, artifacts: Artifacts, baseline: Baseline) -> None:
        self._library, self._artifacts = library, artifacts
        self._before, self._now = baseline.locations, library.locations
        self._rescanned = {doc_id for doc_id, how in library.scanned.items() if how != baseline.scanned.get(doc_id)}
        self._found: set[str] = set()  # new documents that some section's searches lead to

    def touch(self, notes: SectionNotes) -> bool:
        """Whether a document that the section rests on has changed, or one that it lacked can now be had."""
        found = {doc_id for search in notes.searches for doc_id in self._newly_relevant(search.query, notes)}
        found |= {doc_id for search in notes.searches for doc_id in self._newly_telling(search.query, notes)}
        self._found |= found
        is_back = any(self._page_hashes.get(doc_id) for doc_id in notes.missed)
        return bool(found) or is_back or any(map(self._has_changed, self._relied_on(notes)))

    def move_files_of(self, notes: SectionNotes) -> bool:
        """Whether a document that the section may cite is now somewhere else."""
        readings = self._artifacts.load(Reading, notes.readings)
        return any(self._now.get(reading.doc_id) != self._before.get(reading.doc_id) for reading in readings)

    def relocated(self, notes: SectionNotes) -> SectionNotes:
        """The same notes, citing moved files where they are now."""
        moved = notes.model_copy(update={"readings": [self._relocated_reading(stored) for stored in notes.readings]})
        if notes.written:
            moved.written = self._relocated_section(notes.written)
        if notes.earlier:
            moved.earlier = self._relocated_section(notes.earlier)
        return moved

    def new_files(self, include_found: bool) -> list[str]:
        """The documents at new paths. `include_found` adds those that a section touched by them will take up."""
        earlier_paths = set(self._before.values())
        new = [doc_id for doc_id, path in self._now.items() if doc_id not in self._before and path not in earlier_paths]
        return new if include_found else [doc_id for doc_id in new if doc_id not in self._found]

    @cached_property
    def _page_hashes(self) -> dict[str, str | None]:
        return self._library.web.hashes() if self._library.selection.services else {}

    def _relied_on(self, notes: SectionNotes) -> list[Reading]:
        """What a section opened or cited. One that cites nothing may yet do so, or quote a near miss, from any."""
        readings = self._artifacts.load(Reading, notes.readings)
        cited = Section(**self._artifacts.get_one(notes.written)).cited if notes.written else []
        if not cited:
            return readings
        used = {document.doc_id for document in notes.documents_read} | {citation.doc_id for citation in cited}
        return [reading for reading in readings if reading.doc_id in used]

    def _has_changed(self, document: Reading) -> bool:
        if document.doc_id in self._before:
            return document.doc_id not in self._now or document.doc_id in self._rescanned
        is_edited = self._page_hashes.get(document.doc_id, document.sha256) != document.sha256
        return is_edited or self._is_newly_retracted(document)

    def _is_newly_retracted(self, document: Reading) -> bool:
        """Whether the stored copy of a paper now has a flag that the section's writer did not see."""
        was_flagged = document.about is not None and document.about.retracted
        is_stored = bool(self._page_hashes.get(document.doc_id))
        return is_stored and not was_flagged and self._library.open(document.doc_id).document.details.retracted

    def _newly_relevant(self, query: str, notes: SectionNotes) -> list[str]:
        """The documents, unknown until now, that come at or near the top of this search."""
        unreadable = {doc_id for doc_id, sha256 in self._page_hashes.items() if sha256 is None}
        hits = [hit for hit in self._library.search(query, HITS) if hit.doc_id not in unreadable]
        best = max((hit.relevance for hit in hits), default=0)
        if best < _RELEVANT:
            return []
        strong = [hit.doc_id for hit in hits if hit is hits[0] or hit.relevance >= best * _CLOSE]
        # A page that was read and is not among the section's leads was dropped from them when it could not be.
        read = [hit.doc_id for hit in hits if hit.doc_id in self._page_hashes]
        new = [doc_id for doc_id in strong + read if doc_id not in self._before and doc_id not in notes.leads]
        return new + [doc_id for doc_id in strong if doc_id in self._rescanned]

    def _newly_telling(self, query: str, notes: SectionNotes) -> list[str]:
        """The new files that bear on this search. A correction seldom matches it as well as what it corrects."""
        unseen = self._now.keys() - self._before.keys() - notes.leads.keys()
        hits = self._library.search(query, _FILES_COMPARED) if unseen else []
        return [hit.doc_id for hit in hits if hit.doc_id in unseen and hit.relevance >= _TELLING]

    def _relocated_reading(self, reference: str) -> str:
        reading = Reading(**self._artifacts.get_one(reference))
        reading.source = self._now.get(reading.doc_id, reading.source)
        return self._artifacts.put(reading.model_dump())

    def _relocated_section(self, reference: str) -> str:
        section = Section(**self._artifacts.get_one(reference))
        for claim in section.claims:
            claim.citations = [
                citation.model_copy(update={"source": self._now.get(citation.doc_id, citation.source)})
                for citation in claim.citations
            ]
        return self._artifacts.put(section.model_dump(exclude_defaults=True))
