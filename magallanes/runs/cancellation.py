"""Cancelling is a stored request. Whoever holds the run's lock next, its owner included, carries it out."""

import shlex
from contextlib import AbstractContextManager

from magallanes.calls.stop import GRACE, StopSignal
from magallanes.errors import BusyError
from magallanes.memory.memory import Memory
from magallanes.runs import publishing
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.storage.events import EventLog
from magallanes.storage.lease import every
from magallanes.storage.runs import RunRow, Runs, lock_name
from magallanes.text import counted

_LOOK = 0.5  # seconds


def cancel(workspace: Workspace, thread_id: str) -> RunRow:
    """Return once nothing works on the run and its side effects are undone."""
    with workspace.leased() as db:
        runs = Runs(db)
        run = runs.get(thread_id)
        runs.request_cancel(log := EventLog(db, run.thread_id, run.assignment, workspace.progress))
        try:
            with db.exclusive(lock_name(run.thread_id), workspace.settings.lease + GRACE):  # outlasts a frozen owner
                settle(log, Memory(db, Index(db)))
        except BusyError as error:
            command = f"magallanes cancel {shlex.quote(run.thread_id)}"
            raise BusyError(f"{error} The request is kept. Finish cancelling with: {command}") from None
        return runs.get(run.thread_id)


def watching(log: EventLog, halt: StopSignal) -> AbstractContextManager[None]:
    """Halt the owner's work on request. The run is only `cancelled` once `settle` has undone its effects."""

    def look() -> None:
        if log.db.value("SELECT cancel_requested FROM runs WHERE thread_id = %s", log.thread_id):
            halt.request("interrupted", "It is being cancelled.", grace=0)

    return every(_LOOK, look, lambda: halt.request("interrupted", "The connection to the database was lost.", grace=0))


def settle(log: EventLog, memory: Memory) -> bool:
    """Carry out a request, if there is one, and say whether the run is cancelled. The caller holds its lock."""
    runs = Runs(log.db)
    run = runs.get(log.thread_id)
    if run.status == "cancelled" or not run.cancel_requested:
        return run.status == "cancelled"
    back_to = max((event.data["back_to"] for event in log.read("cancel")), default=0)
    _compensate(log, memory, back_to)
    kept = [event.data["path"] for event in log.read("publish") if event.id < back_to]
    with log.db.transaction():
        log.db.saver.delete_thread(run.checkpoint_thread)
        log.db.execute("UPDATE runs SET report = %s WHERE thread_id = %s", kept[-1] if kept else None, log.thread_id)
        runs.move(log, "cancelled")
    return True


def _compensate(log: EventLog, memory: Memory, back_to: int) -> None:
    """Newest first. Each step is logged once it is done, and is safe to repeat if a kill comes in between."""
    undone = {event.data["of"] for event in log.read("undo")}

    def note(of: int | str, outcome: str) -> None:
        log.append("undo", {"of": of, "outcome": outcome})
        log.progress.notice(outcome)

    if "memory" not in undone:
        since = log.db.value("SELECT at FROM events WHERE thread_id = %s AND id = %s", log.thread_id, back_to)
        with log.db.transaction():
            note(
                "memory",
                f"Withdrew what it had remembered: {counted(memory.withdraw(log.thread_id, since), 'record')}.",
            )
    for event in reversed(log.read("publish", after=back_to)):
        if event.id not in undone:
            note(event.id, publishing.retract(log, event.data))
