"""Chosen quotes as a draft in Markdown: paragraphs, lists, tables and code, under the names of their sources."""

from collections.abc import Iterator
from itertools import groupby

import regex

from magallanes.checking.units import scales_in
from magallanes.models.extractive.quotes import MONEY, Quote
from magallanes.models.extractive.work import Shown
from magallanes.report.copies import SOURCE_AFTER, column_name
from magallanes.report.drafts import literal
from magallanes.report.markdown import escape_prose, fenced, quoted_line
from magallanes.search.apparatus import NAMES
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.rows import STEP, Row
from magallanes.search.sentences import LIST_MARKER
from magallanes.search.terms import terms

_MOST_COLUMNS = 5  # beyond this, those that the query names are enough
_LONGEST_HEADING = 20  # words
_BRACKETED = regex.compile(r" \([^()]*\)")


def quoted(quotes: list[Quote], query: str, with_sources: bool = True, under: str = "") -> str:
    """The quotes by document and heading, the best of those first, and under each heading in their source's order.

    The first subheading does not repeat the title that it stands `under`.
    """
    documents = list(dict.fromkeys(quote.passage.doc_id for quote in quotes))
    places = sorted(dict.fromkeys(quote.passage.place for quote in quotes), key=lambda place: documents.index(place[0]))
    parts: list[str] = []
    last_document, last_heading = "", ""
    for doc_id, heading in places:
        here = sorted({quote for quote in quotes if quote.passage.place == (doc_id, heading)})
        passage = here[0].passage
        needs_source = with_sources or len(documents) > 1 or here[0].role == "row"
        if needs_source and (doc_id, passage.last_heading) != (last_document, last_heading):
            name = _heading(passage)
            name = "" if not parts and name.casefold() == under.casefold() else name
            parts.append(_source(name, _units(here), passage.title if doc_id != last_document or not name else ""))
        parts += _blocks(here, query)
        last_document, last_heading = doc_id, passage.last_heading
    return "\n\n".join(filter(None, parts))


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [list(map(label, header)), ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def label(text: str) -> str:
    """A text as it may stand in a cell."""
    return escape_prose(literal(text)).replace("|", "\\|")


def cell(thought: list[Quote]) -> str:
    """Quotes with their marks, as one cell."""
    return "<br>".join(map(_cited, thought)).replace("\n", "<br>").replace("|", "\\|")


def _source(heading: str, units: str, title: str) -> str:
    """The subheading that names where some quotes stand."""
    names = list(dict.fromkeys(filter(None, [heading, title])))
    if names and units not in names[0]:
        names[0] += units
    return f"### {escape_prose(literal(SOURCE_AFTER.join(names)))}" if names else ""


def _heading(passage: Shown) -> str:
    """The nearest heading that is short enough for one, if need be without its brackets. A table needs its caption."""
    for step in reversed(passage.heading.split(STEP)):
        heading = step.partition("; ")[0].removesuffix(":")
        for version in (heading, _BRACKETED.split(heading)[0]):
            if passage.kind == "table" or len(version.split()) <= _LONGEST_HEADING:
                return version
    return ""


def _units(quotes: list[Quote]) -> str:
    """What the nearest heading says of amounts, as " (in millions)", if a row or a sum of money does not say it."""
    amounts = [quote.text for quote in quotes if quote.role == "row" or MONEY.search(quote.text)]
    if all(map(scales_in, amounts)):
        return ""
    notes: list[str] = _BRACKETED.findall(quotes[0].passage.heading)
    return next(filter(scales_in, reversed(notes)), "")


def _blocks(quotes: list[Quote], query: str) -> Iterator[str]:
    for (kind, _), group in groupby(quotes, key=_block_of):
        run = list(group)
        if kind == "row":
            yield _rows(run, query)
        elif kind == "code":
            yield fenced(literal(run[0].text))
        elif kind == "item":
            items = (list(item) for _, item in groupby(run, key=lambda quote: (quote.passage, quote.line)))
            yield "\n".join(map(_bullet, items))
        else:
            yield "\n".join(map(_cited, run))


def _bullet(item: list[Quote]) -> str:
    return "- " + "\n".join(map(_cited, item)).replace("\n", "\n  ")


def _block_of(quote: Quote) -> tuple[str, object]:
    """Neighbouring quotes with the same key make one block. The rows of a table share their columns."""
    if quote.role == "row":
        row = Row.parse(quote.text)
        return "row", (row.units, row.fields[0].labels)
    line = (quote.passage, quote.line)
    if quote.role == "code":
        return "code", line
    is_item = quote.role == "item" or (quote.passage.kind == "list" and quote.line)
    has_own_marker = LIST_MARKER.match(quote.passage.text.split("\n")[quote.line])
    return ("item", None) if is_item and not has_own_marker else ("paragraph", line)


def _rows(quotes: list[Quote], query: str) -> str:
    """Rows as a table with their columns' headings. Rows that have none stay lines."""
    rows = [Row.parse(quote.text) for quote in quotes]
    names = [[column_name(field) for field in row.fields[1:]] for row in rows]
    if not any(names) or any("" in own or len(set(own)) < len(own) for own in names):
        return "\n".join(_bullet([quote]) for quote in quotes)
    columns = _wanted(list(dict.fromkeys(name for own in names for name in own)), query)
    lines = []
    for quote, row, own in zip(quotes, rows, names, strict=True):
        values = dict(zip(own, (field.value for field in row.fields[1:]), strict=True))
        texts = [row.label, *(values.get(column, "") for column in columns)]
        lines.append([_value(text, quote) for text in texts])
    units = f"({rows[0].units})" if rows[0].units else ""
    return table([" ".join(filter(None, [column_name(rows[0].fields[0]), units])), *columns], lines)


def _wanted(columns: list[str], query: str) -> list[str]:
    """Of many columns, those that share most with the query, if any shares anything."""
    language = detect(query)
    shared = [len(set(terms(column, language)) & set(terms(query, language))) for column in columns]
    if len(columns) <= _MOST_COLUMNS or not any(shared):
        return columns
    return [column for column, count in zip(columns, shared, strict=True) if count == max(shared)]


def _value(text: str, quote: Quote) -> str:
    """One value of a row as a cell, with a mark after each of its sentences."""
    parts = [part for part in sentences(text, detect(text)) if regex.search(r"[\w\p{S}]", part)] or text.split()
    return "<br>".join(f"{label(part)} [{quote.passage.id}]" for part in parts)


def _cited(quote: Quote) -> str:
    """A quotation with its mark. A row may read as several sentences, and each needs one."""
    parts = sentences(quote.text, detect(quote.text))
    if len(parts) > 1 and quote.passage.kind in NAMES:  # alone, a title in a reference would read as a finding
        parts = [f"“{quote.text}”"]
    return "\n".join(f"{quoted_line(literal(part))} [{quote.passage.id}]" for part in parts)
