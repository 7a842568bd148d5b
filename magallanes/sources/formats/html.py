"""A web page, reduced to its main text."""

import warnings
from collections.abc import Iterator
from itertools import chain, filterfalse, islice, takewhile, zip_longest
from typing import Any

from lxml import etree, html

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed
from magallanes.sources.formats.records import WIDEST_CELL, labelled
from magallanes.text import clean, one_line

with warnings.catch_warnings(action="ignore"):  # it imports urllib3's optional SOCKS support, which complains
    import trafilatura

_FURNITURE = etree.XPath(
    "//title | //script | //style | //template | //svg | //nav | //footer | //aside | //button | //select"
    " | header[not(.//h1)] | .//*[@hidden or @role='navigation']"
    " | .//*[contains(translate(@style, ' ', ''), 'display:none')]"
    " | //sup[contains(@class, 'reference')] | //*[@class='mw-editsection']"
    " | //ol[@class='references'] | //*[@role='doc-bibliography']"
)
_MOST_COLUMNS = 500
_LAYOUT = ".//table | .//h1 | .//h2"  # what a table of data does not hold
# trafilatura's names are listed beside HTML's, so that one walk reads both trees.
_HEADINGS = {"head", "h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "section", "article", "main", "header"),
    *("figure", "figcaption", "caption", "address", "details", "summary", "table", "tr", "td", "th", "hr"),
    *("list", "item", "quote", "row", "cell", *_HEADINGS),
}


def parse(markup: str) -> Parsed:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    if (page := etree.fromstring(markup.encode(), parser)) is None:
        return Parsed("", [])
    title = one_line(page.findtext(".//title") or "")
    # Without a <body> tag, libxml2 leaves the elements that are new in HTML5 inside <head>.
    etree.strip_tags(page, "head", "body")
    page.tag = "body"
    for element in _FURNITURE(page):
        element.drop_tree()
    for element in page.iter("sup"):
        element.text = (element.text or "").translate(SUPERSCRIPTS)
    for table in page.xpath(f"//table[not({_LAYOUT})]"):
        links = sum(len(one_line(_text(it))) for it in table.iter("a"))
        if table.xpath(".//th[not(.//a)] and .//tr[2]/td[2]") or links <= 0.8 * len(one_line(_text(table))):
            _flatten(table)  # else it is a menu, for trafilatura to drop
    # <title> often adds the site's name to the page's, and the first <h1> can be the site's alone.
    headings = [text for it in page.iter("h1") if (text := one_line(_text(it)))]
    title = next((it for it in headings if title.startswith(it)), title or "".join(headings[:1]))
    source = f"<html>{html.tostring(page, encoding='unicode')}</html>"
    main: Any = trafilatura.bare_extraction(source, include_comments=False, fast=True)
    outline = Outline()
    # Where it finds no article, trafilatura returns the page as one lump, without headings or tables.
    found = main is not None and len(main.body) > 1
    _walk(main.body if found else next(iter(page.xpath(".//main")), page), outline)
    return Parsed(title, outline.paragraphs)


def _text(element: Any) -> str:
    inner = (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
    return f" {inner} " if element.tag in _BLOCKS or element.tag in ("br", "lb") else inner


def _flatten(table: Any) -> None:
    """Rewrite rows as paragraphs, before trafilatura forgets which cells were merged."""
    outline = Outline()
    outline.extend(chain(map(_text, table.iter("caption")), _records(table)))
    table.clear(keep_tail=True)
    table.tag = "div"
    for paragraph in outline.paragraphs:
        etree.SubElement(table, "p").text = clean(paragraph.text)


def _records(table: Any) -> Iterator[str]:
    rows = [cells for row in table.iter("tr") if (cells := list(row.iter("td", "th")))]
    shapes = [[cell.tag for cell in row] for row in rows]
    if ["th", "td"] in shapes and ["th", "th"] not in shapes and max(map(len, shapes)) == 2:  # an infobox
        return (": ".join(_text(cell).strip().removesuffix(":") for cell in row) for row in rows)
    captions = sum(1 for _ in takewhile(lambda shape: shape == ["th"], shapes))
    depth = sum(1 for _ in takewhile(lambda shape: "td" not in shape, shapes[captions:-1]))
    grid = _grid(rows[captions:], depth)
    names = [" ".join(dict.fromkeys(column)) for column in zip_longest(*islice(grid, depth), fillvalue="")]
    return chain((_text(row[0]) for row in rows[:captions]), labelled(chain([names], grid)))


def _grid(rows: list[list[Any]], depth: int) -> Iterator[list[str]]:
    """Every value under its own column. A cell is repeated downward, and in the header sideways too."""

    def span(cell: Any, name: str) -> int:
        return max(int(value[:5]), 1) if (value := cell.get(name, "")).isdecimal() else 1

    hanging: dict[int, tuple[str, int]] = {}  # by column: a text from above, and the last row it covers
    for number, cells in enumerate(rows):
        row = {column: text for column, (text, last) in hanging.items() if number <= last}
        free = filterfalse(row.__contains__, range(_MOST_COLUMNS))
        for cell in cells:
            for place, column in enumerate(islice(free, min(span(cell, "colspan"), WIDEST_CELL))):
                row[column] = "" if place and number >= depth else one_line(_text(cell))
                hanging[column] = (row[column], number + span(cell, "rowspan") - 1)
        yield [row.get(column, "") for column in range(max(row) + 1)]


def _walk(element: Any, outline: Outline) -> None:
    if element.tag in _HEADINGS:
        outline.heading(_text(element), top=element.get("rend", element.tag) == "h1")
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
