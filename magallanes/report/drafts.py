"""A model's draft, taken apart into sentences and the passages that each one cites."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import regex

from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.text import one_line

_ID = r"[0-9a-f]{12}(?:#\d+)?"
_MARKS = regex.compile(rf"(?:[ \t]*[\[(【]\^?{_ID}(?:[,; ]+{_ID})*[\])】])+")
_MARKED_LINE_END = regex.compile(rf"(?<={_MARKS.pattern})[ \t]*\n")  # it ends a sentence, with or without a stop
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
    """A sentence of a draft, without its marks."""

    text: str
    cites: list[str]  # the ids of passages or documents
    starts: Literal["paragraph", "item"] | None = None
    label: str = ""  # GAP or CONFLICT


@dataclass(frozen=True)
class _Mark:
    """A run of citation marks, and where it stood in its line once all marks are taken out."""

    offset: int
    cites: list[str]


def parse(draft: str) -> Iterator[Sentence]:
    """Split a draft into sentences. Headings are dropped, and a block labelled GAP stays whole."""
    for block in _BLOCK.split(_HEADING.sub("", draft)):
        labelled = _LABEL.match(block)
        label = labelled[1] if labelled else ""
        text = _ITEM.sub("", _LABEL.sub("", block))
        if label == "GAP":
            yield Sentence(one_line(_MARKS.sub("", text)), [], label=label)
            continue
        found = [sentence for line in _MARKED_LINE_END.split(text) for sentence in _sentences(one_line(line), label)]
        if found:
            found[0].starts = "item" if _ITEM.match(block) else "paragraph"
        yield from found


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


def _sentences(line: str, label: str) -> Iterator[Sentence]:
    """Split a line into sentences. A mark belongs to the sentence that it stands in or after."""
    text, marks = _MARKS.sub("", line), _marks(line)
    parts = sentences(text, detect(text))
    bounds = pairwise([*_offsets(parts, text), len(text)])
    for part, (start, end) in zip(parts, bounds, strict=True):
        cites = [cite for mark in marks if start < mark.offset <= end for cite in mark.cites]
        if regex.search(r"\w", part):
            yield Sentence(part, list(dict.fromkeys(cites)), label=label)


def _marks(line: str) -> list[_Mark]:
    marks, removed = [], 0
    for match in _MARKS.finditer(line):
        marks.append(_Mark(match.start() - removed, regex.findall(_ID, match[0])))
        removed += len(match[0])
    return marks


def _offsets(parts: list[str], text: str) -> list[int]:
    """Where each of a text's consecutive parts starts."""
    offsets, end = [], 0
    for part in parts:
        start = text.index(part, end)
        offsets.append(start)
        end = start + len(part)
    return offsets
