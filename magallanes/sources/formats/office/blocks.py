"""From the blocks that anydoc finds in a document to an outline.

anydoc keeps italics and strike-through, but not whether text is raised or hidden. So each reader first edits its file:
italics are taken out, raised text is made italic, and hidden text is struck through. anydoc then follows the styles.
"""

import re
from collections.abc import Iterable, Iterator

import anydoc

from magallanes.sources.formats import SUPERSCRIPTS, Outline
from magallanes.sources.formats.numerals import numeral
from magallanes.sources.formats.tables import Cell, Table
from magallanes.sources.formats.tex.inline import formula

_FILE_NAME = re.compile(r"\S+\.\w{3,4}|(?:image|picture|graphic|grafik|imagen)s? ?\d*", re.IGNORECASE)


class Blocks:
    """Adds one document's blocks to an outline. A note follows the paragraph that refers to it."""

    def __init__(self, document: anydoc.Document, *, italics_raise: bool = True) -> None:
        self.outline = Outline()
        self._italics_raise = italics_raise
        self._notes = {note.id: note.blocks for note in document.notes}
        self._due: list[anydoc.Block] = []

    def add(self, blocks: Iterable[anydoc.Block]) -> None:
        for block in blocks:
            self._add(block)
            due, self._due = self._due, []
            self.add(due)

    def _add(self, block: anydoc.Block) -> None:
        if block.kind == "heading":
            opens_document = block.level == 1 and not self.outline.paragraphs
            self.outline.heading(self.text(block), block.level or 1, top=opens_document)
        elif block.list:
            self._add_list(block.list)
        elif block.table:
            self._add_table(block.table)
        elif block.kind == "block_quote":
            self.add(block.blocks or [])
        elif block.kind == "code_block":
            self.outline.code(block.text or "")
        else:
            self.outline.extend([self.text(block)])

    def _add_list(self, listed: anydoc.List) -> None:
        for marker, blocks in _items(listed):
            if blocks and blocks[0].kind == "paragraph":
                text, blocks = self.text(blocks[0]), blocks[1:]
                self.outline.item(text, marker)
            for block in blocks:
                self._add(block)

    def _add_table(self, table: anydoc.Table) -> None:
        """Add a table's rows, or only its text if it merely places that on the page."""
        rows = [list(filter(None, (slot.cell for slot in row))) for row in table.grid]
        cells = [cell for row in rows for cell in row]
        holds_structure = any(block.kind == "table" for cell in cells for block in cell.blocks)
        if table.kind == "layout" or holds_structure or len(cells) == 1:
            self.add(block for cell in cells for block in cell.blocks)
            return
        grid = [[Cell(self._texts(cell.blocks), cell.col_span, cell.row_span) for cell in row] for row in rows]
        # anydoc guesses at a single header row, so only several are taken as stated.
        self.outline.table(Table(grid, table.header_rows if 1 < table.header_rows < len(rows) else None))

    def text(self, block: anydoc.Block) -> str:
        """A block as one line."""
        if listed := block.list:
            return " ".join(f"{marker} {self._texts(blocks)}" for marker, blocks in _items(listed))
        if block.kind == "math":
            return formula(block.text or "")
        if block.blocks:
            return self._texts(block.blocks)
        content = block.content or []
        if len(content) == 1 and content[0].kind == "image":
            return _description(content[0].alt or "")
        return block.text or "".join(map(self._inline, content))

    def _texts(self, blocks: Iterable[anydoc.Block]) -> str:
        return " ".join(map(self.text, blocks))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                text, style = inline.text or "", inline.style
                if style and style.strike:
                    return ""
                return text.translate(SUPERSCRIPTS) if style and style.italic and self._italics_raise else text
            case "link":
                return "".join(map(self._inline, inline.content or []))
            case "math":
                return formula(inline.text or "")
            case "checkbox":
                return "☒ " if inline.checked else "☐ "
            case "note_ref":
                self._due += self._notes.pop(inline.note_id or "", [])
        return " " if inline.kind in ("line_break", "image") else ""


def outline_of(data: bytes, kind: anydoc.Format, *, italics_raise: bool = True) -> Outline:
    """Read a whole file that has been edited as this module needs."""
    document = anydoc.to_document(data, kind)
    blocks = Blocks(document, italics_raise=italics_raise)
    blocks.add(document.blocks)
    return blocks.outline


def _items(listed: anydoc.List) -> Iterator[tuple[str, list[anydoc.Block]]]:
    """Each item's number as it is shown, and its blocks."""
    for number, item in enumerate(listed.items, listed.start):
        marker = "" if listed.marker == "bullet" else item.marker_label or f"{numeral(number, listed.marker)}."
        yield marker, item.blocks


def _description(alternative: str) -> str:
    """What the author wrote of a picture, unless it is a file's name or Office's own guess."""
    is_made_up = _FILE_NAME.fullmatch(alternative.strip()) or re.search("automatically generated|AI-gen", alternative)
    return "" if is_made_up or not alternative.strip() else f"Picture: {alternative}"
