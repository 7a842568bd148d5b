"""What makes one record a better choice than another: relevance, recency and confidence."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from magallanes.memory.records import Record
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
        return cls(
            relevance=settings.memory_relevance,
            recency=settings.memory_recency,
            confidence=settings.memory_confidence,
            half_life=settings.memory_half_life,
        )

    def score(self, record: Record, relevance: float, now: datetime) -> float:
        """The product of the three factors, each raised to its weight."""
        days = max((now - record.created) / timedelta(days=1), 0)
        recency = (1 + 0.5 ** (days / self.half_life)) / 2  # at least a half: an old record may be the only answer
        return float(relevance**self.relevance * recency**self.recency * record.confidence**self.confidence)
