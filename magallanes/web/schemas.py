"""The API's JSON. Its keys are promised to programs, so they are named here and not taken from the service's views."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from magallanes.depth import Depth
from magallanes.events import Stage, Status
from magallanes.service.run_requests import LONGEST_BRIEF, LONGEST_QUESTION
from magallanes.service.runs import RunView
from magallanes.service.watching import Overview
from magallanes.web.remedies import with_remedy

_MOST_SOURCES = 100

Name = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class Body(BaseModel, extra="forbid"):
    """What a request sends. The service checks the values, and words what is wrong with them."""


class Budget(Body):
    """A run pauses at a limit, and can be resumed with a higher one."""

    max_tokens: int | None = None
    max_cost: float | None = Field(default=None, description="US dollars.")
    timeout: float | None = Field(default=None, description="Seconds of running, over all attempts.")


class NewRun(Budget):
    brief: str = Field(description=f"What to research, in up to {LONGEST_BRIEF:,} characters.")
    sources: list[Name] = Field(
        max_length=_MOST_SOURCES,
        description="Folders and files inside the server's root (`.` is all of it), public URLs, `wikipedia[:LANG]`, "
        "`arxiv`, `openalex`, `pubmed`, `tavily`, `brave` or `searxng:URL`.",
        examples=[["."]],
    )
    model: Name | None = Field(default=None, description="A model's name, or `extractive`. Default: the server's.")
    depth: Depth = "standard"
    words: int | None = Field(default=None, description="About how long the report is: 50 to 50,000.")
    approve: Stage | None = Field(default=None, description="Wait for approval of the plan, or of the report.")
    out: Name | None = Field(
        default=None, description="The report's file, inside the root. Default: named after its title."
    )
    concurrency: int | None = Field(default=None, description="Sections at once. Default: 4.")
    thread_id: str | None = Field(
        default=None, description="Default: a hash, so that the same request names the same run."
    )
    fresh: bool = Field(default=False, description="Discard the work of an earlier run of the same request.")


class Guidance(Body):
    guidance: str = Field(description="What to stress, add, drop or do differently, in up to 2,000 characters.")


class Approval(Body):
    plan: str | None = Field(
        default=None, description="An edited copy of `awaiting.text`, if it is the plan that waits."
    )


class Rejection(Body):
    feedback: str = Field(description="What to change, in up to 2,000 characters.")


class Question(Body):
    question: str = Field(description=f"Up to {LONGEST_QUESTION:,} characters.")


class Drawn(BaseModel, from_attributes=True):
    """What a response holds. It is drawn from a view that has attributes of the same names."""


class ListedRun(Drawn):
    thread_id: str
    status: Status
    reason: str = Field(description="Why it is not at work, and the next step.")
    code: str | None = Field(description="Names that reason.")
    title: str
    brief: str
    sources: list[str]
    model: str
    attempt: int
    turns: int
    tokens: int
    cost: float = Field(description="US dollars. 0 if the model has no known price.")
    report: Path | None = Field(description="The path of its file on the server.")
    created: datetime
    updated: datetime

    @classmethod
    def of(cls, run: RunView) -> Self:
        return cls.model_validate(dict(run) | {"reason": with_remedy(run.reason, run.code)})


class Section(Drawn):
    title: str
    goal: str
    state: Literal["planned", "working", "written"]


class Awaiting(BaseModel):
    stage: Stage
    text: str = Field(description="The plan or the report, as Markdown.")
    deadline: datetime | None


class Run(ListedRun):
    at_rest: bool = Field(description="Nothing more happens until someone acts on it.")
    sections: list[Section]
    awaiting: Awaiting | None = Field(description="What waits for approval.")
    notices: list[str] = Field(description="What the caller should know about the request just made.")

    @classmethod
    def at(cls, overview: Overview, notices: list[str]) -> Self:
        run, stage = overview.run, overview.stage
        return cls(
            **dict(ListedRun.of(run)),
            at_rest=overview.is_at_rest,
            sections=[Section.model_validate(section) for section in overview.sections],
            awaiting=Awaiting(stage=stage, text=run.awaiting or "", deadline=run.deadline) if stage else None,
            notices=notices,
        )


class Event(Drawn):
    id: int
    attempt: int
    at: datetime
    kind: str
    data: dict[str, Any]


class Citation(Drawn):
    source: str
    title: str
    page: int | None
    place: str
    quote: str


class Answer(BaseModel):
    answer: str = Field(description="Its marks [1], [2] and so on count through `citations`.")
    citations: list[Citation]


class Provenance(Drawn):
    origin: str
    source: str | None
    thread_id: str | None


class Memory(Drawn):
    id: str
    kind: str
    text: str
    created: datetime
    provenance: Provenance
