"""From text to the terms that the keyword index knows."""

import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

from magallanes.search.language import STOPWORDS

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_LONGEST_TERM = 60
_stemmers = threading.local()  # a stemmer is not safe to share


def words(text: str, language: str) -> list[str]:
    """The words that carry meaning, in lower case."""
    stopwords = STOPWORDS.get(language, frozenset())
    return [word for word in _WORD.findall(unicodedata.normalize("NFKC", text).lower()) if word not in stopwords]


@lru_cache(maxsize=200_000)
def stem(word: str, language: str) -> str:
    stemmers = vars(_stemmers)
    if language not in stemmers:
        try:
            stemmers[language] = Stemmer.Stemmer(language).stemWord
        except KeyError:
            stemmers[language] = str
    return fold(stemmers[language](word[:_LONGEST_TERM]))


def fold(text: str) -> str:
    """Drop accents, which people leave out when they type."""
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text))


def terms(text: str, language: str) -> list[str]:
    return [stem(word, language) for word in words(text, language)]
