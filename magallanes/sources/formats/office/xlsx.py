"""Workbooks of Excel 2007 and later, a row at a time. A formula gives the value that was saved with it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from magallanes.sources.formats import SUPERSCRIPTS, Parsed
from magallanes.sources.formats.office import sheets
from magallanes.sources.formats.office.blocks import outline_of
from magallanes.sources.formats.office.containers import Package, Part, attribute
from magallanes.sources.formats.office.sheets import BUILT_IN_FORMATS, LAST_COLUMN, Sheet, Span

_YES = ("1", "true")
_RANGE = re.compile(r"([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def parse(package: Package) -> Parsed:
    """Read the sheets, rows and columns that are not hidden. A binary workbook (.xlsb) has no row numbers."""
    main = package.part_of_kind("officeDocument") or "xl/workbook.xml"
    if main.endswith(".bin"):
        return outline_of(package.data, "xlsx", italics_raise=False).parsed()
    return sheets.parsed(_Workbook(package, main).sheets())


class _Workbook:
    def __init__(self, package: Package, main: str) -> None:
        self._package, self._related, self._root = package, package.related(main), package.xml(main)
        self._from_1904 = attribute(self._root.find("{*}workbookPr"), "date1904") in _YES
        self._strings = [_string(item) for item in package.stream(package.part_of_kind("sharedStrings", main), "si")]
        styles = package.xml(package.part_of_kind("styles", main))
        codes = {str(number): code for number, code in BUILT_IN_FORMATS.items()}
        codes |= {own.get("numFmtId"): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/{*}numFmt")}
        cell_styles = {str(number): style for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))}
        self._formats = {key: codes.get(style.get("numFmtId"), "") for key, style in cell_styles.items()}
        bold_fonts = {str(number) for number, font in enumerate(styles.iterfind("{*}fonts/{*}font")) if _is_bold(font)}
        self._bold = {key for key, style in cell_styles.items() if style.get("fontId") in bold_fonts}

    def sheets(self) -> Iterator[Sheet]:
        for entry in self._root.iterfind("{*}sheets/{*}sheet"):
            if entry.get("state", "visible") == "visible":
                part = self._related.get(attribute(entry, "id"), Part())
                yield self._sheet(entry.get("name", ""), part.name)

    def _sheet(self, name: str, part: str) -> Sheet:
        sheet, number = Sheet(name), 0
        hidden_columns: set[int] = set()
        for element in self._package.stream(part, "col", "row", "mergeCell"):
            is_hidden = element.get("hidden") in _YES
            if element.tag.endswith("row"):
                number = int(element.get("r", number + 1))
                for column, cell in [] if is_hidden else _by_column(element):
                    if column not in hidden_columns:
                        sheet.put(number - 1, column, self._text(cell), is_bold=cell.get("s") in self._bold)
            elif is_hidden:
                hidden_columns.update(range(int(element.get("min")) - 1, min(int(element.get("max")), LAST_COLUMN)))
            elif merged := _RANGE.fullmatch(element.get("ref", "")):
                left, top, right, bottom = _column(merged[1]), int(merged[2]), _column(merged[3]), int(merged[4])
                sheet.spans[top - 1, left] = Span(max(bottom - top + 1, 1), max(right - left + 1, 1))
        return sheet

    def _text(self, cell: Any) -> str:
        kind, value = cell.get("t", "n"), next((inner.text for inner in cell if inner.tag.endswith("}v")), "")
        if kind == "inlineStr":
            return "".join(map(_string, cell.iterfind("{*}is")))
        if not value:
            return ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in _YES else "FALSE"
        if kind == "n":
            return sheets.shown(float(value), self._formats.get(cell.get("s", "0"), ""), from_1904=self._from_1904)
        return str(value)


def _is_bold(font: Any) -> bool:
    return any(mark.get("val", "1") in _YES for mark in font.iterfind("{*}b"))


def _by_column(row: Any) -> Iterator[tuple[int, Any]]:
    column = -1
    for cell in row:
        letters = cell.get("r", "").rstrip("0123456789")[:3]
        column = _column(letters) if letters else column + 1
        if len(cell):
            yield column, cell


@cache
def _column(letters: str) -> int:
    """The position of a column, from 0 for "A"."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _string(item: Any) -> str:
    """A text, or its runs joined, without their guides to pronunciation."""
    parts = [item.findtext("{*}t") or ""]
    for run in item.iterfind("{*}r"):
        text = run.findtext("{*}t") or ""
        is_raised = attribute(run.find("{*}rPr/{*}vertAlign"), "val") == "superscript"
        parts.append(text.translate(SUPERSCRIPTS) if is_raised else text)
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), "".join(parts))
