"""Which record replaces which."""

from collections import defaultdict
from datetime import datetime

from magallanes.memory.store import SERVED
from magallanes.memory.trust import RANK, Entry


def age(entry: Entry) -> tuple[datetime, str]:
    return entry.record.created, entry.record.id


def precedence(entry: Entry) -> tuple[int, datetime, str]:
    return RANK.get(entry.standing, 0), *age(entry)


def settled(entries: list[Entry]) -> list[Entry]:
    """On each topic the most trusted record wins, and of those the newest. Returns the entries that this changes."""
    topics: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=precedence):
        archived = entry.record.id.startswith(f"{entry.record.superseded_by}@")
        if entry.namespace == SERVED and entry.standing != "unattested" and not archived:
            topics[entry.record.topic].append(entry)
    changed = []
    for rivals in topics.values():
        winner = rivals[-1].record
        for entry in rivals:
            agrees = entry.record is winner or (not winner.about and entry.record.text == winner.text)
            if entry.record.superseded_by != (successor := None if agrees else winner.id):
                changed.append(entry.edited(superseded_by=successor))
    return changed


def with_earlier(ids: set[str], entries: list[Entry]) -> set[str]:
    """These ids, and those of all that they superseded."""
    while earlier := {it.record.id for it in entries if it.record.superseded_by in ids} - ids:
        ids = ids | earlier
    return ids
