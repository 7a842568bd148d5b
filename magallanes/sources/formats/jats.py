"""A journal article in JATS, the XML of PubMed Central and of most publishers."""

import re
from collections.abc import Iterator
from html.entities import html5
from itertools import takewhile
from typing import Any

from lxml import etree

from magallanes.search.opening import date_of
from magallanes.search.passages import Details, Kind
from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed
from magallanes.sources.formats.tables import Cell, Table
from magallanes.text import one_line

_SECTIONS = {"sec", "abstract", "trans-abstract", "app", "boxed-text", "glossary", "statement", "fn-group", "notes"}
_BLOCKS = {"p", "list", "def-list", "table-wrap", "table-wrap-group", "array", "fig", "fig-group", "code", "preformat"}
_BLOCKS |= {"disp-quote", "supplementary-material", "fn", "ack", "ref-list", "app-group", "speech", *_SECTIONS}
_SPACED = {"break", "label", "title", "td", "th", "list-item", "surname", "given-names", "disp-formula", *_BLOCKS}
_UNREAD = {"object-id", "alt-text", "annotation", "annotation-xml", "permissions", "sec-meta", "kwd-group"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MATH = {"msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mfrac": "{}/{}", "mroot": "{}^(1/{})"}
_RETRACTED = etree.XPath("related-article[@related-article-type='retraction-forward']")
_CITES = etree.XPath("self::xref[@ref-type='bibr'] | self::sup[xref[@ref-type='bibr']]")
_EMPTY_BRACKETS = re.compile(r" ?(?:\[[\s,;–-]*\0[\0\s,;–-]*\]|\([\s,;–-]*\0[\0\s,;–-]*\)|\0(?:[\s,;–-]*\0)*)")


def holds_article(root: Any) -> bool:
    """Whether XML is a JATS article, or an envelope around some, such as PMC's."""
    return root.find(".//{*}front/{*}article-meta") is not None


def simplified(root: Any) -> Any:
    """The same XML without namespaces. Of entities, only those that name a character are replaced."""
    for entity in list(root.iter(etree.Entity)):
        entity.tail = html5.get(f"{entity.name};", "") + (entity.tail or "")
    etree.strip_elements(root, etree.Entity, with_tail=False)
    for element in root.iter("*"):
        element.tag = element.tag.rpartition("}")[2]
    return root


def parse(root: Any) -> Parsed:
    """Read an article's abstract, sections, tables and captions. Of several articles, each is under its title."""
    articles = simplified(root).xpath("descendant-or-self::*[front/article-meta][not(ancestor::*[front/article-meta])]")
    outline = Outline()
    for article in articles:
        outline.close()
        if len(articles) > 1:
            outline.heading(_title(article), 0)
        for part in article.xpath("front/article-meta/abstract | body | floats-group | floats-wrap | back"):
            _add(part, outline, 1)
    return outline.parsed(_title(articles[0]), _details(articles[0])) if len(articles) == 1 else outline.parsed()


def text_of(element: Any) -> str:
    """An element's text on one line, without the numbers that cite other works. Also for PubMed's markup."""
    return "" if element is None else _tidy(_inline(element))


def _title(article: Any) -> str:
    return text_of(article.find("front/article-meta/title-group/article-title"))


def _details(article: Any) -> Details:
    meta = article.find("front/article-meta")
    authors = meta.xpath("contrib-group/contrib[not(@contrib-type) or @contrib-type='author']")
    dates = meta.xpath("pub-date[not(@pub-type='pmc-release' or @pub-type='nihms-submitted')]")
    is_notice = article.get("article-type") == "retraction"
    return Details(
        authors=tuple(filter(None, map(_name, authors))),
        date=min(filter(None, map(_date, dates)), key=lambda date: date.ljust(10, "~"), default=""),
        doi=text_of(meta.find("article-id[@pub-id-type='doi']")),
        abstract_only=not article.xpath("body//p"),
        retracted=bool(_RETRACTED(meta)) and not is_notice,
    )


def _name(contributor: Any) -> str:
    name = contributor.find(".//surname/..")
    if name is not None and contributor.find("collab") is None:
        return one_line(f"{text_of(name.find('given-names'))} {text_of(name.find('surname'))}")
    return one_line(contributor.findtext("collab") or contributor.findtext("string-name") or "")


def _date(date: Any) -> str:
    """As much of a year, a month and a day as is on the calendar."""
    values = (text_of(date.find(name)) for name in ("year", "month", "day"))
    parts = [value.zfill(2) for value in takewhile(str.isdecimal, values)]
    for length in range(len(parts), 0, -1):
        written = "-".join(parts[:length])
        if date_of(written) == written:
            return written
    return ""


def _add(element: Any, outline: Outline, level: int, kind: Kind = "paragraph") -> None:
    """Add a block, with all that it holds."""
    if element.tag == "ref-list":
        outline.heading(_heading(element) or "References", level)
        outline.extend((" ".join(entry.itertext()) for entry in element.iter("ref")), "references")
        outline.close(level)
    elif element.tag in _SECTIONS or element.tag == "ack":
        heading = _heading(element) or ("Abstract" if element.tag == "abstract" else "")
        outline.heading(heading, level)
        _add_contents(element, outline, level + 1, "notice" if element.tag == "ack" else kind)
        outline.close(level if heading else level + 1)
    elif element.tag in ("table-wrap", "array"):
        _add_table(element, outline)
    elif element.tag in ("fig", "supplementary-material"):
        outline.extend([_caption(element)])
    elif element.tag in ("code", "preformat"):
        outline.code("".join(element.itertext()))
    elif element.tag in ("list", "def-list"):
        _add_list(element, outline)
    else:
        _add_contents(element, outline, level, kind)


def _add_contents(element: Any, outline: Outline, level: int, kind: Kind) -> None:
    """Add the text and the blocks in an element. A table or a figure inside a paragraph comes after it."""
    inline, floating = [element.text or ""], []
    for child in element:
        if element.tag == "p" and child.tag in ("table-wrap", "fig", "supplementary-material"):
            floating.append(child)
        elif child.tag in _BLOCKS:
            outline.extend([_tidy("".join(inline))], kind)
            inline = []
            _add(child, outline, level, kind)
        elif child.tag not in ("label", "title"):
            inline.append(_inline(child))
        inline.append(child.tail or "")
    outline.extend([_tidy("".join(inline))], kind)
    for child in floating:
        _add(child, outline, level)


def _add_list(element: Any, outline: Outline) -> None:
    outline.extend([text_of(element.find("title"))])
    for number, item in enumerate(element.iterchildren("list-item", "def-item"), 1):
        is_counted = element.get("list-type") == "order" and item.find("label") is None
        parts = [text_of(child) for child in item if child.tag != "list"]
        outline.item((": " if item.tag == "def-item" else " ").join(parts), f"{number}." if is_counted else "")
        for inner in item.iterchildren("list"):
            _add_list(inner, outline)


def _add_table(wrap: Any, outline: Outline) -> None:
    """Add a table's rows and then its notes. One that is only a picture leaves its caption."""
    tables = wrap.xpath(".//table | self::array")
    for table in tables:
        header_rows = len(table.xpath("thead/tr | tgroup/thead/row")) or None
        outline.table(Table(_rows(table), header_rows, _caption(wrap)))
    if not tables:
        outline.extend([_caption(wrap)])
    outline.extend(map(text_of, wrap.xpath("table-wrap-foot/p | table-wrap-foot//fn")))


def _rows(table: Any) -> Iterator[list[Cell]]:
    """The rows of a table in the model of XHTML or of CALS, with the foot last."""
    columns = [column.get("colname") for column in table.iter("colspec")]
    rows = sorted(table.iter("tr", "row"), key=lambda row: row.getparent().tag == "tfoot")
    for row in rows:
        yield [_cell(cell, columns) for cell in row.iterchildren("td", "th", "entry")]


def _cell(cell: Any, columns: list[str]) -> Cell:
    width, height = _count(cell.get("colspan"), 1), _count(cell.get("rowspan"), 1) + _count(cell.get("morerows"), 0)
    if cell.get("namest", "") in columns and cell.get("nameend", "") in columns:
        width = columns.index(cell.get("nameend")) - columns.index(cell.get("namest")) + 1
    return Cell(text_of(cell), max(width, 1), max(height, 1), header=cell.tag == "th")


def _count(value: str | None, default: int) -> int:
    return int(value[:5]) if value and value.isdecimal() else default


def _heading(element: Any) -> str:
    return one_line(f"{text_of(element.find('label'))} {text_of(element.find('title'))}")


def _caption(element: Any) -> str:
    label, caption = text_of(element.find("label")).rstrip(".:"), text_of(element.find("caption"))
    return ". ".join(filter(None, [label, caption])) if caption else ""


def _inline(element: Any) -> str:
    """An element's text, with a NUL where a numbered citation stood."""
    if element.tag in _UNREAD:
        return ""
    if element.tag == "alternatives":  # one formula as MathML, as TeX and as a picture
        return next(filter(str.strip, map(_inline, sorted(element, key=lambda form: form.tag != "math"))), "")
    if element.tag in _MATH and len(element) == _MATH[element.tag].count("{}"):
        return _MATH[element.tag].format(*(_grouped(_inline(part)) for part in element))
    if element.tag in ("math", "mrow"):  # the space between their parts is only that of the file
        return "".join(map(_inline, element))
    text = (element.text or "") + "".join(_inline(child) + (child.tail or "") for child in element)
    if element.tag in ("xref", "sup") and _CITES(element) and not re.search(r"[^\W\d]|\d{4}", text):
        return "\0"
    if element.tag == "xref" and element.get("ref-type") in ("table-fn", "fn") and text.strip():
        return f" [{text.strip()}]"  # a note's mark is no part of the figure before it
    return _styled(element.tag, text)


def _styled(tag: str, text: str) -> str:
    if tag == "sup" and re.fullmatch(r"[\d−+-]+", text):
        return text.translate(SUPERSCRIPTS)
    if tag == "sup" and re.match(r"[\w−+(-]", text) and text not in ("st", "nd", "rd", "th"):
        return f"^{_grouped(text)}"
    if tag in ("disp-formula", "inline-formula") and not re.search(r"[^\s\d().]", text):
        return text if tag == "inline-formula" and text.strip() else " [formula] "  # it is a picture
    if tag == "sub":
        return text.translate(_SUBSCRIPTS)
    if tag == "msqrt":
        return f"√{_grouped(text)}"
    if tag == "tex-math":
        return text.rpartition(r"\begin{document}")[2].partition(r"\end{document}")[0]
    return f" {text} " if tag in _SPACED else text


def _grouped(text: str) -> str:
    text = one_line(text)
    return text if text.isalnum() else f"({text})"


def _tidy(text: str) -> str:
    return _EMPTY_BRACKETS.sub("", one_line(text)).strip()
