"""What a reader would take for a citation, and how to take it out of a model's text."""

import regex

_REFERENCE = regex.compile(
    r"(?:https?://|www\.)[^\s<>()\[\]]*[^\s<>()\[\].,;:!?\"'”»]"
    r"|\[\^?(?:\d{1,3}(?:[,–-] ?\d{1,3})*|[^\[\]\s]+#\d+)\]|【[^】]*】",
    regex.I,
)
_CUT = "\0"  # where a reference stood; clean text has none
_POINTER = r"\b(?:see|cf|sources?|via|available|véase|ver|fuentes?|disponible)\b"
_FILLER = r"\b(?:also|and|or|at|from|for|more|details|e\.g|también|y|en|más)\b|[\s,;:.]"
_LEFTOVER = regex.compile(
    rf"""\s*[(<\[] (?:{_POINTER}|{_FILLER})*+ {_CUT} (?:{_CUT}|{_FILLER})*+ [)>\]]  # (see also …)
    | \s*[,;–—]\s* {_POINTER} (?:{_FILLER})*+ {_CUT} (?:(?:{_FILLER})*+{_CUT})*+ (?=[.!?)]|$)  # , see ….
    | \s*{_CUT}""",
    regex.I | regex.X,
)


def references(text: str) -> list[str]:
    """Find what a reader would take for a citation: addresses, and marks such as [3]."""
    return [match[0] for match in _REFERENCE.finditer(text)]


def unlinked(text: str) -> str:
    """Remove every reference from a text."""
    return without(text, references(text))


def without(text: str, unwanted: list[str]) -> str:
    """Remove references, with the brackets or the link that held them and the words that only pointed to them."""
    for reference in map(regex.escape, sorted(unwanted, key=len, reverse=True)):
        text = regex.sub(rf"\[([^\[\]]*)\]\({reference}\)", r"\1", text)
        text = regex.sub(reference, _CUT, text)
    text = _LEFTOVER.sub("", text)
    return text.strip()
