"""How well each of a few texts answers a query."""

import math
from typing import TYPE_CHECKING

from magallanes.search.language import STOPWORDS, detect, of_query
from magallanes.search.terms import stem, terms, words

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from magallanes.search.embedder import Embedder
    from magallanes.search.encoders import Inference, Reranker
    from magallanes.search.semantics import Semantics

WHOLLY = 0.99  # a coverage above this lacks no word

_MOST_EMBEDDED = 100  # texts in one call, so that reading a book does not mean embedding it
_UNRELATED = 0.25  # the cosine at which relevance is 0
_SAME = 0.85  # the cosine at which relevance is 1


class Ranker:
    """Compares texts with a query. Without `semantics` it knows only words, and loads nothing."""

    def __init__(self, semantics: "Semantics | None" = None) -> None:
        self.semantics = semantics

    @property
    def vectors(self) -> "Embedder | None":
        """The vectors in use, or None if search goes by keywords alone."""
        return self.semantics.vectors if self.semantics else None

    def warm_up(self) -> None:
        """Start loading the models, for a search that is soon to come."""
        if self.semantics:
            self.semantics.warm_up()

    def relevance(self, query: str, texts: list[str]) -> list[float]:
        """Each text's relevance from 0 to 1, by shared words or by meaning, whichever says more."""
        scores = coverage(query, texts)
        best = sorted(range(len(texts)), key=lambda at: -scores[at])[:_MOST_EMBEDDED]
        cosines = self.similarity(query, [texts[at] for at in best]) or []
        for at, cosine in zip(best, cosines, strict=False):
            scores[at] = max(scores[at], likeness(cosine))
        return scores

    def similarity(self, query: str, texts: list[str]) -> list[float] | None:
        """Each text's cosine with the query, in any language, or None without an embedder."""
        vectors = self.vectors
        return vectors.cosines(query, texts) if vectors else None

    def alignment(self, query: str, texts: list[str]) -> "NDArray[np.float64] | None":
        """For each text, how well it matches each token of the query, or None without the local embedder."""
        aligner = self.semantics.aligner if self.semantics else None
        return aligner.align(query, texts) if aligner else None

    def logits(self, query: str, texts: list[str]) -> list[float] | None:
        """The reranker's scores, or None if there is none or the language is not English."""
        reranker = self.semantics.reranker if self.semantics else None
        return reranker.score(query, texts) if reranker and detect(query) == _language(texts) == "en" else None

    def reranker_for(self, query: str, texts: list[str]) -> "Reranker | None":
        """The reranker that can read this query and these texts, if there is one."""
        if not (self.semantics and texts):
            return None
        is_english = _language(texts) == "en" and of_query(query, STOPWORDS) in ("en", None)
        return self.semantics.reranker if is_english else self.semantics.multilingual_reranker

    def inference(self, premise: str, claim: str) -> "Inference | None":
        """What an English premise says of a claim, or None without the entailment model."""
        entailer = self.semantics.entailer if self.semantics else None
        return entailer.infer(premise, claim) if entailer else None


def _language(texts: list[str]) -> str:
    return detect(" ".join(text[:300] for text in texts))


def likeness(cosine: float) -> float:
    """A cosine on the scale of relevance."""
    return min(max((cosine - _UNRELATED) / (_SAME - _UNRELATED), 0.0), 1.0)


def coverage(query: str, texts: list[str], by_rarity: bool = True) -> list[float]:
    """The share of the query's words in each text, from 0 to 1. By rarity, a word that all have counts little."""
    language = detect(" ".join(texts))
    terms_by_text = [set(terms(text, language)) for text in texts]
    scores, total = [0.0] * len(texts), 0.0
    for term in sorted({stem(word, language) for word in words(query, detect(query))}):
        matches = [term in text_terms for text_terms in terms_by_text]
        rarity = math.log((len(texts) + 1) / (sum(matches) + 0.5)) if by_rarity else 1
        scores = [score + rarity * match for score, match in zip(scores, matches, strict=True)]
        total += rarity
    return [score / (total or 1) for score in scores]
