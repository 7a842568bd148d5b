"""The workers, which execute queued runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from magallanes.errors import BusyError
from magallanes.service.base import Operations, RunRef
from magallanes.storage.database import Database
from magallanes.storage.runs import queue_name

_PLACES = 3  # workers of one root at once
_POLL = 1.0  # seconds


class WorkerOperations(Operations):
    @contextmanager
    def in_background(self, failed: Callable[[Exception], object]) -> Iterator[None]:
        """Execute every owner's queued runs on a thread, one at a time, while the block lasts.

            with Magallanes(settings, owner, root, progress) as service, service.workers.in_background(failed):
                ...

        Give it a service of its own, since leaving the block stops that service: the calls in flight end, and the run
        goes back on the queue. Until then, the embedded database stays up. If the worker cannot go on, as when the
        database is gone for good, `failed` gets the error, on the worker's thread.
        """

        def work() -> None:
            try:
                self._work(until_empty=False)
            except Exception as error:
                failed(error)

        self.workspace.connect().close()  # a database that cannot be used is the caller's error, and at once
        thread = threading.Thread(target=work, name="worker", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.workspace.shutdown.request("Its worker was stopped.")
            thread.join()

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
            self._work(until_empty=True, queue=queue_name(db.owner, self.workspace.root))

    def is_unattended(self, request: RunRef) -> bool:
        """Whether a run of this root needs a worker, while nobody is in `empty_root`."""
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            is_waiting = run.job is not None and run.status in ("queued", "interrupted")
            return is_waiting and run.spec.root == self.workspace.root and not db.holders(self._locks(db))

    def _locks(self, db: Database) -> list[str]:
        """The lock of the worker in line, and then those of the places."""
        return [f"worker {number} of {queue_name(db.owner, self.workspace.root)}" for number in range(_PLACES + 1)]

    def _work(self, until_empty: bool, queue: str | None = None) -> None:
        from magallanes.runs.worker import Worker  # takes a second, which whoever awaits `arrived` is spared

        Worker(self.workspace, lambda _: None, queue).work(until_empty)


def _take(db: Database, lock: str, held: ExitStack) -> bool:
    with suppress(BusyError):
        held.enter_context(db.exclusive(lock, patience=0))
        return True
    return False
