"""Which sentences answer a question, and whether any does.

Each part of the question looks for its match in each sentence: runs of letters by their spelling,
tokens by their meaning. The weights are rounded from logistic fits on XQuAD.
"""

from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from magallanes.search.language import detect
from magallanes.search.passages import Passage
from magallanes.search.ranking import WHOLLY, Ranker, coverage
from magallanes.search.terms import fold, words
from magallanes.search.vectors import labelled

Table = NDArray[np.float64]  # a row for each text, and a column for each part of the question

_GRAM = 4  # letters: inflections, and the same word in two languages, share most of their runs
_PASSAGES = 5  # whose sentences are looked at
_SENTENCES = 10  # that are returned
_SHARPNESS = 8  # a match that is 0.1 worse than the best counts about half as a rival to it
NAME = regex.compile(r"(?<=\S \(?)(?:\p{Lu}\p{L}{2,}|\d{4}\b)")

# Log odds of being the answer, for matches in the sentence, in it or the one before, and in its passage.
_SPELLING, _MEANING, _SPELLING_ALONE = (1.5, 0, 3), (10, 5, 11), (5, 1, 5)
_SPELLING_RERANKED, _MEANING_RERANKED = (0, 1.5, 0), (1.5, 0, 9)  # the reranker sees no passage
_LOGIT, _SURE, _SURE_LOGIT = 0.18, 5, 0.6  # beyond this logit the reranker is seldom wrong, and counts for more

# Evidence that the question is answered at all, and how much of it is needed.
_MATCHED, _SPELLED, _RERANKER = 24, 3, 0.6
_USUAL_LENGTH, _LENGTH_IN_WORDS = 30, 7  # in runs of letters: a short question is easily half matched by chance
_NAMED, _UNNAMED = 0.55, 20  # the match that a passage should have with the question's names, and the cost of less
_BAR, _BAR_ABROAD, _BAR_RERANKED, _BAR_IN_WORDS = 12.9, 11.1, 9.1, 5.8


@dataclass(frozen=True)
class Quotable:
    text: str
    title: str
    passage: Passage

    @property
    def labelled(self) -> str:
        return labelled(self.title, Passage(self.text, self.passage.heading))


@dataclass(frozen=True)
class Ranked:
    sentence: Quotable
    chance: float  # of being the answer, if one of these is
    evidence: float  # above 0, it speaks to the question and not only of its subject


def rank(question: str, sentences: list[Quotable], ranker: Ranker) -> list[Ranked]:
    """The likeliest sentences, best first. Those of one passage must come together and in order."""
    sentences = _of_best_passages(question, sentences, ranker)
    spelling = _scopes(_spelling(question, [it.labelled for it in sentences]), sentences)
    if (meaning := ranker.alignment(question, [it.text for it in sentences])) is None:
        matches, bar = spelling, _BAR_IN_WORDS
        scores = _score(spelling, _SPELLING_ALONE)
    else:
        matches = _scopes(meaning, sentences)
        languages = {detect(question), detect(" ".join(it.text for it in sentences))}
        bar = _BAR if languages in ({"en"}, {"es"}) else _BAR_ABROAD  # the embedder matches other tongues less well
        scores = _score(spelling, _SPELLING) + _score(matches, _MEANING)
    top = _best(scores, _SENTENCES)
    scores, evidence = scores[top], _evidence(question, sentences, spelling[1], matches[1], ranker)[top]
    if logits := ranker.logits(question, [sentences[at].labelled for at in top]):
        scores = (_score(spelling, _SPELLING_RERANKED) + _score(matches, _MEANING_RERANKED))[top]
        scores += [_LOGIT * it + _SURE_LOGIT * max(it - _SURE, 0) for it in logits]
        evidence, bar = evidence + _RERANKER * np.array(logits), _BAR_RERANKED
    whole = np.array(coverage(question, [sentences[at].labelled for at in top])) > WHOLLY
    evidence = np.where(whole, np.maximum(evidence, bar + 1), evidence)  # every word is there, however few they are
    odds = np.exp(scores - scores.max())
    return [Ranked(sentences[top[at]], odds[at] / odds.sum(), evidence[at] - bar) for at in _best(odds, _SENTENCES)]


def _of_best_passages(question: str, sentences: list[Quotable], ranker: Ranker) -> list[Quotable]:
    texts = [labelled(it.title, it.passage) for it in sentences]
    passages = list(dict.fromkeys(texts))
    promise = _score([_spelling(question, passages)], (1,)) + np.array(ranker.similarity(question, passages) or 0)
    best = {passages[at] for at in _best(promise, _PASSAGES)}
    return [it for it, text in zip(sentences, texts, strict=True) if text in best]


def _evidence(question: str, sentences: list[Quotable], spelling: Table, matches: Table, ranker: Ranker) -> Table:
    """How much of the question each sentence matches, above all where its document's title does not."""
    titles, texts = [it.title for it in sentences], [it.text for it in sentences]
    by_title = ranker.alignment(question, titles)
    untitled = 1.01 - (_spelling(question, titles) if by_title is None else by_title)
    evidence: Table = _MATCHED * np.average(matches, axis=1, weights=untitled)
    evidence += _SPELLED * spelling.mean(axis=1)
    evidence += (_LENGTH_IN_WORDS if by_title is None else 1) * np.log(spelling.shape[1] / _USUAL_LENGTH)
    # A passage on "human capital" does not give Mongolia's.
    if names := " ".join(it for it in NAME.findall(question) if words(it, detect(question))):
        named = ranker.alignment(names, titles + texts)
        named, needed = (_spelling(names, titles + texts), 1.0) if named is None else (named, _NAMED)
        in_passage = _scopes(np.maximum(*np.split(named, 2)), sentences)[2]
        evidence -= _UNNAMED * np.maximum(needed - in_passage.mean(axis=1), 0)
    return evidence


def _best(scores: Table, count: int) -> list[int]:
    return [int(at) for at in np.argsort(-scores, kind="stable")[:count]]


def _scopes(own: Table, sentences: list[Quotable]) -> list[Table]:
    """The best matches in each sentence, in it or the one before, which a pronoun may mean, and in its passage."""
    passages = [(it.title, it.passage) for it in sentences]
    groups = np.array([passages.index(it) for it in passages])
    before = np.arange(len(groups)) - np.append(False, groups[1:] == groups[:-1])
    return [own, np.maximum(own, own[before]), np.array([own[groups == it].max(axis=0) for it in groups])]


def _score(scopes: list[Table], weights: tuple[float, ...]) -> Table:
    """A part of the question counts for less the more texts match it alike, as they do its subject."""
    own = scopes[0]
    rarity = np.log((len(own) + 1) / np.exp(_SHARPNESS * (own - own.max(axis=0))).sum(axis=0))
    scores: Table = np.einsum("s,stp,p->t", weights, scopes, rarity / rarity.sum())
    return scores


def _spelling(question: str, texts: list[str]) -> Table:
    wanted, language = sorted(_grams(question, detect(question))) or [""], detect(" ".join(texts))
    return np.array([[gram in found for gram in wanted] for found in (_grams(it, language) for it in texts)], float)


def _grams(text: str, language: str) -> set[str]:
    padded = {f" {fold(word)} " for word in words(text, language)}
    return {word[at : at + _GRAM] for word in padded for at in range(max(len(word) - _GRAM + 1, 1))}
