"""Turns what a person or a run says into a clean record."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from magallanes.errors import InputError
from magallanes.memory.records import Provenance, Record
from magallanes.storage.database import Database
from magallanes.text import clean_json, digest, one_line

LONGEST_TEXT = 20_000  # characters


def draft(db: Database, provenance: Provenance, now: datetime, given: Mapping[str, Any]) -> Record:
    """Build a valid record from the given fields, with secrets masked. Nothing is stored."""
    defaults = {"id": "", "kind": "fact", "confidence": 1, "created": now}
    fixed = {"tenant": db.tenant, "user": db.user, "provenance": provenance, "superseded_by": None}
    fields = {
        name: value.astimezone(UTC) if isinstance(value, datetime) else db.mask(clean_json(value))
        for name, value in given.items()
        if value is not None
    }
    try:
        record = Record.model_validate(defaults | fields | fixed)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"A memory's {problem['loc'][0]} is wrong. {problem['msg']}.") from None
    text = record.text.strip()
    if not 0 < len(text) <= LONGEST_TEXT:
        raise InputError(f"A memory needs a text of 1 to {LONGEST_TEXT:,} characters. This one has {len(text):,}.")
    created = min(record.created, now)  # or it would outrank whatever is said until then
    return record.model_copy(update={"id": record.id or _content_id(record), "text": text, "created": created})


def _content_id(record: Record) -> str:
    """An id made from the record's content, so that saying a thing again makes no second record."""
    wording = one_line(record.text).casefold().rstrip(".")
    topic = record.topic if record.about else None
    judgement = record.data if record.kind == "verdict" else None
    return digest(record.kind, wording, topic, judgement, length=16)
