"""The answer to a question about a report."""

from dataclasses import dataclass

from magallanes.report.layout import keeping, lines
from magallanes.report.model import CELL_STARTS, Citation, Claim, Section

_NO_ANSWER = "No answer was found in the sources."


@dataclass(frozen=True)
class Answer:
    """`text` marks its citations [1], [2] and so on, in the order of `citations`."""

    text: str
    citations: list[Citation]


def answer_from(section: Section) -> Answer:
    """Write out a section's supported sentences, and then its gaps. Paragraphs that follow each other run on."""
    citations = list(dict.fromkeys(section.cited))
    text, follows_paragraph = "", False
    for line in lines(keeping(section.claims, lambda claim: claim.check != "unsupported")):
        starts = line[0][0].starts
        is_paragraph = starts in (None, "paragraph")
        text += " " if is_paragraph and follows_paragraph else "\n"
        text += _row(line, citations) if starts in CELL_STARTS else _sentences(line[0], citations)
        follows_paragraph = is_paragraph
    parts = [text.strip(), *(f"Not found in the sources: {gap}" for gap in section.gaps)]
    return Answer("\n".join(filter(None, parts)) or _NO_ANSWER, citations)


def _row(cells: list[list[Claim]], citations: list[Citation]) -> str:
    """A table's row. If all of it cites the same, the marks stand once, at its end."""
    claims = [claim for cell in cells for claim in cell]
    if any(claim.citations != claims[0].citations for claim in claims):
        return " | ".join(_sentences(cell, citations) for cell in cells)
    return " | ".join(" ".join(map(_words, cell)) for cell in cells) + _marks(claims[0], citations)


def _sentences(claims: list[Claim], citations: list[Citation]) -> str:
    return " ".join(_words(claim) + _marks(claim, citations) for claim in claims)


def _words(claim: Claim) -> str:
    return f"{claim.text} (inference)" if claim.kind == "inference" else claim.text


def _marks(claim: Claim, citations: list[Citation]) -> str:
    marks = "".join(f"[{citations.index(citation) + 1}]" for citation in claim.citations)
    return f" {marks}" if marks else ""
