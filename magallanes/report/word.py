"""The report as a Word file."""

import zipfile
from datetime import datetime
from importlib.resources import files
from io import BytesIO

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENTATION
from docx.enum.table import WD_TABLE_DIRECTION
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.shared import Pt
from docx.text.paragraph import Paragraph as WordParagraph

from magallanes.report import paper
from magallanes.report.layout import Block, Code, Heading, Listing, Paragraph, Table
from magallanes.report.model import Claim, Report
from magallanes.report.paper import is_right_to_left, text_of
from magallanes.report.phrases import Ending
from magallanes.report.printed import Part, Printed, Words
from magallanes.report.word_text import Footnotes, Look, add_words, element, field, styled
from magallanes.text import clean, clip, one_line

_WORD_NAMESPACE = "http://schemas.microsoft.com/office/word"
_LONGEST_PROPERTY = 255  # characters
_LINES_KEPT = 12  # a taller row may be split between pages, since Word cuts off one that fits on none
_INDENT, _DEEPEST = 360, 8  # of a list, in twentieths of a point; and its level


def render(report: Report) -> bytes:
    printed, document = Printed.of(report), _empty_document(report)
    writer = _Writer(document, printed)
    writer.line(report.title, "Title")
    writer.line(printed.credits, "Credits")
    for part in printed.parts:
        writer.part(part)
    writer.closing(printed.closing)
    return _saved(document)


class _Writer:
    def __init__(self, document: Document, printed: Printed) -> None:
        self._document, self._printed = document, printed
        self._footnotes = Footnotes(document, list(printed.numbers))
        self._numbering = document.part.numbering_part.element
        self._is_landscape = False

    def line(self, text: str, style: str) -> None:
        add_words(self._paragraph(style, is_right_to_left(text)), [Words(one_line(text))])

    def part(self, part: Part) -> None:
        self._turn_page(paper.is_landscape(part))
        if part.title:
            self.line(part.title, "Heading1")
        for block in part.blocks:
            self._block(block)
        for remark in part.remarks:
            self.line(remark, "Remark")

    def closing(self, endings: list[Ending]) -> None:
        self._turn_page(landscape=False)
        self._paragraph("Rule")
        for ending in endings:
            if ending.lines:
                self.line(ending.title, "ClosingHeading")
                bullets = self._new_list(None, depth=0)
                for line in ending.lines:
                    paragraph = self._paragraph("ClosingText")  # from left to right, whatever a title's script
                    add_words(paragraph, [Words(one_line(line))])
                    _enlist(paragraph, bullets, depth=0)
            else:
                paragraph = self._paragraph("ClosingText")
                add_words(paragraph, [Words(f"{ending.title}: ")], Look(bold=True))
                add_words(paragraph, [Words(ending.otherwise)])

    def _block(self, block: Block) -> None:
        match block:
            case Paragraph(claims) | Heading(claims):
                style = "Heading2" if isinstance(block, Heading) else "Normal"
                self._prose(self._paragraph(style, is_right_to_left(text_of(claims))), claims)
            case Code(claim):
                self._paragraph("Code").add_run(clean(claim.text).expandtabs(4))
                self._prose(self._paragraph("Remark"), [claim])
            case Listing():
                self._list(block, depth=0)
            case Table():
                self._table(block)

    def _list(self, listing: Listing, depth: int) -> None:
        numbering = self._new_list(listing.start, depth)
        right_to_left = is_right_to_left(text_of([claim for item in listing.items for claim in item.claims]))
        for item in listing.items:
            paragraph = self._paragraph("ListParagraph", right_to_left)
            _enlist(paragraph, numbering, depth)
            self._prose(paragraph, item.claims)
            for inner in item.lists:
                self._list(inner, min(depth + 1, _DEEPEST))

    def _new_list(self, start: int | None, depth: int) -> int:
        """Define a list of its own, so that its numbers go on from no other's, and return its id."""
        number = len(self._numbering) // 2 + 1
        levels = [_level(start, level) for level in range(depth + 1)]
        self._numbering.insert(number - 1, element("abstractNum", *levels, abstractNumId=number))
        self._numbering.append(element("num", element("abstractNumId", val=number), numId=number))
        return number

    def _table(self, block: Table) -> None:
        fit = paper.fit(block)
        right_to_left = is_right_to_left(text_of([claim for row in block.rows for cell in row for claim in cell]))
        table = self._document.add_table(0, len(fit.columns))
        table._tbl.tblStyle_val, table.autofit = "ReportTable", False
        if right_to_left:
            table.table_direction = WD_TABLE_DIRECTION.RTL
        for added, column in zip(table.columns, fit.columns, strict=True):
            added.width = Pt(column.width)
        for position, cells in enumerate(block.rows):
            row = table.add_row()
            in_columns = zip(cells, fit.columns, strict=False)
            if all(len(text_of(cell)) < _LINES_KEPT * column.letters for cell, column in in_columns):
                row._tr.get_or_add_trPr().append(element("cantSplit"))
            if not position and not any(claim.citations for cell in cells for claim in cell):
                row._tr.get_or_add_trPr().append(element("tblHeader"))  # a header that repeats can hold no footnote
            for cell, claims, column in zip(row.cells, cells, fit.columns, strict=False):
                paragraph = styled(cell.paragraphs[0], "TableText" if position else "TableHeading", right_to_left)
                if column.has_figures:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                self._prose(paragraph, claims, fit.size)
        self._paragraph("Gap")

    def _prose(self, paragraph: WordParagraph, claims: list[Claim], size: float | None = None) -> None:
        for position, claim in enumerate(claims):
            if position:
                add_words(paragraph, [Words(" ")], Look(size=size))
            self._footnotes.add_sentence(paragraph, self._printed.sentence(claim), size)

    def _paragraph(self, style: str, right_to_left: bool = False) -> WordParagraph:
        return styled(self._document.add_paragraph(), style, right_to_left)

    def _turn_page(self, landscape: bool) -> None:
        if landscape != self._is_landscape:
            section, self._is_landscape = self._document.add_section(), landscape
            section.orientation = WD_ORIENTATION.LANDSCAPE if landscape else WD_ORIENTATION.PORTRAIT
            section.page_width, section.page_height = section.page_height, section.page_width


