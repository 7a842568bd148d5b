"""Plain text, in whatever encoding it was saved."""

import re

import charset_normalizer

from magallanes.search.passages import Passage
from magallanes.sources.formats import Parsed, UnreadableError
from magallanes.text import clean

_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # in saved terminal output


def decode(data: bytes) -> str:
    try:
        if data.count(b"\0") * 10 < len(data):  # with more, it is UTF-16 or not text
            return clean(_COLOURS.sub("", data.decode("utf-8", "surrogatepass")))
    except UnicodeDecodeError:
        pass
    if (guess := charset_normalizer.from_bytes(data).best()) is None:
        raise UnreadableError("it is not text")
    # A few scattered accents fit many code pages, and the detector would as soon read "año" as "ańo".
    if not (guess.encoding.startswith("utf") or re.search(rb"[\x80-\xff]{4}", data)):
        western = charset_normalizer.from_bytes(data, cp_isolation=["cp1252"]).best()
        if western and western.chaos <= guess.chaos + 0.05:
            guess = western
    return clean(str(guess))


def parse(data: bytes) -> Parsed:
    return "", map(Passage, re.split(r"\n\s*\n", decode(data)))
