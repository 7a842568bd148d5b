"""All the sources of one run, behind one search and one way to open a document."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from magallanes.errors import DeadLeadError, InputError, ServiceError
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document, Passage
from magallanes.settings import Settings
from magallanes.sources.folder import Indexed
from magallanes.sources.readers import UnreadableError
from magallanes.sources.selection import Selection
from magallanes.sources.source import Source
from magallanes.text import counted, digest

if TYPE_CHECKING:
    from magallanes.sources.web import Copy, Web

# A snippet shows little of a page, so a service's first results are worth a read whatever theirs say.
_VOUCHED_FOR = 3
_WORTH_A_READ = 0.4


@dataclass(frozen=True)
class Found:
    doc_id: str
    location: str
    title: str
    passage: Passage
    relevance: float


class Library:
    def __init__(
        self,
        index: Index,
        selection: Selection,
        settings: Settings,
        assignment: str = "",
        own: Mapping[str, Source] | None = None,
    ) -> None:
        self.index, self.selection, self.folders = index, selection, selection.local()
        self._settings, self._assignment, self._own = settings, assignment, own or {}
        self._named: dict[str, Copy] = {}  # by doc_id: the URLs that are sources themselves

    @property
    def collections(self) -> list[str]:
        return [folder.collection for folder in self.folders] + [_page_collection(doc) for doc in self._named]

    @cached_property
    def web(self) -> "Web":
        from magallanes.sources.web import Web  # runs on local sources skip these imports

        return Web(self.index.db, self._assignment, self.selection, self._settings, self._own)

    def sync(self, progress: Progress, read_folders: bool = True) -> list[Indexed]:
        """Index what has changed. A folder that is not on this machine is used as it was indexed."""
        if self.selection.urls or self.selection.services:
            self._visit(self.web, progress)
        outcomes = []
        for folder in self.folders if read_folders else []:
            if not folder.root.exists():
                progress.notice(f"{folder.label} is not here, so its stored index is used.")
                continue
            outcomes.append(outcome := folder.sync(self.index, progress))
            if outcome.indexed:
                progress.notice(f"Indexed {counted(outcome.indexed, 'document')} from {folder.label}.")
            for notice in outcome.notices():
                progress.notice(notice)
        if not (self.locations or self.selection.services):
            raise InputError("None of the documents in the sources could be read.", code="bad_source")
        return outcomes

    @cached_property
    def locations(self) -> dict[str, str]:
        """Where each document is. Of two identical files, the first is cited."""
        found: dict[str, str] = {}
        for folder in self.folders:
            sql = 'SELECT doc, path FROM files WHERE collection = %s AND problem IS NULL ORDER BY path COLLATE "C"'
            for row in self.index.db.rows(sql, folder.collection):
                found.setdefault(row["doc"], folder.location(row["path"]))
        return {doc: copy.url for doc, copy in self._named.items()} | found

    @cached_property
    def version(self) -> str:
        """A hash of the documents and the services. It changes with the sources, and not with how they are read."""
        return digest(self.locations, *self.selection.services, length=16)

    def search(self, query: str, limit: int, per_document: int = 1) -> list[Found]:
        """One ranking over all the sources."""
        rankings = [self._indexed(query, limit, per_document)] if self.locations else []
        if self.selection.services:
            rankings.append(self._online(query))
        return list(heapq.merge(*rankings, key=lambda it: -it.relevance))[:limit]

    def _indexed(self, query: str, limit: int, per_document: int) -> list[Found]:
        """The best passages. A document's further ones give way to other documents that are nearly as good."""
        found: list[tuple[float, Found]] = []
        seen: Counter[str] = Counter()
        for rank, hit in enumerate(self.index.search(self.collections, query, limit * 10), 1):
            if hit.doc in self.locations and seen[hit.doc] < per_document:
                seen[hit.doc] += 1
                entry = Found(hit.doc, self.locations[hit.doc], hit.title, hit.passage, hit.relevance)
                found.append((rank * seen[hit.doc] ** 2, entry))
        return [entry for _, entry in sorted(found, key=lambda pair: pair[0])[:limit]]

    def _online(self, query: str) -> list[Found]:
        """The services' results, judged by their snippets on the same scale as passages."""
        from magallanes.sources.web import page_id

        results = [
            (rank, page)
            for pages in self.web.search(query)
            for rank, page in enumerate(pages)
            if page.url not in self.selection.urls
        ]
        texts = [f"{page.title}. {page.snippet}" for _, page in results]
        scores = self.index.ranker.relevance(query, texts) if texts else []
        scored = [
            (max(score, _WORTH_A_READ) if rank < _VOUCHED_FOR else score, rank, page)
            for score, (rank, page) in zip(scores, results, strict=True)
        ]
        found: dict[str, Found] = {}
        for score, _, page in sorted(scored, key=lambda it: (-it[0], it[1])):
            found.setdefault(page.url, Found(page_id(page.url), page.url, page.title, Passage(page.snippet), score))
        return list(found.values())

    def _visit(self, web: "Web", progress: Progress) -> None:
        from magallanes.sources.fetch import UnavailableError

        for url in self.selection.urls:
            try:
                copy = web.visit(url)
            except UnavailableError as error:
                raise ServiceError(f"Cannot read {url}: {error}. Try again later, or leave it out.") from None
            except UnreadableError as error:
                progress.notice(f"Skipped {url}: {error}.")
                continue
            self._named.setdefault(copy.document.doc, copy)
            with self.index.db.exclusive(collection := _page_collection(copy.document.doc)):
                indexed = self.index.documents([collection], [copy.document.doc])
                if [it.passages for it in indexed] != [copy.document.passages]:
                    with self.index.db.transaction():
                        if indexed:  # by an earlier edition of the readers
                            self.index.remove(collection, [copy.document.doc])
                        self.index.add(collection, [copy.document])

    def sample(self, limit: int) -> list[Document]:
        """Documents from all over the local sources, to show what they hold."""
        docs = list(self.locations)
        docs = list(dict.fromkeys(docs[place * len(docs) // limit] for place in range(limit) if docs))
        return sorted(self.index.documents(self.collections, docs), key=lambda it: docs.index(it.doc))

    def open(self, doc_id: str) -> tuple[str, Document, str | None]:
        """Where a document is, what it says, and when it was retrieved if it is from the web."""
        if copy := self._named.get(doc_id):
            return copy.url, copy.document, copy.retrieved
        if doc_id in self.locations:
            for document in self.index.documents(self.collections, [doc_id]):
                return self.locations[doc_id], document, None
        if copy := self.web.open(doc_id):
            return copy.url, copy.document, copy.retrieved
        raise DeadLeadError(f"There is no document {doc_id!r}. Use a doc_id exactly as buscar returned it.")


def unindex_pages(index: Index, assignment: str) -> None:
    """Delete the indexed copies of the pages that no other assignment has read."""
    sql = "SELECT sha256 FROM pages GROUP BY sha256 HAVING bool_and(assignment = %s)"
    for collection in map(_page_collection, index.db.column(sql, assignment)):
        index.remove(collection, list(index.docs(collection)))


def _page_collection(content_id: str) -> str:
    return f"page {content_id}"
