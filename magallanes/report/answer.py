"""The answer to a question about a report."""

from dataclasses import dataclass

from magallanes.report.layout import keeping
from magallanes.report.model import Citation, Section

_SEPARATORS = {None: " ", "paragraph": " ", "cell": " | "}  # all else starts a line
_NO_ANSWER = "No answer was found in the sources."


@dataclass(frozen=True)
class Answer:
    """`text` marks its citations [1], [2] and so on, in the order of `citations`."""

    text: str
    citations: list[Citation]


def answer_from(section: Section) -> Answer:
    """Write out a section's supported sentences, and then its gaps."""
    citations = list(dict.fromkeys(section.cited))
    text = ""
    for claim in keeping(section.claims, lambda claim: claim.check != "unsupported"):
        marks = "".join(f"[{citations.index(citation) + 1}]" for citation in claim.citations)
        own = " (inference)" if claim.kind == "inference" else ""
        text += _SEPARATORS.get(claim.starts, "\n") + f"{claim.text}{own} {marks}".rstrip()
    lines = [text.strip(), *(f"Not found in the sources: {gap}" for gap in section.gaps)]
    return Answer("\n".join(filter(None, lines)) or _NO_ANSWER, citations)
