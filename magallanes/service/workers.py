"""The workers of one root, which come for its runs and leave when those are done."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from magallanes.errors import BusyError
from magallanes.service.base import Operations, RunRef
from magallanes.storage.database import Database
from magallanes.storage.runs import queue_name

_PLACES = 3  # workers of one root at once
_POLL = 1.0  # seconds


class WorkerOperations(Operations):
    def empty_root(self, arrived: Callable[[], None] = lambda: None) -> None:
        """Execute the owner's runs under this root until none is left. `arrived` is called before any waiting.

        A caller may start a process for this after every run that it queues. Three work, one waits in line for a place,
        and any more return at once, since the one in line has yet to look at the queue.
        """
        with self.workspace.connect() as db, ExitStack() as held:
            line, *places = self._locks(db)
            with ExitStack() as waiting:
                is_in_line = _take(db, line, waiting)
                arrived()
                if not is_in_line:
                    return
                while not any(_take(db, place, held) for place in places):
                    if self.workspace.shutdown.requested.wait(_POLL):
                        return

            from magallanes.runs.worker import Worker  # takes a second, which whoever awaits `arrived` is spared

            Worker(self.workspace, lambda _: None, queue_name(db.owner, self.workspace.root)).work(until_empty=True)

    def is_unattended(self, request: RunRef) -> bool:
        """Whether a run of this root needs a worker, while nobody is in `empty_root`."""
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            is_waiting = run.job is not None and run.status in ("queued", "interrupted")
            return is_waiting and run.spec.root == self.workspace.root and not db.holders(self._locks(db))

    def _locks(self, db: Database) -> list[str]:
        """The lock of the worker in line, and then those of the places."""
        return [f"worker {number} of {queue_name(db.owner, self.workspace.root)}" for number in range(_PLACES + 1)]


def _take(db: Database, lock: str, held: ExitStack) -> bool:
    with suppress(BusyError):
        held.enter_context(db.exclusive(lock, patience=0))
        return True
    return False
