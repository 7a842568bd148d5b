"""Which sentences answer a question, judged by their spelling, their meaning and their passage."""

import math
from dataclasses import dataclass, replace

from magallanes.search.language import detect
from magallanes.search.ranking import Ranker
from magallanes.search.terms import fold, words

_GRAM = 4  # letters: inflections, and the same word in two languages, share most of their runs
_PASSAGES = 4  # whose sentences are looked at
_RERANKED = 16  # sentences

# Rounded from a logistic fit (docs/recall.md), so a difference between two scores is about their log odds.
_SENTENCE, _WITH_PREVIOUS, _PASSAGE = 4.5, 4.0, 3.0
_MEANING = 5.0
_SILENCE = 1.8  # less the best overlap: meaning counts for more when spelling has little to say
_BEFORE, _LOGIT = 0.55, 0.35  # where the reranker has a say


@dataclass(frozen=True)
class Excerpt:
    """A passage, as it was indexed and as sentences."""

    title: str
    text: str
    sentences: list[str]


@dataclass(frozen=True)
class Answer:
    excerpt: int
    sentence: int
    score: float
    cosine: float | None
    passage_cosine: float | None
    logit: float | None = None


def rank(question: str, excerpts: list[Excerpt], ranker: Ranker) -> list[Answer]:
    """The likeliest sentences, best first."""
    spelling = overlap(question, [it.text for it in excerpts])
    weight = _MEANING * (_SILENCE - max(spelling, default=0))

    def weighed(cosines: list[float] | None, at: int) -> float:
        return weight * cosines[at] if cosines else 0

    meaning = ranker.similarity(question, [it.text for it in excerpts])
    context = [_PASSAGE * share + weighed(meaning, at) for at, share in enumerate(spelling)]
    best = sorted(range(len(excerpts)), key=lambda at: -context[at] - _SENTENCE * spelling[at])[:_PASSAGES]
    places = [(at, place) for at in best for place in range(len(excerpts[at].sentences))]
    titled = {(at, place): f"{excerpts[at].title}. {excerpts[at].sentences[place]}" for at, place in places}
    own = overlap(question, list(titled.values()))
    paired = overlap(question, [" ".join(excerpts[at].sentences[max(n - 1, 0) : n + 1]) for at, n in places])
    cosines = ranker.similarity(question, [excerpts[at].sentences[place] for at, place in places])
    answers = []
    for n, (at, place) in enumerate(places):
        score = context[at] + _SENTENCE * own[n] + _WITH_PREVIOUS * paired[n] + weighed(cosines, n)
        answers.append(Answer(at, place, score, cosines[n] if cosines else None, meaning[at] if meaning else None))
    answers = sorted(answers, key=lambda it: -it.score)[:_RERANKED]
    if answers and (logits := ranker.logits(question, [titled[it.excerpt, it.sentence] for it in answers])):
        answers = [
            replace(it, score=_BEFORE * it.score + _LOGIT * logit, logit=logit)
            for it, logit in zip(answers, logits, strict=True)
        ]
    return sorted(answers, key=lambda it: -it.score)


def overlap(query: str, texts: list[str]) -> list[float]:
    """From 0 to 1: the share of the query's runs of letters in each text. A run that all have counts little."""
    language = detect(" ".join(texts))
    found = [_grams(text, language) for text in texts]
    scores, total = [0.0] * len(texts), 0.0
    for gram in sorted(_grams(query, detect(query))):
        holders = [at for at, grams in enumerate(found) if gram in grams]
        total += (rarity := math.log((len(texts) + 1) / (len(holders) + 0.5)))
        for at in holders:
            scores[at] += rarity
    return [score / (total or 1) for score in scores]


def share(query: str, text: str) -> float:
    """The overlap with every run counted alike, which makes it comparable between queries."""
    wanted = _grams(query, detect(query))
    return len(wanted & _grams(text, detect(text))) / (len(wanted) or 1)


def _grams(text: str, language: str) -> set[str]:
    padded = {f" {fold(word)} " for word in words(text, language)}
    return {word[at : at + _GRAM] for word in padded for at in range(max(len(word) - _GRAM + 1, 1))}
