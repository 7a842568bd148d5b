"""The title, authors and date that a file states, without what its program made up."""

import re
from collections.abc import Iterable
from datetime import datetime

from dateutil import parser

from magallanes.search.passages import Details
from magallanes.text import clean, one_line

_NO_TITLE = re.compile(
    r"(?i)untitled.*|unknown.*|(?:powerpoint |word )?(?:presentation|document|slide|book|title) ?\d*"
    r"|.*powerpoint.{0,20}|microsoft \w+ - .*|microsoft (?:office|word|excel)\b.{0,20}|.*\.\w{3,4}"
)
_NO_AUTHOR = re.compile(
    r"(?i)(?:microsoft office |windows )?user|admin\w*|author|owner|unknown.*|anonymous|python-\w+|openpyxl|apache poi"
)
_MOST_AUTHORS = 50


def stated_title(title: str) -> str:
    """A title from a file's properties, or nothing if it is a template's."""
    return "" if _NO_TITLE.fullmatch(title.strip()[:300]) else title.strip()


def details_of(authors: Iterable[str], date: str = "") -> Details:
    """The details of a document with these authors, and a date in any usual form."""
    names = (one_line(clean(author))[:200] for author in authors)
    people = dict.fromkeys(name for name in names if name and not _NO_AUTHOR.fullmatch(name))
    return Details(tuple(people)[:_MOST_AUTHORS], _iso(date.strip()[:100]))


def _iso(date: str) -> str:
    """As much of "2021-03-05" as a text gives beyond doubt. Of 05/03/2021, that is the year."""
    try:  # two readings, which agree only in what is stated
        one = parser.parse(date, default=datetime(2000, 1, 1), ignoretz=True)
        other = parser.parse(date, default=datetime(2004, 3, 3), ignoretz=True, dayfirst=not date[:4].isdecimal())
    except (ValueError, OverflowError):
        return ""
    if one.year != other.year or str(one.year) not in date or one.year in (1601, 1899):  # a clock's zero
        return ""
    if one.month != other.month:
        return f"{one.year:04}"
    return f"{one.year:04}-{one.month:02}" if one.day != other.day else one.date().isoformat()
