"""A web page, reduced to its main text."""

import re
import warnings
from collections import Counter
from typing import Any

from lxml import etree, html

from magallanes.sources.formats import Outline, Parsed, html_page
from magallanes.sources.formats.html_blocks import Block, blocks, is_bold, text_of
from magallanes.text import one_line

_FEW_LINKS = 10  # to other pages: with no more, it is a document and not a page of a site
_MOSTLY = 0.8  # of a block's text in links makes it a menu
_PHRASE = 5  # words by which a block is known in the article
_FURNITURE = re.compile(
    r"(?i)(?<![a-z])(?:comments?|share|sharing|social|related|sidebar|cookies?|consent|menu|nav|navbar|navbox|navigation"
    r"|footer|promo|ads?|advert\w*|newsletter|subscribe|breadcrumbs?|banner|modal|popup)(?![a-z])"
)
_BIBLIOGRAPHY = re.compile(r"(?i)(?<![a-z])(?:bibliography|ref-list|reflist)(?![a-z])")
_BOLD_LEVELS = (10, 11, 12)  # of bold lines that follow each other, in a page without headings
_LONGEST_BOLD_HEADING = 100  # characters


def parse(markup: str) -> Parsed:
    """Read a page's title, details and main text."""
    page = html_page.tree(markup)
    if page is None:
        return Parsed("", [])
    stated_title, details = html_page.stated_title(page), html_page.details(page)
    _keep_what_stands(page)
    title = _title(page, stated_title)
    outline = Outline()
    main = _main_text(page, list(blocks(page)))
    if main:
        outline.byline(details.authors)
        _add(main, outline, title)
    return outline.parsed(title, details)


def add(markup: str, outline: Outline) -> None:
    """Add all of a piece of HTML to an outline."""
    page = html_page.tree(markup)
    if page is not None:
        _keep_what_stands(page)
        _add(list(blocks(page)), outline, outline.title)


def _keep_what_stands(page: Any) -> None:
    """Simplify a page, and drop what is struck through: "within sixty thirty days" would be false evidence."""
    html_page.simplify(page)
    etree.strip_elements(page, "del", "s", "strike", with_tail=False)


def _title(page: Any, stated: str) -> str:
    """The <h1> with which the stated title starts, or else that title, or else the first <h1>.

    <title> often adds the site's name to the page's, and the first <h1> can be the site's alone.
    """
    for element in page.iter("h1"):
        heading = one_line(text_of(element)).replace("`", "")
        if heading and (not stated or stated.startswith(heading)):
            return heading
    return stated


def _add(found: list[Block], outline: Outline, title: str) -> None:
    has_headings = sum(block.type == "heading" for block in found) > 1
    bold_lines = 0
    for block in found:
        if not has_headings and _is_bold_heading(block):
            outline.heading(block.text, _BOLD_LEVELS[min(bold_lines, len(_BOLD_LEVELS) - 1)])
            bold_lines += 1
            continue
        bold_lines = 0
        if block.type == "heading":
            outline.heading(block.text, block.level, top=block.text == title)
        elif block.type == "end":
            outline.close(block.level)
        elif block.table:
            outline.table(block.table)
        elif block.type == "code":
            outline.code(block.text)
        elif block.type == "item" and _is_named(block.element, _BIBLIOGRAPHY):
            outline.extend([f"{block.marker} {block.text}"], "references")
        elif block.type == "item":
            outline.item(block.text, block.marker)
        else:
            outline.extend([block.text])


def _is_bold_heading(block: Block) -> bool:
    """Whether a paragraph is a bold line that states nothing, as word processors and company filings write headings."""
    if block.type != "paragraph" or len(block.text) > _LONGEST_BOLD_HEADING or block.text.endswith((".", ":", "!")):
        return False
    if block.element.xpath("boolean(ancestor-or-self::td/following-sibling::td[2])"):
        return False
    return ": " not in block.text and any(map(str.isalpha, block.text)) and is_bold(block.element)


