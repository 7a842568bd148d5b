"""The report as Markdown with footnotes."""

import re

from magallanes.report.model import Citation, Claim, Report, layout
from magallanes.report.phrases import byline, closing, phrase, remarks
from magallanes.text import one_line

# Only what a renderer would act on is escaped, so that quotations stay searchable in their sources.
_MARKUP = re.compile(
    r"""[\\`*] | (?<![^\W_])_ | _(?![^\W_]) | ~(?=~) | (?<=\S)~  # code, emphasis, strikethrough
    | <(?=[A-Za-z/!?]|[^\s<>]*@) | &(?=\#?\w+;)  # HTML, autolinks, entities
    | \[(?=\^) | \^(?=\[|$) | (?<=\])[(\[:] | (?<=!)\[  # footnotes, links, images
    | \#$  # a heading's closing mark""",
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=|~\[-]))")


def escape(text: str) -> str:
    """Put text on one line, and escape what Markdown would take for markup."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def render(report: Report) -> str:
    numbers = report.footnotes()
    parts = [f"# {escape(report.title)}", *_prose(report, report.summary, numbers)]
    for section in report.sections:
        parts += [f"## {escape(section.title)}", *_prose(report, section.claims, numbers)]
        parts += [f"*{escape(remark)}*" for remark in remarks(report, section)]
    parts.append("---")
    for part in closing(report):
        if part.lines:
            parts += [f"**{part.title}**", "\n".join(f"- {_escape_start(escape(line))}" for line in part.lines)]
        else:
            parts.append(f"**{part.title}:** {part.otherwise}")
    parts.append(escape(byline(report)))
    parts += [_footnote(citation, number) for citation, number in numbers.items()]
    return "\n\n".join(parts) + "\n"


def _escape_start(escaped: str) -> str:
    """Escape a first character that would open a list, a heading, a quotation or another block."""
    return _BLOCK_START.sub(r"\1\\", escaped)


def _prose(report: Report, claims: list[Claim], numbers: dict[Citation, int]) -> list[str]:
    paragraphs = []
    for block in layout(claims):
        text = _escape_start(" ".join(_sentence(report, claim, numbers) for claim in block.claims))
        paragraphs.append(f"- {text}" if block.listed else text)
    return paragraphs


def _sentence(report: Report, claim: Claim, numbers: dict[Citation, int]) -> str:
    text = escape(claim.text) + "".join(f"[^{numbers[citation]}]" for citation in claim.citations)
    if claim.check != "unsupported":
        return text
    warning = phrase(report, "mark") + (f": {claim.problem}" if claim.problem else "")
    return f"{text} **({escape(warning)})**"


def _footnote(citation: Citation, number: int) -> str:
    page = f", p. {citation.page}" if citation.page else ""
    read = f", read {citation.retrieved[:10]}" if citation.retrieved else ""
    source = _escape_start(escape(citation.source))
    return f"[^{number}]: {source}{page} (sha256 {citation.sha256}{read}): “{escape(citation.quote)}”"
