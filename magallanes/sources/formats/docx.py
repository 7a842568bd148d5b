"""Word documents, with their tables, text boxes and notes, as they read with tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed, UnreadableError, check_expansion
from magallanes.sources.formats.records import WIDEST_CELL, labelled

_OLE = b"\xd0\xcf\x11\xe0"
_MARKS = {"tab": " ", "br": " ", "cr": " ", "p": " ", "noBreakHyphen": "-", "den": "/"}


def parse(data: bytes) -> Parsed:
    if data.startswith(_OLE):
        raise UnreadableError("it is encrypted or in the old .doc format; save it as .docx without a password")
    outline = Outline()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_expansion(sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")))
        styles = _styles(_part(archive, "styles"))
        parts = [_part(archive, name) for name in ("footnotes", "endnotes")]
        notes = {(_name(note), _attribute(note, "id")): note for part in parts for note in part}
        for name in ("document", "document2"):
            _walk(_part(archive, name), styles, notes, outline)
    return Parsed(outline.title, outline.paragraphs)


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    if (path := f"word/{name}.xml") not in archive.namelist():
        return etree.Element("absent")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with archive.open(path) as file:
        root = etree.parse(file, parser).getroot()
    etree.strip_elements(root, "{*}Fallback", "{*}del", "{*}moveFrom", etree.Entity)
    for run in list(root.iter("{*}r")):
        if (hidden := run.find("{*}rPr/{*}vanish")) is not None and _attribute(hidden, "val") not in ("0", "false"):
            run.clear()
        elif _value(run, "{*}rPr/{*}vertAlign") == "superscript":
            for text in run.iterfind("{*}t"):
                text.text = (text.text or "").translate(SUPERSCRIPTS)
    for text in root.iterfind(".//{*}sSup/{*}sup//{*}t"):  # in an equation
        text.text = (text.text or "").translate(SUPERSCRIPTS)
    return root


def _styles(part: Any) -> dict[str, str]:
    """By id, which is translated ("Ttulo1"), each style's name, which is not. Any style in the outline is a heading."""
    return {
        _attribute(style, "styleId"): f"heading {int(level) + 1}"
        if (level := _value(style, "{*}pPr/{*}outlineLvl")) not in ("", "9")
        and _value(style, "{*}name").lower() != "title"
        else _value(style, "{*}name").lower()
        for style in part.iter("{*}style")
    }


def _name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def _attribute(element: Any, name: str) -> str:
    return next((str(value) for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _value(element: Any, path: str) -> str:
    found = element.find(path)
    return "" if found is None else _attribute(found, "val")


def _text(element: Any) -> str:
    return "".join((it.text or "") if _name(it) == "t" else _MARKS.get(_name(it), "") for it in element.iter())


def _children(element: Any, name: str) -> Any:
    return element.xpath(f"*[local-name()='{name}'] | *[local-name()='sdt']/*/*[local-name()='{name}']")


def _rows(table: Any) -> Iterator[list[str]]:
    """Every value under its own column. A cell merged downward is repeated in each of its rows."""
    above: list[str] = []
    for row in _children(table, "tr"):
        cells = [""] * min(int(_value(row, "{*}trPr/{*}gridBefore") or 0), WIDEST_CELL)
        for cell in _children(row, "tc"):
            merged = cell.find("{*}tcPr/{*}vMerge") is not None and _value(cell, "{*}tcPr/{*}vMerge") != "restart"
            cells.append("".join(above[len(cells) :][:1]) if merged else _text(cell))
            cells += [""] * (min(int(_value(cell, "{*}tcPr/{*}gridSpan") or 1), WIDEST_CELL) - 1)
        yield (above := cells)


def _walk(parent: Any, styles: dict[str, str], notes: dict[tuple[str, str], Any], outline: Outline) -> None:
    for element in parent:
        if _name(element) not in ("p", "tbl"):
            _walk(element, styles, notes, outline)
            continue
        # A text box is anchored in the middle of a sentence. Like a note, it is read after the paragraph.
        asides = list(element.iter("{*}txbxContent"))
        for box in asides:
            box.getparent().remove(box)
        for mark in element.iter("{*}footnoteReference", "{*}endnoteReference"):
            asides.append(notes.pop((_name(mark).removesuffix("Reference"), _attribute(mark, "id")), []))
        style = styles.get(_value(element, "{*}pPr/{*}pStyle"), "")
        if _name(element) == "tbl":
            outline.extend(labelled(_rows(element)))
        elif style.startswith(("heading", "title")):
            first = style == "heading 1" and not outline.paragraphs
            outline.heading(_text(element), top=style == "title" or first)
        elif not style.startswith("toc "):
            outline.extend([_text(element)])
        for aside in asides:
            _walk(aside, styles, notes, outline)
