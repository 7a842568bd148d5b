"""How much each record has to do with a query, by its words, its meaning, its neighbours and its date."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from magallanes.memory.memory import Memory
from magallanes.memory.periods import periods
from magallanes.memory.records import Kind, Record, key_of
from magallanes.memory.store import COLLECTION
from magallanes.search.index import Index
from magallanes.search.ranking import likeness
from magallanes.search.vectors import labelled

_DEPTH = 100  # candidates from each side
_ON_DEMAND = 20  # of the keywords' candidates, where memory is not embedded whole
_FULL_VOICE = 0.2  # keywords count fully once the best record holds this share of the query
_MEANING = 0.4  # less than the keywords, so that an exact match wins

# The share of a record's score that goes to the records said around it, nearest first. An answer follows its question.
SHARES = {"before": (0.15, 0.25), "after": (0.5, 0.25)}


def relevant(memory: Memory, query: str, limit: int, kinds: Collection[Kind] | None) -> list[tuple[Record, float]]:
    """Records that may be served, each with a score above 0. Scores compare only within one query."""

    def servable(keys: Collection[str]) -> dict[str, Record]:
        return {key: it for key, it in memory.servable(keys).items() if not kinds or it.kind in kinds}

    depth = max(limit, _DEPTH)
    while len(records := servable(own := _own_scores(memory.index, query, depth))) < limit and len(own) >= depth:
        depth *= 10  # expired records, or other kinds, took the places
    scores: defaultdict[str, float] = defaultdict(float)
    for key in sorted(records):
        scores[key] += own[key]
        for neighbour, share in _neighbours(records[key]):
            scores[neighbour] += share * own[key]
    records |= servable(scores.keys() - own.keys())
    named = periods(query)
    return [
        (record, scores[key] * (1 + max((period.nearness(record.created) for period in named), default=0)))
        for key, record in records.items()
    ]


def _own_scores(index: Index, query: str, depth: int) -> dict[str, float]:
    """Scores are added, not ranks fused: how much a neighbour inherits depends on how good the match was."""
    matches = index.matches([COLLECTION], query, depth)
    voice = min(max((it.coverage for it in matches), default=0) / _FULL_VOICE, 1)
    scores = {it.doc: voice * it.score / matches[0].score for it in reversed(matches)}
    likenesses = _likenesses(index, query, depth, [it.doc for it in matches[:_ON_DEMAND]])
    best = max(likenesses.values(), default=0)
    floor = min(likenesses.values()) if len(likenesses) >= depth else 0
    for key, value in likenesses.items():
        if value > 0:
            scores[key] = scores.get(key, 0) + _MEANING * (value - floor + 1e-6) / (best - floor + 1e-6)
    return scores


def _likenesses(index: Index, query: str, depth: int, matched: list[str]) -> dict[str, float]:
    semantics = index.ranker.semantics
    if not (semantics and index.db.value("SELECT 1 FROM documents WHERE collection = %s LIMIT 1", COLLECTION)):
        return {}  # an empty memory loads no model
    if not (vectors := semantics.vectors):
        return {}
    keys = [key for key, _ in vectors.nearest([COLLECTION], query, depth)] if index.prepare([COLLECTION]) else matched
    passages = [
        (it.doc, labelled(it.title, part)) for it in index.documents([COLLECTION], keys) for part in it.passages
    ]
    cosines = vectors.cosines(query, [text for _, text in passages])
    return {key: likeness(cosine) for cosine, (key, _) in sorted(zip(cosines, passages, strict=True))}


def _neighbours(record: Record) -> Iterator[tuple[str, float]]:
    for side, shares in SHARES.items():
        if isinstance(ids := record.data.get(side), list):
            yield from zip(map(key_of, ids), shares, strict=False)
