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
    r"<!--.{0,500}?-->|</?(?:(?P<inline>a|b|i|u|em|strong|span|small|mark|kbd|code|sub)"
    r"|br|p|div|img|center|details|summary|picture|source|h[1-6]|ul|ol|li|table|thead|tbody|tr|td|th)"
    r"(?: +[\w-]+=[^<>]*| open)? ?/?>"
)
_CODE_OR_COMMENT = re.compile(r"(^ {0,3}(```|~~~).*?(?:^ {0,3}\2|\Z))|^<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_NOTE = re.compile(r"^\[\^[^\s\]]+\]: *", re.MULTILINE)


def parse(text: str) -> Parsed:
    """Read a text's paragraphs and table rows. The title is the front matter's, or else the first top heading."""
    title = ""
    if front_matter := _FRONT_MATTER.match(text):
        title = _stated_title(front_matter[2])
        text = text[front_matter.end() :]
    text = _CODE_OR_COMMENT.sub(lambda match: match[1] or "", text)
    outline = _outline(_PARSER.parse(_NOTE.sub("\n", text)), title)
    return Parsed(title or outline.title, outline.paragraphs)


def _stated_title(front_matter: str) -> str:
    line = re.search(r"(?im)^title *[:=](.*)", front_matter)
    return line[1].strip(" \"'>|-") if line else ""


def _outline(tokens: list[Token], title: str) -> Outline:
    outline = Outline()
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
    return outline


def _inline(tokens: list[Token]) -> str:
    """Text without its markup. A star inside a word stays: "3*4 and 5*6" must not become "34 and 56"."""
    texts = [_plain(token) for token in tokens]
    for place in range(1, len(tokens) - 1):
        inside_word = texts[place - 1][-1:].isalnum() and texts[place + 1][:1].isalnum()
        if inside_word and tokens[place].tag in ("em", "strong"):
            texts[place] = tokens[place].markup
    return "".join(texts)


def _plain(token: Token) -> str:
    """One token's text, without HTML tags or the marks of footnotes. Code stays as it is."""
    if token.type.endswith("break"):
        return " "
    if token.type != "text":
        return token.content
    text = re.sub(r"<sup>([^<]*)</sup>", lambda raised: raised[1].translate(SUPERSCRIPTS), token.content)
    text = re.sub(r"\[\^[\w-]+\]", "", text)
    return _TAG.sub(lambda tag: "" if tag["inline"] else " ", text)
