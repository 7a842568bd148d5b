"""Turns a row of Langfuse's observations into a span, whether the API sent it or an export holds it."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser as dates

from magallanes.text import Json, clean_json, clip
from magallanes.tracing.spans import Span

_REQUIRED = {"id": "id", "traceid": "traceId", "type": "type", "starttime": "startTime"}  # and as shown
_COUNTS_AND_FLAGS = ("attempt", "seq", "calls", "reused", "interrupted", "fresh")
_LONGEST_CELL = 32_767  # a spreadsheet cuts off the rest


def column(name: str) -> str:
    """A column's name in lower case and without separators, so that traceId, trace_id and "Trace ID" are one."""
    return re.sub(r"[\W_]", "", name).lower()


def parse(given: Any) -> Span:
    """The span that a row describes. Raises ValueError, which says what the row lacks."""
    if not isinstance(given, dict):
        raise ValueError("there is no object")
    cells = {}
    for name, value in clean_json(given).items():
        cells[column(name)] = value.strip() if isinstance(value, str) else value
    row = {name: value for name, value in cells.items() if value not in (None, "", "null", "NULL")}
    if missing := [shown for name, shown in _REQUIRED.items() if name not in row]:
        raise ValueError(f"there is no {' or '.join(missing)}")
    text = {name: str(value) for name, value in row.items() if isinstance(value, str | int)}
    start = _time(row["starttime"])
    if "endtime" in row:
        end = _time(row["endtime"])
    elif "endtime" in cells:
        end = None
    else:
        end = start  # without that column, a missing end does not mean an interruption
    return Span(
        id=str(row["id"]),
        trace_id=str(row["traceid"]),
        parent_id=text.get("parentobservationid"),
        session=text.get("sessionid"),
        type=str(row["type"]).upper(),
        name=text.get("name", ""),
        start=start,
        end=end,
        input=_decoded(row.get("input")),
        output=_decoded(row.get("output")),
        level=text.get("level", "DEFAULT").upper(),
        status_message=text.get("statusmessage"),
        model=text.get("providedmodelname") or text.get("model"),
        usage=_usage(row.get("usagedetails")),
        metadata=_metadata(row.get("metadata")),
    )


def _usage(cell: Any) -> dict[str, int] | None:
    """The token counts in a cell, always with a total, or None if it has none."""
    values = {name: _count_or_flag(value) for name, value in _object(cell).items()}
    counts = {name: value for name, value in values.items() if isinstance(value, int)}
    if not counts:
        return None
    return {"total": counts.get("input", 0) + counts.get("output", 0)} | counts


def _metadata(cell: Any) -> Json:
    return {
        name: _count_or_flag(value) if name in _COUNTS_AND_FLAGS else _decoded(value)
        for name, value in _object(cell).items()
    }


def _decoded(value: Any) -> Any:
    """The JSON inside a string, however many times it was encoded. Plain text stays, and cut-off JSON is None."""
    while isinstance(value, str) and value.startswith(("{", "[", '"')):
        try:
            value = clean_json(json.loads(value))
        except ValueError:
            cut_off = len(value) == _LONGEST_CELL or value.startswith('{"')
            return None if cut_off else value
    return value


def _object(value: Any) -> Json:
    """The JSON object in a cell, or else an empty one."""
    value = _decoded(value)
    return value if isinstance(value, dict) else {}


def _count_or_flag(value: Any) -> Any:
    """The int or bool that a value spells, or else the value. Langfuse stores them as text, and some exports too."""
    text = str(value).lower().removesuffix(".0")
    if text.isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text, value)


def _time(value: Any) -> datetime:
    """Parse a time, as Langfuse or a spreadsheet wrote it. Without a zone it is UTC.

    A date whose day and month could swap is refused, as it would spoil the order of the attempts.
    """
    text = str(value).strip('"')
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if not re.search(r"\d{4}.*:|\d+[/.-]\d+[/.-]\d+.*:", text):
            raise ValueError(f"{clip(text, 60)!r} is not a date with a time") from None
        moment = dates.parse(text)
        if not text[:4].isdecimal() and moment != dates.parse(text, dayfirst=True):
            raise ValueError(f"the day and month of {text!r} are ambiguous; keep the times as text") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
