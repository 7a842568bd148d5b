"""A call to a model or a tool, and what it uses up."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import BaseModel, Field

from magallanes.events import CallKind, CallStarted
from magallanes.plan import SectionPlan
from magallanes.text import Json, digest, tokens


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
    is_lasting: Callable[[Json], bool] | None = None  # whether a result may answer the same call later
    turn_id: str | None = None  # a turn is answered once, even if a resume would word its prompt differently

    @cached_property
    def key(self) -> str:
        """What the ledger knows the call by. Its section is no part of that, so sections share results."""
        return digest(self.kind, self.name, self.input, self.basis)

    @cached_property
    def size(self) -> int:
        """Of its input, in estimated tokens."""
        return tokens(self.input)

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


_OmittedIfZero = Annotated[int, Field(exclude_if=lambda count: not count)]


class Usage(BaseModel, frozen=True):
    """The tokens of one model call. `input` includes those that a cache gave or took, and `output` the reasoning."""

    input: int
    output: int
    total: int
    cached: _OmittedIfZero = 0
    cache_written: _OmittedIfZero = 0

    @classmethod
    def of(cls, sent: int, received: int, cached: int = 0, cache_written: int = 0) -> Self:
        return cls(input=sent, output=received, total=sent + received, cached=cached, cache_written=cache_written)


@dataclass(frozen=True)
class Charge:
    """What a reply cost, in US dollars."""

    cost: float = 0
    cache_saving: float = 0


class Meter:
    """Limits how long a call may take. A run's budget also limits and prices what it may spend."""

    def __init__(self, timeout: float = float("inf")) -> None:
        self.timeout = timeout

    def admit(self, call: Call) -> AbstractContextManager[None]:
        """Wait until the call may be made, and hold its place while it is."""
        return nullcontext()

    def allowance(self, call: Call) -> int | None:
        """The most tokens in the reply to an admitted call's next request. After waste, it is admitted anew."""
        return None

    def times_affordable(self, model: str, usage: Usage) -> float:
        """How many times this much still fits within the limits."""
        return float("inf")

    def charge(self, call: Call, usage: Usage) -> Charge:
        """Count a model's reply."""
        return Charge()

    def waste(self, call: Call, usage: Usage, unseen: int) -> None:
        """Count a request that gave no usable reply, and up to `unseen` more tokens if the reply never came."""
