"""From a spec to a run's row, and the locks that make one process its owner."""

from collections.abc import Iterator
from contextlib import contextmanager

from magallanes.errors import BusyError, InputError
from magallanes.events import FreshStart, Published, StateChanged
from magallanes.graph.notes import notes_namespace
from magallanes.progress import Progress
from magallanes.runs import report_file
from magallanes.storage import owner_data
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.reports import Reports
from magallanes.storage.runs import Run, Runs, notes_lock, run_lock
from magallanes.storage.spec import Spec
from magallanes.text import counted

_PATIENCE = 0.5  # seconds; the server needs a moment to notice that an owner was killed


class NamedRun:
    """The run that a spec and a thread id name, whether or not it exists yet."""

    def __init__(self, db: Database, spec: Spec, thread_id: str | None, progress: Progress) -> None:
        brief = db.mask(spec.brief)
        if brief != spec.brief:
            progress.notice("The brief holds what looks like a key. It was masked.")
        self.spec, self._progress = spec.model_copy(update={"brief": brief}), progress
        self.assignment = self.spec.assignment(db.owner)
        self.thread_id = thread_id or self.assignment

    def save(self, db: Database, fresh: bool) -> None:
        """Create the run's row, unless it is there to be continued. The caller owns the run."""
        run = Runs(db).find(self.thread_id)
        if run and run.assignment != self.assignment:
            message = f"Thread {self.thread_id} was started with a different {_what_differs(run.spec, self.spec)}."
            raise InputError(message, code="thread_taken", thread_id=self.thread_id)
        if fresh and run and _is_unfinished_fresh_start(db, run):
            message = "This fresh start has not finished, so it continues."
            self._progress.notice(message, "fresh_start_continued", thread_id=run.thread_id)
        elif fresh:
            self._start_over(db, run)
        elif not run:
            self._take_up(db)

    def _take_up(self, db: Database) -> None:
        """Create the run on its assignment's notes, unless only cancelled runs stand behind them."""
        runs = Runs(db)
        with db.transaction():
            standing = [run for run in runs.all(self.assignment) if run.status != "cancelled"]
            if standing:
                self._progress.notice(f"Taking up the work of run {standing[-1].thread_id}.", "work_inherited")
            else:  # the ledger stays, so no call is paid for twice
                owner_data.delete_namespace(db, notes_namespace(self.assignment))
            runs.create(self.thread_id, self.assignment, self.spec)

    def _start_over(self, db: Database, earlier: Run | None) -> None:
        """Discard the assignment's work, and create the run anew. The reports that it published stay its own."""
        runs, log = Runs(db), EventLog(db, self.thread_id, self.assignment)
        with db.transaction():
            for other in runs.all(self.assignment):
                if other.thread_id != self.thread_id and other.status not in ("done", "cancelled"):
                    self._progress.notice(f"Run {other.thread_id} shares this work, so it starts over too.")
            owner_data.delete_namespace(db, notes_namespace(self.assignment))
            owner_data.delete_from(db, ["ledger", "searches", "leads", "inbox"], self.assignment)
            if earlier:
                self._create_again(log, earlier)
            else:
                runs.create(self.thread_id, self.assignment, self.spec)
            log.append(FreshStart())

    def _create_again(self, log: EventLog, earlier: Run) -> None:
        """Replace a run by a new one that has its reports, and knows which files it wrote."""
        runs, reports = Runs(log.db), Reports(log.db, self.thread_id)
        versions, files = reports.all(), report_file.standing_publications(log)
        runs.delete(earlier)
        runs.create(self.thread_id, self.assignment, self.spec)
        reports.restore(versions)
        runs.set_report(self.thread_id, earlier.report)
        for published in files:
            log.append(Published(path=published.path, sha256=published.sha256))
        if earlier.schedule:
            self._progress.notice("The workers no longer keep its report current.")
        kept = " Its report stays until the new one is finished." if versions else ""
        self._progress.notice(f"Starting over: {counted(earlier.turns, 'turn')} discarded.{kept}")


def _what_differs(stored: Spec, asked: Spec) -> str:
    if (stored.depth, stored.words) != (asked.depth, asked.words):
        return "depth or length"
    return "brief" if stored.brief != asked.brief else "model or other sources"


def _is_unfinished_fresh_start(db: Database, run: Run) -> bool:
    """Whether a run began fresh and has not been done since. The same command must then continue it."""
    log = EventLog(db, run.thread_id, run.assignment)
    has_ended = run.cancel_requested or any(change.status == "done" for change in log.events(StateChanged))
    return not has_ended and bool(log.events(FreshStart))


@contextmanager
def owning(db: Database, thread_id: str, assignment: str) -> Iterator[None]:
    """Hold the locks on a run and on its assignment's notes."""
    try:
        with db.exclusive(run_lock(thread_id), _PATIENCE), db.exclusive(notes_lock(assignment), _PATIENCE):
            yield
    except BusyError as error:
        raise BusyError(str(error), code="run_busy", thread_id=thread_id) from None
