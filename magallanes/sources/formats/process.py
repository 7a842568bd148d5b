"""Processes that read files for this one, so that a file which crashes or hangs its reader costs only itself."""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pkgutil import resolve_name
from queue import LifoQueue
from typing import Any

from magallanes.sources.formats import UnreadableError
from magallanes.sources.unread import READER_KILLED

AT_ONCE = min(os.cpu_count() or 1, 4)  # processes of one kind

_MEMORY = 3 * 2**30
_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)  # no file causes these ends
_DAMAGED = "it is damaged, or needs too much time or memory to read"


class ReaderProcess:
    """Runs one function, named as "module:function". It ends when its input closes, and so with a killed run."""

    def __init__(self, function: str) -> None:
        self._function = function
        self.process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def call(self, *arguments: object) -> Any:
        """Return what the function returns, or raise its `UnreadableError`."""
        reply = self._reply(arguments)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def stop_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                self.stop()
            finally:
                self._lock.release()

    def _reply(self, arguments: tuple[object, ...]) -> object:
        with self._lock:
            for _ in range(2):  # a first death may be no fault of this file
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    return self._exchange(arguments)
                was_killed = self.process is None or self.process.wait() in _FROM_OUTSIDE  # or it could not start
                self.stop()
        return UnreadableError(READER_KILLED if was_killed else _DAMAGED)

    def _exchange(self, arguments: tuple[object, ...]) -> object:
        self.process = process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._function],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the run to handle
        )
        assert process.stdin and process.stdout
        try:
            pickle.dump(arguments, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (BrokenPipeError, EOFError):  # it has ended, and how it did tells whose fault that was
            raise
        except BaseException:
            self.stop()  # or the next file would get this one's reply
            raise


class ReaderPool:
    """Runs one function for several threads at once. A further process starts only while the others are busy."""

    def __init__(self, function: str) -> None:
        self.readers = [ReaderProcess(function) for _ in range(AT_ONCE)]
        self._idle: LifoQueue[ReaderProcess] = LifoQueue()
        for reader in self.readers:
            self._idle.put(reader)
        _pools.append(self)

    def call(self, *arguments: object) -> Any:
        """Return what the function returns, or raise its `UnreadableError`."""
        reader = self._idle.get()
        try:
            return reader.call(*arguments)
        finally:
            self._idle.put(reader)


_pools: list[ReaderPool] = []


def stop_idle_readers() -> None:
    """Give back the memory of the pools' processes. They start again when they are needed."""
    for pool in _pools:
        for reader in pool.readers:
            reader.stop_if_idle()


def allow_seconds(seconds: float) -> None:
    """End the reading process after so much more processor time. Nothing handles the timer's signal."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _serve(name: str) -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # so that a library's prints are not taken for a reply
    function = resolve_name(name)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        try:
            reply = function(*pickle.load(sys.stdin.buffer))
        except (UnreadableError, ImportError) as error:
            reply = error
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
