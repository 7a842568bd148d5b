"""CSV and JSON Lines. Each record carries the names of its fields, so that it can be found and quoted alone."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import Any

from magallanes.search.passages import Passage
from magallanes.sources.formats import MOST_CHARACTERS, Parsed
from magallanes.sources.formats.headers import is_value
from magallanes.sources.formats.tables import Cell, Table, passages

_SAMPLE = 50  # rows that decide the delimiter
_TOP = 10  # rows in which a header may start
_VALUE_START = re.compile(r"[^\s,]")
# Numbers are quoted as written.
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=str)


def parse_csv(text: str) -> Parsed:
    """Read a table. The delimiter is the one declared, or the one that splits rows most evenly."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint, which it does not count as a row
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max("\t;,|", key=lambda delimiter: _regularity(text[:100_000], delimiter))
    rows = _rows(text, delimiter)
    top = _with_spans(list(islice(rows, _TOP)))
    return Parsed("", passages(Table(chain(top, rows)), row_place=lambda position: f"row {position + 1}"))


def _with_spans(top: list[list[str]]) -> Iterator[Sequence[Cell | str]]:
    """The first rows, with the merged cells of a header restored. Each was saved as a name and empty cells."""
    has_values = any(is_value(text) for row in top for text in row)  # or a header cannot be told from a record
    for position, (row, below) in enumerate(pairwise(top)):
        if not any(row[1:]):  # a title, or a gap
            yield row
            continue
        spanning = _spanning(row, below) if has_values else None
        if not spanning:
            yield from top[position:]
            return
        yield spanning
    yield from top[-1:]


def _spanning(row: list[str], below: list[str]) -> list[Cell | str] | None:
    """A row's names, each as wide as the empty cells after it. None unless they stand at the left of further names."""
    starts = [column for column, text in enumerate(row) if text]
    widths = [end - start for start, end in pairwise([*starts, max(len(below), len(row))])]
    earlier_spans = {width for width in widths[:-1] if width > 1}
    if len(earlier_spans) == 1:
        widths[-1] = min(widths[-1], *earlier_spans)  # and a further column, such as "Change", has no year
    spans = {start: width for start, width in zip(starts, widths, strict=True) if width > 1}
    groups = [below[start : start + width] for start, width in spans.items()]
    if not groups or not all(any(group[1:]) for group in groups) or any(map(is_value, row + below)):
        return None
    outside = below[: min(spans)]
    if any(name in groups[0] for name in filter(None, outside)):  # the names are centred over their columns
        return None
    return [*row[: starts[0]], *(Cell(row[start], width) for start, width in zip(starts, widths, strict=True))]


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _regularity(text: str, delimiter: str) -> int:
    """How many rows split into the same number of cells. csv.Sniffer gives up on a title above the header."""
    widths = Counter(len(row) for row in islice(_rows(text, delimiter), _SAMPLE) if len(row) > 1)
    return max(widths.values(), default=0)


def parse_json_lines(text: str) -> Parsed:
    """Read each JSON value as a paragraph, with its nested fields flattened.

    Values may span lines, until one is broken. From there each line stands alone, and a bad one is plain text.
    """
    records: list[str] = []
    place, unread = 0, []
    with suppress(json.JSONDecodeError, RecursionError):
        for value, end in json_values(text):
            is_many = isinstance(value, list) and all(isinstance(item, dict) for item in value)
            records += [_record(record) for record in (value if is_many else [value])]
            place = end
    for number, line in enumerate(text[place:].split("\n"), 1 + text.count("\n", 0, place)):
        try:
            records.append(_record(_DECODER.decode(line.strip(", "))))
        except json.JSONDecodeError:
            records.append(line.strip(", "))
        except RecursionError:
            unread.append(f"the record on line {number} is nested too deeply")
    return Parsed("", map(Passage, filter(None, records)), unread=tuple(unread))


def json_values(text: str) -> Iterator[tuple[Any, int]]:
    """Each value in a text that may hold several, with the position at which it ends."""
    end = 0
    while start := _VALUE_START.search(text, end):
        value, end = _DECODER.raw_decode(text, start.start())
        yield value, end


def _record(value: Any) -> str:
    return "; ".join(f"{name}: {text}" if name else text for name, text in _fields("", value) if text)


def _fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Flatten a value into names and texts. A nested field's name follows those of its parents."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name} {key}".strip()[-100:], item)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(name, item)
    elif value is not None:
        yield name, value.strip() if isinstance(value, str) else json.dumps(value)
