"""A report as data. Every format is drawn from this."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from magallanes.search.passages import Kind as PassageKind
from magallanes.search.rows import STEP

# A fact is stated by what it cites. An inference is the writer's own, from what it cites. A connective asserts nothing.
Kind = Literal["fact", "inference", "connective"]
# What a sentence is the first of. "table" and "row" also open a cell.
Start = Literal["paragraph", "item", "heading", "code", "table", "row", "cell"]
CELL_STARTS: tuple[Start, ...] = ("table", "row", "cell")


class Citation(BaseModel):
    """The words that a claim rests on, and where they stand."""

    model_config = ConfigDict(frozen=True)

    passage: str
    source: str
    title: str
    heading: str = ""
    page: int | None = None
    place: str = ""  # such as "slide 3"
    kind: PassageKind = "paragraph"
    ocr: bool = False
    quote: str
    sha256: str  # the first digits of the hash of what was read
    retrieved: str | None = None  # when a web page was read
    authors: str = ""
    date: str = ""
    doi: str = ""
    abstract_only: bool = False
    retracted: bool = False

    @property
    def doc_id(self) -> str:
        return self.passage.partition("#")[0]

    @property
    def url(self) -> str:
        """Its address, if it is on the web. A custom source may give any label, even `javascript:`."""
        return self.source if self.source.lower().startswith(("http://", "https://")) else ""

    @property
    def location(self) -> str:
        """What follows the source's name, such as ", slide 3" or ", p. 12"."""
        return (f", {self.place}" if self.place else "") + (f", p. {self.page}" if self.page else "")

    @property
    def table(self) -> str:
        """The heading that a quoted row stands under, since a row often leaves to it what its figures measure."""
        return self.heading.rpartition(STEP)[2] if self.kind == "table" and not self.place else ""

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the quotation."""
        holding = {"OCR": self.ocr, "abstract only": self.abstract_only, "retracted": self.retracted}
        return [caution for caution, holds in holding.items() if holds]


class Span(BaseModel):
    """A sentence, a cell, a subheading or a piece of code. A section is a flat list of these, which `layout` nests."""

    text: str
    kind: Kind = "fact"
    code: list[str] = []  # the words of the text that are set as code
    strong: bool = False  # all of it is bold, as a point's opening often is
    conflict: bool = False  # it is one side of a disagreement between sources
    starts: Start | None = None
    depth: int = 0  # of the item that it starts, within other lists
    number: int | None = None  # of that item, in an ordered list

    def in_place_of(self, other: "Span") -> Self:
        return self.model_copy(update={"starts": other.starts, "depth": other.depth, "number": other.number})


class Claim(Span):
    """A span of a report, with its citations and the outcome of checking it."""

    citations: list[Citation] = []
    # What passed it: being verbatim, the keyless check or the model. The default vouches for nothing.
    check: Literal["quoted", "rules", "judge", "unsupported"] = "unsupported"
    problem: str = ""  # why it is unsupported

    @property
    def cites_retracted(self) -> bool:
        return any(citation.retracted for citation in self.citations)


class Section(BaseModel):
    title: str
    claims: list[Claim] = []
    gaps: list[str] = []  # what the sources did not say
    removed: int = 0  # sentences dropped for failing the check
    written_by: str | None = None  # the model; nobody if the section is still to be written
    see: str | None = None  # the section that holds what this one would only repeat

    @property
    def supported(self) -> list[Claim]:
        """The facts and inferences that passed the check."""
        return [claim for claim in self.claims if claim.citations and claim.check != "unsupported"]

    @property
    def cited(self) -> list[Citation]:
        return [citation for claim in self.supported for citation in claim.citations]


class Origin(BaseModel):
    """Where a report comes from. A kill, another thread id and another machine change nothing in it."""

    day: str  # on which the work began, in UTC
    run: str  # the run's fingerprint
    sources: list[str]  # as the person gave them


class Report(BaseModel):
    title: str
    brief: str
    language: str
    model: str
    judge: str | None = None  # the model that ruled on sentences, if it is another
    summary: list[Claim] = []
    removed: int = 0  # sentences dropped from the summary
    sections: list[Section]
    partial: bool = False  # the run paused before it was finished
    unread: dict[str, str] = {}  # the files, pages and services that were not read, each with the cause
    origin: Origin | None = None  # early reports have none

    @property
    def claims(self) -> list[Claim]:
        return [*self.summary, *(claim for section in self.sections for claim in section.claims)]

    def footnotes(self) -> dict[Citation, int]:
        """Number the citations from 1, in the order of their first use."""
        cited = dict.fromkeys(citation for claim in self.claims for citation in claim.citations)
        return {citation: number for number, citation in enumerate(cited, 1)}
