"""Stopping a run: between steps, during a backoff, or in a call that hangs."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TypeVar

from magallanes.errors import Code
from magallanes.events import Status

T = TypeVar("T")

GRACE = 10.0  # seconds that a call in flight gets to finish, so that it is not paid for twice


@dataclass(frozen=True)
class StopCause:
    """Why an attempt stops, and the state in which it leaves its run."""

    status: Status
    code: Code
    reason: str


class Stopped(Exception):
    """Unwinds a step that may not go on."""


class StopSignal:
    """Tells every thread of one attempt to stop."""

    def __init__(self) -> None:
        self.cause: StopCause | None = None
        self.abandons = False  # the person does not want the calls in flight finished, not even by the relay
        self._requested = threading.Event()
        self._deadline = float("inf")
        self._listeners: list[Callable[[], object]] = []

    def request(self, cause: StopCause, grace: float = GRACE) -> None:
        """Ask to stop. The first cause stands, and the shortest grace."""
        self._deadline = min(self._deadline, time.monotonic() + grace)
        self.cause = self.cause or cause
        self._requested.set()
        for listener in self._listeners:
            listener()

    def on_request(self, listener: Callable[[], object]) -> None:
        """Call `listener` when a stop is asked for, or now if one has been."""
        self._listeners.append(listener)
        if self.cause:
            listener()

    def check(self) -> None:
        if self.cause:
            raise Stopped(self.cause.reason)

    def sleep(self, seconds: float) -> None:
        self._requested.wait(seconds)
        self.check()

    def sleep_through_grace(self, seconds: float) -> None:
        """Sleep inside a call in flight, which a stop ends only once its grace is over."""
        time.sleep(seconds)
        if time.monotonic() > self._deadline:
            self.check()

    def wait_for(self, work: Callable[[], T], timeout: float = float("inf")) -> T:
        """Do blocking work on a thread, which is abandoned at the timeout or once a stop's grace is over."""
        return self.result_of(in_background(work), timeout)

    def result_of(self, future: Future[T], timeout: float) -> T:
        """Wait for work that is under way, until the timeout or the end of a stop's grace."""
        give_up = time.monotonic() + timeout
        while not wait([future], 0.05).done:
            if time.monotonic() > self._deadline:
                self.check()
            if time.monotonic() > give_up:
                raise TimeoutError
        return future.result()


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start work on a thread that does not keep the process alive, as an executor's would."""
    future: Future[T] = Future()

    def perform() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=perform, daemon=True).start()
    return future


class Shutdown:
    """A person's request to stop, such as Ctrl-C. It reaches the attempt at work, and any that would follow."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self._cause: StopCause | None = None
        self._signal = StopSignal()
        self._lock = threading.Lock()

    def request(self, reason: str) -> None:
        """Let the calls in flight finish, and then stop. Asked a second time, abandon them."""
        with self._lock:
            grace = 0 if self._cause else GRACE
            self._signal.abandons = self._cause is not None
            self._cause = self._cause or StopCause("interrupted", "stopped", reason)
            self._signal.request(self._cause, grace)
            self.requested.set()

    def new_signal(self) -> StopSignal:
        """The signal for the next attempt."""
        with self._lock:
            if not self._cause:
                self._signal = StopSignal()
            return self._signal
