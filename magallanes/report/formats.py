"""A file's suffix chooses the report's format."""

from pathlib import Path

from magallanes.report import data, markdown
from magallanes.report.model import Report


def render(report: Report, path: Path, directory: Path) -> bytes:
    """The content of `path`. Relative sources start at `directory`."""
    match path.suffix.lower():
        case ".html" | ".htm":
            from magallanes.report import html  # only a page pays for importing Jinja

            return html.render(report, directory, path.parent).encode()
        case ".json":
            return data.render(report).encode()
        case _:
            return markdown.render(report).encode()
