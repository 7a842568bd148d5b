"""What a run was asked to do. It is stored with the run, so that any process can continue it."""

import math
from pathlib import Path

from pydantic import BaseModel, field_validator

from magallanes.depth import Depth
from magallanes.events import Stage
from magallanes.text import digest


class Spec(BaseModel, frozen=True):
    folders: dict[str, str] = {}  # absolute path: the name as it was typed
    urls: list[str] = []
    services: list[str] = []
    root: Path | None = None  # if set, it keeps its files inside this folder, and reaches no private address
    brief: str
    model: str
    fast_model: str | None = None  # for checking and compaction
    depth: Depth = "standard"
    words: int | None = None  # about how long the report is
    out: str | None = None  # absolute; named by the person, so it may be overwritten
    directory: str  # where the report goes if no file was named
    concurrency: int = 4
    memory: bool = True  # whether the run reads and writes it
    approve: Stage | None = None
    approve_within: float | None = None  # seconds
    max_tokens: int | None = None
    max_cost: float | None = None  # US dollars
    timeout: float | None = None  # seconds of running, over all attempts
    queued: bool = False  # whether workers execute it

    @field_validator("concurrency", "max_tokens", mode="before")
    @classmethod
    def _whole(cls, number: object) -> object:
        """Round up a fraction, which release 0.1.0 could store."""
        return math.ceil(number) if isinstance(number, float) else number

    @property
    def models(self) -> list[str]:
        return [self.model, self.fast_model] if self.fast_model else [self.model]

    @property
    def sources(self) -> list[str]:
        return sorted(self.folders) + self.urls + self.services

    @property
    def sources_as_given(self) -> list[str]:
        return sorted(self.folders.values()) + self.urls + self.services

    @property
    def fingerprint(self) -> str:
        """A hash of what was asked for, by which a report names its run. No person, thread or machine is in it."""
        return digest(self.brief, self.sources_as_given, self.model, self.depth, self.words, length=10)

    def assignment(self, owner: str) -> str:
        """The hash of the person, brief, sources and model, and of any root, depth and length that were set.

        So a confined run never inherits what an unconfined one has read.
        """
        size = [] if (self.depth, self.words) == ("standard", None) else [self.depth, self.words]
        root = [str(self.root)] if self.root else []
        return digest(owner, self.brief, self.sources, self.model, *size, *root, length=12)


class SpecChanges(BaseModel, frozen=True, extra="forbid"):
    """The fields of a spec that can be set whenever its run is continued. None leaves a field as it is."""

    folders: dict[str, str] | None = None
    urls: list[str] | None = None
    services: list[str] | None = None
    fast_model: str | None = None
    out: str | None = None
    concurrency: int | None = None
    memory: bool | None = None
    approve: Stage | None = None
    approve_within: float | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    timeout: float | None = None
    queued: bool | None = None

    def applied_to(self, spec: Spec) -> Spec:
        return spec.model_copy(update=self.model_dump(exclude_none=True))
