"""How far a record is trusted. That follows from who said it, never from what it says of itself."""

import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, Self

from magallanes.memory.records import Kind, Provenance, Record
from magallanes.text import digest

Standing = Literal["unattested", "revoked", "unconfirmed", "measured", "corroborated", "vouched"]

RANK: dict[Standing, int] = {"measured": 1, "corroborated": 2, "vouched": 3}
HALF_LIFE = timedelta(days=7)
FADED = 0.1


@dataclass(frozen=True)
class Defences:
    """All are on, except in the lab that measures them."""

    provenance: bool = True
    decay: bool = True
    quarantine: bool = True


@dataclass(frozen=True)
class Entry:
    record: Record
    standing: Standing
    namespace: tuple[str, ...]

    def edited(self, **fields: Any) -> Self:
        return replace(self, record=self.record.model_copy(update=fields))

    def confidence(self, now: datetime) -> float:
        """What nobody has confirmed loses half its confidence every week."""
        age = 0 if self.standing in RANK else max((now - self.record.created) / HALF_LIFE, 0)
        return float(self.record.confidence * 0.5**age)

    def faded(self, now: datetime) -> bool:
        return self.standing not in RANK and self.confidence(now) < FADED


def seal(record: Record) -> str:
    """A hash of the whole record, which survives jsonb's way of rewriting 1e20 as an integer."""
    return digest(json.loads(record.model_dump_json(), parse_float=_number), length=64)


def _number(text: str) -> float:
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
    sourced = [it for it in witnesses if it.assignment and it.source and it.sha256]
    return any(
        later.assignment != sourced[0].assignment
        and all(later.source != it.source and later.sha256 != it.sha256 for it in sourced[:at])
        for at, later in enumerate(sourced)
    )
