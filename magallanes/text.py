"""Text as it enters the system: cleaned once, measured, hashed and cut to size."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import pydantic_core

Json = dict[str, Any]

BYTES_PER_TOKEN = 3  # English runs at about 4, so estimates err on the safe side

# Controls break Postgres and terminals, lone surrogates break UTF-8, bidi overrides disguise text.
_UNSAFE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_LAST_WORD = re.compile(r"[!-~]+$")
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", _UNSAFE.sub("", _BREAKS.sub("\n", text)))


def storable(text: str) -> str:
    """A text with only those characters taken out that Postgres cannot hold."""
    return _UNSTORABLE.sub("", text)


def clean_json(value: Any, clean: Callable[[str], str] = clean) -> Any:
    """Make any value safe to store as JSON."""
    if isinstance(value, dict):
        return {clean(str(key))[:200]: clean_json(item, clean) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean_json(item, clean) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return clean(str(value))


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: max(characters - 1, 0)].rstrip() + "…"


def clip_message(message: str, characters: int) -> str:
    """Someone else's error as one short line. It never ends inside a word, since half of a key cannot be masked."""
    line = one_line(clean(message))
    return line if len(line) <= characters else _LAST_WORD.sub("", line[: characters - 1]).rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def to_json(value: Any) -> str:
    return _COMPACT.encode(value)


def json_bytes(value: Any) -> bytes:
    """Compact JSON in UTF-8, made ten times as quickly as by `to_json`. A turn encodes its prompt several times."""
    try:
        return pydantic_core.to_json(value)
    except ValueError:  # it is nested very deeply, or holds a lone surrogate
        return to_json(value).encode(errors="replace")


def omitting(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}


def without_nulls(value: Any) -> Any:
    """JSON without its null fields, which models send for what they leave out."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def digest(*values: Any, length: int = 32) -> str:
    """A hash that depends on content alone, not on the order of keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:length]


def tokens(value: Any) -> int:
    """Estimate a size in tokens without a tokenizer."""
    return math.ceil(len(value.encode() if isinstance(value, str) else json_bytes(value)) / BYTES_PER_TOKEN)


def fit(value: Any, limit: int) -> Any:
    """Shrink JSON to about `limit` tokens. Lists lose their tails, so put what matters first."""
    while (excess := tokens(value) - limit) > 0:
        smaller = _shrink(value, excess)
        if smaller == value:
            break
        value = smaller
    return value


def evenly_clipped(texts: list[str], limit: int) -> list[str]:
    """Cut the longest texts to one length, each with an ellipsis, so that all take about `limit` tokens."""
    share = limit
    for position, size in enumerate(sorted(map(tokens, texts))):
        share = limit // (len(texts) - position)
        if size > share:
            break
        limit -= size
    return [clip(text, len(text) * share // tokens(text)) if tokens(text) > share else text for text in texts]


def _shrink(value: Any, excess: int) -> Any:
    if isinstance(value, str):
        return clip(value, max(len(value) - excess - 1, len(value) // 2, 16))
    if isinstance(value, list) and value:
        return _without_tail(value, excess) if len(value) > 1 else [_shrink(value[0], excess)]
    if isinstance(value, dict):
        for key in sorted(value, key=lambda key: (-tokens(value[key]), key)):
            if (smaller := _shrink(value[key], excess)) != value[key]:
                return {**value, key: smaller}
    return value


def _without_tail(items: list[Any], excess: int) -> list[Any]:
    """Drop items from the end until they make up the excess, but at most half, since another list may be longer."""
    kept = len(items)
    while excess > 0 and kept > (len(items) + 1) // 2:
        kept -= 1
        excess -= tokens(items[kept])
    return items[:kept]
