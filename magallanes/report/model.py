"""A report as data. Every format is drawn from this."""

from itertools import groupby
from typing import Literal

import regex
from pydantic import BaseModel, ConfigDict

_STOPPED = regex.compile(r"[\p{Sentence_Terminal}…:](?:[\p{Pe}\p{Quotation_Mark}\s]|\[[^\[\]]*\])*$")


class Citation(BaseModel):
    model_config = ConfigDict(frozen=True)

    passage: str
    source: str
    title: str
    page: int | None = None
    quote: str
    sha256: str  # the first digits of the hash of what was read
    retrieved: str | None = None  # when a web page was read


class Claim(BaseModel):
    text: str
    citations: list[Citation] = []
    starts: Literal["paragraph", "item"] | None = None
    # What passed it: being verbatim, the keyless check or the model. The default vouches for nothing.
    check: Literal["quoted", "rules", "judge", "unsupported"] = "unsupported"
    problem: str = ""  # why it is unsupported
    conflict: bool = False  # it is one side of a disagreement between sources


class Section(BaseModel):
    title: str
    claims: list[Claim] = []
    gaps: list[str] = []  # what the sources did not say
    removed: int = 0  # sentences dropped for failing the check
    written_by: str | None = None  # the model; nobody if the section is still to be written
    see: str | None = None  # the section that holds what this one would only repeat

    @property
    def supported(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.check != "unsupported"]


class Report(BaseModel):
    title: str
    brief: str
    language: str
    model: str
    summary: list[Claim] = []
    removed: int = 0  # sentences dropped from the summary
    sections: list[Section]
    partial: bool = False  # the run paused before it was finished

    @property
    def claims(self) -> list[Claim]:
        return [*self.summary, *(claim for section in self.sections for claim in section.claims)]

    def footnotes(self) -> dict[Citation, int]:
        cited = dict.fromkeys(citation for claim in self.claims for citation in claim.citations)
        return {citation: number for number, citation in enumerate(cited, 1)}


def blocks(claims: list[Claim]) -> list[list[Claim]]:
    """Group sentences into paragraphs and list items."""
    grouped: list[list[Claim]] = []
    for claim in claims:
        if claim.starts or not grouped:
            grouped.append([])
        grouped[-1].append(claim)
    return grouped


def layout(claims: list[Claim]) -> list[tuple[bool, list[Claim]]]:
    """The blocks as they are printed, each after whether it is a list item.

    What has no final stop, such as a table's row or a heading, would run into its neighbours, so it is listed.
    """
    laid: list[tuple[bool, list[Claim]]] = []
    for block in blocks(claims):
        for prose, run in groupby(block, key=lambda claim: len(block) == 1 or bool(_STOPPED.search(claim.text))):
            if prose:
                laid.append((block[0].starts == "item", list(run)))
            else:
                laid += [(True, [claim]) for claim in run]
    return laid


def without_repeats(sections: list[Section]) -> list[Section]:
    """Keep a sentence only in the section that leads with it earliest. A disagreement keeps both its sides.

    Sections are written side by side and never see each other, or the report would depend on timing.
    """
    homes: dict[str, tuple[int, int]] = {}
    for index, section in enumerate(sections):
        for place, claim in enumerate(section.claims):
            homes[claim.text] = min(homes.get(claim.text, (place, index)), (place, index))
    trimmed = []
    for index, section in enumerate(sections):
        kept: list[Claim] = []
        for block in blocks(section.claims):
            here = [it for it in block if it.conflict or it is sections[homes[it.text][1]].claims[homes[it.text][0]]]
            kept += [it.model_copy(update={"starts": block[0].starts}) for it in here[:1]] + here[1:]
        lead = homes[section.claims[0].text][1] if section.claims else index
        see = sections[lead].title if lead != index else None
        trimmed.append(section.model_copy(update={"claims": kept, "see": see}))
    return trimmed
