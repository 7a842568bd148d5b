"""BM25 over packed postings in Postgres. Scores do not depend on how documents fall into segments."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from magallanes.search.language import detect
from magallanes.search.terms import stem, words
from magallanes.storage.database import Database

K1 = 1.5  # BM25: how slowly more occurrences of a word stop adding to the score
B = 0.75  # BM25: how much a passage's length counts against it
_BLOCK = 256  # passages whose best score is taken together, to rule them out at once

Floats = NDArray[np.float32]
Places = NDArray[np.intp]  # passages, numbered across all the segments of a view
Stems = frozenset[str]  # one word of a query, as each language of the segments stems it


@dataclass(frozen=True)
class Match:
    """A passage that holds some of a query's words."""

    doc: str
    number: int
    score: float
    coverage: float  # the share of the query, weighted by rarity, that the passage contains


@dataclass(frozen=True)
class _Word:
    """A word of a query, with its BM25 score in each passage that holds it."""

    rarity: float
    places: Places  # the passages that hold it, ascending
    scores: Floats


class Keywords:
    """A view of some segments, which never change, so their postings can be kept once fetched."""

    def __init__(self, db: Database, segments: dict[int, frozenset[str]]) -> None:
        """Each segment comes with the documents to leave out. Scores are as if it never held them."""
        self.db, self.segments = db, segments
        self.docs: list[str] = []
        self._languages: set[str] = set()
        self._starts: dict[int, int] = {}  # by segment: the place of its first passage
        self._words: dict[Stems, _Word] = {}
        tables = [np.empty((0, 3), np.int32)]
        shown: list[bool] = []  # for each of `docs`
        sql = "SELECT id, languages, docs, passages FROM segments WHERE id = ANY(%s) ORDER BY id"
        for row in db.rows(sql, list(segments)):
            self._starts[row["id"]] = sum(map(len, tables))
            table = np.frombuffer(row["passages"], "<i4").reshape(-1, 3)
            tables.append(table + np.array([len(self.docs), 0, 0], np.int32))  # documents are numbered across segments
            self.docs += row["docs"]
            shown += (doc not in segments[row["id"]] for doc in row["docs"])
            self._languages.update(row["languages"])
        self._doc, self._number, lengths = np.concatenate(tables).T
        self._alphabetical = np.unique(self.docs, return_inverse=True)[1]
        self._shown = np.array(shown, bool)[self._doc]  # for each passage
        self.size = int(self._shown.sum())
        mean_length = max(lengths[self._shown].sum() / max(self.size, 1), 1)
        self._norm = (K1 * (1 - B + B * lengths / mean_length)).astype(np.float32)

    def search(self, query: str, limit: int) -> list[Match]:
        """The best passages, best first."""
        asked = self._words_of(query)
        if not asked:
            return []
        scores = np.zeros(len(self._shown), np.float32)
        for word in asked:
            np.add.at(scores, word.places, word.scores)
        best = self._best(scores, limit)
        docs = [self.docs[doc] for doc in self._doc[best].tolist()]
        return list(map(Match, docs, self._number[best].tolist(), scores[best].tolist(), _coverage(asked, best)))

    def spread(self, query: str) -> dict[str, float]:
        """For each of a query's words, the share of the documents that hold it."""
        spelt = dict.fromkeys(words(query, detect(query, self._languages)))
        documents = max(len(self.docs) - sum(map(len, self.segments.values())), 1)
        asked = zip(spelt, self._words_of(query), strict=False)
        return {spelling: len(np.unique(self._doc[word.places])) / documents for spelling, word in asked}

    def _words_of(self, query: str) -> list[_Word]:
        """The query's distinct words, with their postings.

        A query's language is not its sources', so each word is stemmed the way each of them was.
        """
        if not self.size:
            return []
        forms = [
            frozenset(stem(word, language) for language in self._languages)
            for word in dict.fromkeys(words(query, detect(query, self._languages)))
        ]
        if unknown := set(forms).difference(self._words):
            self._fetch(unknown)
        return [self._words[stems] for stems in forms]

    def _best(self, scores: Floats, limit: int) -> Places:
        """The top passages, ties going by document and number. The peaks of blocks rule out most without a sort."""
        peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK))
        floor = np.sort(peaks)[-limit] if limit <= len(peaks) else 0
        found = np.flatnonzero(scores >= floor if floor else scores > 0)
        order = np.lexsort((self._number[found], self._alphabetical[self._doc[found]], -scores[found]))
        return found[order[:limit]]

    def _fetch(self, forms: set[Stems]) -> None:
        """Read the postings of these words in one query, and keep their scores."""
        postings: defaultdict[str, list[tuple[int, bytes]]] = defaultdict(list)
        # Arrays as strings make this query a third cheaper than lists do. No term holds a space.
        sql = """SELECT segment, term, entries FROM postings
                 WHERE segment = ANY(string_to_array(%s, ' ')::bigint[]) AND term = ANY(string_to_array(%s, ' '))"""
        for row in self.db.rows(sql, " ".join(map(str, self.segments)), " ".join(frozenset().union(*forms))):
            postings[row["term"]].append((self._starts[row["segment"]], row["entries"]))
        for stems in forms:
            places, counts = _unpack(sorted(part for term in stems for part in postings[term]))
            if self.size < len(self._shown):
                places, counts = places[self._shown[places]], counts[self._shown[places]]
            if len(stems) > 1:  # a passage may hold several of the stems
                places, merged = np.unique(places, return_inverse=True)
                counts = np.bincount(merged, counts).astype(np.float32)
            rarity = math.log1p((self.size - len(places) + 0.5) / (len(places) + 0.5))
            self._words[stems] = _Word(rarity, places, rarity * counts / (counts + self._norm[places]))


def _unpack(parts: list[tuple[int, bytes]]) -> tuple[Places, Floats]:
    """The passages and the counts in packed postings, each given after the place where its segment starts."""
    entries = np.frombuffer(b"".join(packed for _, packed in parts), "<i4").reshape(-1, 2)
    sizes = [len(packed) // 8 for _, packed in parts]  # 8 bytes a posting
    starts = np.array([start for start, _ in parts], np.intp).repeat(sizes)
    return starts + entries[:, 0], entries[:, 1].astype(np.float32)


def _coverage(asked: list[_Word], places: Places) -> list[float]:
    """For each of these passages, the share of the words, weighted by rarity, that it holds."""
    covered = np.zeros(len(places))
    for word in asked:
        if len(word.places):
            holds_word = word.places.take(word.places.searchsorted(places), mode="clip") == places
            covered += word.rarity * holds_word
    shares: list[float] = (covered / sum(word.rarity for word in asked)).tolist()
    return shares
