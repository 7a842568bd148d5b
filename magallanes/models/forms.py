"""The forms that a model fills in outside a section. Each is offered as the only tool, named by its title.

A model reads their docstrings. The plan's form is `magallanes.plan.ProposedPlan`.
"""

from pydantic import BaseModel, ConfigDict, Field

from magallanes.plan import ProposedSection


class ChangedSection(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    number: int
    title: str = Field(default="", description="Only if it changes.")
    goal: str = Field(min_length=1)


class Revision(BaseModel):
    """Hand in the changes that the feedback asks for."""

    model_config = ConfigDict(title="submit_revision", str_strip_whitespace=True)

    title: str = Field(default="", description="The report's title, only if it changes.")
    change: list[ChangedSection] = []
    drop: list[int] = Field(default=[], description="The numbers of the sections to remove.")
    add: list[ProposedSection] = []
    summary: str = Field(default="", description="What the feedback asks of the opening summary, if anything.")


class Summary(BaseModel):
    """Hand in the opening summary."""

    model_config = ConfigDict(title="submit_summary")

    summary: str = Field(description="One paragraph. Each sentence ends with the ids of its passages.")


class Ruling(BaseModel):
    """Say whether the passages support the sentence."""

    model_config = ConfigDict(title="submit_verdict")

    reason: str = Field(
        default="", description="In a few words and the sentence's language: what is missing or differs."
    )
    supported: bool
