"""What Word and PDF decide alike: which way text runs, its script, and how a table fits the page."""

import math
import unicodedata
from dataclasses import dataclass

import regex

from magallanes.report.layout import Table
from magallanes.report.model import Claim
from magallanes.report.printed import Part

# An A4 page, in points.
SHORT_SIDE, LONG_SIDE, MARGIN = 595, 842, 68

RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
LEFT_TO_RIGHT = r"\p{Bidi_Class=L}"
_EAST_ASIAN = {"ja": r"[\p{Hiragana}\p{Katakana}]", "ko": r"\p{Hangul}", "zh": r"\p{Han}"}
_UNBREAKABLE = regex.compile(r"[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+")
_FIGURE = regex.compile(r"[(−–+-]?\p{Sc}?\s?[(−–+-]?\d[\d.,\s]*\)?\s?[%\p{Sc}]?\)?|[—–-]")

_LARGEST_TYPE, _SMALL_TYPE, _SMALLEST_TYPE = 9.5, 8.0, 6.0
_LETTER = 0.55  # a letter's width, as a share of the type's size
_PADDING = 2  # letters, of a cell
_LONGEST_WORD, _LONGEST_LINE = 18, 45  # letters that a column needs, and can use, at most


@dataclass(frozen=True)
class Column:
    width: float  # points
    letters: int  # that fit on a line
    has_figures: bool  # and nothing else, so they are aligned at their ends


@dataclass(frozen=True)
class Fit:
    columns: list[Column]
    size: float  # of the type, in points
    landscape: bool


def is_right_to_left(text: str) -> bool:
    """Whether most of a text's letters are. Its first letter would mislead, since that may be a Latin name's."""
    return len(regex.findall(RIGHT_TO_LEFT, text)) > len(regex.findall(LEFT_TO_RIGHT, text))


def east_asian_language(text: str) -> str | None:
    """Chinese, Japanese and Korean draw the characters that they share differently."""
    return next((language for language, script in _EAST_ASIAN.items() if regex.search(script, text)), None)


def text_of(claims: list[Claim]) -> str:
    return " ".join(claim.text for claim in claims)


def is_landscape(part: Part) -> bool:
    """Whether a section's pages are turned for a wide table. All of them are, so that it stays with its heading."""
    return any(isinstance(block, Table) and fit(block).landscape for block in part.blocks)


def fit(table: Table) -> Fit:
    """Give each column room for its longest word, with smaller type or on a turned page, and share out the rest."""
    columns = [[row[at] for row in table.rows if row[at:]] for at in range(max(map(len, table.rows)))]
    needed = [max(map(_longest_word, column)) + _PADDING for column in columns]
    wanted = [_longest_line(column[1:] or column) for column in columns]  # a header may as well wrap
    landscape = sum(needed) * _LETTER * _SMALL_TYPE > SHORT_SIDE - 2 * MARGIN
    room = (LONG_SIDE if landscape else SHORT_SIDE) - 2 * MARGIN
    size = min(max(math.floor(2 * room / (sum(needed) * _LETTER)) / 2, _SMALLEST_TYPE), _LARGEST_TYPE)
    letter = min(size * _LETTER, room / sum(needed))
    spare = (room - letter * sum(needed)) / max(sum(wanted), 1)
    fitted = []
    for column, least, most in zip(columns, needed, wanted, strict=True):
        width = least * letter + most * spare
        has_figures = bool(column[1:]) and all(_FIGURE.fullmatch(text_of(cell)) for cell in column[1:])
        fitted.append(Column(width, max(round(width / (size * _LETTER)) - _PADDING, 1), has_figures))
    return Fit(fitted, size, landscape)


def _longest_line(cells: list[list[Claim]]) -> int:
    return min(max(_letters(text_of(cell)) for cell in cells), _LONGEST_LINE)


def _longest_word(cell: list[Claim]) -> int:
    """With the footnotes' numbers, which cling to it."""
    longest = max(map(_letters, _UNBREAKABLE.findall(text_of(cell))), default=4)
    return min(longest + 2 * any(claim.citations for claim in cell), _LONGEST_WORD)


def _letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(sign) in "WF" else 1 for sign in text)
