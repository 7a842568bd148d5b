"""The index: documents go in by collection, and ranked passages come out."""

from dataclasses import dataclass

from magallanes.search.keywords import Keywords, write_segment
from magallanes.search.passages import Document, Passage
from magallanes.search.ranking import Ranker
from magallanes.storage.database import Database

_SMALL_SEGMENT = 1000  # passages
_MOST_SMALL_SEGMENTS = 16


@dataclass(frozen=True)
class Hit:
    doc: str
    title: str
    number: int
    passage: Passage
    relevance: float  # from 0 to 1, comparable between queries


class Index:
    def __init__(self, db: Database, ranker: Ranker) -> None:
        self.db, self.ranker = db, ranker
        self._keywords = Keywords(db, [])

    def add(self, collection: str, documents: list[Document]) -> None:
        """Index new documents in one transaction."""
        if not documents:
            return
        passages = [
            (document.doc, number, passage.page, passage.heading, passage.text)
            for document in documents
            for number, passage in enumerate(document.passages)
        ]
        with self.db.transaction():
            self.db.execute(
                """INSERT INTO documents (collection, doc, title, language)
                   SELECT %s, * FROM unnest(%b::text[], %b::text[], %b::text[])""",
                collection,
                *map(list, zip(*((it.doc, it.title, it.language) for it in documents), strict=True)),
            )
            self.db.execute(
                """INSERT INTO passages (collection, doc, number, page, heading, text)
                   SELECT %s, * FROM unnest(%b::text[], %s::int[], %s::int[], %b::text[], %b::text[])""",
                collection,
                *map(list, zip(*passages, strict=True)),
            )
            write_segment(self.db, collection, documents)
            small = self.db.column(
                "SELECT id FROM segments WHERE collection = %s AND length(passages) / 12 < %s",
                collection,
                _SMALL_SEGMENT,
            )
            if len(small) > _MOST_SMALL_SEGMENTS:
                self._rewrite(collection, small)

    def remove(self, collection: str, docs: list[str]) -> None:
        """Delete documents with every trace of their words, in one transaction."""
        with self.db.transaction():
            for table in ("documents", "passages"):
                self.db.execute(f"DELETE FROM {table} WHERE collection = %s AND doc = ANY(%s)", collection, docs)
            sql = "SELECT id FROM segments WHERE collection = %s AND docs && %s"
            for segment in self.db.column(sql, collection, docs):
                self._rewrite(collection, [segment])

    def docs(self, collection: str) -> set[str]:
        return set(self.db.column("SELECT doc FROM documents WHERE collection = %s", collection))

    def documents(self, collections: list[str], docs: list[str]) -> list[Document]:
        found: dict[str, Document] = {}
        for row in self.db.rows(
            """SELECT DISTINCT ON (doc, number) doc, title, language, text, heading, page
               FROM documents JOIN passages USING (collection, doc)
               WHERE collection = ANY(%s) AND doc = ANY(%s) ORDER BY doc, number, collection""",
            *(collections, docs),
        ):
            document = found.setdefault(row["doc"], Document(row["doc"], row["title"], row["language"], []))
            document.passages.append(Passage(row["text"], row["heading"], row["page"]))
        return list(found.values())

    def search(self, collections: list[str], query: str, limit: int) -> list[Hit]:
        """The best passages, best first."""
        segments = self.db.column("SELECT id FROM segments WHERE collection = ANY(%s) ORDER BY id", collections)
        if (keywords := self._keywords).segments != segments:
            keywords = self._keywords = Keywords(self.db, segments)
        matches = {(match.doc, match.number): match for match in keywords.search(query, limit)}
        rows = self.db.rows(
            """SELECT DISTINCT ON (place) doc, number, title, text, heading, page
               FROM unnest(%s::text[], %s::int[]) WITH ORDINALITY AS wanted (doc, number, place)
               JOIN passages USING (doc, number) JOIN documents USING (collection, doc)
               WHERE collection = ANY(%s) ORDER BY place, collection""",
            *([doc for doc, _ in matches], [number for _, number in matches], collections),
        )
        return [
            Hit(
                *(row["doc"], row["title"], row["number"]),
                Passage(row["text"], row["heading"], row["page"]),
                matches[row["doc"], row["number"]].coverage,
            )
            for row in rows
        ]

    def _rewrite(self, collection: str, segments: list[int]) -> None:
        docs = self.db.column("SELECT unnest(docs) FROM segments WHERE id = ANY(%s)", segments)
        self.db.execute("DELETE FROM postings WHERE segment = ANY(%s)", segments)
        self.db.execute("DELETE FROM segments WHERE id = ANY(%s)", segments)
        if survivors := self.documents([collection], docs):
            write_segment(self.db, collection, survivors)
