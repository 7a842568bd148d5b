"""Long texts are stored once, by hash. State, notes, events and the ledger hold references."""

import json
from typing import Any

from magallanes.storage.database import Database
from magallanes.text import digest, to_json

_INLINE = 120  # characters; a reference to anything shorter would save nothing
_KEPT = 2000  # texts in memory
_REFERENCE = "$artifact"

INSERT = """
    INSERT INTO artifacts (assignment, hash, body)
    SELECT %s, * FROM unnest(%s::text[], %s::text[]) ON CONFLICT DO NOTHING
"""


class Artifacts:
    def __init__(self, db: Database, assignment: str) -> None:
        self.db, self.assignment = db, assignment
        self._recent: dict[str, str] = {}  # a text never changes, and a turn reads what the last few wrote

    def put(self, value: Any) -> str:
        """Store a JSON value and return a short reference to it."""
        texts: dict[str, str] = {}
        body = to_json(pack(value, texts))
        texts[reference := digest(body)] = body
        self.db.execute_unflushed(INSERT, *self.parameters(texts))  # whatever stores the reference flushes it
        self._keep(texts)
        return reference

    def get(self, references: list[str]) -> list[Any]:
        bodies = self._load(references)
        values: list[Any] = self.unpack([json.loads(bodies[reference]) for reference in references])
        return values

    def unpack(self, value: Any) -> Any:
        return _resolve(value, self._load(_references(value)))

    def parameters(self, texts: dict[str, str]) -> tuple[str, list[str], list[str]]:
        """The parameters of `INSERT`, for callers that commit texts with their own row."""
        return self.assignment, list(texts), list(texts.values())

    def _load(self, hashes: list[str]) -> dict[str, str]:
        found = {key: body for key in hashes if (body := self._recent.get(key)) is not None}
        if missing := [key for key in hashes if key not in found]:
            sql = "SELECT hash, body FROM artifacts WHERE assignment = %s AND hash = ANY(%s)"
            found |= {row["hash"]: row["body"] for row in self.db.rows(sql, self.assignment, missing)}
            self._keep(found)
        return found

    def _keep(self, texts: dict[str, str]) -> None:
        if len(self._recent) > _KEPT:
            self._recent = {}
        self._recent.update(texts)


def pack(value: Any, texts: dict[str, str]) -> Any:
    """Replace long strings by references, collecting them in `texts`."""
    if isinstance(value, str) and len(value) > _INLINE:
        texts[key := digest(value)] = value
        return {_REFERENCE: key}
    if isinstance(value, dict):  # a model's arguments must not pose as a reference
        return {key: pack(item, texts) for key, item in value.items() if key != _REFERENCE}
    if isinstance(value, list):
        return [pack(item, texts) for item in value]
    return value


def _references(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [value[_REFERENCE]] if _REFERENCE in value else _references(list(value.values()))
    return [key for item in value for key in _references(item)] if isinstance(value, list) else []


def _resolve(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        if _REFERENCE in value:
            return texts[value[_REFERENCE]]
        return {key: _resolve(item, texts) for key, item in value.items()}
    return [_resolve(item, texts) for item in value] if isinstance(value, list) else value
