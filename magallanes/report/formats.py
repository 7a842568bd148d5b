"""A file's suffix chooses the report's format."""

from pathlib import Path

from magallanes.report import data, markdown
from magallanes.report.model import Report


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
