"""Labels and cells that are only copied from a source. Like a quoted sentence, they need no judge."""

from collections.abc import Iterable
from dataclasses import dataclass

from magallanes.checking.units import scales_in
from magallanes.report.model import Citation
from magallanes.search.language import detect
from magallanes.search.rows import STEP, Field, Row
from magallanes.search.sentences import sentences, without_ticks
from magallanes.text import one_line

SOURCE_AFTER = " — "  # in a subheading, between a source's heading and its title


@dataclass(frozen=True)
class Cell:
    """Where a text stands in a draft's table."""

    row: str
    column: str | None  # None in the first column
    corner: str


def column_name(field: Field) -> str:
    return STEP.join(field.labels)


def is_copied_label(label: str, texts: Iterable[str]) -> bool:
    """Whether each part of a label, such as a heading and a title, or a column and its units, is in these texts."""
    known = [_plain(text).casefold() for text in texts]
    parts = label.casefold().replace(" (", SOURCE_AFTER).removesuffix(")").split(SOURCE_AFTER)
    return all(any(part.strip("— ") in text for text in known) for part in parts)


def copied_row(text: str, cell: Cell, passages: list[Citation]) -> Citation | None:
    """The row that has this text under the same labels and in the same units."""
    for passage in passages:
        for line in passage.quote.split("\n") if passage.kind == "table" else []:
            row = Row.parse(line)
            fields = [field for field in row.fields[1:] if _plain(column_name(field)) == cell.column]
            values = [row.label] if cell.column is None else [field.value for field in fields]
            is_in_place = _plain(row.label) == cell.row and scales_in(cell.corner) == scales_in(row.units)
            if is_in_place and any(text in map(_plain, [value, *sentences(value, detect(value))]) for value in values):
                return passage.model_copy(update={"quote": line})
    return None


def _plain(text: str) -> str:
    return one_line(without_ticks(text))
