"""A report's plan: as a model or a person proposes it, and as a run keeps it."""

import re

from pydantic import BaseModel, ConfigDict, Field

from magallanes.errors import InputError
from magallanes.text import clip, one_line

MOST_SECTIONS = 250

_HEADING = re.compile(r"^(##?)(?:[ \t]+(.*))?$", re.MULTILINE)


class SectionPlan(BaseModel, frozen=True):
    """One planned section. Its id is "<the attempt that planned it>-<a number>", and is never used again."""

    id: str
    title: str
    goal: str


class Plan(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    title: str
    language: str
    sections: list[SectionPlan] = Field(validation_alias="topics", serialization_alias="topics")  # the stored name

    def section(self, section_id: str) -> SectionPlan:
        return next(section for section in self.sections if section.id == section_id)

    @property
    def next_number(self) -> int:
        """The number for a new section's id. Sections may have been dropped, so their count is not enough."""
        return max(int(section.id.rpartition("-")[2]) for section in self.sections) + 1


class ProposedSection(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    title: str = Field(min_length=1)
    goal: str = Field(default="", description="What the section must find out, as a self-contained question.")


class ProposedPlan(BaseModel):
    """Hand in the plan of the report."""  # a model reads this, as the description of its tool

    model_config = ConfigDict(title="submit_plan", str_strip_whitespace=True)

    title: str = Field(min_length=1, description="The report's title.")
    language: str = Field(default="", description="The report's language as an ISO 639-1 code, such as en or es.")
    sections: list[ProposedSection] = Field(min_length=1)


def tidy_plan(title: str, sections: list[ProposedSection]) -> ProposedPlan:
    """Make a plan whose texts are single lines of bounded length, and whose sections each have their own title."""
    goals = {}
    for section in sections:
        goals[clip(one_line(section.title), 300)] = clip(one_line(section.goal or section.title), 400)
    distinct = [ProposedSection(title=section_title, goal=goal) for section_title, goal in goals.items()]
    return ProposedPlan(title=clip(one_line(title), 200), language="", sections=distinct[:MOST_SECTIONS])


def plan_as_markdown(plan: Plan | ProposedPlan) -> str:
    """Write a plan so that a person can edit it and hand it back."""
    parts = [f"# {plan.title}"]
    for section in plan.sections:
        escape = "\\" if section.goal.startswith(("#", "\\")) else ""
        goal = "" if section.goal == section.title else f"\n{escape}{section.goal}"
        parts.append(f"## {section.title}{goal}")
    return "\n\n".join(parts) + "\n"


def plan_from_markdown(markdown: str) -> ProposedPlan:
    """Read a plan that a person has edited."""
    preamble, *parts = (one_line(part or "") for part in _HEADING.split(markdown))
    marks, titles, bodies = parts[::3], parts[1::3], parts[2::3]
    is_title_then_sections = marks[:2] == ["#", "##"] and "#" not in marks[1:]
    if preamble or not is_title_then_sections or bodies[0] or not all(titles):
        raise InputError("A plan is one `# Title` line, then `## Section` lines, each over its goal. Mend the plan.")
    sections = [
        ProposedSection(title=title, goal=goal.removeprefix("\\"))
        for title, goal in zip(titles[1:], bodies[1:], strict=True)
    ]
    if len({section.title for section in sections}) < len(sections) or len(sections) > MOST_SECTIONS:
        raise InputError(f"A plan has up to {MOST_SECTIONS} sections, each with its own title. Mend the plan.")
    return tidy_plan(titles[0], sections)
