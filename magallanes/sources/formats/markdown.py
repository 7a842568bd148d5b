"""Markdown, without its markup."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from magallanes.sources.formats import Outline, Parsed
from magallanes.sources.formats.plain import decode
from magallanes.sources.formats.records import labelled

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_FRONT_MATTER = re.compile(r"---\n([\w-]+:.*\n(?:.*\n){0,100}?)---\n")


def parse(data: bytes) -> Parsed:
    text, title, outline = decode(data), "", Outline()
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        title = "".join(re.findall(r"^title:(.*)", front[1], re.MULTILINE)[:1]).strip(" \"'")
    tokens = _PARSER.parse(text)
    table: list[list[str]] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        text = _inline(token.children) if token.children else token.content
        if token.type == "tr_open":
            table.append([])
        elif token.type == "table_close":
            outline.extend(labelled(table))
            table = []
        elif before and before.type in ("th_open", "td_open"):
            table[-1].append(text)
        elif before and before.type == "heading_open":
            outline.heading(text, top=before.tag == "h1")
        elif text:
            outline.extend([text])
    return outline.title or title, outline.paragraphs


def _inline(tokens: list[Token]) -> str:
    """Text without its markup. A star inside a word stays: "3*4 and 5*6" must not become "34 and 56"."""
    texts = [" " if token.type.endswith("break") else token.content for token in tokens]
    for place in range(1, len(tokens) - 1):
        if tokens[place].tag in ("em", "strong") and texts[place - 1][-1:].isalnum() and texts[place + 1][:1].isalnum():
            texts[place] = tokens[place].markup
    return "".join(texts)
