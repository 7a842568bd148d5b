"""Reciprocal rank fusion, in which each side counts for as much as it has to say."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from magallanes.search.keywords import Match
from magallanes.search.language import detect
from magallanes.search.ranking import Ranker
from magallanes.search.terms import terms

_K = 10
_FULL_VOICE = 0.4  # keywords count fully once the best passage holds this share of the query
_VECTORS = 0.7  # less than the keywords, so that an exact match wins a tie
_COMPARED = 100  # candidates, each with each
_LEADERS = 5  # whose words are fed back
_FEEDBACK = 1.5
_RERANKED = 6
_MARGIN = 3.0  # logits
_RARE = 3  # candidates that may share an identifier
_IDENTIFIER = regex.compile(r"(?=[\w-]*\d)\w[\w-]+\w", regex.ASCII)
_COMMON = regex.compile(r"(1\d|20)\d\ds?|\d+(st|nd|rd|th)|\d{3}")  # years, ordinals and small numbers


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
    order = vote({at: it.cosine for at, it in enumerate(candidates) if it.cosine is not None}, _VECTORS)
    winner = _clear_winner(query, candidates, order[:_RERANKED], ranker)
    identified = _identified(query, candidates)

    # The leaders' words often name what the query only hints at, and passages that are alike are relevant together.
    compared = order[:_COMPARED]
    alike = _resemblance([candidates[at].text for at in compared])
    say = [scores[at] / math.sqrt(rank) for rank, at in enumerate(order[:_LEADERS], 1)]
    order = vote(dict(zip(compared, (alike[:, :_LEADERS] * say).sum(axis=1), strict=True)), _FEEDBACK * voice)
    np.fill_diagonal(alike, 0)
    company = (alike**2 * [scores[at] for at in compared]).sum(axis=1) / np.maximum((alike**2).sum(axis=1), 1e-9)
    for at, score in zip(compared, company, strict=True):
        scores[at] += voice * score
    # The one passage that answers may be like no other, so the first keeps its place.
    return sorted(order, key=lambda at: (-identified.count(at), at not in winner, at != order[0], -scores[at]))


def _clear_winner(query: str, candidates: list[Candidate], best: list[int], ranker: Ranker) -> list[int]:
    """The reranker is good at spotting the one passage that answers, and poor at ordering many on a topic."""
    if len(best) < 2 or not (logits := ranker.logits(query, [candidates[at].text for at in best])):
        return []
    second, first = sorted(logits)[-2:]
    return [best[logits.index(first)]] if first > max(second + _MARGIN, 0) else []


def _resemblance(texts: list[str]) -> NDArray[np.float64]:
    """The cosine of each two texts' words, weighted by their rarity."""
    language = detect(" ".join(text[:200] for text in texts))
    counts = [Counter(terms(text, language)) for text in texts]
    holders = Counter(term for count in counts for term in count)
    columns = {term: column for column, term in enumerate(holders)}
    profiles = np.zeros((len(texts), len(columns)))
    for profile, count in zip(profiles, counts, strict=True):
        for term, n in count.items():
            profile[columns[term]] = (1 + math.log(n)) * math.log((len(texts) + 1) / holders[term])
    profiles /= np.maximum(np.sqrt((profiles**2).sum(axis=1, keepdims=True)), 1e-9)
    cosines: NDArray[np.float64] = np.einsum("at,bt->ab", profiles, profiles)  # the sums of BLAS vary with its threads
    return cosines


def _identified(query: str, candidates: list[Candidate]) -> list[int]:
    """The few candidates that hold an identifier of the query. To a model, 4821 and 4812 mean the same."""
    if not (wanted := {it for it in _IDENTIFIER.findall(query.lower()) if not _COMMON.fullmatch(it)}):
        return []
    held = {at: set(_IDENTIFIER.findall(it.text.lower())) for at, it in enumerate(candidates) if it.match}
    holders = [[at for at in held if identifier in held[at]] for identifier in sorted(wanted)]
    return [at for places in holders if len(places) <= _RARE for at in places]
