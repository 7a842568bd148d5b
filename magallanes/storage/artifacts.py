"""Long texts are stored once, by hash. State, notes, events and the ledger hold references."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel

from magallanes.storage.database import Database
from magallanes.text import Json, digest, json_bytes, to_json

Record = TypeVar("Record", bound=BaseModel)

_INLINE = 120  # characters; a reference to anything shorter would save nothing
_KEPT = 2000  # texts in memory
_TEXT, _VALUE, _ENCODED = _KINDS = "$artifact", "$value", "$json"  # a text; a packed value; that value as a JSON string
_ESCAPED = {kind: f"\\{kind}" for kind in _KINDS}  # so that a model's arguments cannot pose as a reference
_UNESCAPED = {escaped: kind for kind, escaped in _ESCAPED.items()}

INSERT = """
    INSERT INTO artifacts (assignment, hash, body)
    SELECT %s, * FROM unnest(%b::text[], %b::text[]) ON CONFLICT DO NOTHING
"""


class Artifacts:
    def __init__(self, db: Database, assignment: str) -> None:
        self.db, self.assignment = db, assignment
        self._recent: dict[str, str] = {}  # a text never changes, and a turn reads what the last few wrote
        self._committed: set[str] = set()  # hashes whose texts need not be sent again

    def put(self, value: Any) -> str:
        """Store a JSON value and return a short reference to it."""
        return self.put_all([value])[0]

    def put_all(self, values: list[Any]) -> list[str]:
        texts: dict[str, str] = {}
        references = [_whole(value, texts) for value in values]
        if texts.keys() - self._committed:
            with self.inserting(texts) as parameters:
                self.db.execute_unflushed(INSERT, *parameters)  # whatever stores a reference flushes it
        self._keep(texts)
        return references

    def get(self, references: list[str]) -> list[Any]:
        values: list[Any] = self.unpack([{_VALUE: reference} for reference in references])
        return values

    def get_one(self, reference: str) -> Any:
        return self.get([reference])[0]

    def load(self, record: type[Record], references: list[str]) -> list[Record]:
        """Get values as the records that they were made from."""
        return [record.model_validate(value) for value in self.get(references)]

    def unpack(self, value: Any) -> Any:
        """Put back every text and value that `value` refers to."""
        references = _references(value)
        texts = self._load([key for _, key in references])
        inner = _references([json.loads(texts[key]) for kind, key in set(references) if kind != _TEXT])
        return _resolve(value, texts | self._load([key for _, key in inner]))

    @contextmanager
    def inserting(self, texts: dict[str, str]) -> Iterator[tuple[str, list[str], list[str]]]:
        """Give the parameters of `INSERT` to a block that runs it, perhaps with a row of its own."""
        new = [key for key in texts if key not in self._committed]
        with self.db.lock:
            yield self.assignment, new, [texts[key] for key in new]
            if not self.db.is_in_transaction:  # which might yet be rolled back
                self._committed.update(new)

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
        key = digest(value)
        texts[key] = value
        return {_TEXT: key}
    if isinstance(value, dict):
        return {_ESCAPED.get(key, key): pack(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [pack(item, texts) for item in value]
    return value


def pack_whole(value: Any, texts: dict[str, str]) -> Json:
    """Replace a whole value by one reference."""
    return {_VALUE: _whole(value, texts)}


def pack_encoded(encoded: str, texts: dict[str, str]) -> Json:
    """Replace a string of JSON by a reference to its value, so that the texts inside it are shared too."""
    return {_ENCODED: _whole(json.loads(encoded), texts)}


def _whole(value: Any, texts: dict[str, str]) -> str:
    """Add a packed value to `texts`, and return its hash."""
    body = to_json(pack(value, texts))
    key = digest(body)
    texts[key] = body
    return key


def _references(value: Any) -> list[tuple[str, str]]:
    """The kind and the hash of every reference in a value."""
    if isinstance(value, dict):
        return [(kind, value[kind]) for kind in _KINDS if kind in value] or _references(list(value.values()))
    return [found for item in value for found in _references(item)] if isinstance(value, list) else []


def _resolve(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_resolve(item, texts) for item in value]
    if not isinstance(value, dict):
        return value
    if _TEXT in value:
        return texts[value[_TEXT]]
    if reference := value.get(_VALUE) or value.get(_ENCODED):
        whole = _resolve(json.loads(texts[reference]), texts)
        return whole if _VALUE in value else json_bytes(whole).decode()
    return {_UNESCAPED.get(key, key): _resolve(item, texts) for key, item in value.items()}
