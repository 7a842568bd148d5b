"""Plain text."""

import re

from magallanes.decoding import to_text
from magallanes.search.passages import Passage
from magallanes.sources.formats import Parsed, UnreadableError
from magallanes.text import clean

_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # in saved terminal output


def decode(data: bytes) -> str:
    try:
        return clean(_COLOURS.sub("", to_text(data)))
    except UnicodeError as error:
        raise UnreadableError(str(error)) from None


def parse(data: bytes) -> Parsed:
    return "", map(Passage, re.split(r"\n\s*\n", decode(data)))
