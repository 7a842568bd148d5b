"""All the sources of one run, behind one search and one way to open a document."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from magallanes.errors import InputError, ToolError
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document, Passage
from magallanes.sources.folder import Folder
from magallanes.text import counted, digest


@dataclass(frozen=True)
class Found:
    doc_id: str
    location: str
    title: str
    passage: Passage
    relevance: float


class Library:
    def __init__(self, index: Index, folders: list[Folder]) -> None:
        self.index, self.folders = index, folders
        self._collections = [folder.collection for folder in folders]

    def sync(self, progress: Progress) -> None:
        """Index what has changed. A folder that is not on this machine is used as it was indexed."""
        for folder in self.folders:
            if not folder.root.exists():
                progress.notice(f"{folder.label} is not here, so its stored index is used.")
                continue
            outcome = folder.sync(self.index, progress)
            if outcome.indexed:
                progress.notice(f"Indexed {counted(outcome.indexed, 'document')} from {folder.label}.")
            for path, cause in outcome.skipped.items():
                progress.notice(f"Skipped {path}: {cause}.")
        if not self.locations:
            raise InputError("None of the documents in the sources could be read. Give another --source.")

    @cached_property
    def locations(self) -> dict[str, str]:
        """Where each document is. Of two identical files, the first is cited."""
        found: dict[str, str] = {}
        for folder in self.folders:
            sql = 'SELECT doc, path FROM files WHERE collection = %s AND problem IS NULL ORDER BY path COLLATE "C"'
            for row in self.index.db.rows(sql, folder.collection):
                found.setdefault(row["doc"], folder.location(row["path"]))
        return found

    @cached_property
    def version(self) -> str:
        """Changes whenever a search could give another result."""
        return digest(self.locations, length=16)

    def search(self, query: str, limit: int, per_document: int = 1) -> list[Found]:
        """The best passages. A document's further ones give way to other documents that are nearly as good."""
        found: list[tuple[float, Found]] = []
        seen: Counter[str] = Counter()
        for rank, hit in enumerate(self.index.search(self._collections, query, limit * 10), 1):
            if hit.doc in self.locations and seen[hit.doc] < per_document:
                seen[hit.doc] += 1
                entry = Found(hit.doc, self.locations[hit.doc], hit.title, hit.passage, hit.relevance)
                found.append((rank * seen[hit.doc] ** 2, entry))
        return [entry for _, entry in sorted(found, key=lambda pair: pair[0])[:limit]]

    def sample(self, limit: int) -> list[Document]:
        """Documents from all over the local sources, to show what they hold."""
        docs = list(self.locations)
        docs = list(dict.fromkeys(docs[place * len(docs) // limit] for place in range(limit) if docs))
        return sorted(self.index.documents(self._collections, docs), key=lambda it: docs.index(it.doc))

    def open(self, doc_id: str) -> tuple[str, Document]:
        if doc_id in self.locations:
            for document in self.index.documents(self._collections, [doc_id]):
                return self.locations[doc_id], document
        raise ToolError(f"There is no document {doc_id!r}. Use a doc_id exactly as buscar returned it.")
