"""Markdown, without its markup."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed
from magallanes.sources.formats.records import labelled

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+) *\n((?:#.*\n|\n)*[\w\"' -]+[:=].*\n(?:.*\n){0,200}?)(?:\1|\.\.\.) *\n")
# Only well-known tags are markup: in "List<String>" and "<name>" the brackets are the author's own.
_TAG = re.compile(
    r"<!--.{0,500}?-->|</?(?:(a|b|i|u|em|strong|span|small|mark|kbd|code|sub)"
    r"|br|p|div|img|center|details|summary|picture|source|h[1-6]|ul|ol|li|table|thead|tbody|tr|td|th)"
    r"(?: +[\w-]+=[^<>]*| open)? ?/?>"
)
_COMMENT = re.compile(r"(^ {0,3}(```|~~~).*?(?:^ {0,3}\2|\Z))|^<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_NOTE = re.compile(r"^\[\^[^\s\]]+\]: *", re.MULTILINE)


def parse(text: str) -> Parsed:
    title, outline = "", Outline()
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        title = "".join(re.findall(r"(?im)^title *[:=](.*)", front[2])[:1]).strip(" \"'>|-")
    text = _NOTE.sub("\n", _COMMENT.sub(lambda it: it[1] or "", text))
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
            outline.heading(text, top=before.tag == "h1" and title in ("", text))
        elif text:
            outline.extend([text])
    return Parsed(title or outline.title, outline.paragraphs)


def _prose(token: Token) -> str:
    if token.type != "text":
        return token.content
    text = re.sub(r"<sup>([^<]*)</sup>", lambda it: it[1].translate(SUPERSCRIPTS), token.content)
    return _TAG.sub(lambda it: "" if it[1] else " ", re.sub(r"\[\^[\w-]+\]", "", text))


def _inline(tokens: list[Token]) -> str:
    """Text without its markup. A star inside a word stays: "3*4 and 5*6" must not become "34 and 56"."""
    texts = [" " if token.type.endswith("break") else _prose(token) for token in tokens]
    for place in range(1, len(tokens) - 1):
        if tokens[place].tag in ("em", "strong") and texts[place - 1][-1:].isalnum() and texts[place + 1][:1].isalnum():
            texts[place] = tokens[place].markup
    return "".join(texts)
