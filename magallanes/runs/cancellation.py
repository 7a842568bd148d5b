"""Cancelling is a stored request. Whoever holds the run's lock next, its owner included, carries it out."""

import shlex

from magallanes.errors import BusyError
from magallanes.halt import GRACE, Halt
from magallanes.memory.memory import Memory
from magallanes.runs import publishing
from magallanes.search.index import Index
from magallanes.search.ranking import Ranker
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs, lock_name
from magallanes.text import counted


def await_cancelled(log: EventLog, lease: float) -> None:
    """After a request, return once nothing works on the run and its side effects are undone."""
    try:
        with log.db.exclusive(lock_name(log.thread_id), lease + GRACE):  # outlasts a frozen owner
            settle(log, Memory(log.db, Index(log.db, Ranker())))
    except BusyError as error:
        command = f"magallanes cancel {shlex.quote(log.thread_id)}"
        raise BusyError(f"{error} The request is kept. Finish cancelling with: {command}") from None


def watch(log: EventLog, halt: Halt) -> None:
    """The owner's heartbeat. The run is only `cancelled` once `settle` has undone its effects."""
    if log.db.value("SELECT cancel_requested FROM runs WHERE thread_id = %s", log.thread_id):
        halt.request("interrupted", "It is being cancelled.", grace=0)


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
            note("memory", f"Withdrew {counted(memory.withdraw(log.thread_id, since), 'record')} from memory.")
    for event in reversed(log.read("publish", after=back_to)):
        if event.id not in undone:
            note(event.id, publishing.retract(log, event.data))
