"""Reciprocal rank fusion, in which the keywords count for as much of the query as they cover."""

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

_K = 10  # a ranking gives its weight / (_K + rank) to each candidate
_FULL_COVERAGE = 0.4  # keywords count fully once the best passage holds this share of the query
_VECTOR_WEIGHT = 0.7  # less than the keywords' 1, so that an exact match wins a tie
_FEEDBACK_WEIGHT = 1.5  # of the ranking by resemblance to the leaders
_LEADERS = 5  # the best candidates, whose words are fed back
_COMPARED = 100  # the best candidates, which are compared each with each
_RERANKED = 6  # the best candidates, which the reranker reads
_CLEAR_MARGIN = 3.0  # logits by which the reranker's first must beat its second
_MOST_HOLDERS = 3  # candidates that may share an identifier, if it is to single them out
_IDENTIFIER = regex.compile(r"(?=[\w-]*\d)\w[\w-]+\w", regex.ASCII)
_COMMON_NUMBER = regex.compile(r"(1\d|20)\d\ds?|\d+(st|nd|rd|th)|\d{3}")  # years, ordinals and small numbers


@dataclass(frozen=True)
class Candidate:
    """A passage that was found by keywords, by meaning or by both."""

    text: str
    match: Match | None
    cosine: float | None


def fuse(query: str, candidates: list[Candidate], ranker: Ranker) -> list[int]:
    """The candidates' positions in the list, best first."""
    matches = {at: candidate.match for at, candidate in enumerate(candidates) if candidate.match}
    cosines = {at: candidate.cosine for at, candidate in enumerate(candidates) if candidate.cosine is not None}
    best_coverage = max((match.coverage for match in matches.values()), default=0)
    keyword_weight = min(best_coverage / _FULL_COVERAGE, 1) ** 3

    scores = dict.fromkeys(range(len(candidates)), 0.0)
    _add_ranking(scores, {at: match.score for at, match in matches.items()}, keyword_weight)
    _add_ranking(scores, cosines, _VECTOR_WEIGHT)
    order = _best_first(scores)
    winner = _clear_winner(query, candidates, order[:_RERANKED], ranker)

    compared = order[:_COMPARED]
    resemblance = _resemblance([candidates[at].text for at in compared])
    _add_ranking(scores, _resemblance_to_leaders(scores, compared, resemblance), _FEEDBACK_WEIGHT * keyword_weight)
    order = _best_first(scores)
    for at, score in _scores_of_similar(scores, compared, resemblance).items():
        scores[at] += keyword_weight * score

    identifiers = _rare_identifiers_held(query, candidates)
    # The one passage that answers may be like no other, so the first keeps its place.
    return sorted(order, key=lambda at: (-identifiers[at], at != winner, at != order[0], -scores[at]))


def _best_first(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda at: -scores[at])


def _add_ranking(scores: dict[int, float], values: dict[int, float], weight: float) -> None:
    """Add to each candidate's score what its rank by `values` is worth."""
    for rank, at in enumerate(_best_first(values), 1):
        scores[at] += weight / (_K + rank)


def _clear_winner(query: str, candidates: list[Candidate], best: list[int], ranker: Ranker) -> int | None:
    """The one of the `best` that the reranker puts far ahead of the rest, if there is one.

    The reranker is good at spotting the one passage that answers, and poor at ordering many on a topic.
    """
    if len(best) < 2:
        return None
    logits = ranker.logits(query, [candidates[at].text for at in best])
    if not logits:
        return None
    second, first = sorted(logits)[-2:]
    return best[logits.index(first)] if first > max(second + _CLEAR_MARGIN, 0) else None


def _resemblance_to_leaders(
    scores: dict[int, float], compared: list[int], resemblance: NDArray[np.float64]
) -> dict[int, float]:
    """How much each candidate resembles the first few, whose words often name what the query only hints at."""
    weights = [scores[at] / math.sqrt(rank) for rank, at in enumerate(compared[:_LEADERS], 1)]
    return dict(zip(compared, (resemblance[:, :_LEADERS] * weights).sum(axis=1), strict=True))


def _scores_of_similar(
    scores: dict[int, float], compared: list[int], resemblance: NDArray[np.float64]
) -> dict[int, float]:
    """For each candidate, the others' mean score, weighted by resemblance. Similar passages are relevant together."""
    weights = resemblance**2
    np.fill_diagonal(weights, 0)
    means = (weights * [scores[at] for at in compared]).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    return dict(zip(compared, means, strict=True))


def _resemblance(texts: list[str]) -> NDArray[np.float64]:
    """The cosine of each two texts' words, weighted by their rarity."""
    language = detect(" ".join(text[:200] for text in texts))
    counts = [Counter(terms(text, language)) for text in texts]
    holders = Counter(term for count in counts for term in count)
    columns = {term: column for column, term in enumerate(holders)}
    profiles = np.zeros((len(texts), len(columns)))
    for profile, count in zip(profiles, counts, strict=True):
        for term, times in count.items():
            profile[columns[term]] = (1 + math.log(times)) * math.log((len(texts) + 1) / holders[term])
    profiles /= np.maximum(np.sqrt((profiles**2).sum(axis=1, keepdims=True)), 1e-9)
    cosines: NDArray[np.float64] = np.einsum("at,bt->ab", profiles, profiles)  # the sums of BLAS vary with its threads
    return cosines


def _rare_identifiers_held(query: str, candidates: list[Candidate]) -> Counter[int]:
    """For each candidate, how many of the query's identifiers it is one of the few to hold.

    They come first in the ranking because, to a model, 4821 and 4812 mean the same.
    """
    counts: Counter[int] = Counter()
    wanted = {found for found in _IDENTIFIER.findall(query.lower()) if not _COMMON_NUMBER.fullmatch(found)}
    if not wanted:
        return counts
    held = {
        at: set(_IDENTIFIER.findall(candidate.text.lower()))
        for at, candidate in enumerate(candidates)
        if candidate.match
    }
    for identifier in wanted:
        holders = [at for at in held if identifier in held[at]]
        if len(holders) <= _MOST_HOLDERS:
            counts.update(holders)
    return counts
