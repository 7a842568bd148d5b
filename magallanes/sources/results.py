"""What searching and reading give a model: hits and readings."""

import re
from typing import Self

from pydantic import BaseModel, field_validator

from magallanes.fields import Omittable
from magallanes.search.passages import Details, Kind, Passage
from magallanes.text import Json, to_json

LONGEST_QUERY = 400  # characters that a search takes
SAME_HEADING = "(same)"  # in a prompt, for the heading of the passage before
_AUTHORS_SHOWN = 6


class ReadPassage(BaseModel):
    id: str  # "<doc_id>#<its number in the document>"
    heading: Omittable[str] = None
    page: Omittable[int] = None
    place: Omittable[str] = None
    kind: Omittable[Kind] = None  # unless it is a paragraph
    ocr: Omittable[bool] = None
    relevance: Omittable[float] = None  # for the log; a model judges by the text
    text: str

    @classmethod
    def of(cls, doc_id: str, number: int, passage: Passage) -> Self:
        return cls(
            id=f"{doc_id}#{number}",
            heading=passage.heading or None,
            page=passage.page or None,
            place=passage.place or None,
            kind=None if passage.kind == "paragraph" else passage.kind,
            ocr=passage.ocr or None,
            text=passage.text,
        )

    @property
    def doc_id(self) -> str:
        return self.id.partition("#")[0]

    @property
    def number(self) -> int:
        return int(self.id.partition("#")[2])


class About(BaseModel):
    """A document's details as a model sees them: only those that are known."""

    date: Omittable[str] = None
    authors: Omittable[str] = None
    doi: Omittable[str] = None
    abstract_only: Omittable[bool] = None
    retracted: Omittable[bool] = None

    @classmethod
    def of(cls, details: Details) -> Self | None:
        if details == Details():
            return None
        authors = ", ".join(details.authors[:_AUTHORS_SHOWN]) + (" et al." if details.authors[_AUTHORS_SHOWN:] else "")
        return cls(
            date=details.date or None,
            authors=authors or None,
            doi=details.doi or None,
            abstract_only=details.abstract_only or None,
            retracted=details.retracted or None,
        )


class Hit(BaseModel, extra="allow"):
    """A document that a search found. A person's own search may add fields."""

    doc_id: str
    title: str
    heading: Omittable[str] = None
    relevance: float
    snippet: Omittable[str] = None  # it cannot be cited
    verdict: Omittable[str] = None  # what memory says of the document

    @field_validator("heading", "snippet", "verdict", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """Accept any value, since a person's own search may use these names as it likes."""
        return value if isinstance(value, str | None) else to_json(value)


class PassageHit(Hit):
    """A hit in an indexed document, with those of its passages that answer the query. They can be cited."""

    file: str
    about: Omittable[About] = None
    passages: list[ReadPassage]


class Hits(BaseModel, extra="allow"):
    """The result of one search."""

    hits: list[Hit]


class Reading(BaseModel):
    """Passages of one document that a section has been shown. Only such passages can be cited."""

    doc_id: str
    title: str
    source: str  # a path or a URL
    sha256: str
    retrieved: Omittable[str] = None  # when a web page was fetched
    about: Omittable[About] = None
    part: int = 1
    parts: int = 1
    outline: Omittable[str] = None
    passages: list[ReadPassage]
    more: Omittable[str] = None  # what is not shown, and how to get it


def file_name(source: str) -> str:
    """The last part of a path or a URL. It often holds a number or a year, and a model needs no more."""
    return re.split(r"[/\\]", source.rstrip("/"))[-1]


def passages_in(result: Json) -> list[Json]:
    """The passages in a result of `buscar` or `leer`, as the very objects that it holds."""
    holders = [result, *result["hits"]] if isinstance(result.get("hits"), list) else [result]
    lists = [holder.get("passages") for holder in holders if isinstance(holder, dict)]
    found = [passage for passages in lists if isinstance(passages, list) for passage in passages]
    # A person's own tool may use these names as it likes.
    return [passage for passage in found if isinstance(passage, dict) and _is_passage(passage)]


def _is_passage(value: Json) -> bool:
    return isinstance(value.get("text"), str) and bool(re.fullmatch(r"[0-9a-f]{12}#\d+", str(value.get("id"))))
