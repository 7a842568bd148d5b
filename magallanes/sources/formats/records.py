"""Rows of a table. Each carries the names of its columns, so that it can be found and quoted alone."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from statistics import median_high
from typing import Any

from magallanes.search.passages import Passage
from magallanes.sources.formats import MOST_CHARACTERS, Parsed

_SAMPLE = 50  # rows that decide the delimiter and the header
WIDEST_CELL = 64  # columns


def labelled(table: Iterable[list[str]]) -> Iterator[str]:
    """Rows as "name: value; name: value". Sparse rows above the header are captions."""
    rows = (row for row in ([cell.strip() for cell in row] for row in table) if any(row))
    sample = list(islice(rows, _SAMPLE))
    filled = [sum(map(bool, row)) for row in sample]
    start = next((place for place, cells in enumerate(filled) if 2 * cells > median_high(filled)), 0)
    yield from (" ".join(row) for row in sample[:start])
    names: list[str] = []
    if len(sample) > start + 1 and _is_header(sample[start]):
        names, start = sample[start], start + 1
    for row in chain(sample[start:], rows):
        yield _record(zip(chain(names, repeat("")), row, strict=False))


def _is_header(row: list[str]) -> bool:
    """Names are short, and no number but a year is one. "Born:" beside "Sabrosa" is a line of a form."""
    if row[0].endswith(":") and not row[-1].endswith(":"):
        return False
    numbers = [cell for cell in row if re.fullmatch(r"[-+$€£]?[\d.,/ :-]+%?", cell)]
    return len(row) > 1 and max(map(len, row)) <= 200 and all(re.fullmatch(r"(19|20)\d\d", it) for it in numbers)


def _record(fields: Iterable[tuple[str, str]]) -> str:
    text = "; ".join(f"{name}: {value}" if name else value for name, value in fields if value)
    return text.replace(":; ", ": ")  # a label in one cell and its value in the next


def parse_csv(text: str) -> Parsed:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max("\t;,|", key=lambda delimiter: _regularity(text[:100_000], delimiter))
    return Parsed("", map(Passage, labelled(_rows(text, delimiter))))


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _regularity(text: str, delimiter: str) -> int:
    """How many rows split into the same number of cells. csv.Sniffer gives up on a title above the header."""
    widths = Counter(len(row) for row in islice(_rows(text, delimiter), _SAMPLE) if len(row) > 1)
    return max(widths.values(), default=0)


def parse_json_lines(text: str) -> Parsed:
    return Parsed("", (Passage(_record(_fields("", value))) for value in _values(text)))


def _values(text: str) -> Iterator[Any]:
    """Values may span lines, until one is broken. From there each line stands alone, and a bad one is plain text."""
    decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)  # numbers are quoted as written
    place, visible = 0, re.compile(r"[^\s,]")
    with suppress(json.JSONDecodeError):
        while start := visible.search(text, place):
            value, place = decoder.raw_decode(text, start.start())
            yield from value if isinstance(value, list) and all(isinstance(it, dict) for it in value) else [value]
    for line in text[place:].split("\n"):
        try:
            yield decoder.decode(line.strip(", "))
        except json.JSONDecodeError:
            yield line.strip(", ")


def _fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name} {key}".strip()[-100:], item)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(name, item)
    elif value is not None:
        yield name, value.strip() if isinstance(value, str) else json.dumps(value)
