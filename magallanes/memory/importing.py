"""Reads a person's records from JSON Lines, and links those that were said one after another."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise

from magallanes.errors import InputError
from magallanes.memory.dates import DateOrder
from magallanes.memory.drafting import draft
from magallanes.memory.memory import PERSON, Memory
from magallanes.memory.records import Record
from magallanes.memory.relevance import NEIGHBOUR_SHARES
from magallanes.text import Json, clip

_FIELDS = {"id", "text", "kind", "subject", "confidence", "data"}
_TIMES = {"created": "created", "when": "created", "expires": "expires"}  # a line's field: the record's
_LONGEST_PAUSE = timedelta(minutes=30)  # a longer one ends a conversation


@dataclass(frozen=True)
class Imported:
    records: list[Record]
    skipped: int  # lines
    dates: DateOrder


def import_lines(memory: Memory, text: str) -> Imported:
    """Add every line as the person's own word, or none."""
    lines: dict[int, Json | None] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with _blaming(f"Line {number}: "):
                lines[number] = _parse_line(line)
    if not lines:
        raise InputError('There is nothing to import. Give one record a line, such as {"text": "..."}.')
    wanted = {number: item for number, item in lines.items() if item}
    with _blaming(""):
        dates = DateOrder.of(item.get(name) for item in wanted.values() for name in ("created", "expires"))

    items: dict[str, Json] = {}
    for number, item in wanted.items():
        with _blaming(f"Line {number}: "):
            item |= {name: dates.moment(item[name]) for name in ("created", "expires") if name in item}
            record = draft(memory.db, PERSON, memory.now(), item)
            if "id" in item and items.get(record.id, item)["text"] != item["text"]:
                raise InputError(f"An earlier line has the id {clip(record.id, 60)!r} and another text.")
        items.setdefault(record.id, item | {"id": record.id})
    for conversation in _conversations(list(items.values())):
        _link(conversation)
    return Imported(memory.add_many(items.values()), len(lines) - len(wanted), dates)


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    """Say where an error in the input is, and that nothing was imported."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{error} Nothing was imported.") from None


def _parse_line(line: str) -> Json | None:
    """A line's fields, with its times as written, or None to skip it. Provenance and owner are never read from it."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        given = None
    if not (isinstance(given, dict) and isinstance(given.get("text"), str)):
        raise InputError('Expected a JSON object with a text, such as {"text": "..."}.')
    if given.get("standing", "vouched") != "vouched" or given.get("superseded_by"):
        return None  # or an export and an import would turn a document's claim into a person's word
    filled = {name: value for name, value in given.items() if name == "text" or value not in (None, "")}
    item = {name: value for name, value in filled.items() if name in _FIELDS}
    if isinstance(item.get("id"), int):
        item["id"] = str(item["id"])
    return item | {field: filled[name] for name, field in _TIMES.items() if name in filled}


def _conversations(items: list[Json]) -> list[list[Json]]:
    """The groups of two or more consecutive lines with no long pause between them."""
    groups = [items[:1]]
    for earlier, later in pairwise(items):
        if _follows_soon(earlier.get("created"), later.get("created")):
            groups[-1].append(later)
        else:
            groups.append([later])
    return [group for group in groups if len(group) > 1]


def _follows_soon(earlier: datetime | None, later: datetime | None) -> bool:
    """Whether two times belong to one conversation. A date without a time of day says too little."""
    if not (earlier and later) or later.time() == time():
        return False
    return timedelta() <= later - earlier <= _LONGEST_PAUSE


def _link(conversation: list[Json]) -> None:
    """Put in each item's data the ids of those said before and after it, nearest first."""
    ids = [item["id"] for item in conversation]
    reach = max(len(shares) for shares in NEIGHBOUR_SHARES.values())
    for position, item in enumerate(conversation):
        before = ids[max(position - reach, 0) : position]
        after = ids[position + 1 : position + 1 + reach]
        item["data"] = {"before": before[::-1], "after": after} | item.get("data", {})
