"""Sentences in a Word file: their runs of one direction, and the footnotes for which python-docx has no API."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import regex
from docx.document import Document
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.parts.story import StoryPart
from docx.shared import Pt
from docx.text.paragraph import Paragraph
from docx.text.run import Run

from magallanes.report.model import Citation
from magallanes.report.paper import LEFT_TO_RIGHT, RIGHT_TO_LEFT, east_asian_language, is_right_to_left
from magallanes.report.printed import Sentence, Words, particulars, quotation
from magallanes.text import clean, one_line

# By whether a text runs from right to left, the stretches in it that run the other way.
_AGAINST = {
    False: regex.compile(rf"({RIGHT_TO_LEFT}(?:\P{{Bidi_Class=L}}*{RIGHT_TO_LEFT})?\p{{M}}*)"),
    True: regex.compile(rf"({LEFT_TO_RIGHT}(?:[^{RIGHT_TO_LEFT[1:]}*{LEFT_TO_RIGHT})?\d*)"),
}
_LOCALES = {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}
_STYLES = {"inference": "Inference", None: "Unsupported"}
# What follows `bidi` among a paragraph's properties. Word refuses a file that has them in another order.
_AFTER_BIDI = ("w:spacing", "w:ind", "w:jc", "w:rPr", "w:sectPr")


@dataclass(frozen=True)
class Look:
    style: str | None = None
    bold: bool = False
    size: float | None = None  # points


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """An element of Word's namespace."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def styled(paragraph: Paragraph, style: str, right_to_left: bool = False) -> Paragraph:
    """Set a style by its id. By name, python-docx would search for it each time."""
    properties = paragraph._p.get_or_add_pPr()
    properties.style = style
    if right_to_left:
        properties.insert_element_before(element("bidi"), *_AFTER_BIDI)
    return paragraph


def add_words(paragraph: Paragraph, words: list[Words], look: Look = Look()) -> None:
    whole = "".join(piece.text for piece in words)
    language, mostly_right_to_left = east_asian_language(whole), is_right_to_left(whole)
    for text, is_code in words:
        for stretch, right_to_left in _by_direction(clean(text), mostly_right_to_left and not is_code):
            run = _add_run(paragraph, stretch, look, right_to_left)
            if is_code:
                run.font.name = "Courier New"
            if language:
                run._r.get_or_add_rPr().append(element("lang", eastAsia=_LOCALES[language]))


def field(instruction: str, *result: Any) -> Any:
    return element("fldSimple", *result, instr=instruction)


class Footnotes:
    """A document's footnotes. Word numbers them itself, in the order of their marks."""

    def __init__(self, document: Document, citations: list[Citation]) -> None:
        separators = [
            element("footnote", element("p", element("r", element(kind))), type=kind, id=number)
            for number, kind in ((-1, "separator"), (0, "continuationSeparator"))
        ]
        name, package = PackURI("/word/footnotes.xml"), document.part.package
        self._part = StoryPart(name, CONTENT_TYPE.WML_FOOTNOTES, element("footnotes", *separators), package)
        document.part.relate_to(self._part, RELATIONSHIP_TYPE.FOOTNOTES)
        self._unwritten = dict(enumerate(citations, 1))

    def add_sentence(self, paragraph: Paragraph, sentence: Sentence, size: float | None = None) -> None:
        """Add a sentence with its marks."""
        look = Look(_STYLES.get(sentence.kind), sentence.strong, size)
        add_words(paragraph, [*sentence.words, Words(sentence.mark)], look)
        right_to_left = is_right_to_left(sentence.text)
        for position, number in enumerate(sentence.notes):
            raised = Look("FootnoteReference", size=size)
            if position:
                _add_run(paragraph, ",", raised, right_to_left)
            self._mark(_add_run(paragraph, "", raised, right_to_left), number)
        for warning in sentence.warnings:
            add_words(paragraph, [Words(f" ({warning})")], replace(look, style="Warning", bold=False))

    def _mark(self, run: Run, number: int) -> None:
        """A note's first mark is its footnote. A later one is a cross-reference, so it keeps the number."""
        bookmark = f"_Ref{number:09}"
        if citation := self._unwritten.pop(number, None):
            run._r.append(element("footnoteReference", id=number))
            run._r.addprevious(element("bookmarkStart", id=number, name=bookmark))
            run._r.addnext(element("bookmarkEnd", id=number))
            self._write(citation, number)
        else:
            run.text, reference = str(number), field(rf"NOTEREF {bookmark} \f \h")
            run._r.addprevious(reference)
            reference.append(run._r)

    def _write(self, citation: Citation, number: int) -> None:
        note = element("footnote", id=number)
        self._part.element.append(note)
        paragraph = self._add_paragraph(note)
        _add_run(paragraph, "", Look("FootnoteReference"))._r.append(element("footnoteRef"))
        paragraph.add_run(" ")
        if citation.url:
            address = quote(clean(citation.url), safe="/:?#[]@!$&'()*+,;=%")
            link = element("hyperlink", _add_run(paragraph, one_line(clean(citation.source)), Look("Hyperlink"))._r)
            link.set(qn("r:id"), self._part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
            paragraph._p.append(link)
        else:
            add_words(paragraph, [Words(one_line(citation.source))], Look("Source"))
        add_words(paragraph, [Words(f"{particulars(citation)}: ")], Look("Source"))
        if is_right_to_left(citation.quote):
            paragraph = self._add_paragraph(note, right_to_left=True)
        add_words(paragraph, [Words("“"), *quotation(citation), Words("”")])

    def _add_paragraph(self, note: Any, right_to_left: bool = False) -> Paragraph:
        note.append(element("p"))
        return styled(Paragraph(note[-1], self._part), "FootnoteText", right_to_left)


def _by_direction(text: str, right_to_left: bool) -> Iterator[tuple[str, bool]]:
    """Split a text where its direction changes, since Word goes by what each run says of itself."""
    for position, stretch in enumerate(_AGAINST[right_to_left].split(text)):
        if stretch:
            yield stretch, right_to_left != (position % 2 == 1)


def _add_run(paragraph: Paragraph, text: str, look: Look, right_to_left: bool = False) -> Run:
    run = paragraph.add_run(text)
    if look.style:
        run._r.style = look.style
    if look.bold:
        run.font.bold = run.font.cs_bold = True
    if look.size:
        run.font.size = Pt(look.size)
        run._r.get_or_add_rPr().append(element("szCs", val=round(2 * look.size)))
    if right_to_left:
        run.font.rtl = True
    return run
