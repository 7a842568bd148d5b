"""From a spec to a run's row, and the locks that make one process its owner."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from magallanes.errors import BusyError, InputError
from magallanes.graph.notes import Notebook
from magallanes.progress import Progress
from magallanes.runs.spec import Spec, checked_thread_id
from magallanes.search.index import Index
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import RunRow, Runs, lock_name, notes_lock
from magallanes.text import counted

_PATIENCE = 0.5  # seconds; the server needs a moment to notice that an owner was killed


class Enrolment:
    """The run that a spec names, whether or not it exists yet."""

    def __init__(self, db: Database, spec: Spec, thread_id: str | None, progress: Progress) -> None:
        if (brief := db.mask(spec.brief)) != spec.brief:
            progress.notice("The brief holds what looks like a key. It was masked.")
        self.spec, self._progress = spec.model_copy(update={"brief": brief}), progress
        self.assignment = self.spec.assignment(db.owner)
        self.thread_id = checked_thread_id(self.assignment if thread_id is None else thread_id)

    def save(self, db: Database, fresh: bool) -> None:
        """Create the run's row, unless it is there to be continued. The caller owns the run."""
        runs = Runs(db)
        if (run := runs.find(self.thread_id)) and run.assignment != self.assignment:
            other = "brief" if run.spec["brief"] != self.spec.brief else "model or other sources"
            raise InputError(
                f"Thread {self.thread_id} was started with a different {other}. Choose another --thread-id, "
                f"or continue that run with: magallanes resume {shlex.quote(self.thread_id)}"
            )
        if fresh and run and _killed_since_fresh(db, run):
            cancel = f"magallanes cancel {shlex.quote(run.thread_id)}"
            self._progress.notice(f"This fresh start was killed, so it continues. To start over again, first: {cancel}")
        elif fresh or not run:
            with db.transaction():
                if fresh:
                    self._discard(db, run)
                else:
                    self._inherit(db)
                runs.create(self.thread_id, self.assignment, self.spec.model_dump())
                if fresh:
                    EventLog(db, self.thread_id, self.assignment).append("fresh", {})

    def set_report_apart(self, db: Database) -> None:
        """Only the log tells a report from the sources around it, so index its folder before the log is discarded."""
        if (run := Runs(db).find(self.thread_id)) and run.report:
            for folder in self.spec.local():
                if Path(run.report).is_relative_to(folder.root):
                    folder.sync(Index(db), self._progress)

    def _inherit(self, db: Database) -> None:
        """A new thread takes up its assignment's notes, but not a plan that only cancelled runs stand behind."""
        if standing := [it for it in Runs(db).all(self.assignment) if it.status != "cancelled"]:
            self._progress.notice(f"Taking up the work of run {standing[-1].thread_id}. --fresh would start over.")
        else:
            Notebook(db.store, self.assignment).erase()  # the ledger stays, so no call is paid for twice

    def _discard(self, db: Database, run: RunRow | None) -> None:
        Notebook(db.store, self.assignment).erase()
        for table in ("ledger", "searches", "leads"):
            db.execute(f"DELETE FROM {table} WHERE assignment = %s", self.assignment)
        if run:
            db.saver.delete_thread(run.checkpoint_thread)
            db.execute("DELETE FROM runs WHERE thread_id = %s", run.thread_id)
            self._progress.notice(f"Starting over: {counted(run.turns, 'turn')} discarded.")


def _killed_since_fresh(db: Database, run: RunRow) -> bool:
    """The same command must continue a killed run, also if it says --fresh. A refresh logs `fresh` too, but later."""
    starts = [event.attempt for event in EventLog(db, run.thread_id, run.assignment).read("fresh")]
    return run.status == "running" and starts == [0]


@contextmanager
def owning(db: Database, thread_id: str, assignment: str) -> Iterator[None]:
    try:
        with db.exclusive(lock_name(thread_id), _PATIENCE), db.exclusive(notes_lock(assignment), _PATIENCE):
            yield
    except BusyError as error:
        follow = f"magallanes status {shlex.quote(thread_id)}"
        raise BusyError(f"{error} Wait for it, or follow it with: {follow}") from None
