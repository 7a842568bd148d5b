"""What Tesseract found on a page: how sure it is, and the words in their places."""

import re
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median_low
from typing import Any

from lxml import html

from magallanes.sources.formats.layout.lines import RIGHT_TO_LEFT, Line
from magallanes.sources.ocr.pictures import DPI

_LEGIBLE = 55  # of 100: a line with less confidence is a drawing, a stain or handwriting
_LEGIBLE_ALONE = 80  # the same for a line of a few characters, which a texture can feign
_FEW = 4
_SAME_SIZE = 1.35  # Tesseract's measure of one size of type varies by this factor
_BULLETS = frozenset("e¢©®«»°*")
_FEWEST_ITEMS = 3
_BLANK = " \n\u200e\u200f"
_FIGURE = re.compile(r"\W{0,2}\d[\d.,:/]*\W{0,2}")
_STRAY = re.compile(r"[|_~¦‘'`]+")  # what is left of rules and specks

Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels


@dataclass(frozen=True)
class _Row:
    """One of Tesseract's lines."""

    words: list[Line]
    confidence: float
    box: Box
    figures: list[Line]  # its numbers of which Tesseract is sure

    @cached_property
    def length(self) -> int:
        return sum(_length(word.text) for word in self.words)

    @property
    def is_legible(self) -> bool:
        return self.confidence >= (_LEGIBLE if self.length > _FEW else _LEGIBLE_ALONE)


class _Spacing:
    """Follows the words through the page's plain text, to tell which have a space before them."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def before(self, word: str) -> str:
        start = self._text.find(word, self._at, self._at + len(word) + 500)
        if start < 0:
            return " "
        between, self._at = self._text[self._at : start], start + len(word)
        return " " if between else ""


class Findings:
    """The outcome of one pass over a page."""

    def __init__(self, hocr: str, text: str) -> None:
        tree, spacing = html.fromstring(hocr.encode(), parser=html.HTMLParser(encoding="utf-8")), _Spacing(text)
        rows = [_row(line, spacing) for line in tree.xpath("//span[span/@class='ocrx_word']")]
        self._rows = [row for row in rows if row]

    @property
    def length(self) -> int:
        return sum(row.length for row in self._rows)

    @property
    def legible_length(self) -> int:
        return sum(row.length for row in self._rows if row.is_legible)

    @property
    def confidence(self) -> float:
        return sum(row.confidence * row.length for row in self._rows) / max(1, self.length)

    @property
    def merit(self) -> float:
        """How good the pass is. More text counts for more, and text of which Tesseract is surer for much more."""
        return sum(row.length * (row.confidence / 100) ** 6 for row in self._rows if row.is_legible)

    @property
    def text(self) -> str:
        return " ".join(word.text for row in self._rows if row.is_legible for word in row.words)

    @property
    def boxes(self) -> list[Box]:
        """Where its lines are, from the longest to the shortest."""
        return [row.box for row in sorted(self._rows, key=lambda row: -row.length)]

    def surest(self, confidence: float) -> "Findings":
        """Its lines of a few words that have at least this confidence."""
        kept = copy(self)
        kept._rows = [row for row in self._rows if row.confidence >= confidence and row.length > 3 * _FEW]
        return kept

    def with_figures_of(self, other: "Findings") -> "Findings":
        """The same, with the numbers that another pass found where this one has nothing, or only their pieces."""
        mended = copy(self)
        mended._rows = list(self._rows)
        for row in other._rows:
            for figure in row.figures:
                mended._insert(_Row([figure], 100, row.box, []))
        return mended

    def _insert(self, new: _Row) -> None:
        """Put a row of one figure beside the rows at its height, in place of its pieces there."""
        [figure] = new.words
        level = [place for place, row in enumerate(self._rows) if row.words[0].level_with(figure)]
        legible = [word for place in level if self._rows[place].is_legible for word in self._rows[place].words]
        pieces = [word for word in legible if word.overlaps(figure)]
        is_more = sum(len(piece.text) for piece in pieces) < len(figure.text)
        if not (level and is_more and all(piece.text in figure.text for piece in pieces)):
            return
        after = max(level, key=lambda place: (self._rows[place].words[0].left < figure.left, place))
        for place in level:
            row = self._rows[place]
            self._rows[place] = replace(row, words=[word for word in row.words if not word.overlaps(figure)])
        self._rows.insert(after + 1, new)
        self._rows = [row for row in self._rows if row.words]

    def words(self) -> list[Line]:
        """The legible words, in the order of reading."""
        rows = [row for row in self._rows if row.is_legible or self._is_doubtful_figure(row)]
        return [word for line in _with_bullets(_evenly_sized([row.words for row in rows])) for word in line]

    def _is_doubtful_figure(self, row: _Row) -> bool:
        """Whether a row is a short number on a page that reads well, and so a table's cell and no texture."""
        return self.confidence > _LEGIBLE_ALONE and row.confidence >= _LEGIBLE and row.words[0].text.isdigit()


