"""What a search service is, be it one of ours or one written in Python by its user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Page:
    """A search result. With `text` (plain or Markdown), that is what is read and cited. Without, `url` is fetched."""

    url: str
    title: str = ""
    snippet: str = ""
    text: str = ""


class Source(Protocol):
    """Anything with a name and a search. The name identifies it when a run continues."""

    @property
    def name(self) -> str: ...

    def search(self, query: str) -> Iterable[Page]:
        """Return the best pages first. It may be called from several threads. If it keeps raising, the run pauses."""
