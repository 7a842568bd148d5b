"""Picks the few records that are worth a place in a prompt."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from magallanes import text
from magallanes.memory.memory import Memory
from magallanes.memory.records import Kind, Record
from magallanes.memory.relevance import relevant
from magallanes.settings import Settings


@dataclass(frozen=True)
class Weights:
    """The exponent of each factor: 0 ignores it, and 2 counts it twice."""

    relevance: float = 1
    recency: float = 1
    confidence: float = 1
    half_life: float = 90  # days

    @classmethod
    def of(cls, settings: Settings) -> Self:
        factors = settings.memory_relevance, settings.memory_recency, settings.memory_confidence
        return cls(*factors, settings.memory_half_life)

    def score(self, record: Record, relevance: float, now: datetime) -> float:
        days = max((now - record.created) / timedelta(days=1), 0)
        recency = (1 + 0.5 ** (days / self.half_life)) / 2  # age alone never buries the one record that answers
        return float(relevance**self.relevance * recency**self.recency * record.confidence**self.confidence)


_WEIGHTS = Weights()


def select(
    memory: Memory,
    query: str,
    limit: int = 5,
    tokens: int | None = None,
    kinds: Collection[Kind] | None = None,
    weights: Weights = _WEIGHTS,
) -> list[Record]:
    """The best records, best first. One that does not fit in `tokens` gives its place to the next."""
    now = memory.now()
    found = relevant(memory, query, limit, kinds)
    chosen: list[Record] = []
    spent = 0
    for record, _ in sorted(found, key=lambda it: (-weights.score(*it, now), it[0].id)):
        size = text.tokens(record.text)
        if len(chosen) < limit and (tokens is None or spent + size <= tokens):
            chosen.append(record)
            spent += size
    return chosen
