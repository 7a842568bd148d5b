"""A report's plan: as a model or a person proposes it, and as a run keeps it."""

from graphlib import CycleError, TopologicalSorter

from pydantic import BaseModel, ConfigDict, Field

from magallanes.fields import Omittable
from magallanes.text import clip, one_line

MOST_SECTIONS = 250
_MOST_LINES = 12  # of criteria, and of assumptions
_FEWEST_WORDS, _MOST_WORDS = 20, 3000  # in a section


class SectionPlan(BaseModel, frozen=True):
    """One planned section. Its id is "<the attempt that made the plan>-<a number>", and is never used again."""

    id: str
    title: str  # its own in the plan
    goal: str
    needs: tuple[str, ...] = ()  # the titles of the sections that must be written first, and whose text it gets
    words: Omittable[int] = None
    requests: tuple[str, ...] = ()  # what a review or feedback asks of it in this round


class Plan(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    title: str
    language: str
    sections: list[SectionPlan] = Field(validation_alias="topics", serialization_alias="topics")  # the stored name
    assumptions: list[str] = []  # about what the brief leaves unclear
    criteria: list[str] = []  # what the brief asks the report to deliver
    date: str = ""  # the day on which the work began
    reviews_left: int = 0
    guidance: list[str] = []  # from `steer`: what a review has taken in
    last_number: int = 0  # the highest in any id so far, if that section is no longer in the plan

    def section(self, section_id: str) -> SectionPlan:
        return next(section for section in self.sections if section.id == section_id)

    def needed_by(self, section: SectionPlan) -> list[SectionPlan]:
        return [other for other in self.sections if other.title in section.needs]

    def with_dependents(self, section_ids: list[str]) -> list[str]:
        """These sections, and all that need one of them, however indirectly."""
        found: dict[str, str] = {}
        for section in in_order_of_need(self.sections):
            if section.id in section_ids or not found.keys().isdisjoint(section.needs):
                found[section.title] = section.id
        return list(found.values())

    def id_for(self, number: int) -> str:
        """The id of a section that is added later. Its first part tells the rework count that this is the same plan."""
        return f"{self.sections[0].id.partition('-')[0]}-{number}"

    @property
    def next_number(self) -> int:
        return max(self.last_number, *(int(section.id.rpartition("-")[2]) for section in self.sections)) + 1


class ProposedSection(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    title: str = Field(min_length=1)
    goal: str = Field(default="", description="What the section must find out or work out, and in what form.")
    needs: list[int] = Field(default=[], description="The numbers of the sections whose text it needs, from 1.")
    words: int = Field(default=0, description="About how long it should be.")


class ProposedPlan(BaseModel):
    """Hand in the plan of the report."""  # a model reads this, as the description of its tool

    model_config = ConfigDict(title="submit_plan", str_strip_whitespace=True)

    title: str = Field(min_length=1, description="The report's title.")
    language: str = Field(default="", description="The report's language as an ISO 639-1 code, such as en or es.")
    assumptions: list[str] = Field(default=[], description="How you read what the brief leaves unclear, if anything.")
    criteria: list[str] = Field(default=[], description="What the brief asks the report to deliver, one point each.")
    sections: list[ProposedSection] = Field(min_length=1)


def plan_from(proposal: ProposedPlan) -> Plan:
    """A proposal as a plan whose sections have no ids yet, and whose texts are single lines of bounded length."""
    titles = {number: section_title(section.title) for number, section in enumerate(proposal.sections, 1)}
    return Plan(
        title=clip(one_line(proposal.title), 200),
        language=proposal.language,
        sections=linked([section_from(section, titles) for section in proposal.sections]),
        assumptions=_lines(proposal.assumptions),
        criteria=_lines(proposal.criteria),
    )


def section_from(proposed: ProposedSection, titles: dict[int, str]) -> SectionPlan:
    """A proposed section without an id. `titles` says which section each number stands for."""
    return SectionPlan(
        id="",
        title=section_title(proposed.title),
        goal=section_goal(proposed.goal or proposed.title),
        needs=tuple(titles[number] for number in proposed.needs if number in titles),
        words=section_length(proposed.words),
    )


def section_title(text: str) -> str:
    return clip(one_line(text), 300)


def section_goal(text: str) -> str:
    return clip(one_line(text), 1000)


def section_length(words: int) -> int | None:
    return min(max(words, _FEWEST_WORDS), _MOST_WORDS) if words > 0 else None


def linked(sections: list[SectionPlan]) -> list[SectionPlan]:
    """The sections, one for each title, needing only others that exist. If they need in a circle, only earlier ones."""
    distinct = list({section.title: section for section in sections}.values())[:MOST_SECTIONS]
    titles = [section.title for section in distinct]
    sound = [_needing_only(titles, section) for section in distinct]
    try:
        in_order_of_need(sound)
    except CycleError:
        return [_needing_only(titles[:position], section) for position, section in enumerate(distinct)]
    return sound


def in_order_of_need(sections: list[SectionPlan]) -> list[SectionPlan]:
    """The sections, each after all that it needs."""
    by_title = {section.title: section for section in sections}
    order = TopologicalSorter({section.title: section.needs for section in sections}).static_order()
    return [by_title[title] for title in order]


def sized(sections: list[SectionPlan], words: int) -> list[SectionPlan]:
    """Share out so many words, in the proportions that were proposed if all sections have a length."""
    weights = [section.words or 0 for section in sections]
    if not all(weights):
        weights = [1] * len(sections)
    return [
        section.model_copy(update={"words": section_length(max(words * weight // sum(weights), 1))})
        for section, weight in zip(sections, weights, strict=True)
    ]


def _needing_only(titles: list[str], section: SectionPlan) -> SectionPlan:
    needs = tuple(title for title in titles if title in section.needs and title != section.title)
    return section.model_copy(update={"needs": needs})


def _lines(texts: list[str]) -> list[str]:
    return [clip(one_line(text), 400) for text in texts if text.strip()][:_MOST_LINES]
