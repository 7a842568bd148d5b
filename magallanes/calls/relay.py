"""The relay, as a run sees it: a child in a session of its own, which finishes the paid requests if the run dies."""

import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from magallanes.calls.delivery import Delivery
from magallanes.calls.http import NoReplyError, Reply

_STARTING = 20  # seconds
_NEEDED_TO_START = ("PATH", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_GONE = "the relay ended"


@dataclass(frozen=True)
class RelaySetup:
    """What the relay is told through its pipe, since others can read a process's arguments and environment."""

    database_url: str
    tenant: str
    user: str
    secrets: list[str]
    lease: float
    home: Path | None  # of the embedded server, which must stay up while the relay works
    environment: dict[str, str]  # for proxies, certificates and libpq


class Relay:
    """Starts the process at once, and does not wait for it. Any thread may hand it a request."""

    def __init__(self, setup: RelaySetup) -> None:
        self._awaited: dict[int, Future[Reply]] = {}
        self._lock, self._has_started = threading.Lock(), threading.Event()
        self._is_open = False
        self._process: subprocess.Popen[bytes] | None = None
        replies, their_output = Pipe(duplex=False)
        their_input, self._requests = Pipe(duplex=False)
        with their_input, their_output, suppress(OSError):
            self._process = _spawn(their_input, their_output)
        threading.Thread(target=self._listen, args=(setup, replies), daemon=True).start()

    @property
    def is_working(self) -> bool:
        """Whether it takes requests. This waits for it to start."""
        self._has_started.wait(_STARTING)
        self._has_started.set()  # only the first request waits for one that hangs
        return self._is_open

    def deliver(self, delivery: Delivery) -> Reply:
        with self._lock:
            if not self._is_open:
                raise NoReplyError(_GONE, was_sent=False)
            outcome = self._awaited[delivery.id] = Future[Reply]()
            with suppress(OSError):  # the listener reports its death
                self._requests.send(delivery)
        return outcome.result()

    def close(self, abandon: bool) -> None:
        """End the relay: now if it is idle or its requests are to be abandoned, or else once they have ended."""
        with self._lock:
            self._is_open = False
            if self._process and (abandon or not self._awaited):
                self._process.kill()
                self._process.wait()
            self._requests.close()

    def _listen(self, setup: RelaySetup, replies: Connection) -> None:
        """Set the relay up, and pass on each outcome until it ends."""
        with replies, suppress(EOFError, OSError):
            with self._lock:
                self._requests.send(setup)
            replies.recv()  # it is ready
            with self._lock:
                self._is_open = not self._requests.closed
            self._has_started.set()
            while True:
                self._pass_on(*replies.recv())
        self._is_open = False
        self._has_started.set()
        with self._lock:
            unanswered = list(self._awaited)
        for request_id in unanswered:
            self._pass_on(request_id, NoReplyError(_GONE))
        if self._process:
            self._process.wait()

    def _pass_on(self, request_id: int, outcome: Reply | NoReplyError) -> None:
        awaited = self._awaited.pop(request_id)
        if isinstance(outcome, Reply):
            awaited.set_result(outcome)
        else:
            awaited.set_exception(outcome)


def _spawn(its_input: Connection, its_output: Connection) -> "subprocess.Popen[bytes]":
    """Start it with none of this process's streams, so that a shell or a pipe does not wait for it."""
    environment = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    pipes = [its_input.fileno(), its_output.fileno()]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "magallanes.calls.relay_process", *map(str, pipes)],
        env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=pipes,
        start_new_session=True,
    )
