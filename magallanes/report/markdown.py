"""The report as Markdown with footnotes, and a section as its writer would have drafted it."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from magallanes.report.layout import Block, Code, Heading, Listing, Paragraph, Table, layout
from magallanes.report.model import Citation, Claim, Report
from magallanes.report.printed import Printed, Words, particulars, quotation, words_of
from magallanes.search.sentences import INLINE_CODE
from magallanes.text import one_line

Marks = Callable[[Claim], str]  # what follows a claim's text

# Only what a renderer would act on is escaped, so that quotations stay searchable in their sources.
_MARKUP = re.compile(
    r"""[\\`*] | (?<![^\W_])_ | _(?![^\W_]) | ~(?=~) | (?<=\S)~  # code, emphasis, strikethrough
    | <(?=[A-Za-z/!?]|[^\s<>]*@) | &(?=\#?\w+;)  # HTML, autolinks, entities
    | \[(?=\^) | \^(?=\[|$) | (?<=\])[(\[:] | (?<=!)\[  # footnotes, links, images
    | \#$  # a heading's closing mark""",
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=|~\[-]))")
_SUFFIX_AND_COMMA = re.compile(r"(\.\w+),(?= )")  # within a file's name, it would seem to start a place


def escape(text: str) -> str:
    """Put text on one line, and escape what Markdown would take for markup."""
    return _escape_markup(one_line(text))


def escape_line(text: str) -> str:
    """As `escape`, for a text that starts a line."""
    return _escape_start(escape(text))


def escape_prose(text: str) -> str:
    """As `escape`, for a passage's text, whose inline code stays code."""
    pieces = INLINE_CODE.split(one_line(text))
    return "".join(f"`{piece}`" if position % 2 else _escape_markup(piece) for position, piece in enumerate(pieces))


def quoted_line(text: str) -> str:
    """As `escape_prose`, for a text that starts a line."""
    return _escape_start(escape_prose(text))


def fenced(code: str) -> str:
    fence = _backticks_around(code, at_least=3)
    return f"{fence}\n{code}\n{fence}"


def render(report: Report) -> str:
    printed = Printed.of(report)
    lines = [f"# {escape(report.title)}"]
    for position, part in enumerate(printed.parts):
        lines += [f"## {escape(part.title)}"] if position else []
        lines += [_block(block, partial(_report_marks, printed)) for block in part.blocks]
        lines += [f"*{escape(remark)}*" for remark in part.remarks]
    lines.append("---")
    for ending in printed.closing:
        if ending.lines:
            lines += [f"**{ending.title}**", "\n".join(f"- {escape_line(line)}" for line in ending.lines)]
        else:
            lines.append(f"**{ending.title}:** {escape(ending.otherwise)}")
    lines.append(escape(printed.credits))
    lines += [_footnote(citation, number) for citation, number in printed.numbers.items()]
    return "\n\n".join(lines) + "\n"


def as_draft(claims: list[Claim], with_ids: bool = True) -> str:
    """Claims as a model is to write them, so that it can build on them and cite what they cite."""

    def marks(claim: Claim) -> str:
        inference = ["inference"] if claim.kind == "inference" else []
        parts = inference + [citation.passage for citation in claim.citations if with_ids]
        warning = f" (FAILED THE CHECK: {claim.problem})" if claim.check == "unsupported" else ""
        return (f" [{', '.join(parts)}]" if parts else "") + warning

    drafted = []
    for block in layout(claims):
        is_disputed = isinstance(block, Paragraph) and block.claims[0].conflict
        drafted.append(f"CONFLICT: {_block(block, marks)}" if is_disputed else _block(block, marks))
    return "\n\n".join(drafted)


def _report_marks(printed: Printed, claim: Claim) -> str:
    sentence = printed.sentence(claim)
    caption = f"*{_words(sentence.words)}*" if claim.starts == "code" else ""
    notes = "".join(f"[^{number}]" for number in sentence.notes)
    return caption + sentence.mark + notes + "".join(f" **({escape(warning)})**" for warning in sentence.warnings)


def _block(block: Block, marks: Marks) -> str:
    match block:
        case Paragraph(claims):
            return _escape_start(_text(claims, marks))
        case Heading(claims):
            return f"### {_text(claims, marks)}"
        case Code(claim):
            return f"{fenced(claim.text)}\n\n{marks(claim).strip()}".strip()
        case Listing():
            return "\n".join(_items(block, marks, indent=""))
        case Table(rows):
            lines = [[_text(cell, marks).replace("|", "\\|") for cell in row] for row in rows]
            lines.insert(1, ["---"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _items(listing: Listing, marks: Marks, indent: str) -> Iterator[str]:
    for position, item in enumerate(listing.items):
        bullet = "- " if listing.start is None else f"{listing.start + position}. "
        yield f"{indent}{bullet}{_escape_start(_text(item.claims, marks))}"
        for inner in item.lists:
            yield from _items(inner, marks, indent + " " * len(bullet))


def _text(claims: list[Claim], marks: Marks) -> str:
    sentences = []
    for claim in claims:
        text = _words(words_of(claim))
        sentences.append(f"**{text}**{marks(claim)}" if claim.strong else text + marks(claim))
    return " ".join(sentences)


def _words(words: list[Words]) -> str:
    return "".join(_code(text) if is_code else _escape_markup(text) for text, is_code in words)


def _code(words: str) -> str:
    ticks, space = _backticks_around(words, at_least=1), " " if "`" in words else ""
    return f"{ticks}{space}{words}{space}{ticks}"


def _backticks_around(code: str, at_least: int) -> str:
    """More backticks than any run in the code, so that it cannot close them."""
    longest = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(longest + 1, at_least)


def _escape_markup(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _escape_start(escaped: str) -> str:
    """Escape a first character that would open a list, a heading, a quotation or another block."""
    return _BLOCK_START.sub(r"\1\\", escaped)


def _footnote(citation: Citation, number: int) -> str:
    source = _SUFFIX_AND_COMMA.sub(r"\1\\,", escape_line(citation.source))
    return f"[^{number}]: {source}{_escape_markup(particulars(citation))}: “{_words(quotation(citation))}”"
