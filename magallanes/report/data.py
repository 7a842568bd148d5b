"""The report as JSON. Its keys are promised to programs, so they are named here and not taken from the model."""

import json

from magallanes.report.layout import Block, Code, Heading, Listing, Paragraph, Table, layout
from magallanes.report.model import Citation, Claim, Report, Section
from magallanes.report.phrases import closing, remarks
from magallanes.text import Json

_CLAIM = ("text", "kind", "check", "problem", "conflict", "code", "strong")
# `starts` keeps to the values that it was released with. A program that knows no blocks prints a row as an item.
_STARTS = {None: None, "cell": None, "item": "item", "table": "item", "row": "item"}
_CITATION = (
    *("source", "title", "page", "place", "quote", "sha256", "retrieved"),
    *("authors", "date", "doi", "ocr", "abstract_only", "retracted"),
)


def render(report: Report) -> str:
    numbers = report.footnotes()
    data = _fields(report, ("title", "brief", "language", "model")) | {
        "origin": _fields(report.origin, ("day", "run", "sources")) if report.origin else None,
        "summary": [_claim(claim, numbers) for claim in report.summary],
        "sections": [_section(report, section, numbers) for section in report.sections],
        "closing": [{"title": part.title, "lines": part.lines or [part.otherwise]} for part in closing(report)],
        "unread": [{"source": source, "cause": cause} for source, cause in report.unread.items()],
        "citations": [{"number": number} | _fields(citation, _CITATION) for citation, number in numbers.items()],
    }
    return json.dumps(data, ensure_ascii=False, indent=2) + "\n"


def _section(report: Report, section: Section, numbers: dict[Citation, int]) -> Json:
    positions = {id(claim): position for position, claim in enumerate(section.claims)}
    return {
        "title": section.title,
        "claims": [_claim(claim, numbers) for claim in section.claims],
        "blocks": [_block(block, positions) for block in layout(section.claims)],
        "gaps": section.gaps,
        "remarks": remarks(report, section),
    }


def _claim(claim: Claim, numbers: dict[Citation, int]) -> Json:
    starts = _STARTS.get(claim.starts, "paragraph")
    return _fields(claim, _CLAIM) | {"starts": starts, "citations": [numbers[cited] for cited in claim.citations]}


def _block(block: Block, positions: dict[int, int]) -> Json:
    """A block, with its claims as their positions in the section's flat list."""

    def placed(claims: list[Claim]) -> list[int]:
        return [positions[id(claim)] for claim in claims]

    match block:
        case Paragraph(claims) | Heading(claims):
            return {"type": block.type, "claims": placed(claims)}
        case Code(claim):
            return {"type": block.type, "claims": placed([claim])}
        case Table(rows):
            return {"type": block.type, "rows": [[placed(cell) for cell in row] for row in rows]}
        case Listing(start, items):
            listed = [
                {"claims": placed(item.claims), "lists": [_block(inner, positions) for inner in item.lists]}
                for item in items
            ]
            return {"type": block.type, "ordered": start is not None, "start": start, "items": listed}


def _fields(item: object, names: tuple[str, ...]) -> Json:
    return {name: getattr(item, name) for name in names}
