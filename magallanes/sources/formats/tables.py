"""A table as passages: one line for each row, in which every value stands with its labels.

Every reader's tables go through here. `search/rows.py` has the form of a line. Where a value's column is in doubt it
gets no label, since a wrong year is worse than none.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from magallanes.search.passages import Passage
from magallanes.search.rows import STEP, Field, Row
from magallanes.search.sentences import LIST_MARKER
from magallanes.sources.formats.grid import WIDEST_CELL, Cell, GridRow, Slot, laid_out
from magallanes.sources.formats.headers import MOST_LEVELS, YEAR, Header, is_figure, renews, split_top
from magallanes.sources.formats.units import units_in

__all__ = ["WIDEST_CELL", "Cell", "Table", "passages"]

_SAMPLE = 50  # rows that decide the header
_OPENS_FIGURE = re.compile(r"\(?(?:[A-Z]{0,3}[$€£¥₹₩]|\()\(?")
_CLOSES_FIGURE = re.compile(r"\)?\s?%\)?|\)|\)?\s?(?:pts?|bps)\.?")
_TOTAL = re.compile(r"(?i)(sub-?)?total|net cash|summe|gesamt")
_BULLETS = "•◦▪‣●■·"
_LONGEST_SECTION = 120  # characters


@dataclass(frozen=True)
class Table:
    """Rows of cells, as in HTML: a cell that a span covers is left out. The rows may be a stream.

    With `header_rows` None, the header is told from the cells' marks and contents. Units in the caption are found.
    """

    rows: Iterable[Sequence[Cell | str]]
    header_rows: int | None = None
    caption: str = ""
    units: str = ""  # such as "in millions"


def passages(
    table: Table, within: Passage | None = None, row_place: Callable[[int], str] | None = None
) -> Iterator[Passage]:
    """A table's captions and rows, with the heading, page and place of `within`. The caption ends the rows' heading.

    `row_place` names a row's place, given its position among the table's rows, from 0.
    """
    like = within or Passage("")

    def passage(text: str, row: GridRow) -> Passage:
        place = row_place(row.number) if row_place else like.place
        return Passage(text, like.heading, like.page, place, like.kind, like.ocr)

    rows = laid_out(table.rows)
    sample = list(islice(rows, _SAMPLE))
    if table.caption.strip():
        yield replace(like, text=table.caption)
    if sample and all(map(_is_item, sample)):
        yield from (replace(passage(row.text.lstrip(_BULLETS), row), kind="list") for row in chain(sample, rows))
        return
    top = split_top(sample, table.header_rows)
    for row in top.captions:
        yield passage(row.text, row)

    captions = [table.caption.strip(), *(row.text for row in top.captions)]
    title = next((caption for caption in captions if caption and units_in(caption) != caption.strip("()")), "")
    like = replace(like, kind="table", heading=STEP.join(filter(None, [like.heading, title])))
    header = Header(top.header)
    units = header.units or next(filter(None, map(units_in, captions[1:])), "")
    units = units or table.units.strip("() ") or units_in(table.caption)
    for row, line in _Body(header, units).lines(chain(top.body, rows)):
        if not header.rows and _is_prose(row):
            yield from (replace(passage(slot.text, row), kind="paragraph") for slot in row.slots)
        else:
            yield passage(line, row)


def _is_item(row: GridRow) -> bool:
    """Whether a row only sets a bullet or a note's number beside its text."""
    if len(row.slots) != 2 or is_figure(row.slots[1].text):
        return False
    marker = row.slots[0].text
    return marker in _BULLETS or bool(LIST_MARKER.fullmatch(f"{marker} ") and marker.endswith((".", ")")))


def _is_prose(row: GridRow) -> bool:
    """Whether a row under no header is running text, which a table only frames."""
    return all(len(slot.text) > _LONGEST_SECTION for slot in row.slots)


