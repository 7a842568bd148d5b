"""A report as its reader sees it. Markdown, HTML, Word and PDF all print this, so they say the same."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from magallanes.report.layout import Block, layout, words_and_code
from magallanes.report.model import Citation, Claim, Kind, Report
from magallanes.report.phrases import INFERENCE_MARK, Ending, byline, closing, legend, phrase, provenance, remarks
from magallanes.report.workings import set_apart
from magallanes.search.sentences import INLINE_CODE
from magallanes.text import one_line

_ENDS_A_DETAIL = re.compile(r"[(),]")


class Words(NamedTuple):
    text: str
    is_code: bool = False


@dataclass(frozen=True)
class Sentence:
    """A claim with all that follows it, in this order. A piece of code stands apart, and this is its caption."""

    words: list[Words]
    strong: bool
    kind: Kind | None  # none, if it failed the check
    mark: str  # of an inference
    notes: list[int]
    warnings: list[str]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.words)


@dataclass(frozen=True)
class Part:
    """A section or, without a title, the summary."""

    title: str
    blocks: list[Block]
    remarks: list[str]


@dataclass(frozen=True)
class Printed:
    report: Report
    parts: list[Part]
    closing: list[Ending]
    credits: str  # who wrote it, when, in which run and from what
    numbers: dict[Citation, int]

    @classmethod
    def of(cls, report: Report) -> Self:
        parts = [Part("", layout(set_apart(report.summary).claims), legend(report))]
        for section in report.sections:
            parts.append(Part(section.title, layout(set_apart(section.claims).claims), remarks(report, section)))
        credits = f"{byline(report)} {provenance(report)}".strip()
        return cls(report, parts, closing(report), credits, report.footnotes())

    def sentence(self, claim: Claim) -> Sentence:
        kind = None if claim.check == "unsupported" else claim.kind
        warnings = [phrase(self.report, "retracted")] if claim.cites_retracted else []
        if not kind:
            warnings.append(phrase(self.report, "mark") + (f": {claim.problem}" if claim.problem else ""))
        words = [Words(phrase(self.report, "code"))] if claim.starts == "code" else words_of(claim)
        mark = INFERENCE_MARK if kind == "inference" else ""
        return Sentence(words, claim.strong, kind, mark, [self.numbers[cited] for cited in claim.citations], warnings)


def words_of(claim: Claim) -> list[Words]:
    """A claim's text on one line."""
    return [Words(*piece) for piece in words_and_code(claim.model_copy(update={"text": one_line(claim.text)}))]


def quotation(citation: Citation) -> list[Words]:
    """What a footnote quotes, on one line."""
    text = one_line(citation.quote)
    if citation.kind == "code":
        return [Words(text, is_code=True)]
    return [Words(piece, position % 2 == 1) for position, piece in enumerate(INLINE_CODE.split(text)) if piece]


def particulars(citation: Citation) -> str:
    """What a footnote says between its source's name and its quotation. `verify` reads it back."""
    read = [f"read {citation.retrieved[:10]}"] if citation.retrieved else []
    table = one_line(_ENDS_A_DETAIL.sub("", citation.table))
    under = [f"under “{table}”"] if table else []
    details = ", ".join([f"sha256 {citation.sha256}", *read, *citation.cautions, *under])
    return f"{one_line(citation.location)} ({details})"
