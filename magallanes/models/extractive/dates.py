"""The dates in a text, as a timeline orders and shows them."""

from dataclasses import dataclass

import regex

from magallanes.checking.facts import MONTHS
from magallanes.models.extractive.wording import Wording
from magallanes.search.terms import fold

_YEAR = regex.compile(
    r"(?<![\d\p{Latin}_$€£.,#/-])(?P<year>1\d{3}|20\d\d)(?![\d\p{Latin}_%]|[.,]\d)"
    r"(?:(?<=\b(?i:in|en|of|de|the|by|since|until|from) \d+)|(?! \p{Ll}{3,}s\b))"  # "1200 barrels" is a count
)
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<month>\p{L}{3,10})\.?"
_MONTHS = MONTHS | {"mars": 3}
_EXACT = [
    regex.compile(rf"(?<![\d\p{{Latin}}]){pattern}")
    for pattern in (
        r"(?P<year>\d{4})[-年](?P<month>\d\d?)[-月](?P<day>\d\d?)日?",
        rf"{_DAY}(?: of| de)?[ -]{_MONTH},?(?: de)?[ -](?P<year>\d{{4}})\b",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})\b",
        rf"{_MONTH}(?: of| de)? (?P<year>\d{{4}})\b",
    )
]


@dataclass(frozen=True)
class Date:
    year: int
    month: int  # 0 if it is not given, and so the day
    day: int
    text: str  # as it is written


def date_in(text: str) -> Date | None:
    """The first of the most exact dates in a text."""
    for match in (match for pattern in [*_EXACT, _YEAR] for match in pattern.finditer(text)):
        parts = match.groupdict()
        month = parts.get("month", "0")
        number = int(month) if month.isdecimal() else _MONTHS.get(fold(month.lower()))
        if number is not None:
            return Date(int(parts["year"]), number, int(parts.get("day", 0)), match[0])
    return None


def years_in(text: str) -> set[int]:
    return set(map(int, _YEAR.findall(text)))


def published(iso_date: str, stock: Wording) -> Date:
    """A document's own date, marked as the date of its publication."""
    year, month, day = map(int, [*iso_date.split("-"), "0", "0"][:3])
    text = f"{day} {stock.months.split()[month - 1]} {year}" if day and month <= 12 else iso_date
    return Date(year, month, day, stock.published.format(text))
