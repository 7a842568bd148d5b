"""A report as data. Every format is drawn from this."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import regex
from pydantic import BaseModel, ConfigDict

_STOPPED = regex.compile(r"[\p{Sentence_Terminal}…:](?:[\p{Pe}\p{Quotation_Mark}\s]|\[[^\[\]]*\])*$")


class Citation(BaseModel):
    """The words that a claim rests on, and where they stand."""

    model_config = ConfigDict(frozen=True)

    passage: str
    source: str
    title: str
    page: int | None = None
    quote: str
    sha256: str  # the first digits of the hash of what was read
    retrieved: str | None = None  # when a web page was read


class Claim(BaseModel):
    """One sentence of a report, with its citations and the outcome of checking it."""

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
        """Number the citations from 1, in the order of their first use."""
        cited = dict.fromkeys(citation for claim in self.claims for citation in claim.citations)
        return {citation: number for number, citation in enumerate(cited, 1)}


@dataclass(frozen=True)
class Block:
    """A paragraph or a list item, as it is printed."""

    claims: list[Claim]
    listed: bool


@dataclass(frozen=True, order=True)
class _Position:
    """Where a claim stands. The nearer to the start of its section, the less; then the earlier section."""

    place: int
    section: int


def blocks(claims: list[Claim]) -> list[list[Claim]]:
    """Group sentences into paragraphs and list items."""
    grouped: list[list[Claim]] = []
    for claim in claims:
        if claim.starts or not grouped:
            grouped.append([])
        grouped[-1].append(claim)
    return grouped


def layout(claims: list[Claim]) -> list[Block]:
    """Arrange sentences into the blocks that are printed.

    What has no final stop, such as a table's row or a heading, would run into its neighbours, so it is listed.
    """
    printed = []
    for block in blocks(claims):
        is_item = block[0].starts == "item"
        if len(block) == 1:
            printed.append(Block(block, is_item))
            continue
        for stopped, run in groupby(block, key=_has_final_stop):
            if stopped:
                printed.append(Block(list(run), is_item))
            else:
                printed += [Block([claim], listed=True) for claim in run]
    return printed


def _has_final_stop(claim: Claim) -> bool:
    return bool(_STOPPED.search(claim.text))


def without_repeats(sections: list[Section]) -> list[Section]:
    """Keep a sentence only in the section that has it nearest to its start. A disagreement keeps both its sides.

    Sections are written side by side and never see each other, or the report would depend on timing.
    """
    earliest = _earliest_positions(sections)
    originals = {text: sections[position.section].claims[position.place] for text, position in earliest.items()}
    trimmed = []
    for index, section in enumerate(sections):
        opening_kept_in = earliest[section.claims[0].text].section if section.claims else index
        see = sections[opening_kept_in].title if opening_kept_in != index else None
        trimmed.append(section.model_copy(update={"claims": _keep_only(originals, section.claims), "see": see}))
    return trimmed


def _earliest_positions(sections: list[Section]) -> dict[str, _Position]:
    earliest: dict[str, _Position] = {}
    for index, section in enumerate(sections):
        for place, claim in enumerate(section.claims):
            position = _Position(place, index)
            if claim.text not in earliest or position < earliest[claim.text]:
                earliest[claim.text] = position
    return earliest


def _keep_only(originals: dict[str, Claim], claims: list[Claim]) -> list[Claim]:
    """Drop the claims that repeat an original. The first that is left of a paragraph or an item now starts it."""
    kept: list[Claim] = []
    for block in blocks(claims):
        left = [claim for claim in block if claim.conflict or claim is originals[claim.text]]
        if left:
            left[0] = left[0].model_copy(update={"starts": block[0].starts})
        kept += left
    return kept
