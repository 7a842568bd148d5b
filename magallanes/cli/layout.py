"""A report's Markdown, laid out for a terminal."""

import re
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.table import Table

_WIDEST = 100  # columns; longer lines are hard to read
_FOOTNOTE_MARK = re.compile(r"\\.|(`+).*?\1|\[\^(?P<number>\d+)\](?P<colon>:?)", re.DOTALL)  # outside escapes and code


class _WholeTable(TableElement):
    """Folds a word that is too long for its cell. Rich would cut it, and with it a figure or a citation."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Page(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {"table_open": _WholeTable}


def print_markdown(markdown: str) -> None:
    console = Console()
    page = _Page(_FOOTNOTE_MARK.sub(_as_number, markdown), code_theme="ansi_dark", hyperlinks=False)
    console.print(page, width=min(console.width, _WIDEST))


def _as_number(found: re.Match[str]) -> str:
    """Rich knows no footnotes, so a mark becomes a number in brackets, and a definition a paragraph after one."""
    if not found["number"]:
        return found[0]
    is_definition = found["colon"] and found.string[found.start() - 1] == "\n"
    return rf"**\[{found['number']}\]**" if is_definition else rf"\[{found['number']}\]{found['colon']}"
