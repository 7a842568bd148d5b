"""From a question to the queries of services that have a query language. Words stay whole: C++, GPT-4.5, हिन्दी."""

from collections.abc import Callable
from typing import TypeVar

import regex

from magallanes.search.language import STOPWORDS

T = TypeVar("T")

# From the first letter or digit to the last, with no sign between them that a query language takes for a command.
_WORD = regex.compile(r"""(?:(?<!\S)\.(?=\p{L}))?\w(?:[^\s"“”*?~^|\\:;!<>=()\[\]{}]*\w)?[+#]*""")
_OPERATORS = ("AND", "OR", "NOT", "ANDNOT")
_LONGEST = 300  # characters: Wikipedia's limit, and in any script within what the others take in an address


def words(query: str) -> list[str]:
    """A query's words, none of which is an operator."""
    return [word.lower() if word in _OPERATORS else word for word in _WORD.findall(query)]


def keywords(query: str) -> list[str]:
    """A query's words without the commonest ones of English. Those in capitals stay, as in "vitamin A" and "WHO"."""
    found = words(query)
    kept = [word for word in found if word.lower() not in STOPWORDS["en"] or word.isupper()]
    return list(dict.fromkeys(kept))


def quoted(word: str) -> str:
    """A word in quotation marks, if it holds a sign."""
    return word if regex.fullmatch(r"\w+", word) else f'"{word}"'


def joined(terms: list[str], operator: str) -> str:
    """As many whole terms as fit in a query."""
    query = ""
    for term in terms:
        longer = f"{query}{operator}{term}" if query else term
        if len(longer) <= _LONGEST:
            query = longer
    return query


def all_or_any(terms: list[str], search: Callable[[str], list[T]]) -> list[T]:
    """Search for all the terms and, if that finds nothing, for any. A question seldom matches in every word."""
    for query in dict.fromkeys([joined(terms, " "), joined(terms, " OR ")]):
        found = search(query) if query else []
        if found:
            return found
    return []
