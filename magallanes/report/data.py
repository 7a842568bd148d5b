"""The report as JSON. Its keys are promised to programs, so they are named here and not taken from the model."""

import json

from magallanes.report.model import Claim, Report
from magallanes.report.phrases import closing, remarks
from magallanes.text import Json

_CLAIM = ("text", "check", "problem", "conflict", "starts")
_CITATION = ("source", "title", "page", "quote", "sha256", "retrieved")


def render(report: Report) -> str:
    numbers = report.footnotes()

    def claims(written: list[Claim]) -> list[Json]:
        return [_fields(it, _CLAIM) | {"citations": [numbers[cited] for cited in it.citations]} for it in written]

    data = _fields(report, ("title", "brief", "language", "model")) | {
        "summary": claims(report.summary),
        "sections": [
            {"title": it.title, "claims": claims(it.claims), "gaps": it.gaps, "remarks": remarks(report, it)}
            for it in report.sections
        ],
        "closing": [{"title": it.title, "lines": it.lines or [it.otherwise]} for it in closing(report)],
        "citations": [{"number": number} | _fields(it, _CITATION) for it, number in numbers.items()],
    }
    return json.dumps(data, ensure_ascii=False, indent=2) + "\n"


def _fields(item: object, names: tuple[str, ...]) -> Json:
    return {name: getattr(item, name) for name in names}
