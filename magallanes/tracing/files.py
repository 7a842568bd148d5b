"""Reads the files that Langfuse exports: JSON, JSON Lines and CSV, also after a spreadsheet saved them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from magallanes.decoding import to_text
from magallanes.errors import InputError
from magallanes.text import Json, clip
from magallanes.tracing.rows import column, parse
from magallanes.tracing.spans import Span

_NOT_SPACE = re.compile(r"\S")
_REMEDY = "Export the session's observations from Langfuse as JSON, JSON Lines or CSV."


def read(path: Path) -> list[Span]:
    """The spans in an exported file. Raises InputError, which says what is wrong with it."""
    try:
        return _spans(to_text(path.read_bytes()).strip())
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name journal, langfuse or a file.",
            code="bad_option",
            option="origin",
        ) from None
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}. {_REMEDY}") from None


def select(spans: list[Span], name: str) -> list[Span]:
    """The whole session that a session id, a thread id or a trace id belongs to."""
    named = [span for span in spans if name in (span.session, span.trace_id, str(span.metadata.get("thread_id")))]
    if named:
        sessions = {span.session for span in named if span.session}
        trace_ids = {span.trace_id for span in named}
        trace_ids.update(span.trace_id for span in spans if span.session in sessions)
        return [span for span in spans if span.trace_id in trace_ids]
    sessions = {span.session for span in spans if span.session}
    if len(sessions) <= 1 and not any(span.session and span.metadata for span in spans):
        return spans  # the export left out what would name them
    held = clip(", ".join(sorted(sessions)), 300)
    raise InputError(f"The file holds no run or session {name!r}. Give one of its sessions: {held}.")


def _spans(text: str) -> list[Span]:
    rows = _json_rows(text) if text.startswith(("[", "{")) else _table_rows(text)
    spans = []
    for number, row in enumerate(rows, 1):
        try:
            spans.append(parse(row))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"in observation {number}, {error}") from None
    return spans


def _json_rows(text: str) -> Iterator[Any]:
    """The rows in one JSON document, or in one a line. Each is a row, a list of rows, or an object that wraps them."""
    decoder = json.JSONDecoder()
    position = 0
    while next_character := _NOT_SPACE.search(text, position):
        try:
            document, position = decoder.raw_decode(text, next_character.start())
        except json.JSONDecodeError as error:
            raise ValueError(f"its JSON is broken or cut off at line {error.lineno}") from None
        if isinstance(document, dict):
            document = document.get("observations", document.get("data", document))
        if isinstance(document, list):
            yield from document
        else:
            yield document


def _table_rows(text: str) -> Iterator[Json]:
    """The rows of a CSV table that are not blank."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")
    header, delimiter = _read_header(lines)
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        if any(cell.strip() for cell in cells):
            yield dict(zip(header, cells, strict=False))


def _read_header(lines: Iterator[str]) -> tuple[list[str], str]:
    """Read up to the first line that names the columns. Returns their names, and the delimiter between them."""
    for line in lines:
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter), [])
            header = [column(name) for name in cells]
            if "id" in header and "traceid" in header:
                return header, delimiter
    raise ValueError("it is neither JSON nor a table with the columns id and traceId")
