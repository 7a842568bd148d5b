"""A section's notes. Whatever must outlast the transcript is here, so each tool adds what it found."""

from typing import Self

from pydantic import BaseModel, ModelWrapValidatorHandler, model_validator

from magallanes.models.tasks import PastReading, PastSearch, Recap
from magallanes.sources.results import Hit

TRIES = 3  # how often a model may get the same thing wrong

_LEADS_RECALLED = 8


class Lead(BaseModel):
    """A document that a search found, as its latest search saw it."""

    doc_id: str
    title: str
    relevance: float
    rank: int


class DocumentRead(PastReading):
    sha256: str


class SectionNotes(BaseModel):
    beginning: str = ""  # random, and set once what it starts from is fixed. A reopened section gets another.
    turns: int = 0
    searches: list[PastSearch] = []
    leads: dict[str, Lead] = {}  # by doc_id
    documents_read: list[DocumentRead] = []
    readings: list[str] = []  # artifacts, each a `Reading`: all that the section may cite
    missed: list[str] = []  # the doc_ids and the services that it went without, since they were down
    distrusted: list[str] = []  # the paths and URLs that memory kept from it
    guidance: list[str] = []  # from `steer`, as it stood when the section began
    earlier: str | None = None  # artifact: the accepted section that this one builds on

    recap: Recap = Recap()  # what came before the transcript, without its findings
    kept: list[str] = []  # the ids of those findings, the most needed first
    transcript: list[str] = []  # artifacts, each a `Turn`

    errors: dict[str, str] = {}  # artifacts, by call: those of the turn under way, since the ledger keeps none
    draft: str | None = None  # artifact: the latest `CheckedDraft`
    rejections: int = 0  # drafts sent back
    failures: int = 0  # turns in a row in which no call worked
    handed_over: int = 0  # the turn after which the extractive model took the section, if it did
    written: str | None = None  # artifact: the accepted section

    @model_validator(mode="wrap")
    @classmethod
    def _from_a_window(cls, stored: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Release 0.1.0 kept a window of the latest turns, and the best passages as findings."""
        notes = validate(stored)
        if isinstance(stored, dict) and stored.get("window"):
            notes.transcript = stored["window"]
            if notes.turns_used > len(notes.transcript):
                notes.recap, notes.kept = notes.recalled(), [finding["id"] for finding in stored["findings"]]
        return notes

    @property
    def next_turn_id(self) -> str:
        return f"{self.beginning} {self.turns + 1}"

    @property
    def turns_used(self) -> int:
        """The turns taken by the model that has the section now."""
        return self.turns - self.handed_over

    def recalled(self, summary: str = "") -> Recap:
        """A recap of all the work so far: the latest work and the best leads first."""
        read = {document.doc_id for document in self.documents_read}
        unread = [lead for lead in self.leads.values() if lead.doc_id not in read]
        unread.sort(key=lambda lead: (-lead.relevance, lead.rank, lead.doc_id))
        return Recap(
            summary=summary or None,
            searches=self.searches[::-1],
            documents_read=list(reversed(self.documents_read)),
            unread_leads=[Hit(**lead.model_dump(exclude={"rank"})) for lead in unread[:_LEADS_RECALLED]],
        )
