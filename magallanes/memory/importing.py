"""Reads a person's records from JSON Lines, and links those that were said one after another."""

import json
import warnings
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise

from dateutil import parser as dates

from magallanes.errors import InputError
from magallanes.memory.drafting import draft
from magallanes.memory.memory import PERSON, Memory
from magallanes.memory.records import Record
from magallanes.memory.relevance import NEIGHBOUR_SHARES
from magallanes.text import Json, clip

_FIELDS = {"id", "text", "kind", "subject", "confidence", "data"}
_LONGEST_PAUSE = timedelta(minutes=30)  # a longer one ends a conversation
_LAST_YEAR = 9999  # a larger number is taken for Unix seconds


def import_lines(memory: Memory, text: str) -> tuple[list[Record], int]:
    """Add every line as the person's own word, or none. Returns the records, and how many lines were skipped."""
    items: dict[str, Json] = {}
    skipped = 0
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            item = _parse_line(line)
            if not item:
                skipped += 1
                continue
            record = draft(memory.db, PERSON, memory.now(), item)
            if "id" in item and items.get(record.id, item)["text"] != item["text"]:
                raise InputError(f"An earlier line has the id {clip(record.id, 60)!r} and another text.")
        except InputError as error:
            raise InputError(f"Line {number}: {error} Nothing was imported.") from None
        items.setdefault(record.id, item | {"id": record.id})
    if not (items or skipped):
        raise InputError('There is nothing to import. Give one record a line, such as {"text": "..."}.')
    for conversation in _conversations(list(items.values())):
        _link(conversation)
    return memory.add_many(items.values()), skipped


def moment(value: object) -> datetime:
    """Parse a time in any common form, or in Unix seconds. Without a zone it is UTC."""
    try:
        if isinstance(value, int | float) and value > _LAST_YEAR:
            return datetime.fromtimestamp(value, UTC)
        with warnings.catch_warnings(action="ignore"):  # of zones that it knows only by name
            parsed: datetime = dates.parse(str(value), default=datetime(datetime.now(UTC).year, 1, 1))
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, OSError):
        raise InputError(f"{clip(str(value), 60)!r} is not a date. Write it like 2025-05-08 13:56.") from None


def _parse_line(line: str) -> Json | None:
    """The arguments of `Memory.add` in a line, or None to skip it. Provenance and owner are never read from it."""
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
    if "when" in filled:
        item["created"] = moment(filled["when"])
    elif "created" in filled:
        item["created"] = moment(filled["created"])
    if "expires" in filled:
        item["expires"] = moment(filled["expires"])
    return item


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
