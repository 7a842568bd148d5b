"""A model's draft in Markdown, taken apart into sentences, cells and code, and the passages that each one cites."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import regex
from pydantic import BaseModel, Field

from magallanes.report.layout import EMPTY_CELL
from magallanes.report.model import CELL_STARTS, Span, Start
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.text import one_line

if TYPE_CHECKING:  # the parser loads with the first draft, so that a resume does not wait for it
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

_ID = r"[0-9a-f]{12}(?:#\d+)?"
_INFERENCE = r"(?i:inference|inferencia)"
_PART = rf"(?:{_ID}|{_INFERENCE})"
_MARKS = regex.compile(rf"(?:[ \t]*(?:[\[【]|\((?=[^()]*{_ID}))\^?{_PART}(?:[,;: ]+{_PART})*[\])】])+")
# Marks end a sentence at the end of a line, and beside a stop, whatever letter the next one starts with.
_MARKED_END = regex.compile(rf"(?<={_MARKS.pattern})[ \t]*\n|(?<=[.!?]{_MARKS.pattern}|{_MARKS.pattern}\.) (?![\[(【])")
_GAP = regex.compile(r"^[^\w\n|]*GAP[^\w\n]*?:\**(.*)", regex.M)
_CONFLICT = regex.compile(r"^[^\w\n|]*?(?:\*\*)?CONFLICT\**:\**\s*", regex.M)
_CONFLICT_LABEL = "CONFLICT: "
_MARK_OR_LABEL = regex.compile(rf"(?<=[\[(【^,;: ]){_PART}|GAP|CONFLICT")
_JOINER = "\N{WORD JOINER}"  # between its letters, it hides one
_NO_STOP = regex.compile(r"(?r)(?:\w\.|^\d\d?\. )\Z")
_DEEPEST = 3  # lists within lists


class Sentence(Span):
    """A span of a draft, without its marks. Its kind is what the marks say: with none, it is a connective."""

    cites: list[str] = Field(default=[])  # the ids of passages or documents


class Draft(BaseModel):
    sentences: list[Sentence]
    gaps: list[str] = []  # what the writer looked for and did not find

    def mended(self, fixes: dict[int, str]) -> "Draft":
        """The draft with other text in place of some sentences, which are numbered from 1. An empty text drops one."""
        replacements, gaps = {}, []
        for number, text in fixes.items():
            is_bare_code = self.sentences[number - 1].starts == "code" and "```" not in text
            fix = parse(f"````\n{text}\n````" if is_bare_code else text)
            replacements[number] = fix.sentences
            gaps += fix.gaps
        return self.replacing(replacements, gaps)

    def replacing(self, replacements: dict[int, list[Sentence]], more_gaps: list[str]) -> "Draft":
        sentences = []
        for number, old in enumerate(self.sentences, 1):
            sentences += _in_place_of(old, replacements[number]) if number in replacements else [old]
        return Draft(sentences=sentences, gaps=self.gaps + more_gaps)


@dataclass(frozen=True)
class _Mark:
    """A run of marks, and where it stood in its line once all marks are taken out."""

    offset: int
    cites: list[str]
    is_inference: bool


def literal(text: str) -> str:
    """A text in which `parse` will find no mark and no label, whatever a document has put there."""
    return str(_MARK_OR_LABEL.sub(lambda found: _JOINER.join(found[0]), text))


def parse(draft: str) -> Draft:
    gaps = [one_line(_MARKS.sub("", gap)).strip("*") for gap in _GAP.findall(draft)]
    markdown = _CONFLICT.sub(f"\n{_CONFLICT_LABEL}", _GAP.sub("", draft))
    found = list(_blocks(_tree(markdown), 0))
    for sentence in found:
        sentence.text = sentence.text.replace(_JOINER, "")
        sentence.code = [words.replace(_JOINER, "") for words in sentence.code]
    return Draft(sentences=found, gaps=[gap.replace(_JOINER, "") for gap in gaps if gap])


def _tree(markdown: str) -> "SyntaxTreeNode":
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(_parser().parse(markdown))


@cache
def _parser() -> "MarkdownIt":
    """Links stay text, so that the check sees their addresses, and no mark is taken for a link's definition."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.disable(["link", "image", "autolink", "reference", "code", "lheading"])


def _in_place_of(old: Sentence, new: list[Sentence]) -> list[Sentence]:
    """What takes a sentence's place. If nothing does, an empty one holds the place until the draft is accepted."""
    if old.starts == "code":
        new = [sentence for sentence in new if sentence.starts == "code"][:1]
    if not new:
        return [Sentence(text="", kind="connective").in_place_of(old)]
    inline = [sentence.in_place_of(Span(text="")).model_copy(update={"conflict": old.conflict}) for sentence in new]
    return [inline[0].in_place_of(old), *inline[1:]]


