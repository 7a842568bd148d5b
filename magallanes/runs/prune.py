"""Removes old runs and expired memory. Unlike forgetting, it leaves what the runs taught and their traces."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from magallanes.errors import BusyError
from magallanes.memory.memory import Memory
from magallanes.memory.store import NAMESPACES
from magallanes.progress import Progress
from magallanes.runs.deletion import delete_assignment
from magallanes.search.index import Index
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.runs import Run, Runs


@dataclass
class Pruned:
    runs: list[str] = field(default_factory=list)
    memories: int = 0
    bytes: int = 0  # of the deleted rows, without their indexes


def prune(db: Database, older_than: timedelta, progress: Progress, dry_run: bool = False) -> Pruned:
    """Remove each old assignment in its own transaction. One that a process is using stays."""
    pruned, runs = Pruned(), Runs(db)
    for assignment in owner_data.assignments_over_for(db, older_than):
        with suppress(BusyError), runs.claim(assignment, patience=0) as claimed, db.transaction(roll_back=dry_run):
            if owner_data.assignments_over_for(db, older_than, among=assignment):  # it may have moved on meanwhile
                for run in claimed:
                    pruned.runs.append(run.thread_id)
                    _tell_what_goes_with(run, progress)
                pruned.bytes += delete_assignment(db, assignment)
    with db.transaction(roll_back=dry_run):
        memory = Memory(db, Index(db))
        spent = memory.spent()
        keys = [record.key for record in spent]
        pruned.bytes += sum(owner_data.size_in_store(db, namespace, keys) for namespace in NAMESPACES)
        pruned.memories = memory.forget(record.id for record in spent) if spent else 0
    return pruned


def _tell_what_goes_with(run: Run, progress: Progress) -> None:
    if run.status == "done" and not (run.report and Path(run.report).is_file()):
        progress.notice(f"The report of {run.thread_id} has no file here, so its only copy goes with it.")
    if run.schedule:
        progress.notice(f"The workers keep the report of {run.thread_id} current, which ends with the run.")
