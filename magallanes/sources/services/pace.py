"""A service's pace, kept by all the threads and processes of one account on this machine."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from magallanes.errors import AccessError
from magallanes.text import digest

_LOOK = 0.05  # seconds between looks at a turn that someone else has
_FROZEN = 90.0  # seconds, which is longer than any request takes


@contextmanager
def turn(address: str, pause: float, sleep: Callable[[float], None]) -> Iterator[None]:
    """Hold the only turn at an address, from `pause` seconds after the last one ended.

    The turn is a lock on a file, which holds the time of the last request. It is not in the database, because `verify`
    has none, and because a service counts the requests of a machine, whichever homes they come from.
    """
    path = platformdirs.user_cache_path("magallanes") / "pace" / digest(address, length=16)
    with _locked(path, sleep) as file:
        due = time.monotonic() + min(_last_request(file) + pause - time.time(), pause)  # the clock may have been reset
        while (left := due - time.monotonic()) > 0:
            sleep(min(left, 0.5))
        _note_request(file)  # in case this process is killed during it
        try:
            yield
        finally:
            _note_request(file)


@contextmanager
def _locked(path: Path, sleep: Callable[[float], None]) -> Iterator[BinaryIO]:
    """Wait for the file's lock. A holder that is frozen, as by Ctrl-Z, is left with a file that has no name."""
    seen, since = 0.0, time.monotonic()
    while True:
        with _opened(path) as file:
            if _takes_lock(file):
                try:
                    yield file
                finally:
                    fcntl.flock(file, fcntl.LOCK_UN)  # a forked child may have a copy, so closing is not enough
                return
            latest = _last_request(file)
            if latest != seen:
                seen, since = latest, time.monotonic()
            elif time.monotonic() - since > _FROZEN:
                path.unlink(missing_ok=True)
                since = time.monotonic()
        sleep(_LOOK)


def _opened(path: Path) -> BinaryIO:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return path.open("r+b", buffering=0)
    except OSError as error:
        raise AccessError(
            f"Cannot keep a service's pace in {path.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from None


def _takes_lock(file: BinaryIO) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _last_request(file: BinaryIO) -> float:
    file.seek(0)
    return int.from_bytes(file.read(8)) / 1e9


def _note_request(file: BinaryIO) -> None:
    file.seek(0)
    file.write(time.time_ns().to_bytes(8))
