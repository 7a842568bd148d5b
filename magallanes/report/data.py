"""The report as JSON. Its keys are promised to programs, so they are named here and not taken from the model."""

import json

from magallanes.report.model import Citation, Claim, Report, Section
from magallanes.report.phrases import closing, remarks
from magallanes.text import Json

_CLAIM = ("text", "check", "problem", "conflict", "starts")
_CITATION = ("source", "title", "page", "quote", "sha256", "retrieved")


def render(report: Report) -> str:
    numbers = report.footnotes()
    data = _fields(report, ("title", "brief", "language", "model")) | {
        "summary": [_claim(claim, numbers) for claim in report.summary],
        "sections": [_section(report, section, numbers) for section in report.sections],
        "closing": [{"title": part.title, "lines": part.lines or [part.otherwise]} for part in closing(report)],
        "citations": [{"number": number} | _fields(citation, _CITATION) for citation, number in numbers.items()],
    }
    return json.dumps(data, ensure_ascii=False, indent=2) + "\n"


def _section(report: Report, section: Section, numbers: dict[Citation, int]) -> Json:
    return {
        "title": section.title,
        "claims": [_claim(claim, numbers) for claim in section.claims],
        "gaps": section.gaps,
        "remarks": remarks(report, section),
    }


def _claim(claim: Claim, numbers: dict[Citation, int]) -> Json:
    return _fields(claim, _CLAIM) | {"citations": [numbers[citation] for citation in claim.citations]}


def _fields(item: object, names: tuple[str, ...]) -> Json:
    return {name: getattr(item, name) for name in names}
