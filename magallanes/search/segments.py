"""How the keyword index is written: in segments, each with the packed postings of some documents."""

import struct
from collections import Counter, defaultdict

from magallanes.search.apparatus import AUTHORSHIP
from magallanes.search.passages import Document
from magallanes.search.terms import terms
from magallanes.storage.database import Database

PASSAGE_SIZE = 12  # bytes, once packed


def write_segment(db: Database, collection: str, documents: list[Document]) -> None:
    """Store the postings of some documents as one new segment.

    Both kinds of row are packed as 32-bit integers. A passage is its document's place in the segment, its number and
    its length in terms. A posting is its passage's place in the segment, and how often the term occurs there.
    """
    postings: defaultdict[str, list[int]] = defaultdict(list)
    rows: list[int] = []
    for place, document in enumerate(documents):
        for number, passage in enumerate(document.passages):
            role = AUTHORSHIP if passage.kind == "authors" else ""
            found = terms(f"{document.title} {passage.heading} {passage.text} {role}", document.language)
            position = len(rows) // 3
            for term, count in Counter(found).items():
                postings[term] += (position, count)
            rows += (place, number, len(found))
    db.execute(
        """WITH segment AS (
               INSERT INTO segments (collection, languages, docs, passages) VALUES (%s, %s, %s, %b) RETURNING id
           )
           INSERT INTO postings (segment, term, entries) SELECT * FROM segment, unnest(%b::text[], %b::bytea[])""",
        collection,
        sorted({document.language for document in documents}),
        [document.doc for document in documents],
        _packed(rows),
        list(postings),
        list(map(_packed, postings.values())),
    )


def _packed(numbers: list[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)
