"""From text to the terms that the keyword index knows."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, pairwise

import regex
import Stemmer

from magallanes.search.language import STOPWORDS, UNSPACED_FUNCTION_WORDS

_SYLLABIC = r"\p{Han}\p{Hangul}"  # one character of these can be a word
_UNSPACED = _SYLLABIC + r"\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PART = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[[{_UNSPACED}]--\d]]+"
_TOKEN = regex.compile(
    rf"\d{{1,3}}(?:,\d{{3}})+\b(?!\.\d)|{_PART}(?:[-‐–_./]{_PART})*|[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]+", regex.V1
)
_ASCII_TOKEN = re.compile(r"\d{1,3}(?:,\d{3})+\b(?!\.\d)|[a-z\d]+(?:[-_./][a-z\d]+)*")  # the same, but faster
_JOINT = re.compile(r"[-‐–_./]")
_LOOSE_JOINT = re.compile(r"(?<!\d)-|-(?!\d)")
_DIGIT = re.compile(r"\d")
_IS_UNSPACED = regex.compile(rf"(?!\d)[{_UNSPACED}]")
_IS_SYLLABIC = regex.compile(rf"[{_SYLLABIC}]")
_GAP = regex.compile("|".join(sorted(UNSPACED_FUNCTION_WORDS, key=lambda word: (-len(word), word))))
_CHARACTER = regex.compile(r".\p{M}*")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_LONGEST_TERM = 100  # characters
_LONGEST_CHUNK = 20  # characters between spaces, on average, in a script that has spaces
_MOST_CHUNKS = 100_000  # whose stems are kept, in one language
_stemmers = threading.local()  # a stemmer is not safe to share


def words(text: str, language: str) -> list[str]:
    """The words that carry meaning, in lower case."""
    if text.isascii():
        tokens = _ASCII_TOKEN.findall(text.lower())
    else:
        tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("İ", "i").replace("\xad", "").lower())
    stopwords = STOPWORDS.get(language, frozenset())
    return [word for token in tokens for word in _split(token) if word not in stopwords]


@lru_cache(maxsize=50_000)
def _split(token: str) -> tuple[str, ...]:
    """The words in a token.

    An identifier counts as its parts and as a whole: SKU-77B is found by 77B and SKU77B, and best by itself.
    """
    if _IS_UNSPACED.match(token):
        return tuple(_grams(token))
    token = _DIGIT.sub(lambda digit: str(int(digit[0])), token.replace(",", ""))
    parts = _JOINT.split(token)
    if len(parts) > 1 and ("_" in token or _DIGIT.search(token)):
        parts.append(_LOOSE_JOINT.sub("", "-".join(parts)))  # a joint stays between digits: 1.25 is not 12.5
    return tuple(parts)


def _grams(run: str) -> Iterator[str]:
    """The pairs of characters in text without spaces, and the single ones that can be a word.

    They stand in for its words, which could not be told apart without a dictionary.
    """
    for piece in _GAP.split(run):
        characters = _CHARACTER.findall(piece)
        for character in characters:
            if len(characters) == 1 or _IS_SYLLABIC.match(character):
                yield character
        yield from map("".join, pairwise(characters))


@lru_cache(maxsize=200_000)
def stem(word: str, language: str) -> str:
    """A word's stem, without accents. One with a digit, or in a language with no stemmer, keeps its ending."""
    stemmers = vars(_stemmers)
    if language not in stemmers:
        try:
            stemmers[language] = Stemmer.Stemmer(language).stemWord
        except KeyError:
            stemmers[language] = str
    word = word[:_LONGEST_TERM]
    return fold(word if _DIGIT.search(word) else stemmers[language](word))


def fold(text: str) -> str:
    """Drop accents, which people leave out when they type."""
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text))


def terms(text: str, language: str) -> list[str]:
    """The stems of a text's words, in order. No word spans a space, so what stands between two is worked out once."""
    chunks = text.split()
    if len(text) > _LONGEST_CHUNK * len(chunks):
        return list(_stems(text, language))
    return list(chain.from_iterable(map(_known_stems(language).__getitem__, chunks)))


def _stems(text: str, language: str) -> tuple[str, ...]:
    return tuple([stem(word, language) for word in words(text, language)])


class _KnownStems(dict[str, tuple[str, ...]]):
    """The stems of each chunk. Every word of every document is looked up here, which is too often for `lru_cache`."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) >= _MOST_CHUNKS:
            self.clear()
        stems = self[chunk] = _stems(chunk, self._language)
        return stems


_known_stems = cache(_KnownStems)
