"""Which rows of a table name its columns, and which names stand over a value."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high

from magallanes.sources.formats.grid import GridRow, Slot
from magallanes.sources.formats.units import units_in

MOST_LEVELS = 6
_LONGEST_LABEL = 200  # characters
_FIGURE = re.compile(r"[-+−–(~<>≈ ]*(?:[A-Z]{0,3}[$€£¥₹₩])?[-−( ]*[.,]?\d[\d.,/ :'-]*[%)*x€ ]*|[$€£ ]*[-–—]+|[Nn]/[Aa]")
YEAR = re.compile(r"(?<![\d,.$])(?:19|20)\d\d(?![,.]?\d)")
_PERIOD = re.compile(r"(?:\d\d?[-/.]){0,2}(?:19|20)\d\d(?:[-/–]\d{1,4}){0,2}(?: ?\(\d\)|\*+)?|\d\d?/\d\d?/\d\d")


def is_figure(text: str) -> bool:
    """Whether a cell holds a number, or a dash in place of one."""
    return len(text) < 40 and bool(_FIGURE.fullmatch(text))


def is_value(text: str) -> bool:
    """Whether a cell holds a figure that cannot name a column, as a year can."""
    return is_figure(text) and not YEAR.fullmatch(text)


class Header:
    """The rows that name a table's columns, from the top down."""

    def __init__(self, rows: list[GridRow]) -> None:
        self.units = ""
        self.rows = []
        for row in _spread(rows):
            notes = [slot for slot in row.slots if _is_note_on_units(slot, row)]
            self.units = units_in(notes[0].text) if notes else self.units
            names = [slot for slot in row.slots if slot not in notes]
            if names:
                self.rows.append(replace(row, slots=names))
        slots = [slot for row in self.rows for slot in row.slots]
        self.first_value = min((slot.start for slot in slots if slot.start), default=1)  # left of it are row labels
        self.has_years = any(YEAR.search(slot.text) for slot in slots)
        # As in accounts: the columns are periods, or the column of labels has no name.
        self.is_of_statement = self.has_years or all(slot.start for slot in slots)
        self._labels: dict[tuple[int, int], tuple[str, ...]] = {}
        self._used: set[str] = set()  # the names in those labels
        self._columns: list[dict[int, Slot]] = [
            {column: slot for slot in row.slots for column in range(slot.start, slot.end)} for row in self.rows
        ]

    def labels(self, value: Slot) -> tuple[str, ...]:
        """The names over a value. A level at which it stands under two names gives both, unless they are years."""
        span = (value.start, value.end)
        if span not in self._labels:
            labels = []
            for columns in self._columns:
                names = dict.fromkeys(columns[column].text for column in range(*span) if column in columns)
                if len(names) == 1 or (value.start and not any(map(YEAR.search, names))):
                    labels.append(" / ".join(names).rstrip(",: "))
                    self._used.update(names)
            self._labels[span] = tuple(dict.fromkeys(filter(None, labels)))
        return self._labels[span]

    def idle(self) -> list[GridRow]:
        """The rows, with only the names that have labelled no value."""
        own = [[slot for slot in row.slots if not slot.inherited and slot.text not in self._used] for row in self.rows]
        return [replace(row, slots=slots) for row, slots in zip(self.rows, own, strict=True) if slots]

    def renewed(self, rows: list[GridRow]) -> "Header":
        """The header from these rows on. A lone row of periods replaces only the level that held the periods."""
        dated = [row for row in self.rows if YEAR.search(row.text)]
        if len(rows) == 1 and len(dated) == 1 and YEAR.search(rows[0].text):
            return Header([rows[0] if row is dated[0] else row for row in self.rows])
        return Header(rows)


def renews(row: GridRow, header: Header) -> bool:
    """Whether a row among figures is a further header, as where one table holds a second period below the first."""
    values = [slot for slot in row.slots if slot.start >= header.first_value]
    if not header.rows or not values or not header.is_of_statement or not _could_be_labels(row):
        return False
    if all(slot.header for slot in row.slots):
        return True
    if len(values) == len(row.slots):
        return header.has_years and any(YEAR.search(slot.text) or slot.end - slot.start > 2 for slot in values)
    are_years = all(YEAR.search(slot.text) and YEAR.search(" ".join(header.labels(slot))) for slot in values)
    return are_years and len(values) > 1 and _steps(values) == _steps(header.rows[-1].slots[-len(values) :])


def _steps(slots: list[Slot]) -> list[int]:
    """How far each year in these cells is from the one before."""
    years = [int(year) for slot in slots for year in YEAR.findall(slot.text)]
    return [after - before for before, after in pairwise(years)]


@dataclass(frozen=True)
class Top:
    """The first rows of a table, told apart."""

    captions: list[GridRow]
    header: list[GridRow]
    body: list[GridRow]


def split_top(rows: list[GridRow], header_rows: int | None) -> Top:
    """Tell the captions and the header from the body. `header_rows` counts empty rows and captions too."""
    if header_rows is not None:
        stated = sum(row.number < header_rows for row in rows[:-1])
        start = _count_captions(rows[:stated], rows)
        return Top(rows[:start], rows[start:stated], rows[stated:])
    start = end = _count_captions(rows[:-1], rows)
    if start < len(rows) - 1 and _opens_header(rows[start], rows[start + 1 :]):
        end += 1
        while end < min(len(rows) - 1, start + MOST_LEVELS) and _continues(rows[start:end], rows[end], rows[end + 1 :]):
            end += 1
    return Top(rows[:start], rows[start:end], rows[end:])


