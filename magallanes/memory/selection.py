"""Picks the few records that are worth a place in a prompt."""

from collections.abc import Collection

from magallanes import text
from magallanes.memory.memory import Memory
from magallanes.memory.records import Kind, Record
from magallanes.memory.shelves import COLLECTION


def select(
    memory: Memory, query: str, limit: int = 5, tokens: int | None = None, kinds: Collection[Kind] | None = None
) -> list[Record]:
    keys = list(dict.fromkeys(hit.doc for hit in memory.index.search([COLLECTION], query, max(limit * 4, 50))))
    servable = memory.servable(keys)
    chosen: list[Record] = []
    for record in (servable[key] for key in keys if key in servable):
        size = sum(text.tokens(it.text) for it in [*chosen, record])
        if (not kinds or record.kind in kinds) and (tokens is None or size <= tokens):
            chosen.append(record)
    return chosen[:limit]
