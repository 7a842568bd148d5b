"""Slides of PowerPoint 97 to 2003, after [MS-PPT]. anydoc reads them too, but cannot say which slide a text is on."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed, UnreadableError
from magallanes.sources.formats.office.containers import ENCRYPTED, Compound
from magallanes.sources.formats.office.slides import NOTES
from magallanes.sources.formats.tables import Cell, Table

# The types of records
_NOTES_OF, _PAGE, _SHOWING, _PAGES = 0x03F1, 0x03F3, 0x03F9, 0x0FF0
_TEXT_START, _WIDE_TEXT, _TEXT_STYLES, _NARROW_TEXT = 0x0F9F, 0x0FA0, 0x0FA1, 0x0FA8
_GROUP, _SHAPE, _BOUNDS, _SHAPE_OPTIONS = 0xF003, 0xF004, 0xF00F, 0xF122
_IS_TABLE = 0x039F  # among a shape's options
_SLIDE_LIST, _NOTES_LIST = 0, 2
_TITLES = (0, 6)  # among the roles of a text
_ENCRYPTED_USER = 0xF3D1C4DF
# The optional fields of a style in their order: the bits that say that each is there, and its size.
_PARAGRAPH_FIELDS = [(0xF, 2), (0x80, 2), (0x10, 2), (0x40, 2), (0x20, 4), (0x800, 2), (0x1000, 2), (0x2000, 2)]
_PARAGRAPH_FIELDS += [(0x4000, 2), (0x100, 2), (0x400, 2), (0x8000, 2)]
_TABS, _FIELDS_AFTER_TABS = 0x100000, [(0x10000, 2), (0xE0000, 2), (0x200000, 2)]
_RUN_FIELDS = [(0xFFFF, 2), (0x10000, 2), (0x200000, 2), (0x400000, 2), (0x800000, 2), (0x20000, 2), (0x40000, 4)]
_POSITION = 0x80000


class _Record(NamedTuple):
    type: int
    instance: int
    is_container: bool
    body: memoryview


class _Box(NamedTuple):
    """A table's cell as it is drawn. Boxes sort by row, and then from the left."""

    top: int
    left: int
    bottom: int
    right: int
    text: str


@dataclass
class _Text:
    role: int
    text: str = ""


@dataclass
class _Page:
    """A slide, or a page of notes."""

    slide_id: int
    texts: list[_Text] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    is_hidden: bool = False


def parse(compound: Compound) -> Parsed:
    """Read each slide that is shown, with its title and notes."""
    token, last_edit = struct.unpack_from("<12xII", compound.read("Current User"))
    if token == _ENCRYPTED_USER:
        raise UnreadableError(ENCRYPTED)
    deck = _Deck(memoryview(compound.read("PowerPoint Document")), last_edit)
    notes = {page.slide_id: page.texts for page in deck.pages(_NOTES_LIST)}
    outline, deck_title = Outline(), ""
    for number, slide in enumerate(deck.pages(_SLIDE_LIST), 1):
        if slide.is_hidden:
            continue
        title = " ".join(text.text for text in slide.texts if text.role in _TITLES)
        deck_title = title if number == 1 else deck_title
        outline.close()
        outline.place = f"slide {number}"
        outline.heading(title, 1)
        outline.extend(_paragraphs([text for text in slide.texts if text.role not in _TITLES]))
        for table in slide.tables:
            outline.table(table)
        if spoken := _paragraphs(notes.get(slide.slide_id, [])):
            outline.heading(NOTES, 2)
            outline.extend(spoken)
    return outline.parsed(deck_title)


def _paragraphs(texts: list[_Text]) -> list[str]:
    """The lines of these texts, without the lone stars that stand for fields such as the slide's number."""
    return [line for text in texts for line in text.text.split("\r") if line.strip() not in ("", "*")]


class _Deck:
    """The records of a file as it was last saved. Each saving appends what changed, and a list of where that is."""

    def __init__(self, stream: memoryview, edit: int) -> None:
        self._stream = stream
        self._places: dict[int, int] = {}
        (self._document,) = struct.unpack_from("<I", self._at(edit).body, 16)
        seen = set()
        while edit and edit not in seen:
            seen.add(edit)
            edit, directory = struct.unpack_from("<II", self._at(edit).body, 8)
            numbers = (number for (number,) in struct.iter_unpack("<I", self._at(directory).body))
            for entry in numbers:
                first, count = entry & 0xFFFFF, entry >> 20
                for key, place in zip(range(first, first + count), numbers, strict=False):
                    self._places.setdefault(key, place)

    def pages(self, kind: int) -> list[_Page]:
        """The slides or the notes, in order. Some of their text is in the list, and the rest in their drawings."""
        pages: list[tuple[_Page, int]] = []
        for listing in _records(self._at(self._places[self._document]).body):
            if (listing.type, listing.instance) == (_PAGES, kind):
                for record in _records(listing.body):
                    if record.type == _PAGE:
                        key, slide_id = struct.unpack_from("<I8xI", record.body)
                        pages.append((_Page(slide_id), key))
                    elif pages:
                        _take(record, pages[-1][0])
        for page, key in pages:
            _take(self._at(self._places[key]), page)
        return [page for page, _ in pages]

    def _at(self, place: int) -> _Record:
        return _record(self._stream[place:])


