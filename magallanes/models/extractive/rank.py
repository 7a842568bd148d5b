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
_SHARPNESS = 8  # a match that is 0.1 worse than the best counts as about half a match
NAME = regex.compile(r"(?<=\S \(?)(?:\p{Lu}\p{L}{2,}|\d{4}\b)")

# Log odds of being the answer, for matches in the sentence, in it or the one before, and in its passage.
_SPELLING_ALONE = (5, 1, 5)  # without an embedder
_SPELLING = (1.5, 0, 3)
_MEANING = (10, 5, 11)
_SPELLING_RERANKED = (0, 1.5, 0)
_MEANING_RERANKED = (1.5, 0, 9)  # the reranker sees no passage
_LOGIT_WEIGHT = 0.18  # log odds for each logit of the reranker
_SURE_LOGIT = 5  # beyond this the reranker is seldom wrong
_SURE_LOGIT_WEIGHT = 0.6  # more log odds for each logit beyond it

# Evidence that the question is answered at all.
_MATCH_EVIDENCE = 24  # for matching all of the question
_SPELLING_EVIDENCE = 3  # more for matching all of it by spelling
_LOGIT_EVIDENCE = 0.6  # for each logit of the reranker
_USUAL_LENGTH = 30  # of a question, in runs of letters: a shorter one is easily half matched by chance
_LENGTH_WEIGHT_IN_WORDS = 7  # how much more its length counts without an embedder
_NAME_MATCH_NEEDED = 0.55  # the match that a passage should have with the question's names
_NAME_PENALTY = 20  # for each unit by which it falls short

# How much evidence is needed.
_BAR = 12.9  # when all is in English, or all in Spanish
_BAR_OTHER_LANGUAGES = 11.1  # the embedder matches those less well
_BAR_RERANKED = 9.1
_BAR_IN_WORDS = 5.8  # without an embedder


@dataclass(frozen=True)
class Quotable:
    """A sentence, with the title and the passage that it comes from."""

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
    texts = [sentence.text for sentence in sentences]
    labelled_texts = [sentence.labelled for sentence in sentences]
    spelling = _scopes(_spelling(question, labelled_texts), sentences)
    meaning = ranker.alignment(question, texts)
    if meaning is None:
        matches, bar = spelling, _BAR_IN_WORDS
        scores = _score(spelling, _SPELLING_ALONE)
    else:
        matches = _scopes(meaning, sentences)
        languages = {detect(question), detect(" ".join(texts))}
        bar = _BAR if languages in ({"en"}, {"es"}) else _BAR_OTHER_LANGUAGES
        scores = _score(spelling, _SPELLING) + _score(matches, _MEANING)
    top = _best(scores, _SENTENCES)
    top_texts = [labelled_texts[at] for at in top]
    scores = scores[top]
    evidence = _evidence(question, sentences, spelling[1], matches[1], ranker)[top]
    if logits := ranker.logits(question, top_texts):
        scores = (_score(spelling, _SPELLING_RERANKED) + _score(matches, _MEANING_RERANKED))[top]
        scores += [_LOGIT_WEIGHT * logit + _SURE_LOGIT_WEIGHT * max(logit - _SURE_LOGIT, 0) for logit in logits]
        evidence = evidence + _LOGIT_EVIDENCE * np.array(logits)
        bar = _BAR_RERANKED
    has_every_word = np.array(coverage(question, top_texts)) > WHOLLY
    evidence = np.where(has_every_word, np.maximum(evidence, bar + 1), evidence)  # however few the words are
    odds = np.exp(scores - scores.max())
    return [Ranked(sentences[top[at]], odds[at] / odds.sum(), evidence[at] - bar) for at in _best(odds, _SENTENCES)]


