"""A call to a model or a tool, and what it uses up."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from magallanes.events import CallKind, CallStarted
from magallanes.plan import SectionPlan
from magallanes.text import Json, digest


@dataclass(frozen=True, eq=False)
class Call:
    kind: CallKind
    name: str
    input: Json
    basis: object = None  # whatever else the result depends on, as JSON
    section: SectionPlan | None = None
    model: str | None = None
    is_turn: bool = False
    write: Callable[[], None] | None = None  # to the database: it commits with the call's result, or not at all

    @cached_property
    def key(self) -> str:
        """What the ledger knows the call by. Its section is no part of that, so sections share results."""
        return digest(self.kind, self.name, self.input, self.basis)

    def started(self) -> CallStarted:
        return CallStarted(
            type=self.kind,
            name=self.name,
            key=self.key,
            section=self.section.id if self.section else None,
            title=self.section.title if self.section else None,
            model=self.model,
            input=self.input,
        )


class Usage(BaseModel, frozen=True):
    """The tokens of one model call."""

    input: int
    output: int
    total: int


class Meter:
    """Limits how long a call may take. A run's budget also limits and prices what it may spend."""

    def __init__(self, timeout: float = float("inf")) -> None:
        self.timeout = timeout

    def admit(self, call: Call) -> AbstractContextManager[None]:
        """Wait until the call may be made, and hold its place while it is."""
        return nullcontext()

    def charge(self, call: Call, usage: Usage) -> float:
        """Count a model's reply, and return its cost in US dollars."""
        return 0