def _main_text(page: Any, found: list[Block]) -> list[Block]:
    """The blocks of the article that trafilatura finds, and the others beside them that are no furniture.

    It only chooses, since its own tree has lost the numbers of lists, the spans of cells and the fields of forms.
    """
    links = page.xpath("count(//a[@href and not(starts-with(@href, '#'))])")
    phrases = _phrases(_article(page)) if links > _FEW_LINKS else set()
    chosen = {id(block) for block in found if _opening(block.text) in phrases}
    body = _holder([block for block in found if id(block) in chosen and len(block.text) > 80], page)
    within = set(body.iter())
    outer = {body, *body.iterancestors()}  # their names mark nothing as furniture
    if not phrases:
        outer |= _holding_most(found)

    def belongs(block: Block) -> bool:
        is_inside = block.element in within
        if id(block) in chosen and (is_inside or not _is_menu(block)):
            return True
        if not (is_inside or block.type in ("table", "code")) or (phrases and _is_menu(block)):
            return False
        return not _is_named(block.element, _FURNITURE, outer)

    return [block for block in found if belongs(block)]


def extracted(markup: str) -> str:
    """A page's text as trafilatura alone gives it, which earlier releases quoted."""
    page = html_page.tree(markup)
    html_page.simplify(page)
    return " ".join(_article(page).itertext())


def _article(page: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # it imports urllib3's optional SOCKS support, which complains
        import trafilatura

    source = f"<html>{html.tostring(page, encoding='unicode')}</html>"
    article: Any = trafilatura.bare_extraction(source, include_comments=False, fast=True)
    return html.Element("body") if article is None else article.body


def _phrases(article: Any) -> set[tuple[str, ...]]:
    """Every run of a few words in the article, and each of its shorter blocks whole."""
    words = _words(" ".join(article.itertext()))
    phrases = {tuple(words[start : start + _PHRASE]) for start in range(len(words))}
    return phrases | {_opening(" ".join(element.itertext())) for element in article.iter()} - {()}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _opening(text: str) -> tuple[str, ...]:
    return tuple(_words(text[:200])[:_PHRASE])


def _holder(chosen: list[Block], page: Any) -> Any:
    """The <article> or <main> around these blocks, or else the smallest element that holds them all."""
    if len(chosen) < 2:
        return next(page.iter("main"), page)
    around_last = {chosen[-1].element, *chosen[-1].element.iterancestors()}
    common = [element for element in (chosen[0].element, *chosen[0].element.iterancestors()) if element in around_last]
    return next((element for element in common if element.tag in ("article", "main")), common[0])


def _holding_most(found: list[Block]) -> set[Any]:
    """The elements that hold most of the text. They are no furniture, whatever their names."""
    sizes: Counter[Any] = Counter()
    for block in found:
        sizes.update(dict.fromkeys((block.element, *block.element.iterancestors()), len(block.text)))
    most = max(sizes.values(), default=0) / 2
    return {element for element, size in sizes.items() if size > most}


def _is_menu(block: Block) -> bool:
    """Whether a block is nearly all links. A table with a header of its own is none."""
    has_header = block.table and block.element.xpath(".//th[not(.//a)] and .//tr[2]/td[2]")
    return not has_header and block.linked > _MOSTLY * len(block.text)


def _is_named(element: Any, names: re.Pattern[str], ignored: set[Any] | None = None) -> bool:
    """Whether the class or role of an element, or of one around it, has one of these names. So may a <div>'s id."""
    for outer in (element, *element.iterancestors()):
        if ignored and outer in ignored:
            return False
        is_section = outer.tag != "div" or outer.get("class") == "section"  # whose id is made from its heading
        attributes = ("class", "role") if is_section else ("class", "role", "id")
        if any(names.search(outer.get(attribute, "")) for attribute in attributes):
            return True
    return False
