"""How well each of a few texts answers a query."""

import math

from magallanes.search.language import detect
from magallanes.search.terms import stem, terms, words


class Ranker:
    def relevance(self, query: str, texts: list[str]) -> list[float]:
        """From 0 to 1: the share of the query's words in each text, rare words counting most."""
        language = detect(" ".join(texts))
        wanted = sorted({stem(word, language) for word in words(query, detect(query))})
        found = [set(terms(text, language)) for text in texts]
        weights = {term: math.log(1 + len(texts) / (1 + sum(term in has for has in found))) for term in wanted}
        total = sum(weights.values()) or 1
        return [sum(weight for term, weight in weights.items() if term in has) / total for has in found]
