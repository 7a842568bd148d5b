"""Picks the few records that are worth a place in a prompt."""

from collections.abc import Collection

from magallanes import text
from magallanes.memory.memory import Memory
from magallanes.memory.records import Kind, Record
from magallanes.memory.relevance import relevant


def select(
    memory: Memory,
    query: str,
    limit: int = 5,
    tokens: int | None = None,
    kinds: Collection[Kind] | None = None,
) -> list[Record]:
    """The best records, best first. One that does not fit in `tokens` gives its place to the next."""
    now = memory.now()
    candidates = relevant(memory, query, limit, kinds)
    candidates.sort(key=lambda found: (-memory.weights.score(found.record, found.relevance, now), found.record.id))
    chosen: list[Record] = []
    spent = 0
    for candidate in candidates:
        size = text.tokens(candidate.record.text)
        if len(chosen) < limit and (tokens is None or spent + size <= tokens):
            chosen.append(candidate.record)
            spent += size
    return chosen
