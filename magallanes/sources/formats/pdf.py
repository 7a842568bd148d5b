"""PDFs are read in a process of their own: pdfium is not thread-safe, and a bad file can crash or hang it."""

from dataclasses import dataclass

from magallanes.sources.formats import Parsed, scans
from magallanes.sources.formats.layout import Line
from magallanes.sources.formats.process import ReaderPool


@dataclass(frozen=True)
class Reading:
    """What a PDF gave."""

    parsed: Parsed
    unread: list[int]  # the pages that have no usable text of their own, counted from 1


_readers = ReaderPool(f"{__package__}.pdfium:read")


def read(data: bytes, recognised: dict[int, list[Line]]) -> Reading:
    """Read a PDF. The words `recognised` on its unread pages are laid out together with the other pages' text."""
    reading: Reading = _readers.call(data, recognised)
    return reading


def parse(data: bytes) -> Parsed:
    """Read a PDF's paragraphs, each with its page."""
    words = scans.words_of(data)
    reading = read(data, words)
    if reading.unread:
        scans.collect(data, reading.unread, has_other_text=bool(reading.parsed.paragraphs))
    return scans.marked(reading.parsed, words)
