"""Keeps keys out of everything that is stored, logged or sent to a trace."""

import re
from collections.abc import Iterable
from typing import Any

MASK = "[secret]"
_SHAPES = (
    r"\b(?:sk|pk|rk|tvly)-(?=[\w*-]*[\d*])[\w*-]{16,}",
    r"\b(?:gh[pousr]|hf|github_pat|sk_live)_\w{20,}",
    r"\bxox[abprs]-[\w-]{16,}",
    r"\bAKIA[0-9A-Z]{16}\b",
    r"\bAIza[\w-]{35}",
    r"\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
    r"(?<=Bearer )[\w.~+/=-]{16,}",
    r"(?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
)
_SHORTEST_KEY = 8  # placeholders such as "none" or "ollama" are ordinary words too


class Masker:
    """Replaces the configured keys, and anything shaped like a well-known kind of key."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = [re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_KEY]
        self._pattern = re.compile("|".join([*known, *_SHAPES]))

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._pattern.sub(MASK, value)
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        return value
