"""One signal that stops a run: between steps, during a backoff, or in a call that hangs."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from langgraph.runtime import RunControl

T = TypeVar("T")

GRACE = 10.0  # seconds that a call in flight gets to finish, so that it is not paid for twice


class Stopped(Exception):
    """Unwinds a step that may not go on."""


class StopSignal(RunControl):
    def __init__(self) -> None:
        super().__init__()
        self.status = ""
        self._requested = threading.Event()
        self._deadline = float("inf")

    def request(self, status: str, reason: str, grace: float = GRACE) -> None:
        """Stop the run and leave it in `status`. The first reason stands, and the shortest grace."""
        self._deadline = min(self._deadline, time.monotonic() + grace)
        if not self.drain_requested:
            self.status = status
            self.request_drain(reason)
            self._requested.set()

    def check(self) -> None:
        if self.drain_requested:
            raise Stopped(self.drain_reason)

    def sleep(self, seconds: float) -> None:
        self._requested.wait(seconds)
        self.check()

    def wait_for(self, work: Callable[[], T], timeout: float = float("inf")) -> T:
        """Do blocking work on a thread that can be abandoned."""
        future: Future[T] = Future()

        def perform() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=perform, daemon=True).start()
        give_up = time.monotonic() + timeout
        while not wait([future], 0.05).done:
            if time.monotonic() > self._deadline:
                raise Stopped(self.drain_reason)
            if time.monotonic() > give_up:
                raise TimeoutError
        return future.result()
