"""One module for each kind of file. Each turns a file's content into a title and paragraphs."""

from collections.abc import Iterable
from dataclasses import dataclass

from magallanes.search.passages import Passage

MB = 1_000_000
MOST_CHARACTERS = 100 * MB  # that one file may expand to
SUPERSCRIPTS = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")  # ten to the sixth must not read as 106


@dataclass(frozen=True)
class Parsed:
    """What a parser returns. An empty title is replaced by the file's name."""

    title: str
    paragraphs: Iterable[Passage]


class UnreadableError(Exception):
    """One document cannot be read. The message is the cause."""


def check_expansion(characters: int) -> None:
    """Refuse a file that has expanded to more text than the limit."""
    if characters > MOST_CHARACTERS:
        raise UnreadableError(f"it expands to more than {MOST_CHARACTERS // MB} MB; split it into smaller files")


class Outline:
    """Collects paragraphs, each under the latest heading. The first top-level heading is the title."""

    def __init__(self) -> None:
        self.title, self._heading = "", ""
        self.paragraphs: list[Passage] = []
        self._characters = 0

    def heading(self, text: str, *, top: bool = False) -> None:
        """Start a new heading or, if it is the first at the `top` level, set the title."""
        if top and not self.title:
            self.title, self._heading = text.strip(), ""
        elif text.strip():
            self._heading = text

    def extend(self, texts: Iterable[str]) -> None:
        """Add paragraphs under the current heading."""
        for text in texts:
            self._characters += len(text)
            check_expansion(self._characters)
            self.paragraphs.append(Passage(text, self._heading))
