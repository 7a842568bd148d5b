"""Signs that memory is drifting, for a person to look into."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from magallanes.memory.memory import Memory
from magallanes.memory.records import Record
from magallanes.memory.statements import named
from magallanes.memory.trust import RANK, Entry
from magallanes.text import clip

BURST, BURST_WINDOW = 5, timedelta(hours=1)


@dataclass(frozen=True)
class Flag:
    kind: Literal["unattested", "burst", "flip", "contradiction"]
    ids: list[str]
    message: str


def audit(memory: Memory) -> list[Flag]:
    entries = memory.entries()
    return [*_unattested(memory), *_bursts(entries), *_flips(entries), *_disputes(entries)]


def _unattested(memory: Memory) -> Iterator[Flag]:
    attested = {(it.namespace, key) for key, it in memory.store.read().items() if it.standing != "unattested"}
    for item in memory.store.items():
        if (item.namespace, item.key) not in attested:
            message = "Written or changed straight in the Store, so it is not served."
            yield Flag("unattested", [str(item.value.get("id", item.key))], message)


def _bursts(entries: list[Entry]) -> Iterator[Flag]:
    claims: dict[str, list[Record]] = defaultdict(list)
    for entry in entries:
        if entry.standing in ("unconfirmed", "corroborated"):
            said = entry.record.provenance
            claims[said.source or f"the run {said.thread_id}"].append(entry.record)
    for source, records in claims.items():
        windows = (records[at : at + BURST] for at in range(len(records) - BURST + 1))
        ids = {it.id for window in windows if window[-1].created - window[0].created <= BURST_WINDOW for it in window}
        if ids:
            yield Flag("burst", sorted(ids), f"{len(ids)} claims came from {source}, at least {BURST} in one hour.")


def _flips(entries: list[Entry]) -> Iterator[Flag]:
    """Verdicts are followed by source as well, since changed content starts a new topic."""
    verdicts: dict[str, dict[str, Record]] = defaultdict(dict)
    for entry in entries:
        record = entry.record
        if record.kind == "verdict" and entry.standing not in ("revoked", "unattested"):
            for name in filter(None, (record.provenance.source, record.about)):
                verdicts[name][record.id] = record
    flagged: set[str] = set()
    for name, records in verdicts.items():
        if len({it.data.get("reliable") for it in records.values()} - {None}) > 1 and not records.keys() <= flagged:
            flagged.update(records)
            yield Flag("flip", list(records), f"The verdict on {name} has flipped.")


def _disputes(entries: list[Entry]) -> Iterator[Flag]:
    """What was not settled on writing: a claim against a trusted record, or two names for one thing."""
    rivals: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        record = entry.record
        stands = entry.standing not in ("revoked", "unattested") and not record.superseded_by
        if stands and record.kind != "verdict":
            for matter in filter(None, (record.topic, named(record.text))):
                rivals[matter].append(entry)
    for group in {tuple(it.record.id for it in group): group for group in rivals.values()}.values():
        trusted = [it.record for it in group if it.standing in RANK]
        if trusted and len({it.record.text for it in group}) > 1:
            message = f"Another record may contradict “{clip(trusted[0].text, 100)}”"
            yield Flag("contradiction", [it.record.id for it in group], message)
