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

_INK = re.compile(r"\S")
_REMEDY = "Export the session's observations from Langfuse as JSON, JSON Lines or CSV."


def read(path: Path) -> list[Span]:
    try:
        spans = []
        for number, row in enumerate(_rows(to_text(path.read_bytes()).strip()), 1):
            try:
                spans.append(parse(row))
            except (ValueError, OverflowError) as error:
                raise ValueError(f"in observation {number}, {error}") from None
        return spans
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
            header = [column(name) for name in next(csv.reader([line], delimiter=delimiter), [])]
            if {"id", "traceid"} <= set(header):
                for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                    if any(cell.strip() for cell in cells):
                        yield dict(zip(header, cells, strict=False))
                return
    raise ValueError("it is neither JSON nor a table with the columns id and traceId")
