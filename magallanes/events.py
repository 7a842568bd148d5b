"""Everything that a run logs. Each kind, with its keys, is a stored format and part of the public JSON."""

from typing import ClassVar, Literal

from pydantic import BaseModel

from magallanes.errors import Code
from magallanes.fields import Omittable
from magallanes.plan import Plan, ProposedPlan
from magallanes.text import Json

Status = Literal["queued", "running", "interrupted", "waiting", "paused", "done", "dead", "cancelled"]
Stage = Literal["plan", "report"]  # where a run can wait for approval
CallKind = Literal["model", "tool"]
KillPoint = Literal["before-call", "before-commit", "before-checkpoint"]


class Event(BaseModel, extra="allow"):
    kind: ClassVar[str]

    def data(self) -> Json:
        """The event as the log stores it: only the fields that were given."""
        return self.model_dump(exclude_unset=True)


class Totals(BaseModel):
    turns: int
    tokens: int


class Receipt(BaseModel):
    """The work that an attempt finds done, and will not pay for again."""

    sections: int
    kept: int  # of those sections, the written ones
    calls: int
    tokens: int
    interrupted: int  # calls that the last attempt began and never ended
    recovered: int = 0  # calls whose replies the inbox has, or will have


class AttemptStarted(Event):
    kind = "attempt"

    thread_id: str
    number: int
    model: str
    so_far: Totals
    receipt: Receipt


class FreshStart(Event):
    """Work is done anew on purpose from here on, so it is not rework."""

    kind = "fresh"


class StateChanged(Event):
    kind = "state"

    status: Status
    reason: str
    code: Omittable[Code] = None


class CallStarted(Event):
    kind = "call"

    type: CallKind
    name: str
    key: str
    section: Omittable[str] = None
    title: Omittable[str] = None  # the section's
    model: Omittable[str] = None
    input: Json


class CallEnded(Event):
    kind = "result"

    call: int  # the id of its start
    reused: bool = False
    recovered: bool = False  # an earlier attempt sent its request
    turn: bool = False
    tokens: int = 0
    cost: float = 0
    cached_tokens: int = 0
    cache_saving: float = 0
    output: Json


class CallFailed(Event):
    kind = "failure"

    call: int
    error: str


class CallRetried(Event):
    kind = "retry"

    call: int
    error: str
    wait: float  # seconds


class CallOverdue(Event):
    """A model has not answered yet, and is still waited for."""

    kind = "overdue"

    call: int
    seconds: float


class RequestWasted(Event):
    """A request that may have been billed, and gave no usable reply."""

    kind = "waste"

    key: str
    model: str
    tokens: int
    cost: float
    unseen: int  # if the reply never came, the most tokens that it may have taken


class KillFired(Event):
    kind = "kill"

    turn: int
    point: KillPoint
    call: CallKind


class Planned(Event, Plan):
    kind = "plan"

    kept: int = 0  # sections that a revised plan has already written


class Steered(Event):
    """A person's guidance. It is logged from outside, whoever holds the run."""

    kind = "steer"

    text: str


class SectionWritten(Event):
    kind = "section"

    section: str
    title: str


class SourcesCompared(Event):
    """The notes were brought in line with this version of the sources."""

    kind = "sources"

    version: str
    sections: int
    kept: int


class MemoriesServed(Event):
    kind = "memory"

    ids: list[str]
    place: str  # a section's id, or "plan"


class ApprovalStep(Event):
    kind = "approval"

    step: Literal["asked", "approved", "rejected", "revised"]
    stage: Omittable[Stage] = None
    text: Omittable[str] = None  # what was shown or approved, or the approved plan as a review left it
    plan: Omittable[ProposedPlan] = None  # the person's edit
    feedback: Omittable[str] = None
    summary: Omittable[str] = None  # what the feedback asks of the opening summary


class ShownAgain(Event):
    """A text that changed after it was approved has reached the person, so their next approval is of that."""

    kind = "shown"

    asked: int  # the id of the request for approval


class QuestionAsked(Event):
    """The calls from here on answer a question about the report."""

    kind = "question"

    text: str


class QuestionEnded(Event):
    kind = "answer"

    outcome: Status  # done, paused or interrupted; the run's own stays as it is
    reason: str = ""


class Published(Event):
    kind = "publish"

    path: str
    sha256: str
    before: str | None = None  # artifact: what the file held, or None if there was none. Early logs lack the key.


class CopyExported(Event):
    """A copy of the report was written, so that file names the run too. Cancelling leaves it alone."""

    kind = "export"

    path: str
    sha256: str


class CancelRequested(Event):
    kind = "cancel"

    back_to: int  # the effects of the events after this one are to be undone


class Undone(Event):
    kind = "undo"

    of: int | Literal["memory"]  # a publication's event, or the run's memory writes
    outcome: str


EVENT_TYPES: dict[str, type[Event]] = {event_type.kind: event_type for event_type in Event.__subclasses__()}