class _Body:
    """Walks down the rows, and keeps the header and the section that each stands under."""

    def __init__(self, header: Header, units: str) -> None:
        self._header, self._units = header, units
        self._section: list[str] = []
        self._ended: set[str] = set()  # "Assets" over the first column names no row after "Total assets"
        self._has_figures = False

    def lines(self, rows: Iterable[GridRow]) -> Iterator[tuple[GridRow, str]]:
        """Each row with its line. A section or a column's name has a line only if no value stands under it."""
        waiting: list[GridRow] = []
        for row in rows:
            if self._is_section(row) or (self._has_figures and renews(row, self._header)):
                waiting.append(row)
                continue
            if waiting:
                yield from self._take_up(waiting)
                waiting = []
            elif row.follows_gap:
                self._section = []
            yield row, self._line(row)
        yield from ((row, _plain(row)) for row in [*self._header.idle(), *waiting])

    def _take_up(self, waiting: list[GridRow]) -> Iterator[tuple[GridRow, str]]:
        """Let these rows head what follows. Of many sections in a row, the earlier ones are lines of their own."""
        sections = [row for row in waiting if self._is_section(row)]
        is_nested = len(sections) > 1 and (sections[-2].text.isupper() or not sections[-1].follows_gap)
        depth = 2 if is_nested else 1
        self._section = [row.text.removesuffix(":") for row in sections[-depth:]]
        yield from ((row, _plain(row)) for row in sections[:-depth])
        headers = [row for row in waiting if not self._is_section(row)]
        if headers:
            yield from ((row, _plain(row)) for row in [*self._header.idle(), *headers[:-MOST_LEVELS]])
            self._header = self._header.renewed(headers[-MOST_LEVELS:])

    def _is_section(self, row: GridRow) -> bool:
        """Whether a row is a lone label that heads the rows below it."""
        first = row.slots[0]
        if len(row.slots) > 1 or not self._header.rows or first.inherited or len(first.text) > _LONGEST_SECTION:
            return False
        if first.start >= self._header.first_value:
            return False
        if is_figure(first.text):
            return self._header.is_of_statement and bool(YEAR.fullmatch(first.text))
        is_marked = first.header or first.text.endswith(":") or first.end > self._header.first_value
        return is_marked or self._header.is_of_statement

    def _line(self, row: GridRow) -> str:
        """A row under its section, its columns' names and its units. A total ends its section."""
        fields = self._fields(row.slots) if self._header.rows else _paired(self._fields(row.slots), row)
        has_figures = any(is_figure(field.value) for field in fields)
        self._has_figures |= has_figures
        label = fields[0].value
        if self._ended.intersection(fields[0].labels):
            fields[0] = Field((), label)
        if self._section and row.slots[0].start < self._header.first_value:
            fields[0] = Field(fields[0].labels, STEP.join([*self._section, label]))
        elif self._section:
            fields.insert(0, Field((), STEP.join(self._section)))
        if _TOTAL.match(label):
            self._section = [name for name in self._section if YEAR.fullmatch(name)]  # which lasts until the next
            self._ended.update(name for name in fields[0].labels if label.casefold() == f"total {name.casefold()}")
        return str(Row(tuple(fields), self._units if has_figures else ""))

    def _fields(self, slots: list[Slot]) -> list[Field]:
        """The values under their labels. A sign in a cell of its own, such as "$" or ")", joins its figure."""
        fields: list[Field] = []
        for slot in slots:
            field = Field(self._header.labels(slot), slot.text)
            joined = _joined(fields[-1], field) if fields else None
            if joined:
                fields[-1] = joined
            else:
                fields.append(field)
        return fields


def _joined(left: Field, right: Field) -> Field | None:
    """Two neighbours as one figure, unless each has a column of its own, as "Currency" and "Price" have."""
    if len(left.value) <= 5 and _OPENS_FIGURE.fullmatch(left.value) and is_figure(right.value):
        figure, sign = right, left
    elif len(right.value) <= 5 and _CLOSES_FIGURE.fullmatch(right.value) and is_figure(left.value):
        figure, sign = left, right
    else:
        return None
    has_own_column = figure.labels and not set(sign.labels) <= set(figure.labels)
    if has_own_column and ")" not in sign.value and "(" not in sign.value:
        return None
    space = " " if right.value[0].isalpha() else ""
    return Field(figure.labels or sign.labels, left.value + space + right.value)


def _paired(fields: list[Field], row: GridRow) -> list[Field]:
    """The fields of a row with no header over it, as in a form: each name labels the value after it."""
    names = {slot.text for slot in row.slots if slot.header or slot.text.endswith(":")}
    paired: list[Field] = []
    for field in fields:
        if paired and not paired[-1].labels and paired[-1].value in names and field.value not in names:
            paired[-1] = Field((paired[-1].value.rstrip(": ") or ":",), field.value)
        else:
            paired.append(field)
    return paired


def _plain(row: GridRow) -> str:
    return str(Row(tuple(Field((), slot.text.rstrip(":") or ":") for slot in row.slots)))
