"""Word documents, with their tables, text boxes and notes, as they read with tracked changes accepted."""

import io
import zipfile
from typing import Any

from lxml import etree

from magallanes.sources.formats import Outline, Parsed, UnreadableError, check_expansion
from magallanes.sources.formats.records import labelled

_OLE = b"\xd0\xcf\x11\xe0"
_MARKS = {"tab": " ", "br": " ", "cr": " ", "p": " ", "noBreakHyphen": "-"}


def parse(data: bytes) -> Parsed:
    if data.startswith(_OLE):
        raise UnreadableError("it is encrypted or in the old .doc format; save it as .docx without a password")
    outline = Outline()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_expansion(sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")))
        # A style's id is translated ("Ttulo1"), and its name is not.
        styles = {
            style.xpath("string(@*[local-name()='styleId'])"): _value(style, "{*}name").lower()
            for style in _part(archive, "styles").iter("{*}style")
        }
        for name in ("document", "document2", "footnotes", "endnotes"):
            _walk(_part(archive, name), styles, outline)
    return outline.title, outline.paragraphs


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    if (path := f"word/{name}.xml") not in archive.namelist():
        return etree.Element("absent")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with archive.open(path) as file:
        root = etree.parse(file, parser).getroot()
    etree.strip_elements(root, "{*}Fallback", "{*}del", "{*}moveFrom", etree.Entity)
    return root


def _value(element: Any, path: str) -> str:
    found = element.find(path)
    return "" if found is None else str(found.xpath("string(@*[local-name()='val'])"))


def _text(element: Any) -> str:
    names = ((it, it.tag.rpartition("}")[2]) for it in element.iter())
    return "".join((it.text or "") if name == "t" else _MARKS.get(name, "") for it, name in names)


def _cells(row: Any) -> list[str]:
    """A merged cell is followed by blanks, so that the rest stay under their columns."""
    cells = []
    for cell in row.xpath("*[local-name()='tc'] | *[local-name()='sdt']/*/*[local-name()='tc']"):
        cells += [_text(cell), *[""] * (min(int(_value(cell, "{*}tcPr/{*}gridSpan") or 1), 64) - 1)]
    return cells


def _walk(parent: Any, styles: dict[str, str], outline: Outline) -> None:
    for element in parent:
        if element.tag.endswith("}tbl"):
            rows = element.xpath("*[local-name()='tr'] | *[local-name()='sdt']/*/*[local-name()='tr']")
            outline.extend(labelled(map(_cells, rows)))
        elif element.tag.endswith("}p"):
            style = styles.get(_value(element, "{*}pPr/{*}pStyle"), "")
            if style.startswith(("heading", "title")):
                first = style == "heading 1" and not outline.paragraphs
                outline.heading(_text(element), top=style == "title" or first)
            elif not style.startswith("toc "):
                outline.extend([_text(element)])
        else:
            _walk(element, styles, outline)
