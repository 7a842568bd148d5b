"""Erases a user, a run or a memory. Each is one transaction, so a kill leaves all of it or none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg

from magallanes.errors import BusyError
from magallanes.memory.memory import Memory
from magallanes.runs import deletion as removal
from magallanes.runs.spec import Spec
from magallanes.search.index import Index
from magallanes.settings import Settings
from magallanes.sources.folder import Folder
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.runs import RunRow, Runs
from magallanes.text import to_json
from magallanes.tracing import deletion

_PATIENCE = 0.5  # seconds; the server needs a moment to notice that a lock's owner was killed
_DISTINCTIVE = 12  # characters; anything shorter turns up by chance
_OPENING = 60  # characters of a text that survive its clipping in a prompt
_OUT_OF_REACH = (
    "Source documents, and reports or traces exported to files.",
    "What model providers and search services were sent, and scores in Langfuse.",
    "Backups, and Postgres's own files until it reuses the space.",
)
_HOLDERS = """
    WITH texts (assignment, body) AS (
        SELECT assignment, body FROM artifacts
        UNION ALL SELECT assignment, result::text FROM ledger
        UNION ALL SELECT assignment, data::text FROM events JOIN runs USING (thread_id)
        UNION ALL SELECT assignment, body::text FROM reports JOIN runs USING (thread_id)
    )
    SELECT assignment FROM texts, unnest(%s::text[]) AS needle WHERE strpos(body, needle) > 0
    UNION SELECT assignment FROM events JOIN runs USING (thread_id), unnest(%s::text[]) AS needle
    WHERE kind = 'memory' AND strpos(data::text, needle) > 0
"""


@dataclass
class Erased:
    counts: dict[str, int] = field(default_factory=dict)  # rows, by table
    runs: list[str] = field(default_factory=list)
    stripped: list[str] = field(default_factory=list)  # runs that had seen an erased memory
    out_of_reach: list[str] = field(default_factory=list)


class Eraser:
    """Works on what the connection's owner has. A rehearsal does the same and rolls it back."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self.db, self.settings, self.runs = db, settings, Runs(db)
        self.index = Index(db)  # removing needs no embedding model
        self.memory = Memory(db, self.index)

    def user(self, rehearse: bool = False) -> Erased:
        with self._erasing(rehearse) as erased:
            runs, remembering = self.runs.all(), self.memory.enabled
            for assignment in sorted({run.assignment for run in runs}):
                self._claim(assignment)
            _note(erased, runs)
            owner_data.delete_all(self.db)
            if not remembering:  # asking to be forgotten must not switch remembering back on
                self.memory.set_enabled(False)
        return erased

    def run(self, thread_id: str, rehearse: bool = False) -> Erased:
        """With the other threads of its assignment."""
        with self._erasing(rehearse) as erased:
            assignment = self.runs.get(thread_id).assignment
            runs = self._claim(assignment)
            _note(erased, runs)
            others = self._holders(self._unlearn(runs), []) - {assignment}
            self._unindex(assignment, runs)
            removal.delete_assignment(self.index, assignment)
            erased.stripped = [run.thread_id for other in sorted(others) for run in self._strip(other)]
        return erased

    def record(self, id: str, rehearse: bool = False) -> Erased:
        with self._erasing(rehearse) as erased:
            versions = self.memory.versions([self.memory.entry(id).record.id])
            ids = [it.id for it in versions]
            texts = sorted({it.text for it in versions if len(it.text) >= _DISTINCTIVE}, key=len, reverse=True)
            derived = [it.record for it in self.memory.entries() if it.record.provenance.origin != "person"]
            ids += [it.id for it in derived if any(text in it.text for text in texts)]
            for assignment in sorted(self._holders(ids, texts)):
                for run in self._strip(assignment):
                    self._redact_reports(run, texts)
                    erased.stripped.append(run.thread_id)
                    erased.out_of_reach.append(f"The brief of {run.thread_id}, and any paraphrase in its report.")
            self.memory.forget(ids)
        return erased

    @contextmanager
    def _erasing(self, rehearse: bool) -> Iterator[Erased]:
        erased = Erased()
        with ExitStack() as self._locks, self.db.transaction():
            before = owner_data.census(self.db)
            yield erased
            gone = before - owner_data.census(self.db)
            erased.counts = {table: gone[table] for table in before}
            erased.out_of_reach += _OUT_OF_REACH
            if rehearse:
                raise psycopg.Rollback

    def _claim(self, assignment: str) -> list[RunRow]:
        """Keep everyone off its runs until the commit, and queue their traces for deletion."""
        try:
            runs = self._locks.enter_context(self.runs.claim(assignment, _PATIENCE))
        except BusyError as error:
            raise BusyError(f"{error} Nothing was erased. Stop it or wait for it, then forget again.") from None
        deletion.request(self.db, assignment, self.settings)
        return runs

    def _strip(self, assignment: str) -> list[RunRow]:
        """Delete an assignment's saved work whole: no search would find a model's paraphrase in it."""
        runs = self._claim(assignment)
        removal.delete_work(self.db, assignment)
        return runs

    def _unlearn(self, runs: list[RunRow]) -> list[str]:
        """Withdraw what these runs said, and return the ids of the records that nobody else stood behind."""
        known = {it.record.id for it in self.memory.entries()}
        for run in runs:
            self.memory.withdraw(run.thread_id)
        return sorted(known - {it.record.id for it in self.memory.entries()})

    def _unindex(self, assignment: str, runs: list[RunRow]) -> None:
        """Drop the indexed copies of the folders that no other run reads."""
        others = [run for run in self.runs.all() if run.assignment != assignment]
        for collection in _folders(runs) - _folders(others):
            self.index.remove(collection, list(self.index.docs(collection)))
            self.db.execute("DELETE FROM files WHERE collection = %s", collection)

    def _holders(self, ids: list[str], texts: list[str]) -> set[str]:
        """The assignments that were served these records, or that hold their ids or texts."""
        needles = [it[:_OPENING] for it in (*ids, *texts) if len(it) >= _DISTINCTIVE]
        escaped = [to_json(it)[1:-1] for it in needles]
        return set(self.db.column(_HOLDERS, list({*needles, *escaped}), [to_json(id) for id in ids]))

    def _redact_reports(self, run: RunRow, texts: list[str]) -> None:
        for row in self.db.rows("SELECT version, body FROM reports WHERE thread_id = %s", run.thread_id):
            sql = "UPDATE reports SET body = %s::json WHERE thread_id = %s AND version = %s"
            self.db.execute(sql, to_json(_redacted(row["body"], texts)), run.thread_id, row["version"])


def _note(erased: Erased, runs: list[RunRow]) -> None:
    erased.runs = [run.thread_id for run in runs]
    erased.out_of_reach = [f"The report file {path}" for path in dict.fromkeys(run.report for run in runs) if path]


def _folders(runs: list[RunRow]) -> set[str]:
    return {Folder(label, Path(root)).collection for run in runs for root, label in Spec(**run.spec).folders.items()}


def _redacted(value: Any, texts: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, texts) for item in value]
    for text in texts if isinstance(value, str) else []:
        value = value.replace(text, "(forgotten)")
    return value
