"""Keeps keys out of everything that is stored, logged or sent to a trace."""

import re
from collections.abc import Iterable
from typing import Any

MASK = "[secret]"
# Each under a piece that every match holds. Looking for those first is far quicker, and masking delays a commit.
_SHAPES = {
    "-----BEGIN": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=]|\\[rn])*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    "://": r'(?<=://)[^\s/:@"]{1,100}:[^\s/@"]{1,200}(?=@)',
    "Bearer ": r"(?<=Bearer )[\w.~+/=-]{16,}",
    "eyJ": r"\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
    "k-": r"\b[spr]k-(?=[\w*-]*[\d*])[\w*-]{16,}",
    "tvly-": r"\btvly-(?=[\w*-]*[\d*])[\w*-]{16,}",
    "_": r"\b(?:gh[pousr]|hf|github_pat|sk_live)_\w{20,}",
    "xox": r"\bxox[abprs]-[\w-]{16,}",
    "AKIA": r"\bAKIA[0-9A-Z]{16}\b",
    "AIza": r"\bAIza[\w-]{35}",
}
# Encrypted reasoning or a signature. It may hold a key's shape by chance, and its provider refuses it if it is changed.
_OPAQUE = re.compile(r"(?![spr]k-|tvly-)[\w+/=-]{300,}")
_SHORTEST_KEY = 8  # placeholders such as "none" or "ollama" are ordinary words too


class Masker:
    """Replaces the configured keys, and anything shaped like a well-known kind of key."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known = {secret: re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_KEY}
        self._shapes = self._known | _SHAPES

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str):
            shapes = self._known if _OPAQUE.fullmatch(value) else self._shapes
            possible = "|".join(shape for piece, shape in shapes.items() if piece in value)
            return re.sub(possible, MASK, value) if possible else value
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        return value
