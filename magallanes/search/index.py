"""The index: documents go in by collection, and ranked passages come out."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from magallanes.progress import Progress
from magallanes.search.passages import Details, Document, Passage
from magallanes.search.ranking import Ranker
from magallanes.search.segments import PASSAGE_SIZE, write_segment
from magallanes.search.vectors import fingerprint, labelled
from magallanes.settings import Settings
from magallanes.storage.database import Database
from magallanes.text import Json, to_json

if TYPE_CHECKING:
    from magallanes.search.keywords import Keywords, Match
    from magallanes.search.searcher import Searcher

_SMALL_SEGMENT = 1000  # passages
_MOST_SMALL_SEGMENTS = 16  # beyond this, they are merged into one
_INSERTED_AT_ONCE = 10_000  # passages; no other thread runs while a statement is packed, not even the heartbeat
_PIN_LOCKS = 64  # collections share these, since a run may name more files than Postgres has locks


@dataclass(frozen=True)
class RankedPassage:
    doc: str
    title: str
    number: int
    passage: Passage
    relevance: float  # from 0 to 1, comparable between queries
    details: Details


@dataclass(frozen=True)
class Pin:
    """A collection as it once stood."""

    docs: list[str]
    segments: dict[int, frozenset[str]]  # each with its documents that were no longer wanted


class Index:
    """One owner's searchable documents, in named collections."""

    def __init__(self, db: Database, ranker: Ranker | None = None) -> None:
        """Without a ranker it goes by keywords alone, which is enough to add and remove documents."""
        self.db, self.ranker = db, ranker or Ranker()
        self.pins: dict[str, Pin] = {}

    @classmethod
    def open(cls, db: Database, settings: Settings, progress: Progress, assignment: str | None = None) -> Self:
        """The index that the settings ask for. With an assignment, it searches as that assignment first did."""
        if settings.embeddings == "none":
            return cls(db)
        from magallanes.search.semantics import Semantics

        return cls(db, Ranker(Semantics(db, settings, progress, assignment)))

    def locked(self, collection: str) -> AbstractContextManager[None]:
        """Keep other processes from changing or pinning a collection."""
        return self.db.exclusive(f"collection {collection}", activity="indexing the same source")

    def pin(self, collection: str, docs: list[str]) -> None:
        """Search only these documents of a collection from now on. The caller holds `locked`.

        Until this connection closes, other processes add to the collection but take nothing from it.
        """
        self.db.share(_pin_lock(collection))
        wanted = frozenset(docs)
        rows = self.db.rows("SELECT id, docs FROM segments WHERE collection = %s", collection)
        self.pins[collection] = Pin(docs, {row["id"]: frozenset(row["docs"]) - wanted for row in rows})

    def is_pinned_elsewhere(self, collection: str) -> bool:
        return self.db.is_shared_by_others(_pin_lock(collection))

    def add(self, collection: str, documents: list[Document]) -> None:
        """Index new documents in one transaction."""
        if not documents:
            return
        with self.db.transaction():
            self._insert(collection, documents)
            write_segment(self.db, collection, documents)
            self._merge_small_segments(collection)

    def remove(self, collection: str, docs: list[str]) -> None:
        """Delete documents with every trace of their words and vectors, in one transaction."""
        with self.db.transaction():
            these = "collection = %s AND doc = ANY(%s)"
            self.db.execute(f"DELETE FROM documents WHERE {these}", collection, docs)
            hashes = self.db.column(f"DELETE FROM passages WHERE {these} RETURNING hash", collection, docs)
            self.db.execute(
                """DELETE FROM vectors WHERE hash = ANY(%b::bytea[])
                   AND NOT EXISTS (SELECT FROM passages WHERE passages.hash = vectors.hash)""",
                hashes,
            )
            sql = "SELECT DISTINCT id FROM segments, unnest(docs) AS doc WHERE collection = %s AND doc = ANY(%s)"
            for segment in self.db.column(sql, collection, docs):
                self._rewrite(collection, [segment])

    def docs(self, collection: str) -> set[str]:
        """The ids of a collection's documents."""
        return set(self.db.column("SELECT doc FROM documents WHERE collection = %s", collection))

    def documents(self, collections: list[str], docs: list[str]) -> list[Document]:
        """The documents with these ids, with their passages. Unknown ids are left out."""
        # Two queries, because Postgres joins rows that it has no statistics on yet in quadratic time.
        these = "collection = ANY(%s) AND doc = ANY(%s)"
        sql = f"SELECT DISTINCT ON (doc) * FROM documents WHERE {these} ORDER BY doc, collection"
        heads = {row["doc"]: row for row in self.db.rows(sql, collections, docs)}
        sql = f"""SELECT DISTINCT ON (doc, number) doc, text, heading, page, place, kind, ocr
                  FROM passages WHERE {these} ORDER BY doc, number, collection"""
        found: dict[str, Document] = {}
        for row in self.db.rows(sql, collections, list(heads)):
            if row["doc"] not in found:
                head = heads[row["doc"]]
                found[row["doc"]] = Document(head["doc"], head["title"], head["language"], [], details_of(head))
            found[row["doc"]].passages.append(passage_of(row))
        return list(found.values())

    def embed_all(self, collections: list[str], progress: Progress) -> int:
        """Embed the passages that have no vector yet, a batch at a time, and return how many they were."""
        vectors, docs = self.ranker.vectors, self.pinned_docs(collections)
        return sum(vectors.complete(collection, docs, progress) for collection in collections) if vectors else 0

    def prepare(self, collections: list[str]) -> list[str]:
        """Do the slow work of a first search now. Returns the collections that are embedded whole."""
        semantics = self.ranker.semantics
        if not (semantics and semantics.vectors):
            return []
        return semantics.embed_whole(collections, self.pinned_docs(collections))

    def pinned_docs(self, collections: list[str]) -> list[str] | None:
        """The documents that a search keeps to, or None for all. Pinned collections are not searched with others."""
        pins = [self.pins[collection] for collection in collections if collection in self.pins]
        return [doc for pin in pins for doc in pin.docs] if pins else None

    def search(self, collections: list[str], query: str, limit: int) -> list[RankedPassage]:
        """The best passages, best first. References and the like come last, unless they are asked for."""
        return self._searcher.search(collections, query, limit)

    def matches(self, collections: list[str], query: str, limit: int) -> list["Match"]:
        """The best passages by keywords alone, with their scores."""
        return self.keywords(collections).search(query, limit)

    def keywords(self, collections: list[str]) -> "Keywords":
        return self._searcher.keywords(collections)

    @cached_property
    def _searcher(self) -> "Searcher":
        from magallanes.search.searcher import Searcher  # with numpy, which a command that makes no search is spared

        return Searcher(self)

    def _insert(self, collection: str, documents: list[Document]) -> None:
        """Store documents and their passages."""
        self.db.execute(
            """INSERT INTO documents (collection, doc, title, language, details)
               SELECT %s, * FROM unnest(%b::text[], %b::text[], %b::text[], %b::text[]::json[])""",
            collection,
            [document.doc for document in documents],
            [document.title for document in documents],
            [document.language for document in documents],
            [to_json(asdict(document.details)) for document in documents],
        )
        rows = []
        for document in documents:
            for number, passage in enumerate(document.passages):
                content_hash = fingerprint(labelled(document.title, passage))
                where = (document.doc, number, passage.page, passage.place, passage.heading)
                rows.append((*where, passage.kind, passage.ocr, passage.text, content_hash))
        for start in range(0, len(rows), _INSERTED_AT_ONCE):
            self.db.execute(
                """INSERT INTO passages (collection, doc, number, page, place, heading, kind, ocr, text, hash)
                   SELECT %s, * FROM unnest(
                       %b::text[], %s::int[], %s::int[], %b::text[], %b::text[], %b::text[], %b::bool[], %b::text[],
                       %b::bytea[]
                   )""",
                collection,
                *map(list, zip(*rows[start : start + _INSERTED_AT_ONCE], strict=True)),
            )

    def _merge_small_segments(self, collection: str) -> None:
        sql = "SELECT id FROM segments WHERE collection = %s AND length(passages) < %s"
        small = self.db.column(sql, collection, _SMALL_SEGMENT * PASSAGE_SIZE)
        if len(small) > _MOST_SMALL_SEGMENTS and not self.is_pinned_elsewhere(collection):
            self._rewrite(collection, small)

    def _rewrite(self, collection: str, segments: list[int]) -> None:
        """Replace segments by a single one, which holds those of their documents that still exist."""
        docs = self.db.column("SELECT unnest(docs) FROM segments WHERE id = ANY(%s)", segments)
        self.db.execute("DELETE FROM postings WHERE segment = ANY(%s)", segments)
        self.db.execute("DELETE FROM segments WHERE id = ANY(%s)", segments)
        if remaining := self.documents([collection], docs):
            write_segment(self.db, collection, remaining)


def passage_of(row: Json) -> Passage:
    return Passage(row["text"], row["heading"], row["page"], row["place"], row["kind"], row["ocr"])


def details_of(row: Json) -> Details:
    return Details(**row["details"] | {"authors": tuple(row["details"].get("authors", ()))})


def _pin_lock(collection: str) -> str:
    return f"pin {zlib.crc32(collection.encode()) % _PIN_LOCKS}"
