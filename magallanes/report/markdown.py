"""The report as Markdown with footnotes."""

import re

from magallanes.report.model import Citation, Claim, Report, blocks
from magallanes.report.phrases import byline, remarks
from magallanes.text import one_line

# Only what a renderer would act on is escaped, so that quotations stay searchable in their sources.
_MARKUP = re.compile(r"[\\`*]|(?<!\w)_|_(?!\w)|~(?=~)|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\[(?=\^)|(?<=\])[(\[:]|(?<=!)\[")
_BLOCK_START = re.compile(r"^[#>+=|~-]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def render(report: Report) -> str:
    numbers = report.footnotes()
    parts = [f"# {escape(report.title)}", *_prose(report.summary, numbers)]
    for section in report.sections:
        parts += [f"## {escape(section.title)}", *_prose(section.claims, numbers)]
        parts += [f"*{escape(remark)}*" for remark in remarks(report, section)]
    parts += ["---", escape(byline(report))]
    parts += [_footnote(citation, number) for citation, number in numbers.items()]
    return "\n\n".join(parts) + "\n"


def _prose(claims: list[Claim], numbers: dict[Citation, int]) -> list[str]:
    return [
        ("- " if block[0].starts == "item" else "")
        + _BLOCK_START.sub(r"\\\g<0>", " ".join(_sentence(claim, numbers) for claim in block))
        for block in blocks(claims)
    ]


def _sentence(claim: Claim, numbers: dict[Citation, int]) -> str:
    return escape(claim.text) + "".join(f"[^{numbers[citation]}]" for citation in claim.citations)


def _footnote(citation: Citation, number: int) -> str:
    page = f", p. {citation.page}" if citation.page else ""
    return f"[^{number}]: {escape(citation.source)}{page} (sha256 {citation.sha256}): “{escape(citation.quote)}”"
