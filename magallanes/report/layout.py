"""A section's flat list of claims, nested into the blocks that every format prints."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar, TypeVar

import regex

from magallanes.report.model import CELL_STARTS, Claim, Span

S = TypeVar("S", bound=Span)

EMPTY_CELL = "—"
_STOPPED = regex.compile(r"[\p{Sentence_Terminal}…:](?:[\p{Pe}\p{Quotation_Mark}\s]|\[[^\[\]]*\])*$")


@dataclass(frozen=True)
class Paragraph:
    type: ClassVar[str] = "paragraph"
    claims: list[Claim]


@dataclass(frozen=True)
class Heading:
    type: ClassVar[str] = "heading"
    claims: list[Claim]


@dataclass(frozen=True)
class Code:
    type: ClassVar[str] = "code"
    claim: Claim


@dataclass(frozen=True)
class Item:
    claims: list[Claim]
    lists: list["Listing"] = field(default_factory=list)


@dataclass(frozen=True)
class Listing:
    type: ClassVar[str] = "list"
    start: int | None  # its first number, if it is ordered
    items: list[Item] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    type: ClassVar[str] = "table"
    rows: list[list[list[Claim]]] = field(default_factory=list)  # of cells; the first row is the header


Block = Paragraph | Heading | Code | Listing | Table


def units(spans: list[S]) -> list[list[S]]:
    """Group spans by the paragraph, item, cell, subheading or code that they make up."""
    grouped: list[list[S]] = []
    for span in spans:
        if span.starts or not grouped:
            grouped.append([])
        grouped[-1].append(span)
    return grouped


def lines(claims: list[Claim]) -> list[list[list[Claim]]]:
    """Group units as plain text has them: a table's row is a line of its cells, and any other unit is alone."""
    grouped: list[list[list[Claim]]] = []
    for unit in units(claims):
        if unit[0].starts != "cell" or not grouped:
            grouped.append([])
        grouped[-1].append(unit)
    return grouped


def layout(claims: list[Claim]) -> list[Block]:
    blocks: list[Block] = []
    for unit in units(claims):
        match unit[0].starts:
            case "heading":
                blocks.append(Heading(unit))
            case "code":
                blocks.append(Code(unit[0]))
            case "table" | "row" | "cell":
                _add_cell(blocks, unit)
            case _:
                _add_prose(blocks, unit)
    return blocks


def prose(claims: list[Claim]) -> list[Claim]:
    """The claims that are whole sentences of paragraphs and lists."""
    return [claim for unit in units(claims) if unit[0].starts in (None, "paragraph", "item") for claim in unit]


def keeping(claims: list[Claim], is_kept: Callable[[Claim], bool]) -> list[Claim]:
    """Drop the other claims and keep the layout: what is left of a unit starts it, and a cell stays, empty."""
    kept: list[Claim] = []
    for unit in units(claims):
        left = [claim for claim in unit if is_kept(claim)]
        if not left and unit[0].starts in CELL_STARTS:
            left = [Claim(text=EMPTY_CELL, kind="connective", check="rules")]
        if left:
            kept += [left[0].in_place_of(unit[0]), *left[1:]]
    return kept


def words_and_code(span: Span) -> Iterator[tuple[str, bool]]:
    """A span's text in pieces, each with whether it is set as code."""
    longest_first = sorted(span.code, key=len, reverse=True)
    pattern = rf"(?<!\w)({'|'.join(map(regex.escape, longest_first))})(?!\w)"
    pieces = regex.split(pattern, span.text) if span.code else [span.text]
    return ((piece, position % 2 == 1) for position, piece in enumerate(pieces) if piece)


def _add_cell(blocks: list[Block], cell: list[Claim]) -> None:
    if cell[0].starts == "table":
        blocks.append(Table())
    table = blocks[-1]
    assert isinstance(table, Table), "a table's first cell is never dropped"
    if cell[0].starts != "cell":
        table.rows.append([])
    table.rows[-1].append(cell)


def _add_prose(blocks: list[Block], unit: list[Claim]) -> None:
    """Add a paragraph or an item. Quotations with no final stop, such as rows, are listed, or would run on."""
    first = unit[0]
    for reads_on, run in groupby(unit, key=lambda claim: len(unit) == 1 or _reads_as_prose(claim)):
        if not reads_on:
            for claim in run:
                _add_item(blocks, [claim], first.depth, None)
        elif first.starts == "item":
            _add_item(blocks, list(run), first.depth, first.number)
        else:
            blocks.append(Paragraph(list(run)))


def _reads_as_prose(claim: Claim) -> bool:
    return claim.check != "quoted" or bool(_STOPPED.search(claim.text))


def _add_item(siblings: list[Block] | list[Listing], claims: list[Claim], depth: int, number: int | None) -> None:
    """Add an item to the last of these blocks, or under that list's last item, or else to a new list."""
    last = siblings[-1] if siblings else None
    if isinstance(last, Listing) and depth:
        _add_item(last.items[-1].lists, claims, depth - 1, number)
    elif isinstance(last, Listing) and (last.start is None) == (number is None):
        last.items.append(Item(claims))
    else:
        siblings.append(Listing(number, [Item(claims)]))
