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
from magallanes.memory.relevance import SHARES
from magallanes.text import Json, clip

_FIELDS = {"id", "text", "kind", "subject", "confidence", "data"}
_PAUSE = timedelta(minutes=30)  # a longer one ends a conversation


def import_lines(memory: Memory, text: str) -> tuple[list[Record], int]:
    """Add every line as the person's own word, or none. Returns the records, and how many lines were skipped."""
    items: dict[str, Json] = {}
    skipped = 0
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            if not (item := _item(line)):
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
    """A time in any common form, or in Unix seconds. Without a zone it is UTC."""
    try:
        if isinstance(value, int | float) and value > 9999:
            return datetime.fromtimestamp(value, UTC)
        with warnings.catch_warnings(action="ignore"):  # of zones that it knows only by name
            parsed: datetime = dates.parse(str(value), default=datetime(datetime.now(UTC).year, 1, 1))
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, OSError):
        raise InputError(f"{clip(str(value), 60)!r} is not a date. Write it like 2025-05-08 13:56.") from None


def _item(line: str) -> Json | None:
    """Provenance and owner are never read from the file."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        given = None
    if not (isinstance(given, dict) and isinstance(given.get("text"), str)):
        raise InputError('Expected a JSON object with a text, such as {"text": "..."}.')
    if given.get("standing", "vouched") != "vouched" or given.get("superseded_by"):
        return None  # or an export and an import would turn a document's claim into a person's word
    given = {name: value for name, value in given.items() if value not in (None, "")} | {"text": given["text"]}
    item = {name: value for name, value in given.items() if name in _FIELDS}
    if isinstance(item.get("id"), int):
        item["id"] = str(item["id"])
    times = {"created": given.get("when", given.get("created")), "expires": given.get("expires")}
    return item | {name: moment(value) for name, value in times.items() if value is not None}


def _conversations(items: list[Json]) -> list[list[Json]]:
    """Runs of lines with no long pause between them. A date without a time of day says too little."""
    runs = [items[:1]]
    for earlier, later in pairwise(items):
        start, end = earlier.get("created"), later.get("created")
        if start and end and end.time() != time() and timedelta() <= end - start <= _PAUSE:
            runs[-1].append(later)
        else:
            runs.append([later])
    return [run for run in runs if len(run) > 1]


def _link(conversation: list[Json]) -> None:
    ids, reach = [item["id"] for item in conversation], max(map(len, SHARES.values()))
    for at, item in enumerate(conversation):
        around = {"before": ids[max(at - reach, 0) : at][::-1], "after": ids[at + 1 : at + 1 + reach]}
        item["data"] = around | item.get("data", {})