def _of_best_passages(question: str, sentences: list[Quotable], ranker: Ranker) -> list[Quotable]:
    """The sentences of the few passages that match the question best."""
    texts = [labelled(sentence.title, sentence.passage) for sentence in sentences]
    passages = list(dict.fromkeys(texts))
    scores = _score([_spelling(question, passages)], (1,)) + np.array(ranker.similarity(question, passages) or 0)
    best = {passages[at] for at in _best(scores, _PASSAGES)}
    return [sentence for sentence, text in zip(sentences, texts, strict=True) if text in best]


def _evidence(question: str, sentences: list[Quotable], spelling: Table, matches: Table, ranker: Ranker) -> Table:
    """How much of the question each sentence matches, above all where its document's title does not."""
    titles = [sentence.title for sentence in sentences]
    by_title = ranker.alignment(question, titles)
    not_in_title = 1.01 - (_spelling(question, titles) if by_title is None else by_title)
    evidence: Table = _MATCH_EVIDENCE * np.average(matches, axis=1, weights=not_in_title)
    evidence += _SPELLING_EVIDENCE * spelling.mean(axis=1)
    evidence += (_LENGTH_WEIGHT_IN_WORDS if by_title is None else 1) * np.log(spelling.shape[1] / _USUAL_LENGTH)
    if names := " ".join(name for name in NAME.findall(question) if words(name, detect(question))):
        evidence -= _NAME_PENALTY * _name_shortfall(names, sentences, ranker)
    return evidence


def _name_shortfall(names: str, sentences: list[Quotable], ranker: Ranker) -> Table:
    """How far each sentence's passage and title fall short of holding the question's names.

    A passage on "human capital" does not give Mongolia's.
    """
    titles_and_texts = [sentence.title for sentence in sentences] + [sentence.text for sentence in sentences]
    matches, needed = ranker.alignment(names, titles_and_texts), _NAME_MATCH_NEEDED
    if matches is None:
        matches, needed = _spelling(names, titles_and_texts), 1.0
    in_title, in_text = np.split(matches, 2)
    in_passage = _scopes(np.maximum(in_title, in_text), sentences)[2]
    shortfall: Table = np.maximum(needed - in_passage.mean(axis=1), 0)
    return shortfall


def _best(scores: Table, count: int) -> list[int]:
    """The positions of the highest scores, highest first."""
    return [int(at) for at in np.argsort(-scores, kind="stable")[:count]]


def _scopes(own: Table, sentences: list[Quotable]) -> list[Table]:
    """The best matches in each sentence, in it or the one before, which a pronoun may mean, and in its passage."""
    passages = [(sentence.title, sentence.passage) for sentence in sentences]
    groups = np.array([passages.index(passage) for passage in passages])
    before = np.arange(len(groups)) - np.append(False, groups[1:] == groups[:-1])
    in_passage = np.array([own[groups == group].max(axis=0) for group in groups])
    return [own, np.maximum(own, own[before]), in_passage]


def _score(scopes: list[Table], weights: tuple[float, ...]) -> Table:
    """Each text's weighted sum of matches, over the scopes and the parts of the question.

    A part counts for less the more texts match it alike, as they do the question's subject.
    """
    own = scopes[0]
    rarity = np.log((len(own) + 1) / np.exp(_SHARPNESS * (own - own.max(axis=0))).sum(axis=0))
    scores: Table = np.einsum("s,stp,p->t", weights, scopes, rarity / rarity.sum())
    return scores


def _spelling(question: str, texts: list[str]) -> Table:
    """For each text, 1 for each of the question's runs of letters that it holds, and 0 for the others."""
    wanted = sorted(_grams(question, detect(question))) or [""]
    language = detect(" ".join(texts))
    grams_by_text = [_grams(text, language) for text in texts]
    return np.array([[gram in grams for gram in wanted] for grams in grams_by_text], float)


def _grams(text: str, language: str) -> set[str]:
    """The runs of letters in a text's words. A space marks each end of a word."""
    padded = {f" {fold(word)} " for word in words(text, language)}
    return {word[at : at + _GRAM] for word in padded for at in range(max(len(word) - _GRAM + 1, 1))}
