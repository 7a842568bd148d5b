"""The headings, paragraphs, items, code and tables in a tree of HTML elements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from magallanes.sources.formats import as_code
from magallanes.sources.formats.headers import is_figure
from magallanes.sources.formats.numerals import numeral
from magallanes.sources.formats.plain import unwrapped
from magallanes.sources.formats.tables import Cell, Table
from magallanes.text import one_line

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "section", "article", "main", "header"),
    *("figure", "figcaption", "caption", "address", "details", "summary", "table", "tr", "td", "th", "hr", "form"),
    *("fieldset", "legend", "center", "thead", "tbody", "tfoot", *_HEADINGS),
}
_LAYOUT = ".//table | .//h1 | .//h2 | .//pre"  # what a table of data does not hold
_LIST_TYPES = {"a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}
_BOLD = re.compile(r"font-weight: *(?:bold|[6-9]00)|font: *bold")
_TERM_LEVEL = 7  # of a term that heads its description, below all headings


@dataclass(frozen=True)
class Block:
    type: Literal["heading", "end", "paragraph", "item", "code", "table"]  # "end" closes the headings of its level
    text: str
    element: Any  # that holds it
    level: int = 0
    marker: str = ""
    linked: int = 0  # characters of it that are in links
    table: Table | None = None


def blocks(element: Any) -> Iterator[Block]:
    """An element's blocks, in order."""
    if element.tag in _HEADINGS:
        yield Block("heading", one_line(text_of(element)).replace("`", "").rstrip("¶ "), element, int(element.tag[1]))
    elif element.tag == "pre":
        yield Block("code", _code(element), element)
    elif element.tag == "table" and _holds_data(element):
        yield Block("table", one_line(text_of(element)), element, linked=_linked(element), table=_table(element))
    elif element.tag in ("ol", "ul"):
        yield from _items(element)
    elif element.tag == "dl":
        yield from _terms(element)
    else:
        yield from _contents(element)


def text_of(element: Any) -> str:
    """An element's text. Only a <br> breaks a line."""
    if element.tag == "br":
        return "\n"
    inner = _spaced(element.text) + "".join(text_of(child) + _spaced(child.tail) for child in element)
    if element.tag in ("code", "kbd", "samp", "tt"):
        return as_code(inner)
    return f" {inner} " if element.tag in _BLOCKS else inner


def is_bold(element: Any) -> bool:
    """Whether all of an element's text is bold."""
    if element.tag in ("b", "strong", "th") or _BOLD.search(element.get("style", "")):
        return True
    filled = [child for child in element if child.text_content().strip()]
    own = (element.text or "") + "".join(child.tail or "" for child in element)
    return bool(filled) and not own.strip() and all(map(is_bold, filled))


def _spaced(text: str | None) -> str:
    return text.replace("\n", " ") if text else ""


def _linked(element: Any) -> int:
    return sum(len(one_line(link.text_content())) for link in element.iter("a") if link.get("href") is not None)


def _code(element: Any) -> str:
    for line in element.iter("br", "div"):
        if not (line.tag == "div" and (line.tail or "").startswith("\n")):
            line.tail = "\n" + (line.tail or "")
    return str(element.text_content())


def _contents(element: Any) -> Iterator[Block]:
    """The blocks within an element. Text between two of them is a paragraph too."""
    inline, linked = [_spaced(element.text)], 0
    for child in element:
        if any(inner.tag in _BLOCKS for inner in child.iter()):
            yield from _paragraphs("".join(inline), element, linked)
            yield from blocks(child)
            inline, linked = [], 0
        else:
            inline.append(text_of(child))
            linked += _linked(child)
        inline.append(_spaced(child.tail))
    yield from _paragraphs("".join(inline), element, linked)


def _paragraphs(text: str, element: Any, linked: int) -> Iterator[Block]:
    length = len(one_line(text))
    for paragraph in re.split(r"\n\s*\n", text) if length else []:
        for part in unwrapped([one_line(line) for line in paragraph.split("\n") if line.strip()]):
            if part:
                share = len(part) if element.tag == "a" else linked * len(part) // length
                yield Block("paragraph", part, element, linked=share)


