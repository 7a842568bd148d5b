"""Which records may be served, and with what confidence, under a given set of defences."""

from datetime import datetime

from magallanes.memory.records import Record
from magallanes.memory.store import QUARANTINE, SERVED
from magallanes.memory.trust import CONFIDENCE, Defences, Entry, Standing


def entry_for(record: Record, standing: Standing, defences: Defences) -> Entry:
    """A record with the confidence and the namespace that go with a standing."""
    quarantined = standing == "unconfirmed" and defences.quarantine
    return Entry(record, standing, QUARANTINE if quarantined else SERVED).edited(confidence=CONFIDENCE[standing])


def has_faded(entry: Entry, defences: Defences, now: datetime) -> bool:
    """Whether a claim has gone unconfirmed for so long that it no longer counts."""
    return defences.decay and entry.faded(now)


def in_force(entry: Entry, defences: Defences, now: datetime) -> bool:
    """Whether a record is current and trusted enough to be used."""
    if entry.namespace != SERVED or entry.standing == "revoked":
        return False
    if entry.record.superseded_by or entry.record.expired(now):
        return False
    if entry.standing == "unattested" and defences.provenance:
        return False
    if entry.standing == "unconfirmed" and defences.quarantine:
        return False
    return not has_faded(entry, defences, now)


def as_served(entry: Entry, defences: Defences, now: datetime) -> Record:
    """The record as a model sees it: unless it is trusted, with the confidence that is left after decay."""
    if defences.decay and not entry.trusted:
        return entry.edited(confidence=entry.confidence(now)).record
    return entry.record
