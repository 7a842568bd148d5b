"""A web page, reduced to its main text."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse, islice, zip_longest
from typing import Any

from lxml import etree, html

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed
from magallanes.sources.formats.records import WIDEST_CELL, labelled
from magallanes.text import clean, one_line

with warnings.catch_warnings(action="ignore"):  # it imports urllib3's optional SOCKS support, which complains
    import trafilatura

_NOT_CONTENT = etree.XPath(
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
    """Read a page's title and main text, with each row of a table as a paragraph."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = etree.fromstring(markup.encode(), parser)
    if page is None:
        return Parsed("", [])
    stated_title = one_line(page.findtext(".//title") or "")
    _simplify(page)
    title = _title(page, stated_title)
    outline = Outline()
    _walk(_main_text(page), outline)
    return Parsed(title, outline.paragraphs)


def _simplify(page: Any) -> None:
    """Drop what is not content, raise superscripts, and turn tables of data into paragraphs."""
    # Without a <body> tag, libxml2 leaves the elements that are new in HTML5 inside <head>.
    etree.strip_tags(page, "head", "body")
    page.tag = "body"
    for element in _NOT_CONTENT(page):
        element.drop_tree()
    for element in page.iter("sup"):
        element.text = (element.text or "").translate(SUPERSCRIPTS)
    for table in page.xpath(f"//table[not({_LAYOUT})]"):
        if not _is_menu(table):
            _flatten(table)


def _is_menu(table: Any) -> bool:
    """Whether a table is nearly all links, with no header of its own. trafilatura drops such a table."""
    if table.xpath(".//th[not(.//a)] and .//tr[2]/td[2]"):
        return False
    linked = sum(len(one_line(_text(link))) for link in table.iter("a"))
    return linked > 0.8 * len(one_line(_text(table)))


def _title(page: Any, stated: str) -> str:
    """The <h1> with which the stated title starts, or else that title, or else the first <h1>.

    <title> often adds the site's name to the page's, and the first <h1> can be the site's alone.
    """
    for element in page.iter("h1"):
        heading = one_line(_text(element))
        if heading and (not stated or stated.startswith(heading)):
            return heading
    return stated


def _main_text(page: Any) -> Any:
    """The element that holds the article: trafilatura's, or else <main>, or else the whole page."""
    source = f"<html>{html.tostring(page, encoding='unicode')}</html>"
    article: Any = trafilatura.bare_extraction(source, include_comments=False, fast=True)
    # Where it finds no article, trafilatura returns the page as one lump, without headings or tables.
    if article is not None and len(article.body) > 1:
        return article.body
    return next(iter(page.xpath(".//main")), page)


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
    """A table's rows as text, each with the names of its columns."""
    rows = [cells for row in table.iter("tr") if (cells := list(row.iter("td", "th")))]
    shapes = [[cell.tag for cell in row] for row in rows]
    if _is_infobox(shapes):
        for row in rows:
            yield ": ".join(_text(cell).strip().removesuffix(":") for cell in row)
        return
    start = 0
    while start < len(rows) and shapes[start] == ["th"]:  # a caption
        yield _text(rows[start][0])
        start += 1
    header_rows = 0
    while start + header_rows < len(rows) - 1 and "td" not in shapes[start + header_rows]:
        header_rows += 1
    grid = _grid(rows[start:], header_rows)
    header_columns = zip_longest(*islice(grid, header_rows), fillvalue="")
    names = [" ".join(dict.fromkeys(column)) for column in header_columns]
    yield from labelled(chain([names], grid))


def _is_infobox(shapes: list[list[str]]) -> bool:
    """Whether each row is a name beside its value."""
    return ["th", "td"] in shapes and ["th", "th"] not in shapes and max(map(len, shapes)) == 2


@dataclass(frozen=True, slots=True)
class _Cell:
    text: str
    last_row: int  # the last that it covers


def _grid(rows: list[list[Any]], header_rows: int) -> Iterator[list[str]]:
    """The rows, with every value under its own column. A cell is repeated downward, and in the header sideways too."""
    latest: dict[int, _Cell] = {}  # by column
    for number, cells in enumerate(rows):
        row = {column: above.text for column, above in latest.items() if number <= above.last_row}
        free_columns = filterfalse(row.__contains__, range(_MOST_COLUMNS))
        for cell in cells:
            text = one_line(_text(cell))
            for column in islice(free_columns, min(_span(cell, "colspan"), WIDEST_CELL)):
                row[column] = text
                latest[column] = _Cell(text, number + _span(cell, "rowspan") - 1)
                if number >= header_rows:
                    text = ""
        yield [row.get(column, "") for column in range(max(row) + 1)]


def _span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "")
    return max(int(value[:5]), 1) if value.isdecimal() else 1


def _walk(element: Any, outline: Outline) -> None:
    """Add an element's headings and paragraphs to the outline. Text between two blocks is a paragraph too."""
    if element.tag in _HEADINGS:
        outline.heading(_text(element), top=element.get("rend", element.tag) == "h1")
        return
    inline = [element.text or ""]
    for child in element:
        if any(inner.tag in _BLOCKS for inner in child.iter()):
            outline.extend(["".join(inline)])
            _walk(child, outline)
            inline = []
        else:
            inline.append(_text(child))
        inline.append(child.tail or "")
    outline.extend(["".join(inline)])