def _items(listing: Any) -> Iterator[Block]:
    """A list's items, each with the number that a browser shows."""
    is_reversed = listing.get("reversed") is not None
    number = _integer(listing, "start", len(listing) if is_reversed else 1)
    yield from _paragraphs(_spaced(listing.text), listing, 0)
    for item in listing:
        marker = ""
        if item.tag == "li" and listing.tag == "ol":
            number = _integer(item, "value", number)
            marker = _marker(number, listing)
            number += -1 if is_reversed else 1
        for block in blocks(item):
            yield replace(block, type="item", marker=marker) if block.type == "paragraph" else block
            marker = ""
        yield from _paragraphs(_spaced(item.tail), listing, 0)


def _marker(number: int, listing: Any) -> str:
    """An item's number in the list's style, or else in its type."""
    styled = re.search(r"(lower|upper)-(alpha|latin|roman)", listing.get("style", ""))
    style = styled[0].replace("latin", "alpha") if styled else _LIST_TYPES.get(listing.get("type"), "")
    return f"{numeral(number, style)}."


def _integer(element: Any, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value[:6]) if value.isdecimal() else default


def _terms(listing: Any) -> Iterator[Block]:
    """A list of terms. A term and a short description are one field, and a term heads a longer one."""
    level = _TERM_LEVEL + len(list(listing.iterancestors("dl")))
    children = [inner for child in listing for inner in (child if child.find("dt") is not None else [child])]
    term = ""
    for child in children:
        if child.tag == "dt":
            term = one_line(text_of(child)).rstrip(":¶ ")
            if child.getnext() is None or child.getnext().tag != "dd":
                yield Block("paragraph", term, child)
            continue
        found = list(blocks(child))
        if term and len(found) == 1 and found[0].type == "paragraph":
            yield replace(found[0], text=f"{term}: {found[0].text}")
        elif term:
            yield from [Block("heading", term.replace("`", ""), child, level), *found, Block("end", "", child, level)]
        else:
            yield from found


def _holds_data(table: Any) -> bool:
    """Whether a table has columns of data, and does not merely lay out a page."""
    if table.get("role") == "presentation" or table.xpath(_LAYOUT):
        return False
    has_columns = table.xpath("boolean(.//tr/*[2] | .//th)")
    return bool(has_columns) and not table.xpath("boolean(.//td[p[4] and string-length() > 1500])")


def _table(table: Any) -> Table:
    caption = " ".join(text_of(caption) for caption in table.iter("caption"))
    ordered = sorted(table.iter("tr"), key=lambda row: row.getparent().tag == "tfoot")
    elements = [list(row.iter("td", "th")) for row in ordered]
    rows = [[_cell(cell) for cell in row] for row in elements]
    if _is_names_and_values(elements, rows):
        named = [[replace(row[0], header=True), *row[1:]] if row else row for row in rows]
        return Table(named, header_rows=0, caption=caption)
    return Table(rows, caption=caption)


def _cell(cell: Any) -> Cell:
    is_header = cell.tag == "th" or cell.getparent().getparent().tag == "thead"
    return Cell(text_of(cell), _integer(cell, "colspan", 1), _integer(cell, "rowspan", 1), is_header)


def _is_names_and_values(elements: list[list[Any]], rows: list[list[Cell]]) -> bool:
    """Whether each row is a name beside its value, as in an infobox or a receipt."""
    pairs = [position for position, row in enumerate(rows) if len(row) == 2]
    if not pairs or max(map(len, rows)) > 2:
        return False
    first, *others = (rows[position] for position in pairs)
    if first[1].header or all(map(is_bold, elements[pairs[0]])) or not first[0].text.strip():
        return False
    heads_figures = others and all(is_figure(row[1].text.strip()) for row in others)
    return first[0].header or not heads_figures or is_figure(first[1].text.strip())
