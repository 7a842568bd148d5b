"""The index: documents go in by collection, and ranked passages come out."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from typing import Self

from magallanes.progress import Progress
from magallanes.search.apparatus import is_beside_the_point, weighted
from magallanes.search.fusion import Candidate, fuse
from magallanes.search.keywords import Keywords, Match, write_segment
from magallanes.search.passages import Details, Document, Passage
from magallanes.search.ranking import Ranker, likeness
from magallanes.search.rows import STEP
from magallanes.search.vectors import Key, Vectors, fingerprint, labelled
from magallanes.settings import Settings
from magallanes.storage.database import Database
from magallanes.text import Json, to_json

_SMALL_SEGMENT = 1000  # passages
_MOST_SMALL_SEGMENTS = 16  # beyond this, they are merged into one
_INSERTED_AT_ONCE = 10_000  # passages; no other thread runs while a statement is packed, not even the heartbeat
_CANDIDATES = 50  # by keywords, and as many by meaning
_EMBEDDED_ON_DEMAND = 20  # of the keywords' candidates, where a collection is not embedded whole
_HEADINGS_COMPARED, _FIRST_DOCS = 300, 20  # there, with the query, starting with the documents that keywords find
_NEAREST_HEADINGS, _UNDER_A_HEADING = 3, 2  # and whose first passages become candidates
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
class _Pin:
    """A collection as it once stood."""

    docs: list[str]
    segments: dict[int, frozenset[str]]  # each with its documents that were no longer wanted


class Index:
    """One owner's searchable documents, in named collections."""

    def __init__(self, db: Database, ranker: Ranker | None = None) -> None:
        """Without a ranker it goes by keywords alone, which is enough to add and remove documents."""
        self.db, self.ranker = db, ranker or Ranker()
        self._keywords = Keywords(db, {})
        self._pins: dict[str, _Pin] = {}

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
        self._pins[collection] = _Pin(docs, {row["id"]: frozenset(row["docs"]) - wanted for row in rows})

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
                found[row["doc"]] = Document(head["doc"], head["title"], head["language"], [], _details(head))
            found[row["doc"]].passages.append(_passage(row))
        return list(found.values())

    def embed_all(self, collections: list[str], progress: Progress) -> int:
        """Embed the passages that have no vector yet, a batch at a time, and return how many they were."""
        vectors, docs = self.ranker.vectors, self._pinned_docs(collections)
        return sum(vectors.complete(collection, docs, progress) for collection in collections) if vectors else 0

    def prepare(self, collections: list[str]) -> list[str]:
        """Do the slow work of a first search now. Returns the collections that are embedded whole."""
        semantics = self.ranker.semantics
        if not (semantics and semantics.vectors):
            return []
        return semantics.embed_whole(collections, self._pinned_docs(collections))

    def search(self, collections: list[str], query: str, limit: int) -> list[RankedPassage]:
        """The best passages, best first. References and the like come last, unless they are asked for."""
        vectors = self.ranker.vectors
        if vectors:
            hits = self._hybrid_search(vectors, collections, query, limit)
        else:
            hits = self._load_passages(collections, self.matches(collections, query, limit), [])
        hits.sort(key=lambda hit: is_beside_the_point(hit.passage.kind, query))
        return [replace(hit, relevance=weighted(hit.relevance, hit.passage, query, hit.title)) for hit in hits[:limit]]

    def matches(self, collections: list[str], query: str, limit: int) -> list[Match]:
        """The best passages by keywords alone, with their scores."""
        return self.keywords(collections).search(query, limit)

    def keywords(self, collections: list[str]) -> Keywords:
        segments = self._segments(collections)
        keywords = self._keywords  # another thread may replace it
        if keywords.segments != segments:
            keywords = self._keywords = Keywords(self.db, segments)
        return keywords

    def _segments(self, collections: list[str]) -> dict[int, frozenset[str]]:
        """The segments to search, each with the documents to leave out."""
        segments: dict[int, frozenset[str]] = {}
        for collection in collections:
            if pin := self._pins.get(collection):
                segments |= pin.segments
            else:
                ids = self.db.column("SELECT id FROM segments WHERE collection = %s", collection)
                segments |= dict.fromkeys(ids, frozenset())
        return segments

    def _pinned_docs(self, collections: list[str]) -> list[str] | None:
        """The documents that a search keeps to, or None for all. Pinned collections are not searched with others."""
        pins = [self._pins[collection] for collection in collections if collection in self._pins]
        return [doc for pin in pins for doc in pin.docs] if pins else None

    def _hybrid_search(self, vectors: Vectors, collections: list[str], query: str, limit: int) -> list[RankedPassage]:
        """Gather candidates by keywords and by meaning, and fuse the two rankings."""
        embedded_whole = self.prepare(collections)
        depth = max(limit, _CANDIDATES)
        matches = self.matches(collections, query, depth)
        docs = self._pinned_docs(collections)
        nearest = vectors.nearest(embedded_whole, query, depth, docs) if embedded_whole else []
        if len(embedded_whole) != len(collections):
            nearest += self._under_nearest_headings(collections, query, matches)
        hits = self._load_passages(collections, matches, nearest)
        texts = [labelled(hit.title, hit.passage) for hit in hits]

        # Which passages get a cosine depends on their rank alone, never on which vectors happen to be stored.
        measured = list(range(len(hits)))
        if len(embedded_whole) != len(collections):
            del measured[min(_EMBEDDED_ON_DEMAND, max(limit * 2 // 5, 4)) : len(matches)]
            measured += [
                at for at in range(len(matches)) if at not in measured and (hits[at].doc, hits[at].number) in nearest
            ]
        cosines = dict(zip(measured, vectors.affinities(query, [texts[at] for at in measured]), strict=True))

        matched = {(match.doc, match.number): match for match in matches}
        candidates = [
            Candidate(texts[at], matched.get((hit.doc, hit.number)), cosines.get(at)) for at, hit in enumerate(hits)
        ]
        return [
            replace(hits[at], relevance=max(hits[at].relevance, likeness(cosines.get(at, 0))))
            for at in fuse(query, candidates, self.ranker)
        ]

    def _under_nearest_headings(self, collections: list[str], query: str, matches: list[Match]) -> list[Key]:
        """The first passages under those headings of the leading documents that mean most nearly what the query does.

        Headings are few and short, so "workforce" finds "Employees" in a folder that is too large to embed.
        """
        semantics = self.ranker.semantics
        if not (semantics and semantics.aligner):  # an endpoint would be paid for them at every search
            return []
        docs = list(dict.fromkeys([*(match.doc for match in matches), *self._first_docs(collections)]))
        sql = """SELECT doc, heading, (array_agg(DISTINCT number))[:%s] AS numbers FROM passages
                 WHERE collection = ANY(%s) AND doc = ANY(%s) AND heading <> ''
                   AND kind IN ('paragraph', 'list', 'table')
                 GROUP BY doc, heading ORDER BY array_position(%s, doc), min(number) LIMIT %s"""
        rows = self.db.rows(sql, _UNDER_A_HEADING, collections, docs, docs, _HEADINGS_COMPARED)
        cosines = self.ranker.similarity(query, [row["heading"].rpartition(STEP)[2] for row in rows]) if rows else []
        best = sorted(zip(cosines or [], rows, strict=True), key=lambda scored: -scored[0])[:_NEAREST_HEADINGS]
        return [(row["doc"], number) for _, row in best for number in row["numbers"]]

    def _first_docs(self, collections: list[str]) -> list[str]:
        """A few documents, for a query that has no word of any."""
        if (pinned := self._pinned_docs(collections)) is not None:
            return sorted(pinned)[:_FIRST_DOCS]
        sql = "SELECT doc FROM documents WHERE collection = ANY(%s) ORDER BY doc LIMIT %s"
        return [row["doc"] for row in self.db.rows(sql, collections, _FIRST_DOCS)]

    def _load_passages(self, collections: list[str], matches: list[Match], others: list[Key]) -> list[RankedPassage]:
        """The passages of the matches and then of the `others`, each once, with its coverage as its relevance."""
        coverage = {(match.doc, match.number): match.coverage for match in matches}
        keys = list(dict.fromkeys([*coverage, *others]))
        rows = self.db.rows(
            """SELECT found.*
               FROM unnest(string_to_array(%s, ' '), string_to_array(%s, ' ')::int[]) WITH ORDINALITY
                    AS wanted (doc, number, rank),
               LATERAL (  -- one lookup a hit, even before Postgres has statistics
                   SELECT doc, number, title, details, text, heading, page, place, kind, ocr
                   FROM passages JOIN documents USING (collection, doc)
                   WHERE collection = ANY(%s) AND doc = wanted.doc AND number = wanted.number LIMIT 1
               ) AS found ORDER BY rank""",
            " ".join(doc for doc, _ in keys),
            " ".join(str(number) for _, number in keys),
            collections,
        )
        return [
            RankedPassage(
                row["doc"],
                row["title"],
                row["number"],
                _passage(row),
                coverage.get((row["doc"], row["number"]), 0.0),
                _details(row),
            )
            for row in rows
        ]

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
        sql = "SELECT id FROM segments WHERE collection = %s AND length(passages) / 12 < %s"  # 12 bytes a passage
        small = self.db.column(sql, collection, _SMALL_SEGMENT)
        if len(small) > _MOST_SMALL_SEGMENTS and not self.is_pinned_elsewhere(collection):
            self._rewrite(collection, small)

    def _rewrite(self, collection: str, segments: list[int]) -> None:
        """Replace segments by a single one, which holds those of their documents that still exist."""
        docs = self.db.column("SELECT unnest(docs) FROM segments WHERE id = ANY(%s)", segments)
        self.db.execute("DELETE FROM postings WHERE segment = ANY(%s)", segments)
        self.db.execute("DELETE FROM segments WHERE id = ANY(%s)", segments)
        if remaining := self.documents([collection], docs):
            write_segment(self.db, collection, remaining)


def _passage(row: Json) -> Passage:
    return Passage(row["text"], row["heading"], row["page"], row["place"], row["kind"], row["ocr"])


def _details(row: Json) -> Details:
    return Details(**row["details"] | {"authors": tuple(row["details"].get("authors", ()))})


def _pin_lock(collection: str) -> str:
    return f"pin {zlib.crc32(collection.encode()) % _PIN_LOCKS}"
