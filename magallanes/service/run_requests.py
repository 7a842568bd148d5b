"""The requests that set a run to work."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from langchain_core.language_models import BaseChatModel
from pydantic import Field, PlainValidator, field_validator

from magallanes.calls.kill_switch import Kill
from magallanes.depth import Depth
from magallanes.errors import InputError
from magallanes.events import Stage
from magallanes.models.langchain_model import name_of
from magallanes.service.base import Feedback, Request, RunRef
from magallanes.settings import EXTRACTIVE, ModelName
from magallanes.sources.selection import Named
from magallanes.text import clean, one_line
from magallanes.tools.custom import Tools

LONGEST_BRIEF, LONGEST_QUESTION = 50_000, 1000  # characters
MOST_CONCURRENCY = 64

# These hold a caller's own objects, which are checked as they are taken in.
Sources = Annotated[Sequence[Named], PlainValidator(list)]
OwnTools = Annotated[Tools, PlainValidator(lambda tools: tools)]
OwnModels = Annotated[Sequence[BaseChatModel], PlainValidator(list)]


def model_name(model: str | BaseChatModel | None) -> str | None:
    """The name by which a request refers to a model, also to a caller's own."""
    return model if model is None or isinstance(model, str) else name_of(model)


class Limits(Request):
    """Where the report goes and what a run may use. They can be set whenever it is continued; None changes nothing."""

    out: Path | None = None
    concurrency: int | None = Field(default=None, gt=0, description="Sections at once are a whole number above zero.")
    max_tokens: int | None = Field(default=None, gt=0, description="The limit on tokens is a whole number above zero.")
    max_cost: float | None = Field(default=None, gt=0, description="The limit on cost is US dollars above zero.")
    timeout: float | None = Field(default=None, gt=0, description="The limit on time is seconds above zero.")
    approve_within: float | None = Field(default=None, gt=0, description="The time to approve is seconds above zero.")

    @field_validator("concurrency")
    @classmethod
    def _capped(cls, concurrency: int | None) -> int | None:
        return concurrency and min(concurrency, MOST_CONCURRENCY)


class Extensions(Request):
    """A Python caller's own sources, tools and models. They are not stored, so each request brings them."""

    sources: Sources = ()
    tools: OwnTools = ()
    models: OwnModels = ()


class RunRequest(Request):
    brief: str
    sources: Sources
    model: ModelName | None = None
    fast_model: ModelName | None = Field(default=None, description="The fast model is a language model's name.")
    depth: Depth = Field(default="standard", description='The depth is "quick", "standard" or "deep".')
    words: int | None = Field(default=None, ge=50, le=50_000, description="The length is 50 to 50,000 words.")
    thread_id: str | None = None
    fresh: bool = False
    memory: bool = True
    approve: Stage | None = Field(default=None, description='Approval is of the "plan" or the "report".')
    limits: Limits = Limits()
    kill: Kill | None = None
    tools: OwnTools = ()
    models: OwnModels = ()  # those that `model` and `fast_model` name

    @field_validator("brief")
    @classmethod
    def _checked_brief(cls, brief: str) -> str:
        brief = clean(brief).strip()
        if not brief:
            raise InputError("The brief is empty.", code="empty_brief")
        if len(brief) > LONGEST_BRIEF:
            raise InputError(f"The brief is over {LONGEST_BRIEF:,} characters.", code="long_brief")
        return brief

    @field_validator("fast_model")
    @classmethod
    def _checked_fast_model(cls, name: str | None) -> str | None:
        if name == EXTRACTIVE:
            raise ValueError
        return name or None

    @field_validator("thread_id")
    @classmethod
    def _checked_thread_id(cls, thread_id: str | None) -> str | None:
        if thread_id is not None and not re.fullmatch(r"\w[\w.:@ -]{0,99}", thread_id):
            raise InputError(f"{thread_id!r} cannot be a thread id. Use up to 100 letters, digits, dots and dashes.")
        return thread_id


class ResumeRequest(RunRef):
    sources: Sources | None = None  # replace the run's own for the work that is left
    limits: Limits = Limits()
    kill: Kill | None = None
    tools: OwnTools = ()
    models: OwnModels = ()


class RefreshRequest(RunRef):
    limits: Limits = Limits()
    kill: Kill | None = None


class ScheduleRequest(RefreshRequest):
    # None ends the schedule.
    every: float | None = Field(ge=1, le=100 * 365 * 86400, description="Refreshes are a second or more apart.")


class RetryRequest(RunRef):
    limits: Limits = Limits()


class ApproveRequest(RunRef):
    plan: str | None = None  # as Markdown: approve this edited plan instead
    limits: Limits = Limits()
    extensions: Extensions = Extensions()


class RejectRequest(RunRef):
    feedback: Feedback
    extensions: Extensions = Extensions()


class AskRequest(RunRef):
    question: str
    limits: Limits = Limits()
    extensions: Extensions = Extensions()

    @field_validator("question")
    @classmethod
    def _checked_question(cls, question: str) -> str:
        question = one_line(clean(question))
        if not question:
            raise InputError("The question is empty. Say what you want to know about the report.")
        if len(question) > LONGEST_QUESTION:
            raise InputError(f"The question is over {LONGEST_QUESTION:,} characters. Shorten it, or make it a brief.")
        return question
