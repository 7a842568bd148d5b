"""What runs in the process that reads PDFs."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import pypdfium2
import regex
from pypdfium2 import raw

from magallanes.search.opening import doi_in
from magallanes.search.passages import Details
from magallanes.sources.formats import MB, UnreadableError, check_expansion
from magallanes.sources.formats.layout import lay_out
from magallanes.sources.formats.layout.lines import Line
from magallanes.sources.formats.pdf import Reading
from magallanes.sources.formats.pdf_scans import unread_pages
from magallanes.sources.formats.pdf_text import TextPage
from magallanes.sources.formats.process import AT_ONCE, ReaderPool, allow_seconds, stop_idle_readers
from magallanes.sources.formats.properties import details_of, stated_title

_PAGE_SECONDS = 20  # of processor time, so that a busy machine reads the same files
_MOST_PAGES = 20_000
_STRETCH = 50  # pages that a helper reads at a time
_FEWEST_SHARED = 200  # pages; for fewer, starting the helpers costs what they save
_LARGEST_SHARED = 50 * MB  # each stretch takes a copy of the file
_helpers = ReaderPool(f"{__name__}:read_stretch")
_NO_TITLE = re.compile(r"[\W\d_]*|\(.*\)|\S*[_/\\]\S*")  # a number, "(anonymous)", or the name of a file
_NO_AUTHOR = re.compile(r"(?i)^\(.*\)$|EDGAR|\.(?:com|io)\b")  # a service that converts files
_BETWEEN_AUTHORS = regex.compile(r";|,? and |(?<=\S \S+), (?=\S+ \S)")  # not the comma of "Vega, Ana"


def read(data: bytes, recognised: dict[int, list[Line]]) -> Reading:
    """Read a PDF, with the words of any pages that OCR has read."""
    with _opened(data) as document:
        if len(document) > _MOST_PAGES:
            raise UnreadableError(f"it has more than {_MOST_PAGES:,} pages; split it into smaller files")
        is_shared = AT_ONCE > 1 and len(document) >= _FEWEST_SHARED and len(data) <= _LARGEST_SHARED
        pages = _shared_out(data, len(document)) if is_shared else _pages(document, range(len(document)))
        allow_seconds(_PAGE_SECONDS + len(pages) / 10)
        unread = unread_pages(document, pages)
        title, details = _stated(document)
    for number, usable in unread.items():
        pages[number - 1] = recognised.get(number, usable)
    return Reading(lay_out(pages, title, details), list(unread))


def read_stretch(data: bytes, positions: range) -> list[list[Line]]:
    """The lines of some pages. It is what a helper runs."""
    with _opened(data) as document:
        return _pages(document, positions)


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    allow_seconds(_PAGE_SECONDS)
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        cause = "it is encrypted; save a copy without the password" if locked else "it is damaged"
        raise UnreadableError(cause) from None


def _shared_out(data: bytes, count: int) -> list[list[Line]]:
    """The lines of a long document's pages, read on several cores."""
    stretches = [range(start, min(start + _STRETCH, count)) for start in range(0, count, _STRETCH)]
    pages, characters = [], 0
    threads = ThreadPoolExecutor(AT_ONCE)
    try:
        for stretch in threads.map(partial(_helpers.call, data), stretches):
            allow_seconds(_PAGE_SECONDS)
            characters += sum(len(line.text) for lines in stretch for line in lines)
            check_expansion(characters)
            pages += stretch
    finally:
        threads.shutdown(cancel_futures=True)
        stop_idle_readers()
    return pages


def _pages(document: Any, positions: range) -> list[list[Line]]:
    pages, characters = [], 0
    for position in positions:
        allow_seconds(_PAGE_SECONDS)
        with closing(document[position]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            check_expansion(characters)
            pages.append(TextPage(text).lines())
    return pages


def _stated(document: Any) -> tuple[str, Details]:
    """The title and details in the metadata, without what the program that made the file left there.

    Its dates are not used: they say when the text was printed or scanned, and not when it was written.
    """
    title, author, doi, subject = (_metadata(document, key) for key in ("Title", "Author", "doi", "Subject"))
    authors = [] if _NO_AUTHOR.search(author) else _BETWEEN_AUTHORS.split(author)
    details = replace(details_of(authors), doi=doi_in(f"{doi} {subject}"))
    return "" if _NO_TITLE.fullmatch(title) else stated_title(title), details


def _metadata(document: Any, key: str) -> str:
    try:
        value: str = document.get_metadata_value(key)
    except UnicodeError:
        return ""
    return value[:2000].strip()
