"""A file's suffix chooses the report's format."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from magallanes.errors import FormatError
from magallanes.report import markdown
from magallanes.report.model import Report
from magallanes.search.terms import fold

Format = Literal["md", "html", "json", "docx", "pdf", "bib"]
MEDIA_TYPES: dict[Format, str] = {
    "md": "text/markdown; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "json": "application/json",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "pdf": "application/pdf",
    "bib": "application/x-bibtex; charset=utf-8",
}
SUFFIXES = [f".{name}" for name in MEDIA_TYPES]

_TYPST = "typst>=0.15.2,<0.16"  # the `pdf` extra


def render(report: Report, path: Path, roots: dict[str, str]) -> bytes:
    """Render a report in the format of `path`. Each format is imported when it is asked for.

    `roots` maps each local source's absolute path to the name that citations use.
    """
    match path.suffix.lower():
        case ".html" | ".htm":
            from magallanes.report import html

            return html.render(report, roots, path.parent).encode()
        case ".json":
            from magallanes.report import data

            return data.render(report).encode()
        case ".docx":
            from magallanes.report import word

            return word.render(report)
        case ".pdf":
            _require_typst()
            from magallanes.report import pdf

            return pdf.render(report)
        case ".bib":
            from magallanes.report import bibtex

            return bibtex.render(report).encode()
        case _:
            return markdown.render(report).encode()


def rehearse(path: Path, brief: str = "") -> None:
    """Raise now if the report on this brief could not be set in the format of `path`, before anything is paid for."""
    if path.suffix.lower() == ".pdf":
        letters = " ".join(dict.fromkeys(sign for sign in brief if sign.isalpha()))
        render(Report(title=letters, brief="", language="en", model="", sections=[]), path, {})


def _require_typst() -> None:
    if not find_spec("typst"):
        python = shlex.quote(sys.executable)
        install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
        raise FormatError(f"PDF needs Typst, which is not installed. Install it with: {install} '{_TYPST}'")


def file_stem(report: Report) -> str:
    """A name for a report's file, from the first words of its title."""
    return "-".join(re.findall(r"\w+", fold(report.title).lower())[:6])[:60] or "report"
