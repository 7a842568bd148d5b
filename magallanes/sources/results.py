"""What searching and reading give a model: hits and readings."""

from pydantic import BaseModel, field_validator

from magallanes.fields import Omittable
from magallanes.text import to_json


class Hit(BaseModel, extra="allow"):
    """A document that a search found. A person's own search may add fields."""

    doc_id: str
    title: str
    heading: Omittable[str] = None
    relevance: float
    snippet: Omittable[str] = None
    verdict: Omittable[str] = None  # what memory says of the document

    @field_validator("heading", "snippet", "verdict", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """Accept any value, since a person's own search may use these names as it likes."""
        return value if isinstance(value, str | None) else to_json(value)


class Hits(BaseModel, extra="allow"):
    """The result of one search."""

    hits: list[Hit]


class ReadPassage(BaseModel):
    id: str  # "<doc_id>#<its number in the document>"
    heading: Omittable[str] = None
    page: Omittable[int] = None
    relevance: float
    text: str

    @property
    def doc_id(self) -> str:
        return self.id.partition("#")[0]


class Reading(BaseModel):
    """One part of a document. Only its passages can be cited."""

    doc_id: str
    title: str
    source: str  # a path or a URL
    sha256: str
    retrieved: Omittable[str] = None  # when a web page was fetched
    part: int
    parts: int
    passages: list[ReadPassage]
