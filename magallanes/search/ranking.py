"""How well each of a few texts answers a query."""

import math

from magallanes.search.language import detect
from magallanes.search.terms import stem, terms, words
from magallanes.search.thesaurus import KINSHIP, related


class Ranker:
    def relevance(self, query: str, texts: list[str]) -> list[float]:
        """From 0 to 1: the share of the query's words in each text. A word that all of them have counts little."""
        language = detect(" ".join(texts))
        found = [set(terms(text, language)) for text in texts]
        scores, total = [0.0] * len(texts), 0.0
        for term in sorted({stem(word, language) for word in words(query, detect(query))}):
            family = related(term, language)
            matches = [1 if term in has else 1 - (1 - KINSHIP) ** len(family & has) for has in found]
            rarity = math.log((len(texts) + 1) / (sum(matches) + 0.5))
            scores = [score + rarity * match for score, match in zip(scores, matches, strict=True)]
            total += rarity
        return [score / (total or 1) for score in scores]
