"""A document's title, authors, date and DOI, from its first page and from what its file states."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

import regex

from magallanes.search.opening import ABSTRACT_WORDS, INSTITUTION, OWN_DOI, PARTICLES, date_of
from magallanes.search.passages import Details
from magallanes.sources.formats.layout.lines import CAPTION, Line
from magallanes.sources.formats.layout.mending import Mender
from magallanes.sources.formats.layout.paragraphs import Block, Paragraph
from magallanes.sources.formats.layout.tabular import Tabular
from magallanes.sources.formats.properties import details_of

_TOP_BLOCKS = 15
_DATE = r"(?:\d\d? )?[A-Z][a-z]{2,8}\.? (?:\d\d? ?, ?)?(?:19|20)\d\d\b|(?:19|20)\d\d-\d\d-\d\d"
_DATED = [  # the surest first
    re.compile(pattern.replace("DATE", f"({_DATE})"), re.MULTILINE)
    for pattern in (
        r"(?i:published(?: online| on)?|available online|publication date|date of report.{0,45}?):?\s+DATE",
        r"^arXiv:\S+ \S+ DATE",
        r"^(?i:(?:report |issue )?date|issued|accepted|revised|(?:last )?updated):? DATE",
        r"^[A-Z]{3}[\w ,.]{2,40}?(?:,| [-–—]+) DATE ?[(/–—-]",  # the start of a press release
        r"^DATE$",
    )
]
_ABSTRACT = re.compile(rf"(?i){ABSTRACT_WORDS}|a ?b ?s ?t ?r ?a ?c ?t|(?:1|I)\.? introduction")
_WORD = r"\p{Lu}[\p{L}.'’-]*"  # in capitals too, as a byline often is
_NAME = regex.compile(rf"{_WORD}(?: (?:{_WORD}|{PARTICLES})){{1,3}}")
_FORM = re.compile(r"(?im)^form (\d\d?-[A-Z](?:/A)?)$")
_PERIOD = re.compile(rf"(?i:(?:year|period) ended|date of report.{{0,45}}?):?\s+({_DATE})")
_COMPANY = re.compile(r"(?i).{2,70}\b(?:company|corporation|inc\.?|corp\.?|plc|ltd\.?|limited|l\.?p\.?|llc)")


@dataclass(frozen=True)
class Front:
    title: str
    details: Details
    headline: Paragraph | None = None  # the block that looks like the title
    byline: Sequence[Paragraph] = ()  # those that name the authors and where they work


def front(lines: list[Line], blocks: list[Block], size: float, stated: Front, mend: Mender) -> Front:
    """Read the first page, given all its lines, its blocks and the `size` of the body. The page outranks the file."""
    paragraphs = [block for block in blocks if isinstance(block, list) and not block[0].angle]
    text = "\n".join(line.text for line in lines)
    text = re.split(r"(?im)^(?:references|bibliography)$", text)[0]  # which are other works'
    headline = _headline(paragraphs[:_TOP_BLOCKS], size)
    title = _filing_title(text) or _title(mend.text(headline) if headline else "", stated.title, text)
    byline = _before_abstract(paragraphs[paragraphs.index(headline) + 1 :]) if headline else []
    authors = _authors(byline)
    doi = OWN_DOI.search(text)
    details = details_of(authors or stated.details.authors)
    details = replace(details, date=_date(text), doi=doi[1] if doi else stated.details.doi)
    return Front(title, details, headline, [block for block in byline if authors and _is_byline(block)])


def without_grid_of_authors(blocks: list[Block]) -> list[Block]:
    """A first page's blocks, where authors who stand side by side above the abstract are no table."""
    starts = [block[0].text if isinstance(block, list) else "" for block in blocks[:_TOP_BLOCKS]]
    end = next((place for place, text in enumerate(starts) if _ABSTRACT.match(text)), 0)
    above = [block if isinstance(block, list) else _as_paragraph(block) for block in blocks[:end]]
    return [*above, *blocks[end:]]


def _as_paragraph(table: Tabular) -> Block:
    lines = [table.lines[place] for place in sorted(table.lines)]
    return lines if _names(lines[0]) and not any(record.figures for record in table.body) else table


