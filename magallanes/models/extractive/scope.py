"""Parts a query into what picks a document, such as a company and a year, and what is looked for in it.

Left in the query, "Acme in 2022" draws every passage that says "Acme" or "2022", and loses the one that answers.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import regex

from magallanes.models.extractive.work import Shown
from magallanes.search.language import detect
from magallanes.search.rows import STEP, Row
from magallanes.search.terms import fold, words
from magallanes.text import one_line

_WORD = regex.compile(r"[\p{L}\d]+")
_PERIOD = regex.compile(
    r"(?i)(?:\b(?:as of|in|of|for|during|en|de) )?(?:\bfiscal (?:year )?|\bFY ?|\b)((?:19|20)\d\d)\b"
)
_MOST = 0.6  # the share of the passages, from which a word heads most
_CAPITALISED = 0.7  # the share of its uses, from which a word is a name
_ELSEWHERE, _NOWHERE = 1.5, 4.0  # what a passage loses if a name is only in others of its document, or in none
_OTHER_PERIOD = 5.0  # and if its title or its group of rows has a year, but none that is asked about


@dataclass(frozen=True)
class Scope:
    query: str
    passages: list[Shown]
    common: list[str]  # the words that most documents have

    def without(self, text: str) -> str:
        """A text without the names and years that pick a document, unless nothing else is left of it."""
        for names in (self._names & self._heads_most | self._everywhere, self._everywhere):
            rest = _PERIOD.sub("", text) if self._year_is_in_a_title else text
            for name in sorted(names):
                rest = regex.sub(rf"(?i)(?:\b(?:in|of|on|for|from|en|de|según) )?\b{name}(?:['’]s)?(?![\w-])", "", rest)
            if words(rest, detect(text)):
                return re.sub(r" (?=[?,.])", "", one_line(rest)).strip(", ")
        return text

    def penalty(self, passage: Shown) -> float:
        """What a passage loses for being about someone else, or about another year."""
        own, of_document = _words_in(passage.labelled(passage.text)), self._by_document[passage.doc_id]
        lacking = [name for name in self._picking if fold(name) not in own]
        loss = sum(_ELSEWHERE if fold(name) in of_document else _NOWHERE for name in lacking)
        return loss / max(len(self._picking), 1) + _OTHER_PERIOD * self._is_of_another_period(passage)

    def is_about_another(self, passage: Shown) -> bool:
        """Whether the query names the subject of some document, and nothing shown of this one has any such name."""
        if not self._picking:
            return False
        said = _words_in(passage.labelled(passage.text)) | self._by_document[passage.doc_id]
        return said.isdisjoint(map(fold, self._picking))

    def _is_of_another_period(self, passage: Shown) -> bool:
        if not self._year:
            return False
        group = Row.parse(passage.text).label.rpartition(STEP)[0] if passage.kind == "table" else ""
        years = _years(group) or _years(passage.title)
        return bool(years) and self._year not in years

    @cached_property
    def _year(self) -> str | None:
        """The year that the query asks about, if it names just one."""
        years = _years(self.query)
        return years.pop() if len(years) == 1 else None

    @cached_property
    def _names(self) -> set[str]:
        """The query's words that it writes, or that the sources mostly write, with a capital."""
        asked = [word for word in words(self.query, detect(self.query)) if word.isalnum() and len(word) > 1]
        return {word for word in asked if self._is_typed_as_a_name(word) or self._is_a_name_in_the_sources(word)}

    def _is_typed_as_a_name(self, word: str) -> bool:
        return any(typed != typed.lower() for typed in regex.findall(rf"(?i)(?<=\w ){word}\b", self.query))

    def _is_a_name_in_the_sources(self, word: str) -> bool:
        """Whether a word that is common, or in a title, mostly has a capital inside a sentence."""
        if word not in self.common and fold(word) not in self._title_words:
            return False
        prose = "\n".join(passage.text for passage in self.passages if passage.kind in ("paragraph", "list"))
        uses = regex.findall(rf"(?i)(?<=[\w,] ){word}\b", prose)
        return sum(use[0].isupper() for use in uses) > _CAPITALISED * len(uses)

    @cached_property
    def _picking(self) -> set[str]:
        """The names that pick documents by their titles. One that runs through others too is only their theme."""
        titles = {passage.doc_id: _words_in(passage.title) for passage in self.passages}
        picking = set()
        for name in self._names - self._everywhere:
            headed = sum(fold(name) in title for title in titles.values())
            mentioning = sum(fold(name) in self._by_document[doc_id] for doc_id in titles) - headed
            if headed and mentioning < max(headed, 2):
                picking.add(name)
        return picking

    @cached_property
    def _title_words(self) -> set[str]:
        return _words_in(" ".join(passage.title for passage in self.passages))

    @cached_property
    def _everywhere(self) -> set[str]:
        """Names that run through the documents but head few of them, as a product's does in its manual."""
        return self._names & set(self.common) - self._heads_most

    @cached_property
    def _heads_most(self) -> set[str]:
        """The words in the titles over most of the passages."""
        counts = Counter(word for passage in self.passages for word in _words_in(passage.title))
        return {word for word, count in counts.items() if count > _MOST * len(self.passages)}

    @cached_property
    def _year_is_in_a_title(self) -> bool:
        return any(self._year in _years(passage.title) for passage in self.passages)

    @cached_property
    def _by_document(self) -> defaultdict[str, set[str]]:
        """The words of all that was shown of each document."""
        said: defaultdict[str, set[str]] = defaultdict(set)
        for passage in self.passages:
            said[passage.doc_id] |= _words_in(passage.labelled(passage.text))
        return said


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(fold(text.lower())))


def _years(text: str) -> set[str]:
    return set(_PERIOD.findall(text))
