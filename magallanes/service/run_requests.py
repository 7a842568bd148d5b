"""The requests that set a run to work."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainValidator, field_validator

from magallanes.calls.kill_switch import Kill
from magallanes.errors import InputError
from magallanes.events import Stage
from magallanes.service.base import Request, RunRef
from magallanes.sources.selection import Named
from magallanes.text import clean, one_line
from magallanes.tools.custom import Tools

LONGEST_BRIEF, LONGEST_FEEDBACK, LONGEST_QUESTION = 50_000, 2000, 1000  # characters
MOST_CONCURRENCY = 64

# These hold a caller's own objects, which are checked as they are taken in.
Sources = Annotated[Sequence[Named], PlainValidator(list)]
OwnTools = Annotated[Tools, PlainValidator(lambda tools: tools)]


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
    """A Python caller's own sources and tools. They are not stored with the run, so each request brings them."""

    sources: Sources = ()
    tools: OwnTools = ()


class RunRequest(Request):
    brief: str
    sources: Sources
    model: str | None = None
    thread_id: str | None = None
    fresh: bool = False
    memory: bool = True
    approve: Stage | None = Field(default=None, description='Approval is of the "plan" or the "report".')
    limits: Limits = Limits()
    kill: Kill | None = None
    tools: OwnTools = ()

    @field_validator("brief")
    @classmethod
    def _checked_brief(cls, brief: str) -> str:
        brief = clean(brief).strip()
        if not brief:
            raise InputError("The brief is empty.", code="empty_brief")
        if len(brief) > LONGEST_BRIEF:
            raise InputError(f"The brief is over {LONGEST_BRIEF:,} characters.", code="long_brief")
        return brief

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


class RefreshRequest(RunRef):
    limits: Limits = Limits()
    kill: Kill | None = None


class RetryRequest(RunRef):
    limits: Limits = Limits()


class ApproveRequest(RunRef):
    plan: str | None = None  # as Markdown: approve this edited plan instead
    limits: Limits = Limits()
    extensions: Extensions = Extensions()


class RejectRequest(RunRef):
    feedback: str = Field(description=f"Say what to change, in up to {LONGEST_FEEDBACK:,} characters.")
    extensions: Extensions = Extensions()

    @field_validator("feedback")
    @classmethod
    def _checked_feedback(cls, feedback: str) -> str:
        feedback = clean(feedback).strip()
        if not 0 < len(feedback) <= LONGEST_FEEDBACK:
            raise ValueError
        return feedback


class AskRequest(RunRef):
    question: str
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
