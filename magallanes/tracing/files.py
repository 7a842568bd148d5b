"""Reads the files that Langfuse exports: JSON, JSON Lines and CSV, also after a spreadsheet saved them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import charset_normalizer
from dateutil import parser as dates

from magallanes.errors import InputError
from magallanes.text import Json, clip
from magallanes.tracing.spans import Span

_REQUIRED = {"id": "id", "traceid": "traceId", "type": "type", "starttime": "startTime"}
_SCALARS = ("attempt", "seq", "calls", "reused", "interrupted", "fresh")
_LONGEST_CELL = 32_767  # a spreadsheet cuts off the rest
_INK = re.compile(r"\S")
_REMEDY = "Export the session's observations from Langfuse as JSON, JSON Lines or CSV."


def read(path: Path) -> list[Span]:
    try:
        text = charset_normalizer.from_bytes(path.read_bytes()).best()
        if text is None:
            raise ValueError("it is not text")
        spans = []
        for number, row in enumerate(_rows(str(text).lstrip("\ufeff").strip()), 1):
            try:
                spans.append(_span(row))
            except (ValueError, OverflowError) as error:
                raise ValueError(f"in observation {number}, {error}") from None
        return spans
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. --from takes journal, langfuse or a file.") from None
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. {_REMEDY}") from None


def select(spans: list[Span], name: str) -> list[Span]:
    """The whole session that a session id, a thread id or a trace id belongs to."""
    named = [span for span in spans if name in (span.session, span.trace_id, str(span.metadata.get("thread_id")))]
    sessions = {span.session for span in named or spans if span.session}
    if not named and len(sessions) <= 1 and not any(span.session and span.metadata for span in spans):
        return spans  # the export left out what would name them
    if not named:
        held = clip(", ".join(sorted(sessions)), 300)
        raise InputError(f"The file holds no run or session {name!r}. Give one of its sessions: {held}.")
    traces = {span.trace_id for span in [*named, *(span for span in spans if span.session in sessions)]}
    return [span for span in spans if span.trace_id in traces]


def _rows(text: str) -> Iterator[Any]:
    if not text.startswith(("[", "{")):
        yield from _table(text)
        return
    decoder, place = json.JSONDecoder(), 0
    while start := _INK.search(text, place):  # one document, or one a line
        try:
            document, place = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise ValueError(f"its JSON is broken or cut off at line {error.lineno}") from None
        if isinstance(document, dict):
            document = document.get("observations", document.get("data", document))
        yield from document if isinstance(document, list) else [document]


def _table(text: str) -> Iterator[Json]:
    """The header is the first line that names the columns, and it shows the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")
    for line in lines:
        for delimiter in ",;\t|":
            header = [_column(name) for name in next(csv.reader([line], delimiter=delimiter), [])]
            if {"id", "traceid"} <= set(header):
                for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                    if any(cell.strip() for cell in cells):
                        yield dict(zip(header, cells, strict=False))
                return
    raise ValueError("it is neither JSON nor a table with the columns id and traceId")


def _column(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _span(given: Any) -> Span:
    if not isinstance(given, dict):
        raise ValueError("there is no object")
    row = {_column(name): value.strip() if isinstance(value, str) else value for name, value in given.items()}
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
            value = json.loads(value)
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
