"""A frozen process must not keep its locks: the server drops a session that stops beating."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg

from magallanes.storage.database import Database

_BEAT = 0.5
_TIMEOUTS = """SELECT set_config('idle_session_timeout', %s, false),
                      set_config('idle_in_transaction_session_timeout', %s, false)"""


@contextmanager
def lease(db: Database, seconds: float, beat: Callable[[], object], lost: Callable[[], object]) -> Iterator[None]:
    """Call `beat`, which must query the database, twice a second, and `lost` if the connection goes."""
    over = threading.Event()

    def keep_beating() -> None:
        try:
            while not over.wait(_BEAT):
                beat()
        except psycopg.Error:
            lost()

    before = db.value("SELECT current_setting('idle_session_timeout')")  # leases nest
    db.execute(_TIMEOUTS, *[str(round(seconds * 1000))] * 2)
    heart = threading.Thread(target=keep_beating, daemon=True)
    heart.start()
    try:
        yield
    finally:
        over.set()
        heart.join()
        with suppress(psycopg.Error):
            db.execute(_TIMEOUTS, before, before)
