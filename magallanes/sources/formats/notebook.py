"""Jupyter notebooks: each cell's text or code, and the output that was saved with it. Nothing is run."""

import json
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt

from magallanes.sources.formats import Outline, Parsed, UnreadableError, html, markdown
from magallanes.sources.formats.properties import details_of
from magallanes.sources.readers import decode
from magallanes.text import one_line

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_LONGEST_OUTPUT = 20_000  # characters; the middle of a longer one, such as a log of training, is left out


def parse(text: str) -> Parsed:
    """Read the cells in order. Their places count from 1."""
    try:
        notebook = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"it is damaged: line {error.lineno} is not JSON") from None
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]  # up to version 3
    outline = Outline()
    for number, cell in enumerate(cells, 1):
        outline.place = f"cell {number}"
        source = _text(cell.get("source") or cell.get("input"))
        if cell["cell_type"] == "code":
            outline.code(source)
            outline.place = f"cell {number}, output"
            for output in cell.get("outputs", []):
                _add_output(output, outline)
        else:
            _add_markdown(f"{'#' * min(cell.get('level', 0), 6)} {source}" if "level" in cell else source, outline)
    stated = notebook.get("metadata", {})
    authors = [author.get("name", "") if isinstance(author, dict) else author for author in stated.get("authors", [])]
    return outline.parsed(str(stated.get("title", "")), details_of(map(str, authors)))


def _text(lines: Any) -> str:
    return decode("".join(lines or "").encode(errors="ignore"), "utf-8")


def _add_markdown(source: str, outline: Outline) -> None:
    """Add a cell of Markdown. Its headings hold for later cells too, so only the text between them is parsed."""
    lines, start = source.split("\n"), 0
    for token, words in pairwise(_BLOCKS.parse(source)):
        if token.type == "heading_open" and not token.level and token.map:
            outline.include(markdown.parse("\n".join(lines[start : token.map[0]])).paragraphs)
            text = markdown.parse(f"# {one_line(words.content)}").title
            outline.heading(text, int(token.tag[1]), top=token.tag == "h1" and not outline.paragraphs)
            start = token.map[1]
    outline.include(markdown.parse("\n".join(lines[start:])).paragraphs)


def _add_output(output: dict[str, Any], outline: Outline) -> None:
    """Add what a cell printed, and a table from its HTML. Pictures, warnings and tracebacks are left out."""
    forms = output.get("data", {})
    markup = _text(forms.get("text/html"))
    if "<table" in markup:
        html.add(markup, outline)
    elif "text/markdown" in forms:
        outline.include(markdown.parse(_text(forms["text/markdown"])).paragraphs)
    elif output.get("name") != "stderr" and not any(form.startswith("image/") for form in forms):
        text = _text(forms.get("text/plain") or output.get("text"))
        half = _LONGEST_OUTPUT // 2
        if len(text) > _LONGEST_OUTPUT:
            text = "\n".join([text[:half].rpartition("\n")[0], "…", text[-half:].partition("\n")[2]])
        outline.code(text)
