"""Slides of PowerPoint and OpenDocument, with their speaker's notes and without hidden slides.

anydoc does not say where a slide ends, so a text box with the slide's number is put at the end of each.
"""

from typing import Any

import anydoc
from lxml import etree

from magallanes.sources.formats import Parsed
from magallanes.sources.formats.office import opendocument
from magallanes.sources.formats.office.blocks import Blocks
from magallanes.sources.formats.office.containers import Package, Part, attribute
from magallanes.sources.formats.office.opendocument import TEXT

NOTES = "Speaker's notes"

_MARK = "\u2063end of slide "
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_DRAWING_ML = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def parse_pptx(package: Package) -> Parsed:
    """Read a .pptx file, with the tables and charts on its slides."""
    main = package.part_of_kind("officeDocument") or "ppt/presentation.xml"
    related = package.related(main)
    for number, entry in enumerate(package.edit(main).findall("{*}sldIdLst/{*}sldId"), 1):
        link = next((value for key, value in entry.items() if key.endswith("}id")), "")
        name = related.get(link, Part()).name
        slide = package.edit(name)
        shapes = slide.find("{*}cSld/{*}spTree")
        if shapes is None or slide.get("show") in ("0", "false"):
            entry.getparent().remove(entry)
            continue
        _mark_end(shapes, number)
        _mark_runs(package, name)
        for kind, part in package.related(name).values():
            if kind in ("notesSlide", "diagramData", "chart"):
                _mark_runs(package, part)
    if package.edit(main).find("{*}sldIdLst/{*}sldId") is None:  # which anydoc takes for damage
        return Parsed("", [])
    return _read(anydoc.to_document(package.zipped(), "pptx"))


def _mark_end(shapes: Any, number: int) -> None:
    namespace = shapes.tag.removesuffix("spTree")
    box = etree.SubElement(etree.SubElement(shapes, f"{namespace}sp"), f"{namespace}txBody")
    run = etree.SubElement(etree.SubElement(box, f"{_DRAWING_ML}p"), f"{_DRAWING_ML}r")
    etree.SubElement(run, f"{_DRAWING_ML}t").text = f"{_MARK}{number}"


def _mark_runs(package: Package, name: str) -> None:
    """Edit a slide as `blocks` needs, and empty its hidden shapes. No run takes italics from its master."""
    root = package.edit(name)
    for properties in list(root.iter("{*}cNvPr")):
        if properties.get("hidden") in ("1", "true"):
            properties.getparent().getparent().clear()
    for run in root.iter("{*}r", "{*}fld"):
        if run.find("{*}rPr") is None:
            run.insert(0, etree.Element(f"{_DRAWING_ML}rPr"))
        properties = run.find("{*}rPr")
        properties.set("i", "0" if properties.get("baseline", "0").startswith(("0", "-")) else "1")


def parse_odp(package: Package) -> Parsed:
    """Read an OpenDocument presentation."""
    opendocument.mark_styles(package)
    content = package.edit("content.xml")
    hidden = {
        attribute(style, "name")
        for style in content.iter("{*}style")
        if attribute(style.find("{*}drawing-page-properties"), "visibility") == "hidden"
    }
    for number, slide in enumerate(content.findall("{*}body/{*}presentation/{*}page"), 1):
        if attribute(slide, "style-name") in hidden:
            slide.clear()
        box = etree.SubElement(etree.SubElement(slide, f"{_DRAW}frame"), f"{_DRAW}text-box")
        etree.SubElement(box, f"{TEXT}p").text = f"{_MARK}{number}"
    return _read(anydoc.to_document(package.zipped(), "odp"))


def _read(document: anydoc.Document) -> Parsed:
    """Add each slide once its number is known. Its notes are the quotation after its mark."""
    blocks = Blocks(document)
    outline, title = blocks.outline, ""
    slide: list[anydoc.Block] = []
    for block in document.blocks:
        text = blocks.text(block) if block.kind in ("paragraph", "list") else ""
        if _MARK in text:
            outline.close()
            outline.place = f"slide {text.rpartition(_MARK)[2]}"
            slide.sort(key=lambda block: block.kind != "heading")  # a title may be drawn last
            if outline.place == "slide 1" and slide and slide[0].kind == "heading":
                title = blocks.text(slide[0])
            blocks.add(slide)
            slide = []
        elif block.kind == "block_quote" and not slide:
            outline.heading(NOTES, 7)
            blocks.add(block.blocks or [])
        else:
            slide.append(block)
    return outline.parsed(title)
