"""One module for each kind of file. Each turns a file's content into a title and paragraphs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from magallanes.search.passages import Details, Kind, Passage
from magallanes.search.rows import STEP
from magallanes.search.sentences import INLINE_CODE
from magallanes.text import one_line

if TYPE_CHECKING:
    from magallanes.sources.formats.tables import Table

MB = 1_000_000
MOST_CHARACTERS = 100 * MB  # that one file may expand to
SUPERSCRIPTS = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")  # ten to the sixth must not read as 106


@dataclass(frozen=True)
class Parsed:
    """What a parser returns. An empty title is replaced by the file's name."""

    title: str
    paragraphs: Iterable[Passage]
    details: Details = field(default_factory=Details)
    unread: tuple[str, ...] = ()  # why parts are missing, such as "the attachment a.zip was not read, as …"


class UnreadableError(Exception):
    """One document cannot be read. The message is the cause."""


def check_expansion(characters: int) -> None:
    """Refuse a file that has expanded to more text than the limit."""
    if characters > MOST_CHARACTERS:
        raise UnreadableError(f"it expands to more than {MOST_CHARACTERS // MB} MB; split it into smaller files")


def as_code(text: str) -> str:
    """Inline code as a passage has it: between backticks, unless it holds one or is long."""
    ticked = f"`{text.strip()}`"
    return text.replace(text.strip(), ticked, 1) if INLINE_CODE.fullmatch(ticked) else text


class Outline:
    """Collects a document's blocks, each under its heading path. The first top-level heading is the title.

    Set `page`, `place` or `ocr`, and the blocks that follow have it.
    """

    def __init__(self) -> None:
        self.title = ""
        self.paragraphs: list[Passage] = []
        self.page: int | None = None
        self.place = ""
        self.ocr = False
        self._path: list[tuple[int, str]] = []  # levels and headings
        self._unused: Passage | None = None  # the latest heading, while nothing stands under it
        self._characters = 0

    def heading(self, text: str, level: int = 1, *, top: bool = False) -> None:
        """End the headings of this level and below, and start one. The first at the `top` is the title instead."""
        text = one_line(text)
        if not text:
            return
        if self._unused and self._unused.text == text:
            self._unused = None
            self._path.pop()
        self.close(level)
        if top and not self.title:
            self.title, self._unused = text, None
        else:
            self._unused = self._block(text)
            self._path.append((level, text))

    def close(self, level: int = 0) -> None:
        """End the headings of this level and below, or all. One that headed nothing is kept as a paragraph."""
        if self._unused and self._path[-1][0] >= level:
            self.add([self._unused])
        self._path = [step for step in self._path if step[0] < level]

    def extend(self, texts: Iterable[str], kind: Kind = "paragraph") -> None:
        """Add paragraphs under the current heading."""
        self.add(self._block(text, kind) for text in texts)

    def item(self, text: str, marker: str = "") -> None:
        """Add a list's item, with its number as it is shown, such as "2." or "(a)". A bullet is no marker.

        The paragraph before a list, if it ends in a colon, is its lead-in: `Document.of` keeps them together.
        """
        if text.strip():
            self.extend([f"{marker} {text.strip()}".lstrip()], "list")

    def byline(self, authors: Sequence[str]) -> None:
        """Add the authors that only a document's metadata names, so that they can be cited."""
        if authors:
            self.extend([f"Author{'s' * (len(authors) > 1)}: {', '.join(authors)}"], "authors")

    def code(self, text: str) -> None:
        """Add code, which keeps its lines and their indentation."""
        self.extend([text], "code")

    def table(self, table: "Table", row_place: Callable[[int], str] | None = None) -> None:
        """Add a table's rows. `row_place` names a row's place, given its position from 0.

        Without units of its own, it has those of a short line or a heading just above it.
        """
        from magallanes.sources.formats import tables, units  # a run whose sources are unchanged imports no reader

        within = self._block("")
        above = takewhile(lambda block: _may_caption(block, within), reversed(self.paragraphs[-3:]))
        captions = [table.caption, *(block.text for block in above), *reversed(within.heading.split(STEP)[-2:])]
        stated = table.units or next(filter(None, map(units.units_in, captions)), "")
        self.add(tables.passages(replace(table, units=stated), within, row_place))

    def add(self, passages: Iterable[Passage]) -> None:
        """Add blocks as they are."""
        for passage in passages:
            if passage.text.strip():
                self._characters += len(passage.text)
                check_expansion(self._characters)
                self.paragraphs.append(passage)
                self._unused = None

    def include(self, blocks: Iterable[Passage]) -> None:
        """Add the blocks of another document, such as an attachment, under the current heading and place."""
        here = self._block("")
        for block in blocks:
            heading = STEP.join(filter(None, [here.heading, block.heading]))
            self.add([replace(block, heading=heading, place=", ".join(filter(None, [here.place, block.place])))])

    def parsed(self, title: str = "", details: Details | None = None) -> Parsed:
        """All that was collected, under this title or else the outline's own."""
        self.close()
        return Parsed(title or self.title, self.paragraphs, details or Details())

    def _block(self, text: str, kind: Kind = "paragraph") -> Passage:
        heading = STEP.join(heading for _, heading in self._path)
        return Passage(text, heading, self.page, self.place, kind, self.ocr)


def _may_caption(block: Passage, table: Passage) -> bool:
    is_beside = (block.heading, block.place) == (table.heading, table.place)
    return is_beside and block.kind == "paragraph" and len(block.text) < 400
