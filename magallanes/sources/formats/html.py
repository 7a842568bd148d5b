"""A web page, reduced to its main text."""

import warnings
from typing import Any

from lxml import etree, html

from magallanes.sources.formats import Outline, Parsed
from magallanes.sources.formats.plain import decode
from magallanes.sources.formats.records import labelled
from magallanes.text import one_line

with warnings.catch_warnings(action="ignore"):  # it imports urllib3's optional SOCKS support, which complains
    import trafilatura

_FURNITURE = etree.XPath(
    "//title | //script | //style | //template | //svg | //nav | //footer | //aside | //button | //select"
    " | header[not(.//h1)] | .//*[@hidden or @role='navigation']"
    " | .//*[contains(translate(@style, ' ', ''), 'display:none')]"
    " | //sup[contains(@class, 'reference')] | //*[@class='mw-editsection']"
    " | //ol[@class='references'] | //*[@role='doc-bibliography']"
)
# trafilatura's names are listed beside HTML's, so that one walk reads both trees.
_HEADINGS = {"head", "h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "section", "article", "main", "header"),
    *("figure", "figcaption", "caption", "address", "details", "summary", "table", "tr", "td", "th", "hr"),
    *("list", "item", "quote", "row", "cell", *_HEADINGS),
}
_SUPERSCRIPTS = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")


def parse(data: bytes) -> Parsed:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    if (page := etree.fromstring(decode(data).encode(), parser)) is None:
        return "", []
    title = one_line(page.findtext(".//title") or "")
    # Without a <body> tag, libxml2 leaves the elements that are new in HTML5 inside <head>.
    etree.strip_tags(page, "head", "body")
    page.tag = "body"
    for element in _FURNITURE(page):
        element.drop_tree()
    for element in page.iter("sup"):  # 10<sup>6</sup> is not 106
        element.text = (element.text or "").translate(_SUPERSCRIPTS)
    # <title> often adds the site's name to the page's, and the first <h1> can be the site's alone.
    headings = [text for it in page.iter("h1") if (text := one_line(_text(it)))]
    title = next((it for it in headings if title.startswith(it)), title or "".join(headings[:1]))
    source = f"<html>{html.tostring(page, encoding='unicode')}</html>"
    main: Any = trafilatura.bare_extraction(source, include_comments=False, fast=True)
    outline = Outline()
    # Where it finds no article, trafilatura returns the page as one lump, without headings or tables.
    found = main is not None and len(main.body) > 1
    _walk(main.body if found else next(iter(page.xpath(".//main")), page), outline)
    return title, outline.paragraphs


def _text(element: Any) -> str:
    inner = (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
    return f" {inner} " if element.tag in _BLOCKS or element.tag in ("br", "lb") else inner


def _walk(element: Any, outline: Outline) -> None:
    if element.tag in _HEADINGS:
        outline.heading(_text(element), top=element.get("rend", element.tag) == "h1")
    elif element.tag == "table" and not element.xpath(".//table | .//h1 | .//h2 | .//head"):  # else it is layout
        outline.extend(map(_text, element.iter("caption")))
        outline.extend(labelled([_text(cell) for cell in row] for row in element.iter("tr", "row")))
    else:
        run = [element.text or ""]
        for child in element:
            if any(it.tag in _BLOCKS for it in child.iter()):
                outline.extend(["".join(run)])
                _walk(child, outline)
                run = []
            else:
                run.append(_text(child))
            run.append(child.tail or "")
        outline.extend(["".join(run)])
