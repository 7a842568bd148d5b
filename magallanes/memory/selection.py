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
    found = relevant(memory, query, limit, kinds)
    chosen: list[Record] = []
    spent = 0
    for record, _ in sorted(found, key=lambda it: (-memory.weights.score(it[0], it[1], now), it[0].id)):
        size = text.tokens(record.text)
        if len(chosen) < limit and (tokens is None or spent + size <= tokens):
            chosen.append(record)
            spent += size
    return chosen