def _count_captions(candidates: list[GridRow], rows: list[GridRow]) -> int:
    """How many rows at the top start at the left edge and are far emptier than the usual one."""
    if not candidates:
        return 0
    usual = median_high(len(row.slots) for row in rows)
    left = min(row.slots[0].start for row in rows)
    for count, (row, below) in enumerate(zip(candidates, rows[1:], strict=False)):
        is_sparse = 2 * len(row.slots) <= usual and row.slots[0].start == left
        heads_columns = len(row.slots) > 1 and (_has_spans(row) or _repeats_under(row, below))
        if not is_sparse or heads_columns or below.slots[0].inherited:
            return count
    return len(candidates)


def _opens_header(row: GridRow, below: list[GridRow]) -> bool:
    """Whether a row is the first level of a header."""
    marks = [slot.header for slot in row.slots]
    if all(marks):
        return True
    first, last = row.slots[0], row.slots[-1]
    if first.text.endswith(":") and not last.text.endswith(":") and not YEAR.search(last.text):
        return False  # "Born:" beside "Sabrosa" is a line of a form
    if marks[0] and below[0].slots[0].header and len(marks) in (2, 4) and not marks[1]:
        return False  # names beside their values
    is_inset = first.start > min(other.slots[0].start for other in below)
    return _could_be_labels(row) and (len(row.slots) > 1 or is_inset)


def _continues(header: list[GridRow], row: GridRow, below: list[GridRow]) -> bool:
    """Whether a row is a further level of the header above it."""
    left = min(other.slots[0].start for other in [row, *below])
    values = [slot for slot in row.slots if slot.start > left and not slot.inherited]
    if not values:
        return bool(units_in(row.text))
    if all(slot.header for slot in row.slots):
        return True
    if any(slot.header for slot in header[-1].slots) and row.slots[0].header:
        return False
    if not _could_be_labels(row):
        return False
    if any(slot.inherited for slot in row.slots):
        return True
    above, is_inset = header[-1], row.slots[0].start > left
    if is_inset and above.slots[0].start > left and _has_spans(above):
        return True
    figures = _columns_of_figures(below)
    over_figures = sum(not figures.isdisjoint(range(slot.start, slot.end)) for slot in values)
    if over_figures and _divides_spans(row, above):
        return True
    return over_figures > len(values) / 2 and (is_inset or _adds_to(values, above))


def _columns_of_figures(rows: list[GridRow]) -> set[int]:
    """The columns in which these rows have a figure that is no year or date."""
    figures = [slot for row in rows for slot in row.slots if is_figure(slot.text) and not _PERIOD.fullmatch(slot.text)]
    return {column for slot in figures for column in range(slot.start, slot.end)}


def _adds_to(names: list[Slot], above: GridRow) -> bool:
    """Whether names tell apart columns that the row above does not, or give their units, or end their dates."""
    names_above = {next((other.text for other in above.slots if other.overlaps(slot)), "") for slot in names}
    tells_apart = len(names_above - {""}) < len(names)
    are_units = all(slot.text.startswith(("(", "[")) for slot in names)
    ends_dates = all(_PERIOD.fullmatch(slot.text) for slot in names) and above.text.endswith(",")
    return tells_apart or are_units or ends_dates


def _divides_spans(row: GridRow, above: GridRow) -> bool:
    """Whether a row has several different names under each cell that spans columns above it."""
    spans = [slot for slot in above.slots if slot.end - slot.start > 1]
    return bool(spans) and all(len({slot.text for slot in row.slots if slot.overlaps(span)}) > 1 for span in spans)


def _could_be_labels(row: GridRow) -> bool:
    """Whether a row's cells are short, and no numbers but years or dates. One that starts with a date is a record."""
    if row.slots[0].start == 0 and is_figure(row.slots[0].text) and not YEAR.fullmatch(row.slots[0].text):
        return False
    return all(
        len(slot.text) <= _LONGEST_LABEL and (not is_figure(slot.text) or _PERIOD.fullmatch(slot.text))
        for slot in row.slots
    )


def _has_spans(row: GridRow) -> bool:
    return any(slot.end - slot.start > 1 for slot in row.slots)


def _is_note_on_units(slot: Slot, row: GridRow) -> bool:
    """Whether a header's cell says only what all the figures are in."""
    return (slot.start == 0 or len(row.slots) == 1) and units_in(slot.text) == slot.text.strip("()")


def _spread(rows: list[GridRow]) -> list[GridRow]:
    """Give back their spans to names that lost them, as in a CSV file, where the row below shows their width."""
    spread = rows[-1:]
    for row in reversed(rows[:-1]):
        width = _repeats_under(row, spread[0])
        slots = [slot._replace(end=slot.start + width) if width and slot.start else slot for slot in row.slots]
        spread.insert(0, replace(row, slots=slots))
    return spread


def _repeats_under(row: GridRow, below: GridRow) -> int:
    """The number of columns after which the same names come again under each of a row's names, or else 0."""
    starts = [slot.start for slot in row.slots if slot.start]
    if len(starts) < 2 or _has_spans(row) or starts[1] - starts[0] < 2:
        return 0
    width = starts[1] - starts[0]
    names = {slot.start: slot.text for slot in below.slots}
    groups = {tuple(names.get(column) for column in range(start, start + width)) for start in starts}
    starts_group = names.get(starts[0] - 1) != names.get(starts[0] + width - 1)  # and is not centred over it
    return width if len(groups) == 1 and starts_group else 0