def _record(data: memoryview) -> _Record:
    options, record_type, length = struct.unpack_from("<HHI", data)
    return _Record(record_type, options >> 4, options & 0xF == 0xF, data[8 : 8 + length])


def _records(data: memoryview) -> Iterator[_Record]:
    while len(data) >= 8:
        record = _record(data)
        yield record
        data = data[8 + len(record.body) :]


def _take(record: _Record, page: _Page) -> None:
    """Add to a page what a record and those within it say."""
    if record.type == _GROUP and _is_table(record):
        page.tables.append(_table(record))
    elif record.is_container:
        for inner in _records(record.body):
            _take(inner, page)
    elif record.type == _NOTES_OF:
        (page.slide_id,) = struct.unpack_from("<I", record.body)
    elif record.type == _SHOWING:
        page.is_hidden = bool(record.body[10] & 4)
    elif record.type == _TEXT_START:
        page.texts.append(_Text(record.body[0]))
    elif page.texts and record.type in (_WIDE_TEXT, _NARROW_TEXT):
        page.texts[-1].text = str(record.body, "utf-16-le" if record.type == _WIDE_TEXT else "latin-1", "replace")
    elif page.texts and record.type == _TEXT_STYLES:
        page.texts[-1].text = _raised(page.texts[-1].text, record.body)


def _is_table(group: _Record) -> bool:
    """Whether a group's first shape, which describes it, marks it as a table."""
    for record in _records(_record(group.body).body):
        if record.type == _SHAPE_OPTIONS:
            options = struct.iter_unpack("<HI", record.body[: 6 * record.instance])
            return any(key & 0x3FFF == _IS_TABLE and value & 1 for key, value in options)
    return False


def _table(group: _Record) -> Table:
    """The table that a group of boxes and lines draws. The edges of the boxes make its rows and columns."""
    boxes = sorted(_boxes(group))
    tops, lefts = sorted({box.top for box in boxes}), sorted({box.left for box in boxes})
    rows: dict[int, list[Cell]] = {}
    for box in boxes:
        width = bisect_left(lefts, box.right - 1) - bisect_left(lefts, box.left)
        height = bisect_left(tops, box.bottom - 1) - bisect_left(tops, box.top)
        rows.setdefault(box.top, []).append(Cell(box.text, width, height))
    return Table(list(rows.values()))


def _boxes(group: _Record) -> Iterator[_Box]:
    """A group's shapes, other than lines."""
    for shape in _records(group.body):
        for record in _records(shape.body) if shape.type == _SHAPE else []:
            if record.type == _BOUNDS:
                left, top, right, bottom = struct.unpack_from("<4i", record.body)
                content = _Page(0)
                _take(shape, content)
                if right - left > 1 and bottom - top > 1:
                    yield _Box(top, left, bottom, right, " ".join(text.text for text in content.texts))


def _raised(text: str, styles: memoryview) -> str:
    """A text with the digits of its raised runs raised."""
    units = text.encode("utf-16-le")  # in which runs are measured
    place = _after_paragraph_styles(styles, len(units) // 2)
    runs, start = [], 0
    while start < len(units) and place + 8 <= len(styles):
        length, present = struct.unpack_from("<II", styles, place)
        place += 8 + _size(_RUN_FIELDS, present)
        run = units[start : start + 2 * length].decode("utf-16-le", "replace")
        if present & _POSITION:
            height = int.from_bytes(styles[place : place + 2], "little", signed=True)
            run = run.translate(SUPERSCRIPTS) if height > 0 else run
            place += 2
        runs.append(run)
        start += 2 * length
    return "".join(runs) + units[start:].decode("utf-16-le", "replace")


def _after_paragraph_styles(styles: memoryview, characters: int) -> int:
    """Where the styles of a text's runs begin."""
    place = covered = 0
    while covered <= characters and place + 10 <= len(styles):
        length, present = struct.unpack_from("<I2xI", styles, place)
        place += 10 + _size(_PARAGRAPH_FIELDS, present)
        if present & _TABS:
            place += 2 + 4 * int.from_bytes(styles[place : place + 2], "little")
        place += _size(_FIELDS_AFTER_TABS, present)
        covered += length
    return place


def _size(fields: list[tuple[int, int]], present: int) -> int:
    return sum(size for bits, size in fields if present & bits)
