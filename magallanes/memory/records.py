"""The one type of everything that is remembered."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from magallanes.memory.statements import question
from magallanes.text import Json, digest

Kind = Literal["verdict", "fact", "preference", "episode", "procedure"]
Origin = Literal["person", "run", "document", "tool"]


class Provenance(BaseModel):
    """Where a record came from. The runtime fills it in, never a model."""

    model_config = ConfigDict(frozen=True)

    origin: Origin
    assignment: str | None = None
    thread_id: str | None = None
    source: str | None = None
    sha256: str | None = None


class Record(BaseModel):
    """One thing remembered. Every field goes into its seal: a new field would make all stored records unattested."""

    model_config = ConfigDict(frozen=True)

    id: str
    kind: Kind
    text: str
    tenant: str
    user: str
    provenance: Provenance
    confidence: float = Field(ge=0, le=1)
    created: AwareDatetime
    expires: AwareDatetime | None = None
    superseded_by: str | None = None
    subject: str | None = None
    data: Json = {}

    @property
    def key(self) -> str:
        return key_of(self.id)

    @property
    def about(self) -> str | None:
        """What the record is about: for a verdict a content's hash, and for anything else its subject."""
        return (self.provenance.sha256 if self.kind == "verdict" else None) or self.subject

    @property
    def topic(self) -> str | None:
        """A hash shared by records that contradict each other. Without a subject, the wording decides it."""
        about = self.about or question(self.text)
        return topic_of(self.kind, about) if about else None

    def expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now


def key_of(record_id: str) -> str:
    """A record's key in the Store, and its document in the index."""
    return digest(record_id)


def topic_of(kind: Kind, about: str) -> str:
    """The topic of the records of one kind that are about one thing."""
    return digest(kind, about.casefold())
