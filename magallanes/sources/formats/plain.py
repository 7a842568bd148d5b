"""Plain text."""

import re

from magallanes.search.passages import Passage
from magallanes.sources.formats import Parsed


def parse(text: str) -> Parsed:
    """Split a text into paragraphs at its blank lines."""
    return Parsed("", map(Passage, re.split(r"\n\s*\n", text)))
