"""How far a record is trusted. That follows from who said it, never from what it says of itself."""

import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, Self

from magallanes.memory.records import Kind, Provenance, Record
from magallanes.text import digest

Standing = Literal[
    "unattested",  # written or changed straight in the Store
    "revoked",  # rejected by a person
    "unconfirmed",  # claimed, and no more
    "measured",  # observed by the runtime
    "corroborated",  # claimed by independent sources
    "vouched",  # said or confirmed by a person
]

RANK: dict[Standing, int] = {"measured": 1, "corroborated": 2, "vouched": 3}  # the trusted ones; the higher wins
CONFIDENCE: dict[Standing, float] = {"unconfirmed": 0.5, "measured": 0.7, "corroborated": 0.8, "vouched": 1.0}
HALF_LIFE = timedelta(days=7)  # of the confidence in a record that is not trusted
FADED = 0.1  # the confidence below which such a record no longer counts


@dataclass(frozen=True)
class Defences:
    """The protections against poisoned memory. All are on, except in the lab that measures them."""

    provenance: bool = True  # unattested records are not served
    decay: bool = True  # records that are not trusted lose confidence, and fade
    quarantine: bool = True  # unconfirmed claims are not served


@dataclass(frozen=True)
class Entry:
    """A stored record, with its standing and the Store namespace that holds it."""

    record: Record
    standing: Standing
    namespace: tuple[str, ...]

    @property
    def trusted(self) -> bool:
        return self.standing in RANK

    def edited(self, **fields: Any) -> Self:
        """A copy in which these fields of the record are changed."""
        return replace(self, record=self.record.model_copy(update=fields))

    def confidence(self, now: datetime) -> float:
        """The record's confidence at a given time. Unless it is trusted, that halves every week."""
        half_lives = 0 if self.trusted else max((now - self.record.created) / HALF_LIFE, 0)
        return float(self.record.confidence * 0.5**half_lives)

    def faded(self, now: datetime) -> bool:
        return not self.trusted and self.confidence(now) < FADED


def seal(record: Record) -> str:
    """A hash of the whole record, which survives jsonb's way of rewriting 1e20 as an integer."""
    return digest(json.loads(record.model_dump_json(), parse_float=_int_if_whole), length=64)


def _int_if_whole(text: str) -> float:
    return int(Decimal(text)) if float(text).is_integer() else float(text)


def earned(kind: Kind, witnesses: list[Provenance]) -> Standing:
    """The standing that these witnesses, oldest first, give to a record."""
    origins = {witness.origin for witness in witnesses}
    if "person" in origins:
        return "vouched"
    if kind in ("verdict", "episode") and "run" in origins:
        return "measured"
    # Instructions are a person's to give, however many documents agree.
    return "corroborated" if kind == "fact" and _independent(witnesses) else "unconfirmed"


def _independent(witnesses: list[Provenance]) -> bool:
    """Whether another assignment than the first found the claim in a source, and a content, not seen before."""
    sourced = [witness for witness in witnesses if witness.assignment and witness.source and witness.sha256]
    sources, contents = set(), set()
    for witness in sourced:
        is_new = witness.source not in sources and witness.sha256 not in contents
        if is_new and witness.assignment != sourced[0].assignment:
            return True
        sources.add(witness.source)
        contents.add(witness.sha256)
    return False