def _length(text: str) -> int:
    """Letters and digits. A sign of Chinese, Japanese or Korean says as much as two."""
    return sum(1 + (character >= "\u3000") for character in text if character.isalnum())


def _properties(element: Any) -> dict[str, list[float]]:
    entries = (entry.split() for entry in element.get("title").split(";"))
    return {name: [float(value) for value in values] for name, *values in entries}


def _row(line: Any, spacing: _Spacing) -> _Row | None:
    """One line of hOCR, or None if it has no letter or digit."""
    properties = _properties(line)
    left, top, right, bottom = properties["bbox"]
    slope, offset = properties.get("baseline", (0, 0))
    baseline = bottom + offset + slope * (right - left) / 2
    size = max(1, properties.get("x_size", [bottom - top])[0])
    is_right_to_left = bool(RIGHT_TO_LEFT.search(line.text_content()))
    words: list[Line] = []
    figures: list[Line] = []
    edges: list[float] = []  # of the words that are kept
    confidences: list[float] = []  # one for each letter
    for element in line.iterfind("span"):
        text, own = element.text_content().strip(_BLANK), _properties(element)
        space = " " if is_right_to_left else spacing.before(text)
        if not text or _STRAY.fullmatch(text):
            continue
        start, _, end, _ = own["bbox"]
        edges += start, end
        word = Line(text, _points(start), _points(end), _points(baseline), _points(size))
        confidences += own["x_wconf"] * _length(text)
        if own["x_wconf"][0] >= _LEGIBLE_ALONE and _FIGURE.fullmatch(text):
            figures.append(word)
        if words and (is_right_to_left or not space) and _is_beside(words[-1], word):
            word = _joined(words.pop(), space, word)
        words.append(word)
    if not confidences:
        return None
    is_sideways = "textangle" in properties  # its words have no use until the page is turned
    box = (int(min(edges)), int(top), int(max(edges)), int(bottom))
    return _Row(words, 0 if is_sideways else fmean(confidences), box, figures)


def _joined(last: Line, space: str, word: Line) -> Line:
    text = last.text + space + word.text
    return replace(last, text=text, left=min(last.left, word.left), right=max(last.right, word.right))


def _points(pixels: float) -> float:
    return round(pixels * 72 / DPI, 1)


def _is_beside(last: Line, word: Line) -> bool:
    return max(word.left - last.right, last.left - word.right) < 1.5 * word.size


def _evenly_sized(lines: list[list[Line]]) -> list[list[Line]]:
    """Give the page's usual size to every line that is near it, or chance would make headings and cut paragraphs."""
    usual = median_low([word.size for line in lines for word in line] or [1])
    return [
        [replace(word, size=usual) if 1 / _SAME_SIZE < word.size / usual < _SAME_SIZE else word for word in line]
        for line in lines
    ]


def _with_bullets(lines: list[list[Line]]) -> list[list[Line]]:
    """Mend the bullets of a list. Tesseract knows no bullet, and gives the letter or sign that is most like one."""
    items = {line[0] for line in lines if line[0].text in _BULLETS and len(line) > 1 and line[1].text[0].isupper()}
    if len(items) < _FEWEST_ITEMS:
        return lines
    return [[replace(word, text="•") if word in items else word for word in line] for line in lines]
