"""The forms that a model fills in outside a section. Each is offered as the only tool, named by its title.

A model reads their docstrings. The plan's form is `magallanes.plan.ProposedPlan`.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from magallanes.plan import ProposedSection


class ChangedSection(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    number: int
    request: str = Field(default="", description="What its writer is to add, cut or mend. The rest is kept.")
    goal: str = Field(default="", description="Only to replace the section: it is researched from the start.")
    title: str = Field(default="", description="Only if it changes.")
    needs: list[int] = Field(default=[], description="Further sections whose text its writer must see.")
    words: int = Field(default=0, description="Its new length, only if that changes.")


class AddedSection(ProposedSection):
    before: int = Field(default=0, description="The section that it goes before. Default: it goes last.")


class Review(BaseModel):
    """Hand in the changes to the report's sections. Leave all empty if it needs none."""

    model_config = ConfigDict(title="submit_revision", str_strip_whitespace=True)

    title: str = Field(default="", description="The report's title, only if it changes.")
    change: list[ChangedSection] = []
    add: list[AddedSection] = Field(default=[], description="They are numbered on from the last section.")


class Revision(Review):
    """Hand in the changes that the feedback asks for."""

    drop: list[int] = Field(default=[], description="The numbers of the sections to remove.")
    summary: str = Field(default="", description="What the feedback asks of the opening summary, if anything.")


class Fix(BaseModel):
    number: int
    text: str = Field(description="With its citations. Empty drops it.")


class ClosedGap(BaseModel):
    gap: int
    section: int = Field(description="The one that answers it, or that has the gap which it repeats.")


class Summary(BaseModel):
    """Hand in the opening summary."""

    model_config = ConfigDict(title="submit_summary")

    summary: str = Field(default="", description="Each sentence ends with the ids of its passages.")
    closed_gaps: list[ClosedGap] = []
    fixes: list[Fix] = Field(default=[], description="Instead of summary: the sentences that were sent back.")


class Ruling(BaseModel):
    number: int
    reason: str = Field(default="", description="Only if unsupported: what is missing or differs, in its language.")
    verdict: Literal["fact", "inference", "connective", "unsupported"]


class Rulings(BaseModel):
    """Hand in a ruling on every sentence."""

    model_config = ConfigDict(title="submit_verdict")

    rulings: list[Ruling]


class Compaction(BaseModel):
    """Hand in what the researcher needs to go on."""

    model_config = ConfigDict(title="submit_notes")

    notes: str = Field(description="What is established, with passage ids; what was tried in vain; what is left to do.")
    keep: list[str] = Field(default=[], description="The ids of the passages to keep in full, the most needed first.")
