"""Reads the scans that a parser found in a file, and names every page that was not read."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from magallanes.calls.stop import StopSignal
from magallanes.progress import Progress
from magallanes.settings import Settings
from magallanes.sources.formats import UnreadableError
from magallanes.sources.formats.scans import Recognised, Scan, Words
from magallanes.sources.ocr.pictures import Pictures
from magallanes.sources.ocr.setup import Setup
from magallanes.sources.ocr.store import Page, PageStore
from magallanes.sources.ocr.tesseract import Tesseract
from magallanes.text import clean, clip, digest, one_line

if TYPE_CHECKING:
    from PIL.Image import Image

NEEDS_OCR = "it needs OCR; set MAGALLANES_OCR=on"
NO_ABILITIES = "none"
_PAST_THE_LIMIT = "it is past the limit of OCR for what a search found; name its URL as a source"
_RANGES = 12  # of pages, that a cause names
_GAPS = 3  # of a file's attachments, that a cause names
_MOST_UNDRAWN = 3  # pages in a row that cannot be drawn, after which the file is to blame


@dataclass
class Reading:
    """How the scans of one file are to be read, and what came of that."""

    store: PageStore | None = None
    may_ask: bool = True  # whether to ask the person about a download
    only: Collection[int] | None = None  # the pages that are wanted
    pages_left: int | None = None  # that may be read

    has_left_out: bool = False  # pages that were not wanted
    abilities: str | None = None  # of the Tesseract that read them. None if the file has no scans.
    lacking: str = ""  # a language for which it had no data
    gaps: list[str] = field(default_factory=list)

    @property
    def cause(self) -> str:
        """Why pages were not read, if any were not."""
        more = f"; and {len(self.gaps) - _GAPS:,} more such attachments" if len(self.gaps) > _GAPS else ""
        return "; ".join(self.gaps[:_GAPS]) + more


class Ocr:
    """How one command reads scans."""

    def __init__(
        self, settings: Settings, progress: Progress, stop: StopSignal | None = None, may_ask: bool = True
    ) -> None:
        self.progress, self.stop = progress, stop or StopSignal()
        self.setup = Setup(settings, progress, self.stop, may_ask)

    @classmethod
    def off(cls) -> "Ocr":
        return cls(Settings.model_construct(ocr="off"), Progress())

    @contextmanager
    def reading(self, reading: Reading) -> Iterator[Reading]:
        """Have OCR serve the file that is read in this block, however many calls down that happens."""
        token = _current.set((self, reading))
        try:
            yield reading
        finally:
            _current.reset(token)

    def would_read_alike(self, abilities: str | None, lacking: str) -> bool:
        """Whether a file that was read with these abilities can stay as it is. It does where there is no OCR."""
        tesseract = self.setup.tesseract(may_ask=True, lacking=lacking) if abilities else None
        return not tesseract or abilities == self.abilities(tesseract)

    def abilities(self, tesseract: Tesseract | None) -> str:
        """A hash of what decides how well a page is read."""
        return digest(self.setup.language, sorted(tesseract.languages), length=8) if tesseract else NO_ABILITIES


_current: ContextVar[tuple[Ocr, Reading] | None] = ContextVar("ocr", default=None)


def recognise(scans: list[Scan], name: str, doc: str) -> tuple[Recognised, str]:
    """The words of a file's scans, and why any were not read. Outside `Ocr.reading` there is no OCR."""
    ocr, reading = _current.get() or (Ocr.off(), Reading())
    recognised: Recognised = {}
    for scan in scans:
        pages = _Pass(ocr, reading, scan, doc)
        cause = pages.run()
        if cause:
            reading.gaps.append(cause if scan.name == name else f"in {scan.name}, {cause}")
        if pages.words:
            recognised[scan.key] = pages.words
    return recognised, reading.cause


