"""A LaTeX document's sections, paragraphs, lists, tables and code. A file that it includes is read as its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from magallanes.search.passages import Kind
from magallanes.sources.formats import Outline, Parsed
from magallanes.sources.formats.properties import details_of
from magallanes.sources.formats.tables import Cell, Table
from magallanes.sources.formats.tex.inline import plain
from magallanes.sources.formats.tex.tokens import CODE, PARAGRAPH, Stream, expanded

_SECTIONS = ("part", "chapter", "section", "subsection", "subsubsection", "frametitle", "paragraph", "subparagraph")
_LEVELS = {f"\\{name}": level for level, name in enumerate(_SECTIONS, 1)}
_FRONT_MATTER = ("\\title", "\\author", "\\date")
_ADDRESSES = ("\\affiliation", "\\altaffiliation", "\\affil", "\\address", "\\institute", "\\email")
_LISTS = ("itemize", "enumerate", "description", "compactitem", "compactenum", "thebibliography")
_TABLES = {"tabular": 1, "longtable": 1, "tabularx": 2, "tabulary": 2, "tblr": 1}  # and their arguments
_DRAWINGS = ("tikzpicture", "picture", "pspicture", "CCSXML")
_WITHIN_A_LINE = re.compile(r"equation|align.*|gather.*|multline|eqnarray|.*math|split|cases|array|.*matrix|minipage")
_ROW_ENDS = ("\\\\", "\\tabularnewline", "\\cr")
_RULES = {"\\cline": 1, "\\cmidrule": 1, "\\hhline": 1, "\\noalign": 1, "\\specialrule": 3, "\\addlinespace": 0}
_RULES |= dict.fromkeys(["\\toprule", "\\midrule", "\\bottomrule"], 0)


def parse(source: str) -> Parsed:
    """Read what stands in the `document` environment, or all of a file that has none."""
    tokens = expanded(source)
    if "\\end{document}" in tokens:
        del tokens[len(tokens) - tokens[::-1].index("\\end{document}") :]  # the last, as others are in examples
    body = _Body(in_preamble="\\begin{document}" in tokens)
    body.read(Stream(tokens))
    front = body.front_matter
    title = plain(front["\\title"][0]) if front["\\title"] else ""
    authors = [name for block in front["\\author"] for name in _names(block)]
    return body.outline.parsed(title, details_of(authors, *map(plain, front["\\date"][:1])))


@dataclass
class _List:
    environment: str
    items: int = 0


class _Body:
    """Gathers tokens into a paragraph until something ends it."""

    def __init__(self, *, in_preamble: bool) -> None:
        self.outline = Outline()
        self.front_matter: dict[str, list[list[str]]] = {command: [] for command in _FRONT_MATTER}
        self._in_preamble = in_preamble
        self._paragraph: list[str] = []
        self._notes: list[str] = []
        self._lists: list[_List] = []
        self._caption = ""  # of the table that is being read

    def read(self, stream: Stream) -> None:
        while token := stream.take():
            if token in _FRONT_MATTER:
                stream.option()
                self.front_matter[token].append(stream.argument())
            elif self._in_preamble and token != "\\begin{abstract}":
                self._in_preamble = token != "\\begin{document}"
            elif token.startswith(("\\", CODE)):
                self._command(token, stream)
            else:
                self._paragraph.append(token)
        self._end_paragraph()

    def _command(self, token: str, stream: Stream) -> None:
        edge, _, environment = token.removesuffix("}").partition("{")
        if edge in ("\\begin", "\\end") and environment and not _WITHIN_A_LINE.fullmatch(environment):
            self._end_paragraph()
            if edge == "\\begin":
                self._begin(environment, stream)
            elif self._lists and environment in _LISTS:
                self._lists.pop()
        elif token == "\\footnote":
            stream.option()
            self._notes.append(plain(stream.argument()))
        elif token in (PARAGRAPH, "\\item", "\\bibitem", "\\caption", *_ADDRESSES, *_LEVELS) or token.startswith(CODE):
            self._end_paragraph()
            self._block(token, stream)
        else:
            self._paragraph.append(token)

    def _block(self, token: str, stream: Stream) -> None:
        if token.startswith(CODE):
            self.outline.code(token.removeprefix(CODE))
        elif token == "\\item":
            stream.option("<>")  # when a slide shows it
            self._paragraph = [*(stream.option() or self._next_number()), " "]
        elif token == "\\bibitem":
            stream.skip(1)
        elif token != PARAGRAPH:
            stream.option()
            text = plain(stream.argument())
            if token in _LEVELS:
                self.outline.heading(text, _LEVELS[token])
            else:
                self.outline.extend([text], "authors" if token in _ADDRESSES else "paragraph")

    def _next_number(self) -> list[str]:
        if not self._lists or not self._lists[-1].environment.startswith(("enum", "compactenum")):
            return []
        self._lists[-1].items += 1
        return [f"{self._lists[-1].items}."]

    def _begin(self, environment: str, stream: Stream) -> None:
        begin, end = f"\\begin{{{environment}}}", f"\\end{{{environment}}}"
        option = stream.option()
        if environment in _DRAWINGS:
            stream.until(end, begin)
        elif environment in _TABLES:
            stream.skip(_TABLES[environment])
            self._table(stream.until(end, begin))
        elif environment in ("table", "sidewaystable"):
            self._float(stream.until(end, begin))
        elif environment in _LISTS:
            self._lists.append(_List(environment))
            if environment == "thebibliography":
                stream.skip(1)
                self.outline.heading("References", _LEVELS["\\section"])
        elif environment == "abstract":
            self.outline.heading("Abstract", len(_LEVELS))
            inner = _Body(in_preamble=False)
            inner.outline = self.outline
            inner.read(Stream(stream.until(end)))
            self.outline.close(len(_LEVELS))
        elif environment == "frame" and stream.peek() == "{":
            self.outline.heading(plain(stream.argument()), _LEVELS["\\frametitle"])
        elif environment.startswith(("theorem", "lemma", "definition", "proposition", "corollary", "proof")):
            self._paragraph = [environment.capitalize(), *([" ", "(", *option, ")"] if option else []), ".", " "]
        else:
            self._paragraph = [begin]

    def _float(self, tokens: list[str]) -> None:
        """A table with its caption, which may stand above or below it."""
        has_table = any(f"\\begin{{{environment}}}" in tokens for environment in _TABLES)
        if has_table and tokens.count("\\caption") == 1:
            self._caption, tokens = _without_caption(tokens)
        self.read(Stream(tokens))
        self._caption = ""

    def _table(self, tokens: list[str]) -> None:
        caption, tokens = _without_caption(tokens)
        if "\\endfirsthead" in tokens and "\\endhead" in tokens:  # a long table's header, again for later pages
            tokens = tokens[: tokens.index("\\endfirsthead")] + tokens[tokens.index("\\endhead") :]
        rows = [[_cell(cell) for cell in _split(row, ("&",))] for row in _split(tokens, _ROW_ENDS)]
        self.outline.table(Table(_without_covered(rows), caption=caption or self._caption))

    def _end_paragraph(self) -> None:
        kind: Kind = "paragraph"
        if self._lists:
            kind = "references" if self._lists[-1].environment == "thebibliography" else "list"
        self.outline.extend([plain(self._paragraph)], kind)
        self.outline.extend(self._notes)
        self._paragraph, self._notes = [], []


def _names(block: list[str]) -> Iterator[str]:
    """The authors in an `\\author` command. What follows a name on further lines is its address."""
    for author in _split(block, ("\\and", "\\And", "\\AND")):
        first_line = plain(next(_split(author, ("\\\\",))))
        for name in re.split(r",| and ", first_line):
            yield re.sub(r"\^.*|[\d⁰¹²³⁴⁵⁶⁷⁸⁹*†‡]", "", name)


def _without_caption(tokens: list[str]) -> tuple[str, list[str]]:
    if "\\caption" not in tokens:
        return "", tokens
    place = tokens.index("\\caption")
    after = Stream(tokens[place + 1 :])
    after.option()
    return plain(after.argument()), tokens[:place] + after.until("")


def _split(tokens: list[str], separators: tuple[str, ...]) -> Iterator[list[str]]:
    """The parts between those separators that no group or environment holds."""
    part: list[str] = []
    depth = 0
    for token in tokens:
        depth += token == "{" or token.startswith("\\begin{")
        depth -= token == "}" or token.startswith("\\end{")
        if token in separators and depth <= 0:
            yield part
            part = ["\\\\"] if token == "\\\\" else []  # which takes the option after it
        else:
            part.append(token)
    yield part


def _cell(tokens: list[str]) -> Cell:
    stream, text = Stream(tokens), []
    columns = rows = 1
    while token := stream.take():
        if token in _RULES:
            stream.option()
            stream.option("()")
            stream.skip(_RULES[token])
        elif token == "\\multicolumn":
            columns = _count(stream.argument())
            stream.skip(1)
        elif token == "\\multirow":
            stream.option()
            rows = _count(stream.argument())
            stream.skip(1)
        else:
            text.append(token)
    return Cell(plain(text), columns, rows)


def _count(tokens: list[str]) -> int:
    digits = "".join(tokens).strip()
    return int(digits) if digits.isdecimal() and len(digits) < 5 else 1


def _without_covered(rows: list[list[Cell]]) -> Iterator[list[Cell]]:
    """The rows without the empty cells that LaTeX keeps under a span. A span ends early at one that is not empty."""
    by_column: list[dict[int, Cell]] = []
    for row in rows:
        column = 0
        by_column.append({})
        for cell in row:
            by_column[-1][column] = cell
            column += cell.columns
    for number, cells in enumerate(by_column):
        for column, cell in cells.items():
            height = 1
            for below in by_column[number + 1 : number + cell.rows]:
                if column not in below or below[column].text or below[column].columns != cell.columns:
                    break
                del below[column]
                height += 1
            cells[column] = Cell(cell.text, cell.columns, height)
        yield list(cells.values())
