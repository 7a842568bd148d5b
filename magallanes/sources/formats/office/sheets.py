"""From a spreadsheet's cells to its tables. A sheet may hold several, below or beside each other.

Each kind of spreadsheet has a reader of its own, since anydoc does not say which row a cell is in.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from xlfmt import format_value

from magallanes.search.passages import Passage
from magallanes.sources.formats import Outline, Parsed, UnreadableError, check_expansion
from magallanes.sources.formats.headers import is_figure, is_value
from magallanes.sources.formats.tables import WIDEST_CELL, Cell, Table

LAST_COLUMN = 16_384

_MOST_CELLS = 10_000_000  # in the rows and columns of a sheet that hold something
_SAMPLE = 50  # rows that show whether a table has a header
_DIGITS = re.compile(r"[-−–—+()\d., ]")  # what is left of a figure is its kind: "$", "%" or "//"

# Excel's built-in formats, by id. It shows dates in the order of the reader's country, so here they are ISO's.
BUILT_IN_FORMATS = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??"},
    **dict.fromkeys([14, 15, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **{16: "d-mmm", 17: "mmm yyyy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss"},
    **{22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0"},
    **dict.fromkeys([37, 38, 41], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40, 43], "#,##0.00;(#,##0.00)"),
}

_Row = dict[int, str]  # by column


class Span(NamedTuple):
    rows: int
    columns: int


@dataclass
class Sheet:
    """The cells that are shown and hold something. Rows and columns count from 0."""

    name: str
    rows: dict[int, _Row] = field(default_factory=dict)
    spans: dict[tuple[int, int], Span] = field(default_factory=dict)  # by the row and column of the first cell
    plain_rows: set[int] = field(default_factory=set)  # those that are not all bold, as a header often is
    cells: int = 0
    characters: int = 0

    def put(self, row: int, column: int, text: str, *, is_bold: bool) -> None:
        text = text.strip()
        if text:
            self.cells += 1
            self.characters += len(text)
            _check_cells(self.cells)
            check_expansion(self.characters)
            self.rows.setdefault(row, {})[column] = text
            if not is_bold:
                self.plain_rows.add(row)

    def stands_out(self, row: int) -> bool:
        """Whether a row is bold, and the next is not."""
        return row not in self.plain_rows and row + 1 in self.plain_rows


def _check_cells(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise UnreadableError(f"a sheet expands to more than {_MOST_CELLS:,} cells; split it into smaller files")


@lru_cache(maxsize=50_000)  # xlfmt parses the format anew each time, which was most of the time for a large sheet
def shown(number: float, code: str, *, from_1904: bool) -> str:
    """A number as its cell shows it. With no format, or one that does not fit it, it keeps all its digits."""
    if code.lower() not in ("", "general", "@"):
        try:
            text = str(format_value(number, code, date1904=from_1904))
        except (ArithmeticError, ValueError):
            text = "##"
        if not text.startswith("##"):
            return text
    return f"{number:.15g}"


def parsed(sheets: Iterable[Sheet]) -> Parsed:
    """Each sheet's rows, under its name."""
    outline = Outline()
    for sheet in sheets:
        if sheet.rows:
            outline.close()
            outline.place = f"sheet {sheet.name}"
            outline.heading(sheet.name)
            for numbers in filter(None, _stacked(sheet)):
                for columns in _side_by_side([sheet.rows[number] for number in numbers]):
                    _add_table(sheet, numbers, columns, outline)
    return outline.parsed()


def _stacked(sheet: Sheet) -> Iterator[list[int]]:
    """The numbers of each table's rows. After an empty row, a table goes on unless a new header follows."""
    rows = sheet.rows
    table: list[int] = []
    wide = [number for number in sorted(rows) if len(rows[number]) > 1]
    first = start = 0  # the positions in `wide` of the table's first row, and of the block's
    for block in _blocks(sorted(rows)):
        end = bisect_right(wide, block[-1])
        is_table_begun, has_wide_row = start > first + 1, start < end
        if is_table_begun and has_wide_row and start < len(wide) - 1:
            above, row, *below = (rows[number] for number in wide[start - 1 : start + 4])
            if _is_new_header(row, below, above, sheet.stands_out(wide[start])):
                table, notes = _without_notes(table, rows)
                titles = _blocks(notes)[-1] if len(rows[block[0]]) > 1 and block[0] - 2 in notes else []
                yield from (table, notes[: len(notes) - len(titles)])
                table, first = titles, start
        table += block
        start = end
    yield from _without_notes(table, rows)


def _blocks(numbers: list[int]) -> list[list[int]]:
    """The runs of rows that no empty row parts."""
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]


