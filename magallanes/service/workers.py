"""The workers, which execute queued runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from magallanes.runs.worker import Worker
from magallanes.service.base import Operations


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
                Worker(self.workspace, lambda _: None).work(until_empty=False)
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
