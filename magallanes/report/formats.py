"""A file's suffix chooses the report's format."""

import re
from pathlib import Path
from typing import Literal

from magallanes.report import data, markdown
from magallanes.report.model import Report
from magallanes.search.terms import fold

Format = Literal["md", "html", "json"]
MEDIA_TYPES: dict[Format, str] = {
    "md": "text/markdown; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "json": "application/json",
}


def render(report: Report, path: Path, roots: dict[str, str]) -> bytes:
    """Render a report in the format of `path`.

    `roots` maps each local source's absolute path to the name that citations use.
    """
    match path.suffix.lower():
        case ".html" | ".htm":
            from magallanes.report import html  # only a page pays for importing Jinja

            return html.render(report, roots, path.parent).encode()
        case ".json":
            return data.render(report).encode()
        case _:
            return markdown.render(report).encode()


def file_stem(report: Report) -> str:
    """A name for a report's file, from the first words of its title."""
    return "-".join(re.findall(r"\w+", fold(report.title).lower())[:6])[:60] or "report"
