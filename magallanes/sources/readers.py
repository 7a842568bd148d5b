"""From a file's bytes to a document."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from pkgutil import resolve_name

from magallanes.search.passages import Document, Passage
from magallanes.sources.formats import MB, UnreadableError, check_expansion
from magallanes.sources.formats.plain import decode

__all__ = ["EDITION", "READERS", "UNSUPPORTED", "UnreadableError", "check", "content_id", "decode", "read"]

EDITION = 2  # raise it when any reader returns something new, and files already indexed are read again
UNSUPPORTED = "this kind of file is not supported"

# The function in `formats` that reads each kind, imported on first use, and the largest file in MB.
READERS = {
    ".pdf": ("pdf:parse", 500),
    ".docx": ("docx:parse", 500),
    **dict.fromkeys((".html", ".htm", ".xhtml"), ("html:parse", 50)),
    **dict.fromkeys((".md", ".markdown"), ("markdown:parse", 50)),
    ".txt": ("plain:parse", 50),
    **dict.fromkeys((".csv", ".tsv"), ("records:parse_csv", 50)),
    **dict.fromkeys((".jsonl", ".ndjson"), ("records:parse_json_lines", 50)),
}


def content_id(data: bytes) -> str:
    """A document is known by its content, so a moved file is the same and a changed one is new."""
    return hashlib.sha256(data).hexdigest()[:12]


def check(name: str, size: int) -> None:
    """Refuse a file by its name and size, before any of it is read."""
    if (suffix := PurePath(name).suffix.lower()) not in READERS:
        raise UnreadableError(UNSUPPORTED)
    if size > (limit := READERS[suffix][1]) * MB:
        raise UnreadableError(f"it is larger than {limit} MB; split it into smaller files")
    if not size:
        raise UnreadableError("it is empty")


def read(name: str, data: bytes) -> Document:
    """The name's suffix picks the reader."""
    check(name, len(data))
    path = PurePath(name)
    parse = resolve_name(f"magallanes.sources.formats.{READERS[path.suffix.lower()][0]}")
    try:
        title, lazy = parse(data)
        paragraphs = list(_bounded(lazy))
    except (UnreadableError, ImportError):
        raise
    except Exception as error:  # parsers fail on damaged files in more ways than they document
        raise UnreadableError(f"it is damaged ({type(error).__name__})") from error
    document = Document.of(content_id(data), title.strip() or path.stem.replace("_", " "), paragraphs)
    if not document.passages:
        raise UnreadableError("it holds no text")
    return document


def _bounded(paragraphs: Iterable[Passage]) -> Iterator[Passage]:
    characters = 0
    for paragraph in paragraphs:
        check_expansion(characters := characters + len(paragraph.text))
        yield paragraph
