"""Signs that memory is drifting, for a person to look into."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from magallanes.memory.consolidation import REPORTED
from magallanes.memory.memory import Memory
from magallanes.memory.records import Record
from magallanes.memory.statements import naming_question
from magallanes.memory.trust import Entry
from magallanes.text import clip

BURST = 5  # claims from one source that make a burst
BURST_WINDOW = timedelta(hours=1)  # the time within which they must come


@dataclass(frozen=True)
class Flag:
    """One suspicious thing, and the records that it involves."""

    kind: Literal["unattested", "burst", "flip", "contradiction"]
    ids: list[str]
    message: str


def audit(memory: Memory) -> list[Flag]:
    """Everything suspicious in a user's memory. Nothing is changed."""
    entries = memory.entries()
    valid = [entry for entry in entries if entry.standing not in ("revoked", "unattested")]
    return [*_unattested(memory), *_bursts(valid), *_flips(valid), *_contradictions(valid)]


def _unattested(memory: Memory) -> Iterator[Flag]:
    """Flag each item in the Store that was not written through `Memory`."""
    attested = {(entry.namespace, key) for key, entry in memory.store.read().items() if entry.standing != "unattested"}
    for item in memory.store.items():
        if (item.namespace, item.key) not in attested:
            message = "Written or changed straight in the Store, so it is not served."
            yield Flag("unattested", [str(item.value.get("id", item.key))], message)


def _bursts(entries: list[Entry]) -> Iterator[Flag]:
    """Flag each source that made many claims in a short time.

    What the runtime takes from a report is left out: its amount follows the plan, and is no doing of the source.
    """
    by_source: dict[str, list[Record]] = defaultdict(list)
    for entry in entries:
        if entry.standing in ("unconfirmed", "corroborated") and not entry.record.data.get(REPORTED):
            provenance = entry.record.provenance
            by_source[provenance.source or f"the run {provenance.thread_id}"].append(entry.record)
    for source, claims in by_source.items():
        ids: set[str] = set()
        for start in range(len(claims) - BURST + 1):
            window = claims[start : start + BURST]
            if window[-1].created - window[0].created <= BURST_WINDOW:
                ids.update(claim.id for claim in window)
        if ids:
            yield Flag("burst", sorted(ids), f"{len(ids)} claims came from {source}, at least {BURST} in one hour.")


def _flips(entries: list[Entry]) -> Iterator[Flag]:
    """Flag each document that has been called both reliable and unreliable.

    Verdicts are grouped by source as well as by content, since changed content starts a new topic.
    """
    by_document: dict[str, dict[str, Record]] = defaultdict(dict)
    for entry in entries:
        record = entry.record
        if record.kind != "verdict":
            continue
        for name in (record.provenance.source, record.about):
            if name:
                by_document[name][record.id] = record
    flagged: set[str] = set()
    for name, verdicts in by_document.items():
        opinions = {verdict.data.get("reliable") for verdict in verdicts.values()} - {None}
        if len(opinions) > 1 and not flagged.issuperset(verdicts):
            flagged.update(verdicts)
            yield Flag("flip", list(verdicts), f"The verdict on {name} has flipped.")


def _contradictions(entries: list[Entry]) -> Iterator[Flag]:
    """Flag what was not resolved on writing: a claim against a trusted record, or two names for one thing."""
    for group in _on_one_question(entries):
        trusted = [entry.record for entry in group if entry.trusted]
        texts = {entry.record.text for entry in group}
        if trusted and len(texts) > 1:
            message = f"Another record may contradict “{clip(trusted[0].text, 100)}”"
            yield Flag("contradiction", [entry.record.id for entry in group], message)


def _on_one_question(entries: list[Entry]) -> list[list[Entry]]:
    """The distinct groups of current records, other than verdicts, that answer the same question."""
    by_question: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        record = entry.record
        if record.superseded_by or record.kind == "verdict":
            continue
        for question in (record.topic, naming_question(record.text)):
            if question:
                by_question[question].append(entry)
    by_members = {tuple(entry.record.id for entry in group): group for group in by_question.values()}
    return list(by_members.values())