def _is_new_header(row: _Row, below: list[_Row], above: _Row, stands_out: bool) -> bool:
    """Whether a row is of names or years, and stands out or does not fit the values above it."""
    if any(is_value(text) for text in row.values()):
        return False
    if stands_out:
        return True
    has_values_above = any(map(is_value, above.values()))
    heads_values = any(is_value(other.get(column, "")) for other in below for column in row)
    if has_values_above:
        return heads_values or any(is_value(above.get(column, "")) for column in row)
    return heads_values or (row.keys() != above.keys() and row.keys() == below[0].keys())


def _without_notes(table: list[int], rows: dict[int, _Row]) -> tuple[list[int], list[int]]:
    """A table, and the lone texts that follow it after an empty row: its notes, or the title of the next."""
    blocks, end = _blocks(table), len(table)
    while len(blocks) > 1 and all(_is_lone_text(rows[number]) for number in blocks[-1]):
        end -= len(blocks.pop())
    return table[:end], table[end:]


def _is_lone_text(row: _Row) -> bool:
    return len(row) == 1 and not any(map(is_figure, row.values()))


def _side_by_side(rows: list[_Row]) -> Iterator[list[int]]:
    """The columns of each table. An empty column parts two if each has its own names beside its own values."""
    used = sorted({column for row in rows for column in row})
    sample = rows[:200]
    of_values = {column for row in sample for column, text in row.items() if is_value(text)}
    of_names = {column for column in set(used) - of_values if sum(column in row for row in sample) > 1}
    start = 0
    for place, (left, right) in enumerate(pairwise(used), 1):
        starts_table = right - left > 1 and right in of_names and not of_values.isdisjoint(used[place : place + 3])
        before = used[start:place] if starts_table else []
        if of_names.intersection(before) and of_values.intersection(before):
            yield before
            start = place
    yield used[start:]


def _add_table(sheet: Sheet, numbers: list[int], columns: list[int], outline: Outline) -> None:
    """Add the cells of these rows and columns. Any run of empty rows counts as one. A lone column of words is text."""
    _check_cells(len(numbers) * len(columns))
    if len(columns) == 1 and not any(is_figure(sheet.rows[number][columns[0]]) for number in numbers):
        outline.include(Passage(sheet.rows[number][columns[0]], place=f"row {number + 1}") for number in numbers)
        return
    rows: list[int] = []
    for number in numbers:
        rows += [number - 1, number] if rows and rows[-1] < number - 1 else [number]
    table = Table(_cells(sheet, rows, columns, _names(sheet, numbers, columns)))
    outline.table(table, lambda position: f"sheet {sheet.name}, row {rows[position] + 1}")


def _names(sheet: Sheet, numbers: list[int], columns: list[int]) -> set[tuple[int, int]]:
    """The cells that are known to name others: a bold first row, which may hold figures, or a form's left column."""
    wide = [number for number in numbers[:_SAMPLE] if len(sheet.rows[number].keys() & columns) > 1]
    if wide and sheet.stands_out(wide[0]):
        return {(wide[0], column) for column in columns if len(columns) > 2}
    if len(columns) == 2 and _is_form([sheet.rows[number][columns[1]] for number in wide]):
        return {(number, columns[0]) for number in numbers}
    return set()


def _is_form(values: list[str]) -> bool:
    """Whether a column mixes words, sums, shares and dates, so that its first cell is one more value and no name."""
    kinds = {_DIGITS.sub("", text) if is_figure(text) else "words" for text in values[1:]}
    return len(kinds) > 2 and not any(map(str.isdigit, values[0]))  # "2020" or "Q1" does name them


def _cells(
    sheet: Sheet, rows: list[int], columns: list[int], names: set[tuple[int, int]]
) -> Iterator[list[Cell | str]]:
    """The rows as a table takes them: with empty cells for gaps, and without those that a span covers."""
    positions = {column: position for position, column in enumerate(columns)}
    covered: dict[int, int] = {}  # by a column's position, the position of the first row in which it is free again
    for down, number in enumerate(rows):
        cells: list[Cell | str] = []
        free = 0
        for column, text in sorted(sheet.rows.get(number, {}).items()):
            across = positions.get(column, -1)
            if across < free or covered.get(across, 0) > down:
                continue
            cells += ["" for gap in range(free, across) if covered.get(gap, 0) <= down]
            width = height = 1
            span = sheet.spans.get((number, column))
            if span:
                width = min(bisect_right(columns, column + span.columns - 1) - across, WIDEST_CELL)
                height = bisect_right(rows, number + span.rows - 1) - down
                covered |= dict.fromkeys(range(across, across + width), down + height)
            is_name = (number, column) in names
            cells.append(Cell(text, width, height, is_name) if span or is_name else text)
            free = across + width
        yield cells
