"""Tells a report that Magallanes wrote from a source, by its own words. As a source, it would be quoted by its run."""

import re
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePath

from magallanes.search.passages import Document

# Every format and release closes with this heading and then one of these sentences, so an edited report is known too.
_CLOSINGS = [
    r"What was checked.{1,60}(?:Sentences checked against|Sentences removed for|There was no sentence to check)",
    r"Qué se comprobó.{1,60}(?:Frases cotejadas con|Frases eliminadas por|No había frases que comprobar)",
]
_PATTERNS = [re.compile(closing.encode(), re.DOTALL) for closing in _CLOSINGS]  # apart, each is found by its prefix
_TEXTS = (".md", ".markdown", ".txt", ".rst", ".html", ".htm", ".json")  # a mailbox or a table may quote a report
_PRINTS = (".pdf", ".doc", ".odt", ".rtf")  # what a browser or a word processor makes of a report
_LARGEST_TEXT = 50_000_000  # bytes, of a Word file's XML

BIBTEX_OPENING = "% The references of a report that Magallanes wrote."
PDF_KEYWORD = "A report that Magallanes wrote"
OWN_REPORT = "it is a report that Magallanes wrote; to use it, name the file itself as a source"


def is_own_report(name: str, data: bytes) -> bool:
    """Whether a file is a report, as far as that shows without parsing it."""
    match PurePath(name).suffix.lower():
        case ".bib":
            return data.startswith(BIBTEX_OPENING.encode())
        case ".pdf":
            return f"<pdf:Keywords>{PDF_KEYWORD}<".encode() in data
        case ".docx":
            return _has_closing(_words_in_docx(data))
        case suffix:
            return suffix in _TEXTS and _has_closing(data)


def is_own_bibliography(file: Path) -> bool:
    """Whether a file is a report's references. No reader takes BibTeX, so the next report would list it as unread."""
    if file.suffix.lower() == ".bib":
        with suppress(OSError), file.open("rb") as opened:
            return is_own_report(file.name, opened.read(len(BIBTEX_OPENING)))
    return False


def is_printed_report(name: str, document: Document) -> bool:
    """Whether a parsed file is a report that another program has saved again."""
    texts = (f"{passage.heading} {passage.text}" for passage in document.passages)
    return name.lower().endswith(_PRINTS) and _has_closing(" ".join(texts).encode())


def _has_closing(text: bytes) -> bool:
    return any(pattern.search(text) for pattern in _PATTERNS)


def _words_in_docx(data: bytes) -> bytes:
    with suppress(Exception), zipfile.ZipFile(BytesIO(data)) as package:  # the file's reader names any damage
        return re.sub(rb"<[^<>]*>", b"", package.open("word/document.xml").read(_LARGEST_TEXT))
    return b""
