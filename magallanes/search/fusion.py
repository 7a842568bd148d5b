"""Reciprocal rank fusion, in which each side counts for as much as it has to say."""

from dataclasses import dataclass

import regex

from magallanes.search.keywords import Match
from magallanes.search.ranking import Ranker

_K = 10
_FULL_VOICE = 0.4  # keywords count fully once the best passage holds this share of the query
_VECTORS = 0.7  # less than the keywords, so that an exact match wins a tie
_RERANKED = 10
_RERANKER = 1.0
_RARE = 3  # candidates that may share an identifier
_IDENTIFIER = regex.compile(r"(?=[\w-]*\d)\w[\w-]+\w", regex.ASCII)


@dataclass(frozen=True)
class Candidate:
    text: str
    match: Match | None
    cosine: float | None


def fuse(query: str, candidates: list[Candidate], ranker: Ranker) -> list[int]:
    """The candidates' places, best first."""
    scores = dict.fromkeys(range(len(candidates)), 0.0)

    def vote(values: dict[int, float], weight: float) -> list[int]:
        for rank, at in enumerate(sorted(values, key=lambda at: -values[at]), 1):
            scores[at] += weight / (_K + rank)
        return sorted(scores, key=lambda at: -scores[at])

    matches = {at: it.match for at, it in enumerate(candidates) if it.match}
    voice = min(max((it.coverage for it in matches.values()), default=0) / _FULL_VOICE, 1) ** 3
    vote({at: it.score for at, it in matches.items()}, voice)
    vote({at: it.cosine for at, it in enumerate(candidates) if it.cosine is not None}, _VECTORS)
    order = vote({at: matches[at].score for at in _identified(query, candidates)}, _VECTORS + _RERANKER)
    best = order[:_RERANKED]
    if len(best) > 1 and (logits := ranker.logits(query, [candidates[at].text for at in best])):
        order = vote(dict(zip(best, logits, strict=True)), _RERANKER)
    return order


def _identified(query: str, candidates: list[Candidate]) -> list[int]:
    """The few candidates that hold an identifier of the query. To a model, 4821 and 4812 mean the same."""
    if not (wanted := set(_IDENTIFIER.findall(query.lower()))):
        return []
    held = {at: set(_IDENTIFIER.findall(it.text.lower())) for at, it in enumerate(candidates) if it.match}
    holders = [[at for at in held if identifier in held[at]] for identifier in wanted]
    return sorted({at for places in holders if len(places) <= _RARE for at in places})
