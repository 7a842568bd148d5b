"""All the sources of one run, behind one search and one way to open a document."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from magallanes.errors import DeadLeadError, InputError, ServiceError
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Details, Document, Passage
from magallanes.settings import Settings
from magallanes.sources import indexing, unread
from magallanes.sources.folder import Folder
from magallanes.sources.ocr.reading import Ocr
from magallanes.sources.readers import UnreadableError
from magallanes.sources.selection import Selection
from magallanes.sources.snapshot import Snapshot
from magallanes.sources.source import Source
from magallanes.text import counted, digest

if TYPE_CHECKING:
    from magallanes.sources.leads import Copy
    from magallanes.sources.web import Web

# A snippet shows little of a page, so a service's first results are worth a read whatever theirs say.
_TOP_RESULTS = 3
_LEAST_TOP_RELEVANCE = 0.4
_CAUSES = 3  # that an error gives


@dataclass(frozen=True)
class Found:
    """A search result: a passage of an indexed document, or the snippet of a page."""

    doc_id: str
    location: str
    title: str
    passage: Passage
    relevance: float
    number: int | None = None  # the passage's in its document, from 1; a snippet has none
    details: Details = field(default_factory=Details)


@dataclass(frozen=True)
class Opened:
    location: str
    document: Document
    retrieved: str | None = None  # when, if it is from the web


@dataclass(frozen=True)
class _Ranked:
    found: Found
    rank: int


class Library:
    """Searches and opens the documents of a selection. Without an `assignment`, nothing from the web is stored."""

    def __init__(
        self,
        index: Index,
        selection: Selection,
        settings: Settings,
        assignment: str = "",
        own: Mapping[str, Source] | None = None,
        ocr: Ocr | None = None,
    ) -> None:
        self.index, self.selection, self.folders = index, selection, selection.local()
        self._settings, self._assignment, self._own = settings, assignment, own or {}
        self.ocr = ocr or Ocr(settings, Progress())
        self._named: dict[str, Copy] = {}  # by doc_id: the URLs that are sources themselves
        self._snapshots: dict[Folder, Snapshot] = {}

    @property
    def collections(self) -> list[str]:
        """The index's collections for the folders, and for the named URLs that have been read."""
        return [folder.collection for folder in self.folders] + [_page_collection(doc) for doc in self._named]

    @cached_property
    def web(self) -> "Web":
        from magallanes.sources.web import Web  # runs on local sources skip these imports

        return Web(self.index.db, self._assignment, self.selection, self._settings, self._own, self.ocr)

    def sync(self, progress: Progress, read_folders: bool = True) -> None:
        """Index what has changed, and keep to that state. A folder that is not here is used as it was indexed."""
        if self.selection.urls or self.selection.services:
            self._visit(self.web, progress)
        for folder in self.folders if read_folders else []:
            if not folder.root.exists():
                progress.notice(f"{folder.label} is not here, so its stored index is used.")
                continue
            outcome, self._snapshots[folder] = indexing.sync_and_pin(folder, self.index, progress, self.ocr)
            if outcome.indexed:
                progress.notice(f"Indexed {counted(outcome.indexed, 'document')} from {folder.label}.")
            for notice in unread.notices(outcome.skipped):
                progress.notice(notice)
        if not (self.locations or self.selection.services):
            message = "None of the documents in the sources could be read."
            if self.selection.root:  # whoever asked saw none of the notices
                causes = list((self.skipped_files() | self.unread_on_the_web()).items())
                message += "".join(f" {place}: {cause}." for place, cause in causes[:_CAUSES])
            raise InputError(message, code="bad_source")

    def snapshots(self) -> list[Snapshot]:
        """Each folder as it was synced, or else as it is first seen."""
        for folder in self.folders:
            if folder not in self._snapshots:
                with self.index.locked(folder.collection):
                    self._snapshots[folder] = Snapshot.take(folder, self.index)
        return [self._snapshots[folder] for folder in self.folders]

    def skipped_files(self) -> dict[str, str]:
        """Why each file of the folders that was not read, or not read whole, was not."""
        return {location: cause for snapshot in self.snapshots() for location, cause in snapshot.skipped.items()}

    def unread_on_the_web(self) -> dict[str, str]:
        """Why each page that was wanted could not be read, and each service that was asked did not answer."""
        return self.web.unread() if self.selection.urls or self.selection.services else {}

    @cached_property
    def locations(self) -> dict[str, str]:
        """Where each document is. Of two identical files, the first is cited."""
        found: dict[str, str] = {}
        for snapshot in self.snapshots():
            for doc_id, location in snapshot.locations.items():
                found.setdefault(doc_id, location)
        return {doc: copy.url for doc, copy in self._named.items()} | found

    @cached_property
    def scanned(self) -> dict[str, str]:
        """How OCR read each local document that it did. When that changes, the same file has other text."""
        return {doc_id: how for snapshot in self.snapshots() for doc_id, how in snapshot.scanned.items()}

    @cached_property
    def version(self) -> str:
        """A hash of the documents and the services. It changes with the sources and OCR, not with the readers."""
        return digest(self.locations, *self.selection.services, *sorted(self.scanned.items()), length=16)

    def search(self, query: str, limit: int, per_document: int = 1) -> list[Found]:
        """Search all the sources, and merge the results into one ranking."""
        return self._with_the_web(query, _spread(self._indexed(query, limit), per_document))[:limit]

    def search_in_depth(self, query: str, documents: int, passages: int, fair: float) -> list[Found]:
        """The best passage of each of the best documents, and their others that are among the best `passages`.

        Those others have at least the `fair` share of the best relevance.
        """
        indexed = self._indexed(query, documents)
        best = self._with_the_web(query, _spread(indexed, 1))[:documents]
        chosen, enough = {found.doc_id for found in best}, max((found.relevance for found in best), default=0) * fair
        further = [found for found in indexed[:passages] if found.doc_id in chosen and found.relevance >= enough]
        return best + [found for found in further if found not in best]

    def spread(self, query: str) -> dict[str, float]:
        """The share of the documents that hold each of a query's words. Of a search service, that is not known."""
        return {} if self.selection.services else self.index.keywords(self.collections).spread(query)

    def unanswered(self, query: str) -> dict[str, str]:
        """The services that a search for this query went without, each with its cause."""
        return self.web.searches.unanswered(query) if self.selection.services else {}

    def is_retracted(self, doi: str, location: str) -> bool:
        """Whether a service has said so of the paper with this DOI or at this address."""
        return bool(self.selection.services) and self.web.literature.is_retracted(doi, location)

    def _with_the_web(self, query: str, indexed: list[Found]) -> list[Found]:
        online = self._online(query) if self.selection.services else []
        return list(heapq.merge(indexed, online, key=lambda found: -found.relevance))

    def _indexed(self, query: str, wanted: int) -> list[Found]:
        """The best passages, and enough of them to choose so many from."""
        hits = self.index.search(self.collections, query, wanted * 10) if self.locations else []
        return [
            Found(hit.doc, self.locations[hit.doc], hit.title, hit.passage, hit.relevance, hit.number + 1, hit.details)
            for hit in hits
            if hit.doc in self.locations
        ]

    def _online(self, query: str) -> list[Found]:
        """The services' results, judged by their snippets on the same scale as passages."""
        from magallanes.sources.leads import page_id

        pages, ranks = [], []
        for results in self.web.literature.unified(self.web.searches.results(query)):
            for rank, page in enumerate(results):
                if page.url not in self.selection.urls:
                    pages.append(page)
                    ranks.append(rank)
        if not pages:
            return []
        scores = self.index.ranker.relevance(query, [f"{page.title}. {page.snippet}" for page in pages])
        ranked = []
        for page, rank, score in zip(pages, ranks, scores, strict=True):
            relevance = max(score, _LEAST_TOP_RELEVANCE) if rank < _TOP_RESULTS else score
            found = Found(page_id(page.url), page.url, page.title, Passage(page.snippet), relevance)
            ranked.append(_Ranked(found, rank))
        ranked.sort(key=lambda entry: (-entry.found.relevance, entry.rank))
        by_url: dict[str, Found] = {}
        for entry in ranked:
            by_url.setdefault(entry.found.location, entry.found)
        return list(by_url.values())

    def _visit(self, web: "Web", progress: Progress) -> None:
        """Read and index the URLs that are sources themselves."""
        from magallanes.sources.served import UnavailableError

        for url in self.selection.urls:
            try:
                copy = web.visit(url)
            except UnavailableError as error:
                raise ServiceError(f"Cannot read {url}: {error}. Try again later, or leave it out.") from None
            except UnreadableError as error:
                progress.notice(f"Skipped {url}: {error}.")
                continue
            for notice in unread.notices({url: copy.document.unread} if copy.document.unread else {}):
                progress.notice(notice)
            self._named.setdefault(copy.document.doc, copy)
            self._index_page(copy.document)

    def _index_page(self, page: Document) -> None:
        """Index a page in a collection of its own. An earlier edition's passages give way, unless they are in use."""
        collection = _page_collection(page.doc)
        with self.index.locked(collection), self.index.db.transaction():
            indexed = self.index.documents([collection], [page.doc])
            if not indexed:
                self.index.add(collection, [page])
            elif indexed[0].passages != page.passages and not self.index.is_pinned_elsewhere(collection):
                self.index.remove(collection, [page.doc])
                self.index.add(collection, [page])
            self.index.pin(collection, [page.doc])

    def sample(self, limit: int) -> list[Document]:
        """Documents from all over the local sources, to show what they hold."""
        docs = list(self.locations)
        evenly_spaced = [docs[step * len(docs) // limit] for step in range(limit)] if docs else []
        chosen = list(dict.fromkeys(evenly_spaced))
        return sorted(self.index.documents(self.collections, chosen), key=lambda document: chosen.index(document.doc))

    def retrieved(self, doc_id: str) -> str | None:
        """When an indexed document was fetched, if it is a URL that is a source itself."""
        return self._named[doc_id].retrieved if doc_id in self._named else None

    def open(self, doc_id: str) -> Opened:
        if copy := self._named.get(doc_id):
            return Opened(copy.url, copy.document, copy.retrieved)
        if doc_id in self.locations:
            for document in self.index.documents(self.collections, [doc_id]):
                return Opened(self.locations[doc_id], document)
        if copy := self.web.open(doc_id):
            return Opened(copy.url, copy.document, copy.retrieved)
        raise DeadLeadError(f"There is no document {doc_id!r}. Use a doc_id exactly as buscar returned it.")


def _spread(passages: list[Found], per_document: int) -> list[Found]:
    """Keep a few passages of each document. Its further ones give way to other documents that are nearly as good."""
    ranked: list[_Ranked] = []
    seen: Counter[str] = Counter()
    for rank, found in enumerate(passages, 1):
        seen[found.doc_id] += 1
        if seen[found.doc_id] <= per_document:
            ranked.append(_Ranked(found, rank * seen[found.doc_id] ** 2))
    return [entry.found for entry in sorted(ranked, key=lambda entry: entry.rank)]


def unindex_pages(index: Index, assignment: str) -> None:
    """Delete the indexed copies of the pages that no other assignment has read."""
    sql = "SELECT sha256 FROM pages GROUP BY sha256 HAVING bool_and(assignment = %s)"
    for collection in map(_page_collection, index.db.column(sql, assignment)):
        index.remove(collection, list(index.docs(collection)))


def _page_collection(content_id: str) -> str:
    return f"page {content_id}"