class _Pass:
    """Goes through the scanned pages of one PDF or image. Each is stored as soon as it is read."""

    def __init__(self, ocr: Ocr, reading: Reading, scan: Scan, doc: str) -> None:
        self._ocr, self._reading, self._scan, self._doc = ocr, reading, scan, doc
        self._pictures = Pictures(scan.data, scan.key)
        self.words: Words = {}
        self._language = ""  # of the last page, and so likely of the next
        self._undrawn = 0  # pages in a row that could not be drawn

    def run(self) -> str:
        """Fill in `words`, and return why any pages have none."""
        try:
            numbers = self._wanted()
        except UnreadableError as error:
            return str(error)
        if not numbers:
            return ""
        self._ocr.setup.tesseract(self._reading.may_ask)
        problems: dict[str, list[int]] = {}
        for done, number in enumerate(numbers):
            self._advance(done, len(numbers))
            page = self._page(number)
            self._language = page.language or self._language
            self._reading.lacking = page.lacking or self._reading.lacking
            if page.words:
                self.words[number] = page.words
            problem = _lacks(page) if page.lacking else page.problem
            if problem:
                problems.setdefault(problem, []).append(number)
        self._advance(len(numbers), len(numbers))
        self._reading.abilities = self._ocr.abilities(self._ocr.setup.present)
        if self._scan.pages is None and self._pictures.count == 1:
            return "".join(problems)
        return "; ".join(f"on {_named(pages)} {problem}" for problem, pages in problems.items())

    def _wanted(self) -> list[int]:
        scanned = self._scan.pages or range(1, self._pictures.count + 1)
        numbers = [number for number in scanned if self._reading.only is None or number in self._reading.only]
        self._reading.has_left_out |= len(numbers) < len(scanned)
        if self._scan.has_other_text and not self._ocr.setup.present:  # a blank or a photograph is no reason for it
            return [number for number in numbers if self._may_hold_text(number)]
        return numbers

    def _advance(self, done: int, total: int) -> None:
        if self._ocr.setup.present and total > 1:
            self._ocr.progress.advance(f"OCR of {clip(one_line(clean(self._scan.name)), 60)}", done, total)

    def _may_hold_text(self, number: int) -> bool:
        from magallanes.sources.ocr import cleaning

        try:
            return cleaning.shows_print(cleaning.whitened(self._draw(number).reduce(2)))
        except UnreadableError:
            return True

    def _draw(self, number: int) -> "Image":
        self._ocr.stop.check()
        if self._undrawn == _MOST_UNDRAWN:
            raise UnreadableError("it is damaged, or too large to draw")
        self._undrawn += 1
        picture = self._pictures.draw(number)
        self._undrawn = 0
        return picture

    def _page(self, number: int) -> Page:
        """Read one page, and again if its language makes a better Tesseract worth downloading."""
        reading, tesseract = self._reading, self._ocr.setup.present
        if not tesseract:
            return Page(problem=NEEDS_OCR)
        if reading.pages_left is not None:
            if not reading.pages_left:
                return Page(problem=_PAST_THE_LIMIT)
            reading.pages_left -= 1
        try:
            picture = self._draw(number)
        except UnreadableError as error:
            return Page(problem=str(error))
        page = self._stored_or_read(tesseract, picture)
        better = self._ocr.setup.tesseract(reading.may_ask, page.lacking)
        return self._stored_or_read(better, picture) if better and better != tesseract else page

    def _stored_or_read(self, tesseract: Tesseract, picture: "Image") -> Page:
        from magallanes.sources.ocr.page import read_page

        store, language, abilities = self._reading.store, self._ocr.setup.language, self._ocr.abilities(tesseract)
        key = digest(hashlib.sha256(picture.tobytes()).hexdigest(), picture.size, language)
        page = (store and store.get(key, abilities)) or read_page(tesseract, picture, language, self._language)
        if store:
            store.put(self._doc, key, abilities, page)
        return page


def _lacks(page: Page) -> str:
    outcome = "letters may be misread" if page.words else "it cannot be read"
    return f"{outcome} without Tesseract's data for {page.lacking}; install that, or set MAGALLANES_OCR=on"


def _named(numbers: list[int]) -> str:
    """Such as "page 3" or "pages 1–4, 9"."""
    ranges = []
    for _, run in groupby(enumerate(numbers), key=lambda entry: entry[1] - entry[0]):
        first, *rest = (number for _, number in run)
        ranges.append(f"{first}–{rest[-1]}" if rest else str(first))
    more = f" and others, {len(numbers):,} in all," if len(ranges) > _RANGES else ""
    return f"{'page' if len(numbers) == 1 else 'pages'} {', '.join(ranges[:_RANGES])}{more}"
