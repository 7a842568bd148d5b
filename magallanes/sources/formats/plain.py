"""Plain text, with the structure that its layout shows: underlined headings, lists, fields, tables and code."""

import re
from collections.abc import Iterator
from itertools import pairwise

import regex

from magallanes.search.sentences import LIST_MARKER
from magallanes.sources.formats import Outline, Parsed
from magallanes.sources.formats.headers import is_figure
from magallanes.sources.formats.tables import Table

_FENCED = re.compile(r"^```[^\n`]*\n(.*?)(?:^``` *$|\Z)", re.MULTILINE | re.DOTALL)
_RULE = re.compile(r"[-=_*~+|: ]{3,}")
_UNDERLINE = re.compile(r"([=~-])\1{2,}")
_BULLET = re.compile(r"[-*+•◦▪‣●■·–] +")
_FIELD = regex.compile(r"\p{Lu}[\p{L}.#/'’-]*(?: [\p{L}.#/'’-]+){0,3}:(?:\s|$)")
_FULL_LINE = 55  # characters: a shorter line was ended by its writer, and not wrapped
_WIDEST_TABLE = 400  # characters


def parse(text: str) -> Parsed:
    """Read a text's blocks. An underlined first line is its title."""
    outline = Outline()
    add(text, outline)
    return outline.parsed()


def add(text: str, outline: Outline) -> None:
    """Add a text's blocks to an outline."""
    for position, part in enumerate(_FENCED.split(text)):
        if position % 2:
            outline.code(part)
        else:
            for paragraph in re.split(r"\n\s*\n", part):
                _add_paragraph([line.rstrip() for line in paragraph.split("\n") if line.strip()], outline)


def unwrapped(lines: list[str]) -> Iterator[str]:
    """Join the lines of running text. A field such as "Total: 40" keeps a line of its own."""
    joined = lines[:1]
    for before, line in pairwise(lines):
        is_ended = len(before) < _FULL_LINE or before.endswith(".") or _FIELD.match(before)
        follows_field = len(before) < _FULL_LINE and _FIELD.match(before) and line[:1].isupper()
        if (is_ended and _FIELD.match(line)) or (follows_field and not before.endswith(":")):
            yield " ".join(joined)
            joined = []
        joined.append(line)
    yield " ".join(joined)


def _add_paragraph(lines: list[str], outline: Outline) -> None:
    if lines and _RULE.fullmatch(lines[0]):
        lines = lines[1:]
    elif len(lines) == 1:
        _add_run([lines[0].strip()], outline, _opens_item(lines[0].strip()))
        return
    if len(lines) > 1 and _is_heading(lines[0].strip(), lines[1].strip()):
        level = "=-~".index(lines[1].strip()[0]) + 1
        outline.heading(lines[0], level, top=level == 1 and not outline.paragraphs)
        lines = lines[2:]
    for run in _between_rules(lines):
        if rows := _columns(run):
            outline.table(_table(rows))
        else:
            _add_text([line.strip() for line in run], outline)


def _table(rows: list[list[str]]) -> Table:
    """A table of these rows. Two columns of words get no header, since a wrong one would mislabel every row."""
    is_pairs = len(rows[0]) == 2 and not any(is_figure(row[1].strip()) for row in rows)
    return Table(rows, header_rows=0 if is_pairs else None)


def _is_heading(line: str, below: str) -> bool:
    if not _UNDERLINE.fullmatch(below) or len(line) > 100:
        return False
    return not (line.endswith(".") or "  " in line or "|" in line or _FIELD.match(line))


def _between_rules(lines: list[str]) -> list[list[str]]:
    """The runs of lines that rules part, or all the lines if the rules are a table's."""
    runs: list[list[str]] = [[]]
    for line in lines:
        if _RULE.fullmatch(line):
            runs.append([])
        else:
            runs[-1].append(line)
    whole = [line for run in runs for line in run]
    if len(runs) == 1 or _columns(whole):
        return [whole]
    for above, below in pairwise(runs):
        if above and _columns([above[-1], *below]) and not _columns(above):  # a header straight after prose
            below.insert(0, above.pop())
    return runs


def _add_text(lines: list[str], outline: Outline) -> None:
    """Add running text and the items of lists. A number opens an item only after another, a colon or a stop."""
    run: list[str] = []
    is_item = False
    for before, line in pairwise(["", *lines]):
        may_open = is_item or before.endswith((":", ".")) or len(before) < _FULL_LINE
        opens_item = may_open and _opens_item(line)
        if opens_item or (is_item and _FIELD.match(line)):
            _add_run(run, outline, is_item)
            run, is_item = [], opens_item
        run.append(line)
    _add_run(run, outline, is_item)


def _add_run(lines: list[str], outline: Outline, is_item: bool) -> None:
    if is_item:
        bullet = _BULLET.match(lines[0])
        outline.item(" ".join(lines)[bullet.end() if bullet else 0 :])
    else:
        outline.extend(unwrapped(lines) if len(lines) > 1 else lines)


def _opens_item(line: str) -> bool:
    marker = LIST_MARKER.match(line)
    is_numbered = marker and (marker[0].endswith((". ", ") ")) or line[marker.end() :][:1].isupper())
    return bool(is_numbered or _BULLET.match(line))


def _columns(lines: list[str]) -> list[list[str]]:
    """The cells of lines that bars, tabs or aligned gaps divide into columns, or none."""
    if len(lines) < 2 or max(map(len, lines)) > _WIDEST_TABLE or all(_FIELD.match(line.strip()) for line in lines):
        return []
    return _delimited(lines) or _aligned(lines)


def _delimited(lines: list[str]) -> list[list[str]]:
    for sign in "|\t":
        if len({line.count(sign) for line in lines}) == 1 and all(sign in line.strip().strip(sign) for line in lines):
            return [line.strip(" |").split(sign) for line in lines]
    return []


def _aligned(lines: list[str]) -> list[list[str]]:
    """Cut at the gaps of two spaces that all lines share. Without figures, a table needs three rows and columns."""
    if not all("  " in line.strip() for line in lines[:2]):
        return []
    inked = {column for line in lines for column, character in enumerate(line) if character != " "}
    starts = [column for column in sorted(inked) if inked.isdisjoint((column - 1, column - 2))]
    rows = [[line[start:end].strip() for start, end in pairwise([*starts, _WIDEST_TABLE])] for line in lines]
    last_column = [row[-1] for row in rows[1:] if row[-1]]
    has_figures = bool(last_column) and all(map(is_figure, last_column))
    is_list = all(_BULLET.match(f"{row[0]} ") or LIST_MARKER.fullmatch(f"{row[0]} ") for row in rows if row[0])
    is_table = (len(starts) > 1 and has_figures) or (len(starts) > 2 and len(rows) > 2)
    return rows if is_table and not is_list else []
