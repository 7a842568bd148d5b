"""BM25 over packed postings in Postgres. Scores do not depend on how documents fall into segments."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from magallanes.search.language import detect
from magallanes.search.passages import Document
from magallanes.search.terms import stem, terms, words
from magallanes.search.thesaurus import KINSHIP, related
from magallanes.storage.database import Database

K1, B = 1.5, 0.75

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]


def write_segment(db: Database, collection: str, documents: list[Document]) -> None:
    postings: defaultdict[str, list[int]] = defaultdict(list)
    rows: list[tuple[int, int, int]] = []
    for place, document in enumerate(documents):
        for number, passage in enumerate(document.passages):
            found = terms(f"{document.title} {passage.heading} {passage.text}", document.language)
            for term, count in Counter(found).items():
                postings[term] += (len(rows), count)
            rows.append((place, number, len(found)))
    db.execute(
        """WITH segment AS (
               INSERT INTO segments (collection, languages, docs, passages) VALUES (%s, %s, %s, %b) RETURNING id
           )
           INSERT INTO postings (segment, term, entries) SELECT * FROM segment, unnest(%b::text[], %b::bytea[])""",
        collection,
        sorted({document.language for document in documents}),
        [document.doc for document in documents],
        np.array(rows, "<i4").tobytes(),
        list(postings),
        [np.array(entries, "<i4").tobytes() for entries in postings.values()],
    )


@dataclass(frozen=True)
class Match:
    doc: str
    number: int
    score: float
    coverage: float  # the share of the query, weighted by rarity, that the passage contains


class Keywords:
    """A view of some segments, which never change, so their postings can be kept once fetched."""

    def __init__(self, db: Database, segments: list[int]) -> None:
        self.db, self.segments = db, segments
        self.docs: list[str] = []
        self._languages: set[str] = set()
        self._starts: dict[int, int] = {}
        self._postings: dict[str, tuple[Ints, Ints]] = {}
        tables = [np.empty((0, 3), np.int32)]
        for row in db.rows("SELECT id, languages, docs, passages FROM segments WHERE id = ANY(%s)", segments):
            self._starts[row["id"]] = sum(map(len, tables))
            tables.append(
                np.frombuffer(row["passages"], "<i4").reshape(-1, 3) + np.array([len(self.docs), 0, 0], np.int32)
            )
            self.docs += row["docs"]
            self._languages.update(row["languages"])
        self._doc, self._number, lengths = np.concatenate(tables).T
        self.size = len(lengths)
        self._norm = (K1 * (1 - B + B * lengths / max(lengths.sum() / max(self.size, 1), 1))).astype(np.float32)

    def search(self, query: str, limit: int) -> list[Match]:
        # A query's language is not its sources', so each word is stemmed the way each of them was.
        asked = list(dict.fromkeys(words(query, detect(query))))
        forms = [sorted({stem(word, language) for language in self._languages}) for word in asked]
        if not (forms and self.size):
            return []
        kin = [sorted({it for lang in self._languages for it in related(stem(word, lang), lang)}) for word in asked]
        self._fetch([term for family in kin for term in family])
        scores, covered, total = np.zeros(self.size, np.float32), np.zeros(self.size, np.float32), 0.0
        for group, family in zip(forms, kin, strict=True):
            places, counts = (
                np.concatenate(part) for part in zip(*map(self._postings.__getitem__, group), strict=True)
            )
            rarity = self._rarity(len(places))
            scores[places] += rarity * counts / (counts + self._norm[places])
            covered[places] += rarity
            total += float(rarity)
            if len(family) > len(group):
                holders = np.unique(np.concatenate([self._postings[term][0] for term in family]))
                others = np.setdiff1d(holders, places)
                scores[others] += KINSHIP * self._rarity(len(holders)) / (1 + self._norm[others])
                covered[others] += KINSHIP * rarity
        found = np.flatnonzero(scores)
        if len(found) > limit:
            found = found[scores[found] >= np.partition(scores[found], -limit)[-limit]]
        matches = [
            Match(self.docs[self._doc[at]], int(self._number[at]), float(scores[at]), float(covered[at]) / total)
            for at in found
        ]
        return sorted(matches, key=lambda match: (-match.score, match.doc, match.number))[:limit]

    def _rarity(self, passages: int) -> np.float32:
        return np.float32(np.log1p((max(self.size - passages, 0) + 0.5) / (passages + 0.5)))

    def _fetch(self, wanted: list[str]) -> None:
        parts = {term: [np.empty((0, 2), np.int32)] for term in wanted if term not in self._postings}
        if not parts:
            return
        sql = "SELECT segment, term, entries FROM postings WHERE segment = ANY(%s) AND term = ANY(%s)"
        for row in self.db.rows(sql, self.segments, list(parts)):
            entries = np.frombuffer(row["entries"], "<i4").reshape(-1, 2)
            parts[row["term"]].append(entries + np.array([self._starts[row["segment"]], 0], np.int32))
        for term, tables in parts.items():
            places, counts = np.concatenate(tables).T
            self._postings[term] = places, counts
