"""A section's notes. Whatever leaves the prompt's window must be here, so each tool adds what it found."""

from pydantic import BaseModel

from magallanes.models.tasks import PastReading, PastSearch
from magallanes.sources.results import ReadPassage

TRIES = 3  # how often a model may get the same thing wrong


class Lead(BaseModel):
    """A document that a search found, as its latest search saw it."""

    doc_id: str
    title: str
    relevance: float
    query: str
    rank: int


class DocumentRead(PastReading):
    sha256: str


class SectionNotes(BaseModel):
    turns: int = 0
    searches: list[PastSearch] = []
    leads: dict[str, Lead] = {}  # by doc_id
    documents_read: list[DocumentRead] = []
    readings: list[str] = []  # artifacts: each a `Reading`
    findings: list[ReadPassage] = []  # the gist of the passages read, most relevant first
    decisions: list[str] = []  # what the model said beside its calls, latest first
    window: list[str] = []  # artifacts: the latest turns in full
    rejections: int = 0  # drafts sent back
    failures: int = 0  # turns in a row in which no call worked
    handed_over: int = 0  # the turn after which the extractive model took the section, if it did
    written: str | None = None  # artifact: the accepted section

    @property
    def turns_used(self) -> int:
        """The turns taken by the model that has the section now."""
        return self.turns - self.handed_over
