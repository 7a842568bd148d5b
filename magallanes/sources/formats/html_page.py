"""A page's markup as a tree of what a visitor reads, and what the page says about itself."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from lxml import etree, html

from magallanes.search.opening import date_of, doi_in
from magallanes.search.passages import Details
from magallanes.sources.formats import SUPERSCRIPTS
from magallanes.text import one_line

_NOT_CONTENT = etree.XPath(
    "//title | //script | //style | //template | //svg | //nav | //footer | //aside | //button | //option | //noscript"
    " | header[not(.//h1)] | .//*[@hidden or @role='navigation']"
    " | .//*[contains(translate(@style, ' ', ''), 'display:none')]"
    " | //sup[contains(@class, 'reference')] | //*[@class='mw-editsection' or @class='headerlink']"
    " | //ol[@class='references']"
)
_IS_DEEP = etree.XPath(f"boolean({'/*' * 120})")
_NESTING = re.compile(
    r"(?i)<(/?)(font|span|b|i|u|a|em|strong|small|big|(div|center|blockquote|section|ul|ol|dl|table))(?=[\s>])[^<>]*>"
)
_DEEPEST_INLINE, _DEEPEST_BLOCK = 4, 30  # open tags of one name, in a page that nests too deep
_UNSEEN_INPUTS = ("hidden", "password", "submit", "button", "reset", "image", "search")
_NAMES_A_FIELD = re.compile(r"(?i)label|(?<![a-z])(?:key|name)(?![a-z])")
_HOLDS_A_FIELD = re.compile(r"(?i)value|(?<![a-z])(?:val|data|answer)(?![a-z])")
_FIELD_NUMBER = re.compile(r"\d\d?[a-z]?\.?")
_NO_TITLE = re.compile(r"(?i)\S+\.(?:x?html?|php|aspx?|docx?|pdf)|untitled(?: document| page)?|document")
_ADDRESS = re.compile(r",? [<(]?\S{1,64}@\S+")
_LONGEST_NAME = 50  # characters


def tree(markup: str) -> Any:
    """The root element, or None. Tags that are never closed, and so nest without end, are dropped."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = etree.fromstring(markup.encode(), parser)
    if page is not None and _IS_DEEP(page):
        page = etree.fromstring(_shallow(markup).encode(), parser)
    return page


def _shallow(markup: str) -> str:
    """The markup without the tags that open inside too many of their own kind."""
    depths: Counter[str] = Counter()

    def tag_or_nothing(tag: re.Match[str]) -> str:
        name, is_block = tag[2].lower(), bool(tag[3])
        depth = depths[name] if tag[1] else depths[name] + 1
        depths[name] = max(depth - 1, 0) if tag[1] else depth
        if depth <= (_DEEPEST_BLOCK if is_block else _DEEPEST_INLINE):
            return tag[0]
        return "<hr>" if is_block else ""

    return _NESTING.sub(tag_or_nothing, markup)


def simplify(page: Any) -> None:
    """Drop what is not content, raise superscripts, and write each field of a form as "name: value"."""
    # Without a <body> tag, libxml2 leaves the elements that are new in HTML5 inside <head>.
    etree.strip_tags(page, "head", "body")
    page.tag = "body"
    for control in list(page.iter("input", "select", "textarea")):
        _show_value(control)
    for element in _NOT_CONTENT(page):
        element.drop_tree()
    for element in page.iter("sup"):
        element.text = (element.text or "").translate(SUPERSCRIPTS)
    for name in [element for element in page.iter("label", "span", "div", "b", "strong") if _names_a_field(element)]:
        _join_field(name, name.getnext())


def _show_value(control: Any) -> None:
    """Turn a form's control into the text that it shows."""
    kind = control.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        value = "☐" if control.get("checked") is None else "☑"
    elif control.tag == "select":
        value = ", ".join(control.xpath(".//option[@selected]/text()"))
    else:
        value = "" if kind in _UNSEEN_INPUTS else control.get("value") or control.text or ""
    control.tag, control.text = "output", f" {value} "


