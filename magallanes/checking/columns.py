"""Whether a claim takes a table's figure from under the wrong column. It shares all its words with the right row."""

import re

from magallanes.checking.units import is_bracketed
from magallanes.search.rows import STEP, Field, Row

_WORD = re.compile(r"\d+(?:[.,]\d+)+|\w+")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_YEAR = re.compile(r"(?:19|20)\d\d")
_FISCAL_YEAR = re.compile(r"\bfy ?'?(?:20)?(\d\d)\b")


def wrong_column(claim: str, line: str) -> str | None:
    """The reason to refuse a claim that gives a figure of this row, and names another column but not the figure's."""
    said = _words(claim)
    columns = _columns(Row.parse(line))
    taken = _taken(columns, said)
    for field in taken:
        twins = [other for other in taken if other.value == field.value]
        for other in columns:
            if other not in taken and all(_is_named_over(other, twin, said) for twin in twins):
                return f"the table gives {field.value} under “{STEP.join(field.labels)}”"
    return None


def may_be_misread(claim: str, line: str) -> bool:
    """Whether a claim could have only this row's words and still be wrong.

    It may swap two columns, miss the sign in a figure's brackets, or scale a figure that the units leave out.
    """
    row = Row.parse(line)
    taken = _taken(_columns(row), _words(claim))
    has_exceptions = any(sign in row.units.casefold() for sign in (",", "except"))
    return len(taken) > 1 or any(has_exceptions or is_bracketed(field.value) for field in taken)


def _columns(row: Row) -> list[Field]:
    """A row's figures that stand under a heading."""
    return [field for field in row.fields[1:] if field.labels and _FIGURE.search(field.value)]


def _taken(columns: list[Field], said: set[str]) -> list[Field]:
    """The columns whose figures a claim gives, as they stand or else in another unit."""
    as_they_stand = [field for field in columns if said.issuperset(_FIGURE.findall(field.value))]
    digits = set(map(_significant, said))
    rescaled = [field for field in columns if digits.issuperset(map(_significant, _FIGURE.findall(field.value)))]
    return as_they_stand or rescaled


def _significant(figure: str) -> str:
    """What 7,410 and 7.41 have in common."""
    return figure.replace(",", "").replace(".", "").strip("0")


def _is_named_over(one: Field, other: Field, said: set[str]) -> bool:
    """Whether a claim has all the words that tell one column from another, and none of the other's.

    Of two dates, the years are enough: nobody repeats the day on which a fiscal year ended.
    """
    ones, others = _words(" ".join(one.labels)), _words(" ".join(other.labels))
    ones, others = ones - others, others - ones
    years = [set(filter(_YEAR.fullmatch, words)) for words in (ones, others)]
    if all(years):
        ones, others = years
    return bool(ones) and said.issuperset(ones) and said.isdisjoint(others)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_FISCAL_YEAR.sub(r"20\1", text.casefold())))
