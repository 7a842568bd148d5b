"""Text documents: Word 2007 and later, RTF and OpenDocument, as they read with tracked changes accepted."""

import re
from dataclasses import replace
from typing import Any

from lxml import etree

from magallanes.sources.formats import SUPERSCRIPTS, Parsed
from magallanes.sources.formats.office import opendocument
from magallanes.sources.formats.office.blocks import outline_of
from magallanes.sources.formats.office.containers import Package, attribute, name_of
from magallanes.sources.formats.properties import details_of, stated_title

# An escaped sign is matched too, so that the "i" after a written backslash is left alone.
_RTF_WORD = re.compile(rb"\\(?:[^a-z]|(i|v|deleted|super|sub|nosupersub|up)(?![a-zA-Z])(-?\d*))")
_RTF_MARKS = {b"i": b"\\ul", b"v": b"\\strike", b"deleted": b"\\strike", b"super": b"\\i", b"up": b"\\i"}

_FIRST_MARKS = {"tab": " ", "br": " ", "cr": " ", "p": " ", "noBreakHyphen": "-", "den": "/"}
_IN_POWER = etree.XPath("ancestor::*[local-name()='sup'][parent::*[local-name()='sSup']]")


def parse_docx(package: Package) -> Parsed:
    """Read the body with its automatic numbers, equations, text boxes and notes."""
    main = package.part_of_kind("officeDocument") or "word/document.xml"
    parts = [package.part_of_kind(kind, main) or f"word/{kind}.xml" for kind in ("styles", "footnotes", "endnotes")]
    for name in (main, *parts):
        _mark_runs(package.edit(name))
    _drop_contents(package.edit(main), package.edit(parts[0]))
    return outline_of(package.zipped(), "docx").parsed()


def _mark_runs(root: Any) -> None:
    """Edit a part's runs and styles as `blocks` needs."""
    etree.strip_elements(root, "{*}i", "{*}iCs", "{*}rPrChange")
    for mark in root.iter("{*}vanish", "{*}vertAlign"):
        namespace = mark.tag.removesuffix(name_of(mark))
        if name_of(mark) == "vanish":
            if attribute(mark, "val") not in ("0", "false", "off"):  # or it would undo a strike-through
                etree.strip_elements(mark.getparent(), "{*}strike", "{*}dstrike")
            mark.tag = f"{namespace}strike"
        else:
            mark.tag = f"{namespace}i"
            mark.set(f"{namespace}val", str(int(attribute(mark, "val") == "superscript")))


def _drop_contents(body: Any, styles: Any) -> None:
    """Remove the lines of a table of contents. A style's id is translated ("TDC1"), and its name is not."""
    of_contents = {
        attribute(style, "styleId")
        for style in styles.iter("{*}style")
        if attribute(style.find("{*}name"), "val").lower().startswith("toc ")
    }
    for style in list(body.iterfind(".//{*}p/{*}pPr/{*}pStyle")):
        if attribute(style, "val") in of_contents:
            etree.strip_elements(style.getparent().getparent(), "{*}t", "{*}tab")


def as_first_read(data: bytes) -> str:
    """A .docx file's text as earlier releases quoted it: with struck text, and equations without brackets."""
    package = Package(data)
    parts = []
    for name in ("document", "footnotes", "endnotes"):
        root = package.xml(f"word/{name}.xml")
        etree.strip_elements(root, "{*}Fallback", "{*}del", "{*}moveFrom")
        for element in root.iter("{*}t", *(f"{{*}}{mark}" for mark in _FIRST_MARKS)):
            run = element.getparent()
            is_raised = attribute(run.find("{*}rPr/{*}vertAlign"), "val") == "superscript" or _IN_POWER(element)
            text = _FIRST_MARKS.get(name_of(element)) or element.text or ""
            parts.append(text.translate(SUPERSCRIPTS) if is_raised else text)
    return "".join(parts)


def parse_odt(package: Package) -> Parsed:
    """Read an OpenDocument text."""
    opendocument.mark_styles(package)
    return outline_of(package.zipped(), "odt").parsed()


def parse_rtf(data: bytes) -> Parsed:
    """Read an RTF file, and the properties that it gives in plain letters."""
    parsed = outline_of(_RTF_WORD.sub(_rtf_mark, data), "rtf").parsed()

    def stated(word: bytes) -> str:
        found = re.search(rb"\{\\%s ([ -\[\]-z]{1,300})\}" % word, data)
        return found[1].decode() if found else ""

    saved = re.search(rb"\\revtim\\yr(\d{4})\\mo(\d\d?)\\dy(\d\d?)", data)
    details = details_of([stated(b"author")], b"-".join(saved.groups()).decode() if saved else "")
    return replace(parsed, title=parsed.title or stated_title(stated(b"title")), details=details)


def _rtf_mark(word: re.Match[bytes]) -> bytes:
    """A control word as `blocks` needs it."""
    if not word[1]:
        return word[0]
    return _RTF_MARKS[word[1]] + word[2] if word[1] in _RTF_MARKS else b"\\i0"
