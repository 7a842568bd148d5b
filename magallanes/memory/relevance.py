"""How much each record has to do with a query, by its words, its meaning, its neighbours and its date."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from magallanes.memory.memory import Memory
from magallanes.memory.periods import periods
from magallanes.memory.records import Kind, Record, key_of
from magallanes.memory.store import COLLECTION
from magallanes.search.index import Index
from magallanes.search.ranking import likeness
from magallanes.search.vectors import labelled

_CANDIDATES = 100  # by keywords, and as many by meaning
_EMBEDDED_ON_DEMAND = 20  # of the keywords' candidates, where memory is not embedded whole
_FULL_COVERAGE = 0.2  # keywords count fully once the best record holds this share of the query
_MEANING_WEIGHT = 0.4  # less than the keywords' 1, so that an exact match wins
_EPSILON = 1e-6  # keeps the scale of likeness defined when all candidates are equally alike

# The share of a record's score that goes to the records said around it, nearest first. An answer follows its question.
NEIGHBOUR_SHARES = {"before": (0.15, 0.25), "after": (0.5, 0.25)}


@dataclass(frozen=True)
class RelevantRecord:
    record: Record
    relevance: float  # above 0, and comparable only within one query


def relevant(memory: Memory, query: str, limit: int, kinds: Collection[Kind] | None) -> list[RelevantRecord]:
    """The records that may be served and have to do with a query, in no order: `limit` or more, if there are."""
    depth = max(limit, _CANDIDATES)
    while True:
        own_scores = _own_scores(memory.index, query, depth)
        records = _servable(memory, own_scores, kinds)
        if len(records) >= limit or len(own_scores) < depth:
            break
        depth *= 10  # expired records, or other kinds, took the places
    scores = _shared_with_neighbours(own_scores, records)
    records |= _servable(memory, scores.keys() - own_scores.keys(), kinds)
    named_periods = periods(query)
    found = []
    for key, record in records.items():
        nearness = max((period.nearness(record.created) for period in named_periods), default=0)
        found.append(RelevantRecord(record, scores[key] * (1 + nearness)))
    return found


def _servable(memory: Memory, keys: Collection[str], kinds: Collection[Kind] | None) -> dict[str, Record]:
    return {key: record for key, record in memory.servable(keys).items() if not kinds or record.kind in kinds}


def _own_scores(index: Index, query: str, depth: int) -> dict[str, float]:
    """Each candidate's score by its own words and meaning, by key.

    Scores are added, not ranks fused: how much a neighbour inherits depends on how good the match was.
    """
    matches = index.matches([COLLECTION], query, depth)
    best_coverage = max((match.coverage for match in matches), default=0)
    keyword_weight = min(best_coverage / _FULL_COVERAGE, 1)
    scores: dict[str, float] = {}
    for match in reversed(matches):  # so that a record's best passage is the one that counts
        scores[match.doc] = keyword_weight * match.score / matches[0].score

    likenesses = _likenesses(index, query, depth, [match.doc for match in matches[:_EMBEDDED_ON_DEMAND]])
    best = max(likenesses.values(), default=0)
    floor = min(likenesses.values()) if len(likenesses) >= depth else 0
    for key, value in likenesses.items():
        if value > 0:
            scores[key] = scores.get(key, 0) + _MEANING_WEIGHT * (value - floor + _EPSILON) / (best - floor + _EPSILON)
    return scores


def _likenesses(index: Index, query: str, depth: int, matched: list[str]) -> dict[str, float]:
    """How alike in meaning the nearest records are to the query, or the `matched` ones if not all are embedded."""
    semantics = index.ranker.semantics
    if not (semantics and index.db.value("SELECT 1 FROM documents WHERE collection = %s LIMIT 1", COLLECTION)):
        return {}  # an empty memory loads no model
    vectors = semantics.vectors
    if not vectors:
        return {}
    embedded_whole = index.prepare([COLLECTION])
    candidates = [key for key, _ in vectors.nearest([COLLECTION], query, depth)] if embedded_whole else matched
    keys, texts = [], []
    for document in index.documents([COLLECTION], candidates):
        for passage in document.passages:
            keys.append(document.doc)
            texts.append(labelled(document.title, passage))
    worst_first = sorted(zip(vectors.cosines(query, texts), keys, strict=True))
    return {key: likeness(cosine) for cosine, key in worst_first}  # a record's best passage is the one that counts


def _shared_with_neighbours(own_scores: dict[str, float], records: dict[str, Record]) -> dict[str, float]:
    """The scores of these records and their neighbours, once each record has passed on a share of its own."""
    scores: defaultdict[str, float] = defaultdict(float)
    for key in sorted(records):
        scores[key] += own_scores[key]
        for neighbour, share in _neighbours(records[key]):
            scores[neighbour] += share * own_scores[key]
    return scores


def _neighbours(record: Record) -> Iterator[tuple[str, float]]:
    """The key and the share of each record that was said around this one."""
    for side, shares in NEIGHBOUR_SHARES.items():
        ids = record.data.get(side)
        if isinstance(ids, list):
            yield from zip(map(key_of, ids), shares, strict=False)
