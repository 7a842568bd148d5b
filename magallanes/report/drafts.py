"""A model's draft, taken apart into sentences and the passages that each one cites."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import regex

from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.text import one_line

_ID = r"[0-9a-f]{12}(?:#\d+)?"
_MARKS = regex.compile(rf"(?:[ \t]*[\[(【]\^?{_ID}(?:[,; ]+{_ID})*[\])】])+")
_ITEM = regex.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
_LABEL = regex.compile(r"^\W*(GAP|CONFLICT)\W*?:\**\s*")
_BLOCK = regex.compile(r"\n\s*\n|\n(?=\s*(?:[-*•]\s|\d{1,2}[.)]\s|#|\W*(?:GAP|CONFLICT)\W*?:))")
_HEADING = regex.compile(r"^\s*#{1,6}\s.*(?<!\])$", regex.M)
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


@dataclass
class Sentence:
    text: str
    cites: list[str]
    starts: Literal["paragraph", "item"] | None = None
    label: str = ""  # GAP or CONFLICT


def parse(draft: str) -> Iterator[Sentence]:
    for block in _BLOCK.split(_HEADING.sub("", draft)):
        label = match[1] if (match := _LABEL.match(block)) else ""
        starts: Literal["paragraph", "item"] = "item" if _ITEM.match(block) else "paragraph"
        block = _ITEM.sub("", _LABEL.sub("", block))
        if label == "GAP":
            yield Sentence(one_line(_MARKS.sub("", block)), [], label=label)
            continue
        for place, sentence in enumerate(_sentences(block)):
            sentence.starts, sentence.label = None if place else starts, label
            yield sentence


def references(text: str) -> list[str]:
    """What a reader would take for a citation: addresses, and marks such as [3]."""
    return [match[0] for match in _REFERENCE.finditer(text)]


def unlinked(text: str) -> str:
    return without(text, references(text))


def without(text: str, unwanted: list[str]) -> str:
    """Remove references, with the brackets or the link that held them and the words that only pointed to them."""
    for reference in map(regex.escape, sorted(unwanted, key=len, reverse=True)):
        text = regex.sub(rf"\[([^\[\]]*)\]\({reference}\)", r"\1", text)
        text = regex.sub(reference, _CUT, text)
    text = _LEFTOVER.sub("", text)
    return text.strip()


def _sentences(block: str) -> Iterator[Sentence]:
    """A mark belongs to the sentence that it stands in or after. A mark at the end of a line ends a sentence."""
    for line in regex.split(rf"(?<={_MARKS.pattern})[ \t]*\n", block):
        parts = _MARKS.split(line := one_line(line))
        text = "".join(parts)
        marks, offset = [], 0
        for part, mark in zip(parts, _MARKS.findall(line), strict=False):
            offset += len(part)
            marks.append((offset, regex.findall(_ID, mark)))
        found = sentences(text, detect(text))
        starts, offset = [], 0
        for sentence in found:
            starts.append(offset := text.index(sentence, offset))
            offset += len(sentence)
        for sentence, start, end in zip(found, starts, [*starts[1:], len(text)], strict=False):
            cites = [cite for at, ids in marks if start < at <= end for cite in ids]
            if regex.search(r"\w", sentence):
                yield Sentence(sentence, list(dict.fromkeys(cites)))
