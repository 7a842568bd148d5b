"""Turns a row of Langfuse's observations into a span, whether the API sent it or an export holds it."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser as dates

from magallanes.text import Json, clean_json, clip
from magallanes.tracing.spans import Span

_REQUIRED = {"id": "id", "traceid": "traceId", "type": "type", "starttime": "startTime"}
_SCALARS = ("attempt", "seq", "calls", "reused", "interrupted", "fresh")
_LONGEST_CELL = 32_767  # a spreadsheet cuts off the rest


def column(name: str) -> str:
    """traceId, trace_id and "Trace ID" are one column."""
    return re.sub(r"[\W_]", "", name).lower()


def parse(given: Any) -> Span:
    """Raises ValueError, which says what the row lacks."""
    if not isinstance(given, dict):
        raise ValueError("there is no object")
    row = {column(name): it.strip() if isinstance(it, str) else it for name, it in clean_json(given).items()}
    has_ends = "endtime" in row  # without that column, a missing end does not mean an interruption
    row = {name: value for name, value in row.items() if value not in (None, "", "null", "NULL")}
    if missing := [shown for name, shown in _REQUIRED.items() if name not in row]:
        raise ValueError(f"there is no {' or '.join(missing)}")
    text = {name: str(value) for name, value in row.items() if isinstance(value, str | int)}
    usage = {name: n for name, it in _object(row.get("usagedetails")).items() if isinstance(n := _scalar(it), int)}
    started, metadata = _time(row["starttime"]), _object(row.get("metadata"))
    return Span(
        id=str(row["id"]),
        trace_id=str(row["traceid"]),
        parent_id=text.get("parentobservationid"),
        session=text.get("sessionid"),
        type=str(row["type"]).upper(),
        name=text.get("name", ""),
        start=started,
        end=_time(row["endtime"]) if "endtime" in row else None if has_ends else started,
        input=_parsed(row.get("input")),
        output=_parsed(row.get("output")),
        level=text.get("level", "DEFAULT").upper(),
        status_message=text.get("statusmessage"),
        model=text.get("providedmodelname") or text.get("model"),
        usage={"total": usage.get("input", 0) + usage.get("output", 0)} | usage if usage else None,
        metadata={name: (_scalar if name in _SCALARS else _parsed)(it) for name, it in metadata.items()},
    )


def _parsed(value: Any) -> Any:
    """Input and output are JSON inside a string, which may be encoded once more, or else plain text."""
    while isinstance(value, str) and value.startswith(("{", "[", '"')):
        try:
            value = clean_json(json.loads(value))
        except ValueError:
            return None if len(value) == _LONGEST_CELL or value.startswith('{"') else value
    return value


def _object(value: Any) -> Json:
    value = _parsed(value)
    return value if isinstance(value, dict) else {}


def _scalar(value: Any) -> Any:
    """Counts and flags are stored as text, and not every export parses them back."""
    text = str(value).lower().removesuffix(".0")
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, value)


def _time(value: Any) -> datetime:
    """Only the order of times matters, but a date whose day and month could swap would spoil even that."""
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
