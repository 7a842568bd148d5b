"""Turns what a person or a run says into a clean record."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from magallanes.errors import InputError
from magallanes.memory.records import Provenance, Record
from magallanes.storage.database import Database
from magallanes.text import clean_json, digest, one_line

LONGEST_TEXT = 20_000


def draft(db: Database, provenance: Provenance, now: datetime, given: Mapping[str, Any]) -> Record:
    """Unless it is given an id, a record is named by its content, so saying it again makes no second one."""
    fields = {
        name: value.astimezone(UTC) if isinstance(value, datetime) else db.mask(clean_json(value))
        for name, value in given.items()
        if value is not None
    }
    bound = {"tenant": db.tenant, "user": db.user, "provenance": provenance, "superseded_by": None}
    try:
        record = Record.model_validate({"id": "", "kind": "fact", "confidence": 1, "created": now} | fields | bound)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"A memory's {problem['loc'][0]} is wrong. {problem['msg']}.") from None
    if not 0 < len(text := record.text.strip()) <= LONGEST_TEXT:
        raise InputError(f"A memory needs a text of 1 to {LONGEST_TEXT:,} characters. This one has {len(text):,}.")
    judgement = record.data if record.kind == "verdict" else None
    topic = record.topic if record.about else None
    name = digest(record.kind, one_line(text).casefold().rstrip("."), topic, judgement, length=16)
    created = min(record.created, now)  # or it would outrank whatever is said until then
    return record.model_copy(update={"id": record.id or name, "text": text, "created": created})