def _headline(paragraphs: list[Paragraph], size: float) -> Paragraph | None:
    """The largest words before the text begins, or else a first line in bold."""
    candidates = []
    for block in paragraphs:
        text = " ".join(line.text for line in block)
        if len(text) > 300 or CAPTION.match(text):
            break
        if sum(map(str.isalpha, text)) > 3 and not text.endswith((".", ":")) and not re.match(r"\d\d?\.? [A-Z]", text):
            candidates.append(block)
    largest = max(candidates, key=lambda block: round(block[0].size), default=None)
    if largest and largest[0].size > 1.15 * size:
        return largest
    first = list(takewhile(lambda block: not block[-1].text.endswith("."), paragraphs[:3]))
    bold = [block for block in candidates if block in first and all(line.bold for line in block)]
    return next((block for block in bold if len(block[0].text.split()) > 2), None)


def _title(headline: str, stated: str, page: str) -> str:
    """The file's title, unless the page has one and does not bear it out: it is often an earlier document's."""
    words, on_page = re.findall(r"\w+", stated.lower()), set(re.findall(r"\w+", page.lower()))
    is_borne_out = sum(word in on_page for word in words) > 0.8 * len(words)
    return stated if stated and (is_borne_out or len(headline.split()) < 3) else headline


def _filing_title(page: str) -> str:
    """The company, form and period of a filing with the SEC, whose headline is the same as any other's."""
    form = _FORM.search(page)
    if not form or "EXCHANGE COMMISSION" not in page[: form.start()].upper():
        return ""
    lines = [line for line in page[form.end() :].split("\n") if any(map(str.isalpha, line))]
    names = [name for name, below in pairwise(lines) if below.lower().startswith("(exact name")]
    names += filter(_COMPANY.fullmatch, lines)
    period = _PERIOD.search(page)
    return ", ".join([*names[:1], f"Form {form[1].upper()}", *([period[1]] if period else [])])


def _before_abstract(paragraphs: list[Paragraph]) -> list[Paragraph]:
    end = next((place for place, block in enumerate(paragraphs[:40]) if _ABSTRACT.match(block[0].text)), 0)
    return paragraphs[:end]


def _is_byline(block: Paragraph) -> bool:
    """Whether a block before the abstract has names or addresses, and no sentence."""
    words = [word for line in block for word in line.text.split()]
    is_prose = len(words) > 20 and sum(word.islower() for word in words) > len(words) / 2
    return not is_prose and any(_names(line) or "@" in line.text or INSTITUTION.search(line.text) for line in block)


def _authors(paragraphs: list[Paragraph]) -> list[str]:
    """The names in a paper's byline that are set as the first of them is."""
    names: list[str] = []
    first = None
    for line in (line for block in paragraphs for line in block):
        if first and (abs(line.size - first.size) > 0.3 or (line.bold, line.italic) != (first.bold, first.italic)):
            continue
        if found := _names(line):
            first = first or line
            names += found
    return names


def _names(line: Line) -> list[str]:
    """The names on a line that has little else. Commas, marks of affiliation or wide gaps part them."""
    text, right = "", line.left
    for word in line.words or [line]:
        if word.size > 0.85 * line.size:
            text += ("," if word.left - right > 0.7 * line.size else " ") + word.text
            right = word.right
    parts = [part.strip() for part in regex.split(r"\band\b|[^\p{L}\p{M}\p{Sk} .'’-]", text)]
    parts = [regex.sub(r" ?\p{Sk}", "", part) for part in parts if len(part) > 2]
    names = [part for part in parts if _NAME.fullmatch(part)]
    return names if len(names) > 0.7 * len(parts) and not INSTITUTION.search(line.text) else []


def _date(page: str) -> str:
    """The date that the page gives itself."""
    for pattern in _DATED:
        for found in pattern.finditer(page[:3000] if pattern is _DATED[-1] else page):
            is_of_sentence = pattern is _DATED[-1] and not _stands_alone(page, found)
            if not is_of_sentence and (date := date_of(found[1])):
                return date
    return ""


def _stands_alone(page: str, date: re.Match[str]) -> bool:
    """Whether a line that holds just a date is near the top, and no part of a sentence or a table."""
    before = page[: date.start()].splitlines()
    return len(before) < 10 and not (before and re.search(r"\b[a-z]+$|\d{4}$", before[-1]) and "@" not in before[-1])