def _blocks(parent: "SyntaxTreeNode", depth: int) -> Iterator[Sentence]:
    for node in parent.children:
        match node.type:
            case "paragraph":
                yield from _unit(node, "paragraph")
            case "heading":
                yield from _unit(node, "heading")
            case "fence" if node.content.strip():
                yield Sentence(text=_MARKS.sub(_unless_citing, node.content).strip("\n"), starts="code")
            case "table":
                yield from _cells(node)
            case "bullet_list" | "ordered_list":
                yield from _items(node, depth)
            case "blockquote":
                yield from _blocks(node, depth)


def _unless_citing(marks: regex.Match[str]) -> str:
    """In code, "[inference]" may be code."""
    return "" if regex.search(_ID, marks[0]) else marks[0]


def _items(listing: "SyntaxTreeNode", depth: int) -> Iterator[Sentence]:
    for position, item in enumerate(listing.children):
        number = int(listing.attrs.get("start", 1)) + position if listing.type == "ordered_list" else None
        found = list(_blocks(item, depth + 1))
        if found and found[0].starts == "paragraph":
            found[0] = found[0].in_place_of(Span(text="", starts="item", depth=min(depth, _DEEPEST), number=number))
        yield from found


def _cells(table: "SyntaxTreeNode") -> Iterator[Sentence]:
    rows = [row for part in table.children for row in part.children]
    for row in rows:
        for column, cell in enumerate(row.children):
            starts: Start = "cell" if column else "table" if row is rows[0] else "row"
            yield from _unit(cell, starts) or [Sentence(text=EMPTY_CELL, kind="connective", starts=starts)]


def _unit(node: "SyntaxTreeNode", starts: Start) -> list[Sentence]:
    """The sentences of a paragraph, a subheading or a cell."""
    inline = node.children[0]
    text = _plain(inline)
    if starts in CELL_STARTS:
        text = regex.sub(r"<br ?/?>", "\n", text)
    code = [one_line(piece.content) for piece in inline.walk() if piece.type == "code_inline" and piece.content.strip()]
    strong = {one_line(_MARKS.sub("", _plain(piece))) for piece in inline.walk() if piece.type == "strong"}
    lines = _MARKED_END.split(text.removeprefix(_CONFLICT_LABEL))
    found = [sentence for line in lines for sentence in _sentences(one_line(line))]
    for sentence in found:
        sentence.code = [words for words in dict.fromkeys(code) if words in sentence.text]
        sentence.strong = sentence.text in strong and not sentence.text.startswith(("**", "__"))
        sentence.conflict = text.startswith(_CONFLICT_LABEL)
    if found:
        found[0].starts = starts
    return found


def _plain(node: "SyntaxTreeNode") -> str:
    """Text without its emphasis. Marks that are rather part of a name or a product stay: __init__, 3*4*5."""
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if not node.children:
        return node.content
    text = "".join(map(_plain, node.children))
    before = node.previous_sibling
    follows_word = before is not None and before.type == "text" and before.content[-1:].isalnum()
    return f"{node.markup}{text}{node.markup}" if node.markup == "__" or follows_word else text


def _sentences(line: str) -> Iterator[Sentence]:
    """Split a line into sentences. A mark belongs to the sentence that it stands in or after."""
    text, marks = _MARKS.sub("", line), _marks(line)
    parts = _whole_sentences(text)
    for position, (start, end) in enumerate(pairwise([*_offsets(parts, text), len(text)])):
        own = [mark for mark in marks if (start < mark.offset or not position) and mark.offset <= end]
        cites = list(dict.fromkeys(cite for mark in own for cite in mark.cites))
        if any(mark.is_inference for mark in own):
            yield Sentence(text=parts[position], kind="inference", cites=cites)
        elif regex.search(r"[\w\p{S}]", parts[position]) or (cites and text.strip() in ("*", "/", "%", "?", "-", "&")):
            yield Sentence(text=parts[position], kind="fact" if cites else "connective", cites=cites)


def _whole_sentences(text: str) -> list[str]:
    """A line's sentences. The stop in a dotted name, or after the number of a point, ends none."""
    starts = _offsets(sentences(text, detect(text)), text)
    real = [start for start in starts if not (start and _NO_STOP.search(text, 0, start))]
    return [text[start:end].strip() for start, end in pairwise([*real, len(text)])]


def _marks(line: str) -> list[_Mark]:
    marks, removed = [], 0
    for match in _MARKS.finditer(line):
        is_inference = bool(regex.search(_INFERENCE, match[0]))
        marks.append(_Mark(match.start() - removed, regex.findall(_ID, match[0]), is_inference))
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