def _names_a_field(element: Any) -> bool:
    """Whether an element is the name of the one after it, by their classes or as one of several such pairs."""
    value = element.getnext()
    if value is None or (element.tail or "").strip(": \n\t") or len(element) > 1 or len(value) > 2:
        return False
    is_name = element.tag == "label" or _NAMES_A_FIELD.search(element.get("class", ""))
    is_marked_pair = is_name and (value.tag == "output" or _HOLDS_A_FIELD.search(value.get("class", "")))
    is_pair = is_marked_pair or _is_one_of_several_pairs(element.getparent())
    if not is_pair or value.text_content().strip() in ("", "☐", "☑"):
        return False
    name = one_line(element.text_content())
    return 0 < len(name) <= _LONGEST_NAME and any(map(str.isalpha, name)) and not name.endswith((".", "!"))


def _is_one_of_several_pairs(row: Any) -> bool:
    neighbours = (row.getprevious(), row.getnext())
    return _is_two_leaves(row) and any(other is not None and _is_two_leaves(other) for other in neighbours)


def _is_two_leaves(row: Any) -> bool:
    if row.tag != "div" or len(row) != 2 or (row.text or "").strip() or (row[1].tail or "").strip():
        return False
    are_leaves = all(child.tag in ("div", "span", "label", "b", "strong") and not len(child) for child in row)
    are_apart = row[0].tag == "div" or row[0].get("class") != row[1].get("class")  # and not two runs of one line
    return are_leaves and are_apart and len(row[1].text or "") <= 2 * _LONGEST_NAME


def _join_field(name: Any, value: Any) -> None:
    text = f"{one_line(name.text_content()).rstrip(': ')}: {one_line(value.text_content())}"
    row = name.getparent()
    number = row[0].text_content().strip() if len(row) == 3 and row[1] is name else ""
    if _FIELD_NUMBER.fullmatch(number):
        text = f"{number.rstrip('.')}. {text}"
        row[0].clear(keep_tail=True)
    name.clear()
    name.tag = "p"
    with suppress(ValueError):  # a control character, which a page may spell as an entity
        name.text = text
        value.clear(keep_tail=True)


def stated_title(page: Any) -> str:
    """The title in a page's head, unless it is a template's or the name of a file."""
    title = "".join(_meta(page, "citation_title")[:1]) or one_line(page.findtext(".//title") or "")
    return "" if _NO_TITLE.fullmatch(title) else title


def details(page: Any) -> Details:
    """The authors, date and DOI that a page gives to search engines."""
    article = _linked_data(page)
    authors = _meta(page, "citation_author", "dc.creator", "author") or _names(article.get("author"))
    dates = _meta(page, "citation_publication_date", "citation_date", "article:published_time", "dc.date", "date")
    dates += [str(article.get("datePublished", "")), *page.xpath("//*[@itemprop='datePublished']/@content")]
    dates += page.xpath("//time[@itemprop='datePublished' or @pubdate]/@datetime")
    times = page.xpath("//article//time/@datetime")
    if len(times) == 1:
        dates += times
    return Details(
        authors=tuple(dict.fromkeys(_given_name_first(_ADDRESS.sub("", name)) for name in authors)),
        date=next(filter(None, map(date_of, dates)), ""),
        doi=doi_in(" ".join(_meta(page, "citation_doi", "prism.doi", "dc.identifier"))),
    )


def _meta(page: Any, *names: str) -> list[str]:
    """The values of the first of these names that has any."""
    stated = [(meta.get("name") or meta.get("property") or "", meta.get("content", "")) for meta in page.iter("meta")]
    for name in names:
        values = [one_line(value) for key, value in stated if key.lower() == name and value.strip()]
        if values:
            return values
    return []


def _linked_data(page: Any) -> dict[str, Any]:
    """The first object in a page's JSON-LD that has a date of publication."""
    for script in page.xpath("//script[@type='application/ld+json']/text()"):
        with suppress(ValueError, RecursionError):
            data = json.loads(script)
            data = data.get("@graph", data) if isinstance(data, dict) else data
            for item in data if isinstance(data, list) else [data]:
                if isinstance(item, dict) and "datePublished" in item:
                    return item
    return {}


def _names(authors: object) -> list[str]:
    listed = authors if isinstance(authors, list) else [authors]
    names = [author.get("name") if isinstance(author, dict) else author for author in listed]
    return [name for name in names if isinstance(name, str)]


def _given_name_first(name: str) -> str:
    family, comma, given = name.partition(", ")
    return f"{given} {family}" if comma and "," not in given and " " not in family and given != "Inc." else name
