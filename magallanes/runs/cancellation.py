"""Cancelling is a stored request. Whoever holds the run's lock next, its owner included, carries it out."""

from contextlib import AbstractContextManager
from typing import Literal

from magallanes.calls.stop import GRACE, StopCause, StopSignal
from magallanes.errors import BusyError
from magallanes.events import CancelRequested, Published, Undone
from magallanes.memory.memory import Memory
from magallanes.progress import Progress
from magallanes.runs import queue, report_file
from magallanes.runs.calling_off import calling_off, tell_of_undeleted_responses
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.storage.events import EventLog
from magallanes.storage.inbox import Inbox
from magallanes.storage.lease import every
from magallanes.storage.runs import Run, Runs, run_lock
from magallanes.storage.stored_responses import StoredResponses
from magallanes.text import counted

_LOOK = 0.5  # seconds
_CANCELLING = StopCause("interrupted", "stopped", "It is being cancelled.")
_DISCONNECTED = StopCause("interrupted", "database_lost", "The connection to the database was lost.")


def finish(workspace: Workspace, run: Run) -> Run:
    """Wait until nothing works on a run that is to be cancelled, and see that its effects are undone."""
    with workspace.connect() as db:
        try:
            with db.exclusive(run_lock(run.thread_id), workspace.settings.lease + GRACE):  # outlasts a frozen owner
                carry_out(EventLog(db, run.thread_id, run.assignment, workspace.progress), workspace)
        except BusyError as error:
            raise BusyError(f"{error} The request is kept.", code="cancel_pending", thread_id=run.thread_id) from None
        return Runs(db).get(run.thread_id)


def watching(log: EventLog, stop: StopSignal) -> AbstractContextManager[None]:
    """Stop the owner's work on request. The run is only `cancelled` once `carry_out` has undone its effects."""

    def look() -> None:
        if Runs(log.db).is_cancel_requested(log.thread_id):
            stop.request(_CANCELLING, grace=0)

    return every(_LOOK, look, lost=lambda: stop.request(_DISCONNECTED, grace=0))


def carry_out(log: EventLog, workspace: Workspace) -> bool:
    """Carry out a request, if there is one, and say whether the run is cancelled. The caller holds its lock."""
    runs = Runs(log.db)
    run = runs.get(log.thread_id)
    if run.status == "cancelled" or not run.cancel_requested:
        return run.status == "cancelled"
    back_to = max((request.back_to for request in log.events(CancelRequested)), default=0)
    _undo(log, back_to, workspace.progress)
    kept = [entry.event.path for entry in log.entries(Published) if entry.id < back_to]
    with calling_off(log.db, workspace), log.db.transaction():
        Inbox(log.db).delete_of_run(run.thread_id)
        StoredResponses(log.db).give_up(run.thread_id)
        runs.drop_checkpoints(run)
        runs.set_report(run.thread_id, kept[-1] if kept else None)
        runs.move(log, "cancelled")
        if runs.get(run.thread_id).schedule:
            queue.end_schedule(log.db, run.thread_id)
    tell_of_undeleted_responses(log.db, workspace)
    return True


def _undo(log: EventLog, back_to: int, progress: Progress) -> None:
    """Undo the effects after an event, newest first. Each step is logged once done, and is safe to repeat."""
    undone = {step.of for step in log.events(Undone)}

    def note(of: int | Literal["memory"], outcome: str) -> None:
        log.append(Undone(of=of, outcome=outcome))
        progress.notice(outcome)

    if "memory" not in undone:
        with log.db.transaction():
            withdrawn = Memory(log.db, Index(log.db)).withdraw(log.thread_id, log.time_of(back_to))
            note("memory", f"Withdrew what it had remembered: {counted(withdrawn, 'record')}.")
    for entry in reversed(log.entries(Published, after=back_to)):
        if entry.id not in undone:
            note(entry.id, report_file.retract(log, entry.event))