def _level(start: int | None, depth: int) -> object:
    return element(
        "lvl",
        element("start", val=1 if start is None else start),
        element("numFmt", val="bullet" if start is None else "decimal"),
        element("lvlText", val="•–"[depth % 2] if start is None else f"%{depth + 1}."),
        element("lvlJc", val="left"),
        element("pPr", element("ind", left=_INDENT * (depth + 1) + _INDENT // 3, hanging=_INDENT)),
        ilvl=depth,
    )


def _enlist(paragraph: WordParagraph, numbering: int, depth: int) -> None:
    properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
    properties.extend([element("ilvl", val=depth), element("numId", val=numbering)])


def _empty_document(report: Report) -> Document:
    """python-docx's template with our styles, page and properties in place of its own."""
    document = docx.Document()
    for owner in (document.part, document.part.package):
        for key, relation in list(owner.rels.items()):
            if relation.reltype == RELATIONSHIP_TYPE.THUMBNAIL or relation.reltype.endswith("stylesWithEffects"):
                del owner.rels[key]
    styles = parse_xml(files(__package__).joinpath("word_styles.xml").read_bytes())
    styles.find(f".//{qn('w:lang')}").set(qn("w:val"), clean(report.language))
    document.styles.element[:] = list(styles)
    document.part.numbering_part.element[:] = []
    document.settings.element[:] = [
        element("footnotePr", element("footnote", id=-1), element("footnote", id=0)),
        element("compat", element("compatSetting", name="compatibilityMode", uri=_WORD_NAMESPACE, val=15)),
    ]

    [section] = document.sections
    section.page_width, section.page_height = Pt(paper.SHORT_SIDE), Pt(paper.LONG_SIDE)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Pt(paper.MARGIN)
    footer = section.footer.paragraphs[0]
    footer._p.append(field("PAGE", footer.add_run("1")._r))

    properties = document.core_properties
    properties._element[:] = []
    properties.title, properties.author = clip(one_line(clean(report.title)), _LONGEST_PROPERTY), "Magallanes"
    if report.origin:
        properties.created = properties.modified = datetime.fromisoformat(report.origin.day)
    return document


def _saved(document: Document) -> bytes:
    """The file, without the time of day that python-docx gives each of its parts."""
    stamped, timeless = BytesIO(), BytesIO()
    document.save(stamped)
    with zipfile.ZipFile(stamped) as source, zipfile.ZipFile(timeless, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return timeless.getvalue()
