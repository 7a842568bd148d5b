"""Word documents, with their tables, text boxes and notes, as they read with tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed, UnreadableError, check_expansion
from magallanes.sources.formats.records import WIDEST_CELL, labelled

_OLE = b"\xd0\xcf\x11\xe0"
_MARKS = {"tab": " ", "br": " ", "cr": " ", "p": " ", "noBreakHyphen": "-", "den": "/"}

_Notes = dict[tuple[str, str], Any]  # by kind ("footnote" or "endnote") and id


def parse(data: bytes) -> Parsed:
    """Read a .docx file's body in order, with each text box and note after the paragraph that holds it."""
    if data.startswith(_OLE):
        raise UnreadableError("it is encrypted or in the old .doc format; save it as .docx without a password")
    outline = Outline()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_expansion(sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")))
        styles = _styles(_part(archive, "styles"))
        notes: _Notes = {}
        for name in ("footnotes", "endnotes"):
            for note in _part(archive, name):
                notes[_name(note), _attribute(note, "id")] = note
        for name in ("document", "document2"):
            _walk(_part(archive, name), styles, notes, outline)
    return Parsed(outline.title, outline.paragraphs)


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    """One XML part of the archive, without deleted or hidden text. A missing part is an empty element."""
    path = f"word/{name}.xml"
    if path not in archive.namelist():
        return etree.Element("absent")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with archive.open(path) as file:
        root = etree.parse(file, parser).getroot()
    etree.strip_elements(root, "{*}Fallback", "{*}del", "{*}moveFrom", etree.Entity)
    for run in list(root.iter("{*}r")):
        if _is_hidden(run):
            run.clear()
        elif _value(run, "{*}rPr/{*}vertAlign") == "superscript":
            _raise_digits(run.iterfind("{*}t"))
    _raise_digits(root.iterfind(".//{*}sSup/{*}sup//{*}t"))  # in an equation
    return root


def _is_hidden(run: Any) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and _attribute(vanish, "val") not in ("0", "false")


def _raise_digits(elements: Iterable[Any]) -> None:
    for element in elements:
        element.text = (element.text or "").translate(SUPERSCRIPTS)


def _styles(part: Any) -> dict[str, str]:
    """Each style's name by its id. Any style in the document's outline is named as a heading.

    Ids are translated ("Ttulo1"), and names are not.
    """
    names = {}
    for style in part.iter("{*}style"):
        name = _value(style, "{*}name").lower()
        level = _value(style, "{*}pPr/{*}outlineLvl")
        if level not in ("", "9") and name != "title":
            name = f"heading {int(level) + 1}"
        names[_attribute(style, "styleId")] = name
    return names


def _name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def _attribute(element: Any, name: str) -> str:
    return next((str(value) for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _value(element: Any, path: str) -> str:
    found = element.find(path)
    return "" if found is None else _attribute(found, "val")


def _text(element: Any) -> str:
    parts = []
    for inner in element.iter():
        name = _name(inner)
        parts.append((inner.text or "") if name == "t" else _MARKS.get(name, ""))
    return "".join(parts)


def _children(element: Any, name: str) -> Any:
    """The children of this name, including those that a content control wraps."""
    return element.xpath(f"*[local-name()='{name}'] | *[local-name()='sdt']/*/*[local-name()='{name}']")


def _rows(table: Any) -> Iterator[list[str]]:
    """A table's rows, with every value under its own column. A cell merged downward is repeated in each row."""
    above: list[str] = []
    for row in _children(table, "tr"):
        skipped = int(_value(row, "{*}trPr/{*}gridBefore") or 0)
        cells = [""] * min(skipped, WIDEST_CELL)
        for cell in _children(row, "tc"):
            if _continues_cell_above(cell):
                cells.append(above[len(cells)] if len(cells) < len(above) else "")
            else:
                cells.append(_text(cell))
            width = int(_value(cell, "{*}tcPr/{*}gridSpan") or 1)
            cells += [""] * (min(width, WIDEST_CELL) - 1)
        yield cells
        above = cells


def _continues_cell_above(cell: Any) -> bool:
    merge = cell.find("{*}tcPr/{*}vMerge")
    return merge is not None and _attribute(merge, "val") != "restart"


def _walk(parent: Any, styles: dict[str, str], notes: _Notes, outline: Outline) -> None:
    """Add the paragraphs and tables under an element to the outline."""
    for element in parent:
        if _name(element) not in ("p", "tbl"):
            _walk(element, styles, notes, outline)
            continue
        asides = _take_asides(element, notes)
        style = styles.get(_value(element, "{*}pPr/{*}pStyle"), "")
        if _name(element) == "tbl":
            outline.extend(labelled(_rows(element)))
        elif style.startswith(("heading", "title")):
            opens_document = style == "heading 1" and not outline.paragraphs
            outline.heading(_text(element), top=style == "title" or opens_document)
        elif not style.startswith("toc "):
            outline.extend([_text(element)])
        for aside in asides:
            _walk(aside, styles, notes, outline)


def _take_asides(element: Any, notes: _Notes) -> list[Any]:
    """Remove and return an element's text boxes and notes, which are anchored in the middle of its sentences."""
    asides = list(element.iter("{*}txbxContent"))
    for box in asides:
        box.getparent().remove(box)
    for mark in element.iter("{*}footnoteReference", "{*}endnoteReference"):
        kind = _name(mark).removesuffix("Reference")
        asides.append(notes.pop((kind, _attribute(mark, "id")), []))
    return asides
