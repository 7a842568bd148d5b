"""OpenDocument spreadsheets, a row at a time. Each cell holds its text as it was shown."""

from collections.abc import Iterator
from typing import Any

from magallanes.sources.formats import SUPERSCRIPTS, Parsed, UnreadableError
from magallanes.sources.formats.office import opendocument, sheets
from magallanes.sources.formats.office.containers import Package, attribute, name_of
from magallanes.sources.formats.office.sheets import LAST_COLUMN, Sheet, Span

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MOST_REPEATS = 1_000_000  # of cells that hold something


def parse(package: Package) -> Parsed:
    """Read the sheets, rows and columns that are not hidden."""
    return sheets.parsed(_Workbook().sheets(package))


class _Workbook:
    def __init__(self) -> None:
        self._raised_styles: set[str] = set()
        self._bold_styles: set[str] = set()
        self._hidden_styles: set[str] = set()
        self._repeats = 0

    def sheets(self, package: Package) -> Iterator[Sheet]:
        sheet, row, column = Sheet(""), 0, 0
        hidden_columns: set[int] = set()
        for element in package.stream("content.xml", "style", "table-column", "table-row", "table"):
            is_shown = element.get(f"{_TABLE}visibility", "visible") == "visible"
            match name_of(element):
                case "style":
                    self._note_style(element)
                case "table-column":
                    end = min(column + _count(element, "columns-repeated"), LAST_COLUMN)
                    hidden_columns.update([] if is_shown else range(column, end))
                    column = end
                case "table-row":
                    if is_shown:
                        self._put_row(sheet, element, row, hidden_columns)
                    row += _count(element, "rows-repeated")
                case "table":
                    sheet.name = attribute(element, "name")
                    if attribute(element, "style-name") not in self._hidden_styles:
                        yield sheet
                    sheet, row, column, hidden_columns = Sheet(""), 0, 0, set()

    def _note_style(self, style: Any) -> None:
        if opendocument.is_raised(style.find("{*}text-properties")):
            self._raised_styles.add(attribute(style, "name"))
        if attribute(style.find("{*}text-properties"), "font-weight") == "bold":
            self._bold_styles.add(attribute(style, "name"))
        if attribute(style.find("{*}table-properties"), "display") == "false":
            self._hidden_styles.add(attribute(style, "name"))

    def _put_row(self, sheet: Sheet, element: Any, row: int, hidden_columns: set[int]) -> None:
        """Put a row's cells in the sheet. A few bytes can repeat one a billion times, so that is counted first."""
        height, column = _count(element, "rows-repeated"), 0
        for cell in element:
            width = _count(cell, "columns-repeated")
            text = " ".join(map(self._text, cell.iterfind("{*}p"))) if cell.tag == f"{_TABLE}table-cell" else ""
            if text.strip():
                self._repeats += width * height - 1
                if self._repeats > _MOST_REPEATS:
                    raise UnreadableError(f"it expands by more than {_MOST_REPEATS:,} repeated cells; save it as .xlsx")
                is_bold = cell.get(f"{_TABLE}style-name") in self._bold_styles
                for across in set(range(column, column + width)) - hidden_columns:
                    for down in range(row, row + height):
                        sheet.put(down, across, text, is_bold=is_bold)
                span = Span(_count(cell, "rows-spanned"), _count(cell, "columns-spanned"))
                if span != (1, 1):
                    sheet.spans[row, column] = span
            column += width

    def _text(self, element: Any) -> str:
        if name_of(element) in ("s", "tab", "line-break"):
            return " "
        text: str = (element.text or "") + "".join(self._text(inner) + (inner.tail or "") for inner in element)
        return text.translate(SUPERSCRIPTS) if attribute(element, "style-name") in self._raised_styles else text


def _count(element: Any, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)
