"""Vectors in Postgres, by embedder and content. Search is exact: an approximate index is built at random."""

import hashlib
from functools import cached_property

import psycopg

from magallanes.search.blocks import Passage
from magallanes.storage.database import Database
from magallanes.storage.failures import cause_of
from magallanes.storage.schema import changing_tables

Key = tuple[str, int]  # a document, and the number of a passage in it
Parts = list[list[float]]  # a text's vectors, one for each of its parts

_AMONG = "(%b::text[] IS NULL OR doc IN (SELECT unnest(%b::text[])))"  # takes the same `docs` twice; None means all
_MISSING = f"""FROM passages WHERE collection = %s AND {_AMONG}
              AND NOT EXISTS (SELECT FROM vectors WHERE vectors.hash = passages.hash AND embedder = %s)"""
_EXTENSION = """
    SELECT extnamespace::regnamespace::text AS schema, has_schema_privilege(extnamespace, 'USAGE') AS may_use
    FROM pg_extension WHERE extname = 'vector'
"""


def labelled(title: str, passage: Passage) -> str:
    """A passage as the models read it."""
    return ". ".join(filter(None, (title, passage.heading, passage.text)))


def fingerprint(text: str) -> bytes:
    """The hash under which a text's vectors are stored."""
    return hashlib.sha256(text.encode()).digest()[:16]


def pgvector_problem(db: Database) -> str | None:
    """Why pgvector cannot be used, if there is a reason. The extension is created first if that is possible."""
    found = db.rows(_EXTENSION)
    if not found:
        if not db.value("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            return "This Postgres has no pgvector extension"
        try:
            with changing_tables(db):
                db.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        except psycopg.OperationalError:
            raise
        except psycopg.DatabaseError as error:
            db.check()
            return f"This database lacks pgvector, and CREATE EXTENSION vector failed ({cause_of(error)})"
    [extension] = found or db.rows(_EXTENSION)
    if not extension["may_use"]:
        return f"pgvector is in the schema {extension['schema']}, on which this role has no USAGE permission"
    return None


class Vectors:
    """The stored vectors of one embedder."""

    def __init__(self, db: Database, embedder: str) -> None:
        self.db, self.embedder = db, embedder

    def get(self, hashes: list[bytes]) -> dict[bytes, Parts]:
        """The vectors of those of these texts that have any."""
        sql = """SELECT hash, array_agg(vector ORDER BY part) AS parts FROM vectors
                 WHERE hash = ANY(%s) AND embedder = %s GROUP BY hash"""
        return {row["hash"]: row["parts"] for row in self.db.rows(sql, hashes, self.embedder)}

    def put(self, vectors: dict[bytes, Parts]) -> None:
        """Store those of these vectors that belong to an indexed passage."""
        with self.db.transaction():
            # The row lock keeps a vector from outliving a passage that another process is removing.
            indexed = self.db.column("SELECT hash FROM passages WHERE hash = ANY(%s) FOR KEY SHARE", list(vectors))
            for key in sorted(set(indexed)):
                for part, vector in enumerate(vectors[key]):
                    self.db.execute(
                        """INSERT INTO vectors (hash, embedder, part, vector) VALUES (%s, %s, %s, %b::real[])
                           ON CONFLICT DO NOTHING""",
                        key,
                        self.embedder,
                        part,
                        vector,
                    )

    def count_missing(self, collection: str, docs: list[str] | None) -> int:
        """How many passages of these documents, or of the whole collection, have no vector yet."""
        return int(self.db.value(f"SELECT count(*) {_MISSING}", collection, docs, docs, self.embedder))

    def missing(self, collection: str, docs: list[str] | None) -> list[Key]:
        """Which passages those are."""
        rows = self.db.rows(
            f"SELECT doc, number {_MISSING} ORDER BY doc, number", collection, docs, docs, self.embedder
        )
        return [(row["doc"], row["number"]) for row in rows]

    def texts(self, collection: str, keys: list[Key]) -> list[str]:
        """These passages as the models read them."""
        rows = self.db.rows(
            """SELECT title, heading, text FROM unnest(%s::text[], %s::int[]) AS wanted (doc, number)
               JOIN passages USING (doc, number) JOIN documents USING (collection, doc) WHERE collection = %s""",
            [doc for doc, _ in keys],
            [number for _, number in keys],
            collection,
        )
        return [labelled(row["title"], Passage(row["text"], row["heading"])) for row in rows]

    def nearest(self, collections: list[str], vector: list[float], limit: int, docs: list[str] | None) -> list[Key]:
        """The embedded passages that are nearest to a vector, nearest first."""
        schema = self._pgvector_schema
        rows = self.db.rows(
            f"""SELECT doc, number FROM passages JOIN vectors USING (hash)
                WHERE collection = ANY(%s) AND {_AMONG} AND embedder = %s GROUP BY doc, number
                ORDER BY min(vector::{schema}.vector OPERATOR({schema}.<#>) (SELECT %s::real[]::{schema}.vector)),
                         doc COLLATE "C", number LIMIT %s""",
            collections,
            docs,
            docs,
            self.embedder,
            vector,
            limit,
        )
        return [(row["doc"], row["number"]) for row in rows]

    @cached_property
    def _pgvector_schema(self) -> str:
        """Where the extension is, quoted for a query. It is not on our search path."""
        return str(self.db.value(_EXTENSION)).replace("%", "%%")
