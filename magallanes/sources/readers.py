"""From a file's bytes to its title and paragraphs."""

import hashlib
import re
from collections.abc import Callable
from pathlib import PurePath

import charset_normalizer
from markdown_it import MarkdownIt
from markdown_it.token import Token

from magallanes.search.passages import Document, Passage
from magallanes.text import clean

Parsed = tuple[str, list[Passage]]


class UnreadableError(Exception):
    """One document cannot be read. The message is the cause."""


def content_id(data: bytes) -> str:
    """A document is known by its content, so a moved file is the same and a changed one is new."""
    return hashlib.sha256(data).hexdigest()[:12]


def decode(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return clean(data.decode("utf-8"))
    except UnicodeDecodeError:
        pass
    if (guess := charset_normalizer.from_bytes(data).best()) is None:
        raise UnreadableError("it is not text")
    return clean(str(guess))


def _plain(data: bytes) -> Parsed:
    return "", [Passage(paragraph) for paragraph in re.split(r"\n\s*\n", decode(data))]


def _inline(tokens: list[Token]) -> str:
    """Text without its markup. A star inside a word stays: "3*4 and 5*6" must not become "34 and 56"."""
    texts = [" " if token.type.endswith("break") else token.content for token in tokens]
    for place in range(1, len(tokens) - 1):
        if tokens[place].tag in ("em", "strong") and texts[place - 1][-1:].isalnum() and texts[place + 1][:1].isalnum():
            texts[place] = tokens[place].markup
    return "".join(texts)


def _markdown(data: bytes) -> Parsed:
    title, heading, paragraphs = "", "", []
    parsed = MarkdownIt("commonmark", {"html": False}).parse(decode(data))
    for before, token in zip([None, *parsed], parsed, strict=False):
        text = _inline(token.children) if token.children else token.content
        if before and before.type == "heading_open":
            title, heading = (text, "") if before.tag == "h1" and not title else (title, text)
        else:
            paragraphs.append(Passage(text, heading))
    return title, paragraphs


READERS: dict[str, Callable[[bytes], Parsed]] = {".md": _markdown, ".markdown": _markdown, ".txt": _plain}


def read(name: str, data: bytes) -> Document:
    path = PurePath(name)
    title, paragraphs = READERS[path.suffix.lower()](data)
    document = Document.of(content_id(data), title or path.stem.replace("_", " "), paragraphs)
    if not document.passages:
        raise UnreadableError("it holds no text")
    return document
