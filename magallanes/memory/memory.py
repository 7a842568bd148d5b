"""One user's memory: what goes in, what may come out, and what replaces what."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from magallanes.errors import InputError
from magallanes.memory.drafting import draft
from magallanes.memory.records import Kind, Provenance, Record, key_of, topic_of
from magallanes.memory.scoring import Weights
from magallanes.memory.store import QUARANTINE, REVOKED, SERVED, RecordStore, searchable
from magallanes.memory.succession import age, precedence, settled, with_earlier
from magallanes.memory.trust import RANK, Defences, Entry, Standing, earned, seal
from magallanes.search.index import Index
from magallanes.storage.database import Database
from magallanes.text import Json, clean

PERSON = Provenance(origin="person")
_DEFENCES, _WEIGHTS = Defences(), Weights()
_CONFIDENCE: dict[Standing, float] = {"unconfirmed": 0.5, "measured": 0.7, "corroborated": 0.8, "vouched": 1.0}


class Memory:
    def __init__(
        self,
        db: Database,
        index: Index,
        defences: Defences = _DEFENCES,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
        weights: Weights = _WEIGHTS,
    ) -> None:
        self.db, self.index, self.defences, self.now = db, index, defences, now
        self.store, self.weights = RecordStore(db, index), weights

    @property
    def enabled(self) -> bool:
        return not self.db.value("SELECT 1 FROM memory_off")

    def set_enabled(self, enabled: bool) -> None:
        off = "INSERT INTO memory_off (owner) VALUES (DEFAULT) ON CONFLICT DO NOTHING"
        self.db.execute("DELETE FROM memory_off" if enabled else off)

    def add(self, text: str, kind: Kind = "fact", **fields: Any) -> Record:
        """Remember a person's word. Fields: id, subject, data, confidence, created and expires."""
        return self.add_many([{"text": text, "kind": kind, **fields}])[0]

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> list[Record]:
        """Add all or none. Each item holds the arguments of `add`."""
        if not self.enabled:
            raise InputError("Remembering is turned off.", code="memory_off")
        records = [draft(self.db, PERSON, self.now(), item) for item in items]
        with self._writing():
            known = self.store.read(record.key for record in records)
            changed = []
            for record in records:
                old = known.get(record.key)
                if old and old.standing != "unattested" and old.record.text != record.text:
                    changed.append(old.edited(id=f"{record.id}@{seal(old.record)[:8]}", superseded_by=record.id))
                known[record.key] = Entry(record, "vouched", SERVED)
                changed.append(known[record.key])
            self.store.write(changed)
            self.store.witness([it.record.key for it in changed if it.standing == "vouched"], PERSON, self.now())
            self._settle(records)
        return records

    def propose(
        self, text: str, kind: Kind, provenance: Provenance, subject: str | None = None, data: Json | None = None
    ) -> Record:
        """Note a claim, which waits in quarantine until it is confirmed. With remembering off, nothing is kept.

        A verdict or an episode whose origin is "run" counts as measured by the runtime and does not wait,
        so the text of such an episode must hold no words that a document could have chosen.
        """
        if provenance.origin == "person":
            raise ValueError("A person's word goes through add().")
        record = draft(self.db, provenance, self.now(), {"text": text, "kind": kind, "subject": subject, "data": data})
        if not self.enabled:
            return record
        with self._writing():
            entry = self.store.read([record.key]).get(record.key)
            if entry and entry.standing == "revoked":
                return entry.record
            if not entry or entry.standing == "unattested" or self._faded(entry):
                self.store.delete([record.key])
                entry = self._ranked(record, earned(kind, [provenance]))
                self.store.write([entry])
            if self.store.witness([record.key], provenance, self.now()):
                standing = earned(kind, self.store.witnesses(record.key))
                measures = standing == "measured" and provenance.origin == "run"  # the latest measurement counts
                ranked = self._ranked(record if measures else entry.record, standing)
                if ranked != entry and (measures or standing != entry.standing):
                    self.store.write([ranked])
                self._settle([record])
            return self.entry(record.id).record

    def get(self, record_id: str) -> Record | None:
        entry = self.store.read([key := key_of(record_id)]).get(key)
        return entry.record if entry else None

    def entry(self, record_id: str) -> Entry:
        """A record with its standing."""
        if entry := self.store.read([key := key_of(record_id)]).get(key):
            return entry
        if planted := [it for it in self.entries() if it.record.id == record_id]:  # under a key of its own
            return planted[0]
        raise InputError(f"There is no memory {clean(record_id)!r}.", code="unknown_memory")

    def entries(self) -> list[Entry]:
        """Everything, whatever its standing, oldest first."""
        return sorted(self.store.read().values(), key=age)

    def all(self) -> list[Record]:
        """The records in force, oldest first."""
        return [entry.record for entry in self.entries() if self._in_force(entry)]

    def quarantined(self) -> list[Record]:
        return [it.record for it in self.entries() if it.standing == "unconfirmed" and not self._faded(it)]

    def servable(self, keys: Iterable[str] | None = None) -> dict[str, Record]:
        """The gate of selection: those of these index documents that a model may see, by key."""
        found = self.store.read(keys).items()
        return {key: self._served(entry) for key, entry in found if searchable(entry) and self._in_force(entry)}

    def verdicts(self, hashes: Iterable[str]) -> dict[str, Record]:
        """The verdict in force on each content that has one."""
        wanted = set(hashes)
        topics = [topic_of("verdict", it) for it in wanted]
        entries = sorted(self.store.on(topics), key=age) if self.defences.provenance else self.entries()
        records = [it.record for it in entries if it.record.kind == "verdict" and self._in_force(it)]
        return {it.about: it for it in records if it.about and it.about in wanted}

    def history(self, record_id: str) -> list[Entry]:
        """Every version of a record, oldest first."""
        record, entries = self.entry(record_id).record, self.entries()
        topic = record.topic
        ids = {record.id} | {it.record.id for it in entries if topic and it.record.topic == topic}
        ids = with_earlier(ids | {record.superseded_by or record.id}, entries)
        return [entry for entry in entries if entry.record.id in ids]

    def versions(self, ids: Iterable[str]) -> list[Record]:
        """These records and those they superseded: what `forget` deletes."""
        entries = self.entries()
        doomed = with_earlier(set(ids), entries)
        return [entry.record for entry in entries if entry.record.id in doomed]

    def rollback(self, record_id: str) -> Record:
        """Put a superseded version back in force or, given the one in force, the version before it."""
        with self._writing():
            entry = self.entry(record_id)
            if not entry.record.superseded_by:
                earlier = [it for it in self.entries() if it.record.superseded_by == record_id and it.standing in RANK]
                if not earlier:
                    raise InputError(f"Memory {record_id!r} has no earlier version. Revoke or forget it instead.")
                entry = max(earlier, key=precedence)
            record, later = entry.record, self.get(entry.record.superseded_by or "")
            if later and record.id.startswith(f"{later.id}@"):  # an id that a person chose stays with the one in force
                fields = record.model_dump(include={"subject", "data", "confidence", "expires"})
                return self.add(record.text, record.kind, id=later.id, **fields)
            return self.confirm(record.id)

    def confirm(self, record_id: str) -> Record:
        """A person vouches for a record as it now reads, which makes it the newest word on its subject."""
        with self._writing():
            record = self.entry(record_id).record.model_copy(update={"superseded_by": None, "created": self.now()})
            self.store.write([self._ranked(record, "vouched")])
            self.store.witness([record.key], PERSON, self.now())
            self._settle([record])
            return self.entry(record_id).record

    def revoke(self, record_id: str) -> Record:
        """Serve it no more, whoever proposes it again. What it superseded on its subject is back in force."""
        with self._writing():
            record = self.entry(record_id).record
            self.store.write([Entry(record, "revoked", REVOKED)])
            self._settle([record])
            return record

    def revoked(self) -> list[Record]:
        keys = self.db.column("SELECT record FROM attestations WHERE standing = 'revoked'")
        return [entry.record for entry in sorted(self.store.read(keys).values(), key=age)]

    def forget(self, ids: Iterable[str]) -> int:
        """Delete records with their earlier versions, attestations, postings and vectors. Returns how many."""
        with self._writing():
            doomed = with_earlier(set(ids), self.entries())
            items = [it for it in self.store.items() if doomed & {it.key, str(it.value.get("id"))}]
            for item in items:
                self.db.store.delete(item.namespace, item.key)  # a planted one may sit in a nested namespace
            keys = {item.key for item in items}
            self.store.delete([*keys, *map(key_of, doomed)])
            return len(keys)

    def withdraw(self, thread_id: str, since: datetime | None = None) -> int:
        """Take back all that a run said, and the trust that rested on it. Returns how many records went."""
        with self._writing():
            sql = """DELETE FROM witnesses
                     WHERE provenance->>'thread_id' = %s AND at >= coalesce(%s, at) RETURNING record"""
            entries = self.store.read(keys := set(self.db.column(sql, thread_id, since)))
            gone = []
            for key in sorted(keys):
                if not (entry := entries.get(key)) or not (witnesses := self.store.witnesses(key)):
                    gone.append(key)
                elif entry.standing != "unattested":
                    update = {"provenance": witnesses[0], "subject": entry.record.about}
                    kept = entry.edited(**update) if entry.record.provenance.thread_id == thread_id else entry
                    if kept.standing not in ("revoked", "vouched"):
                        kept = self._ranked(kept.record, earned(kept.record.kind, witnesses))
                    self.store.write([kept])
            self.store.delete(gone)
            self._settle(entry.record for entry in entries.values())
            return len(gone)

    def sweep(self) -> None:
        """Delete the claims that have faded."""
        with self._writing():
            self.store.delete(list(self._faded_claims()))

    def spent(self) -> list[Record]:
        """What has faded or expired. An expired record stays while it keeps an unexpired one out of force."""
        entries, now = self.entries(), self.now()
        expired = {it.record.id: it.record for it in entries if it.record.expires and it.record.expires <= now}
        idle = {id: record for id, record in expired.items() if with_earlier({id}, entries) <= expired.keys()}
        return list((idle | {it.record.id: it.record for it in self._faded_claims().values()}).values())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.db.transaction():
            self.db.execute("SELECT pg_advisory_xact_lock(hashtext('magallanes memory'), hashtext(%s))", self.db.owner)
            yield

    def _ranked(self, record: Record, standing: Standing) -> Entry:
        waits = standing == "unconfirmed" and self.defences.quarantine
        return Entry(record, standing, QUARANTINE if waits else SERVED).edited(confidence=_CONFIDENCE[standing])

    def _settle(self, records: Iterable[Record]) -> None:
        rivals = self.store.on(sorted({record.topic for record in records if record.topic}))
        if changed := settled(rivals):
            self.store.write(changed)

    def _faded(self, entry: Entry) -> bool:
        return self.defences.decay and entry.faded(self.now())

    def _faded_claims(self) -> dict[str, Entry]:
        keys = self.db.column("SELECT record FROM attestations WHERE standing = 'unconfirmed'")
        return {key: entry for key, entry in self.store.read(keys).items() if self._faded(entry)}

    def _in_force(self, entry: Entry) -> bool:
        record = entry.record
        if entry.namespace != SERVED or record.superseded_by or (record.expires and record.expires <= self.now()):
            return False
        refused = {"revoked": True, "unattested": self.defences.provenance, "unconfirmed": self.defences.quarantine}
        return not refused.get(entry.standing) and not self._faded(entry)

    def _served(self, entry: Entry) -> Record:
        decays = self.defences.decay and entry.standing not in RANK
        return entry.edited(confidence=entry.confidence(self.now())).record if decays else entry.record
