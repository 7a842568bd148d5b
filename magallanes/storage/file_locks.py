"""Locks on files and folders. They exclude threads as well as processes, and die with their holder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Hold the lock of a file, which is created if need be."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    holder = os.getpid()
    try:
        fcntl.flock(fd, mode)
        yield fd
    finally:
        # Closing is not enough while a forked child has a copy, and that child must not unlock for us.
        if os.getpid() == holder:
            fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


@contextmanager
def locked_for_child(folder: Path) -> Iterator[int]:
    """Lock a folder for as long as a process that inherits the descriptor lives."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield fd
    finally:
        os.close(fd)


def is_locked(path: Path) -> bool:
    try:
        with locked_for_child(path) as fd:
            fcntl.flock(fd, fcntl.LOCK_UN)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
