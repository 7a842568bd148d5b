"""How hard a run digs."""

from dataclasses import dataclass
from typing import Literal

Depth = Literal["quick", "standard", "deep"]


@dataclass(frozen=True)
class Effort:
    reviews: int  # rounds, at most
    section_turns: int  # of research, before a section must be written
    scope: str  # what the planner is asked for
    words: int | None = None  # of the whole report; without a figure, the planner chooses
    is_costly: bool = False  # so its cost is estimated first


EFFORTS: dict[Depth, Effort] = {
    "quick": Effort(0, 5, "A quick answer: 1 to 4 sections, and no more than 700 words."),
    "standard": Effort(
        1, 8, "What the brief calls for: one short section for a lookup, 4 to 8 and up to 2,500 words for an analysis."
    ),
    "deep": Effort(
        3, 24, "A thorough study: 8 to 20 sections that each go into detail on their own ground.", 7000, True
    ),
}
