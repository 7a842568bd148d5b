"""What the tools return. These types become their output schemas."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from magallanes.events import Status
from magallanes.mcp.remedies import AGAIN, REMEDIES, with_remedy
from magallanes.service.research import Answer
from magallanes.service.runs import RunView
from magallanes.service.watching import Overview
from magallanes.text import clip, one_line

_LONGEST_TITLE = 200  # characters


class Section(BaseModel):
    title: str
    state: str = Field(description="planned, working or written")


class Research(BaseModel):
    """Where a run stands."""

    thread_id: str = Field(description="Names the run in the other tools.")
    status: Status
    next_step: str = Field(description="What to do now and, if the run has stopped, why it did.")
    title: str
    activity: str = Field(description="What it is doing, while it runs.")
    sections: list[Section] = Field(description="Its plan, once it has one.")
    report: Path | None = Field(description="The report's file, once it is written.")
    model: str = Field(description='"extractive" quotes the sources, and does not paraphrase or reason.')
    tokens: int
    cost: float = Field(description="US dollars")

    @classmethod
    def of(cls, overview: Overview) -> Self:
        run = overview.run
        return cls(
            **run.model_dump(include={"thread_id", "status", "report", "model", "tokens", "cost"}),
            next_step=_next_step(overview),
            title=_title(run),
            activity=overview.activity,
            sections=[Section(title=section.title, state=section.state) for section in overview.sections],
        )


class Listed(BaseModel):
    thread_id: str
    status: Status
    title: str
    sources: list[str]
    report: Path | None
    updated: datetime

    @classmethod
    def of(cls, run: RunView) -> Self:
        return cls(**run.model_dump(include=set(cls.model_fields) - {"title"}), title=_title(run))


class Listing(BaseModel):
    runs: list[Listed] = Field(description="Newest first.")
    more: bool = Field(description="Whether older runs match too.")


class ReportPage(BaseModel):
    thread_id: str
    status: Status = Field(description='Unless it is "done", this report is partial, or an earlier one.')
    page: int
    pages: int
    markdown: str = Field(description="Each footnote gives a source and its exact words.")


class Cited(BaseModel):
    number: int
    source: str = Field(description="A path or a URL, with the page or place if there is one.")
    quote: str
    cautions: list[str] = Field(description='Such as "OCR" or "retracted".')


class Reply(BaseModel):
    answer: str = Field(description="[1], [2] and so on refer to `citations`.")
    citations: list[Cited]

    @classmethod
    def of(cls, answer: Answer) -> Self:
        citations = [
            Cited(number=number, source=cited.source + cited.location, quote=cited.quote, cautions=cited.cautions)
            for number, cited in enumerate(answer.citations, 1)
        ]
        return cls(answer=answer.text, citations=citations)


def _title(run: RunView) -> str:
    return clip(one_line(run.title), _LONGEST_TITLE)


def _next_step(overview: Overview) -> str:
    run = overview.run
    if not overview.is_at_rest:
        return f"{run.reason} It goes on by itself. Call check_research with `wait_seconds` to follow it.".strip()
    if run.status == "done":
        return "Read the report with get_report, or ask about it with ask_report."
    if run.status == "cancelled":
        return REMEDIES["run_cancelled"]
    so_far = " get_report gives what it has so far." if overview.has_report else ""
    if run.code in REMEDIES:
        return with_remedy(run.reason, run.code, thread_id=run.thread_id) + so_far
    return f"{run.reason} Its work is kept. Start another run or, once the cause is mended, {AGAIN}.{so_far}"
