"""A frozen process must not keep its locks: the server drops a session that stops beating."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import psycopg

from magallanes.storage.database import Database

_BEATS = 4  # in one lease
_TIMEOUTS = """SELECT set_config('idle_session_timeout', %s, false),
                      set_config('idle_in_transaction_session_timeout', %s, false)"""


def lease(db: Database, seconds: float) -> AbstractContextManager[None]:
    """Have the server drop this session once it is silent for so long, and keep it beating inside the block."""
    db.execute(_TIMEOUTS, *[str(round(seconds * 1000))] * 2)
    return every(seconds / _BEATS, db.check)


@contextmanager
def every(seconds: float, query: Callable[[], object], lost: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Repeat a query on a thread of its own, and call `lost` if the connection goes."""
    over = threading.Event()

    def repeat() -> None:
        try:
            while not over.wait(seconds):
                query()
        except psycopg.Error:
            lost()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
