"""Settings, a database, and a way to talk to the person: what every command starts from."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import psycopg

from magallanes.errors import MagallanesError
from magallanes.masking import Masker
from magallanes.progress import Progress
from magallanes.settings import Settings
from magallanes.storage.database import Database
from magallanes.storage.lease import lease
from magallanes.storage.server.launcher import EmbeddedServer


class Workspace:
    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self.settings, self.progress = settings, progress or Progress()
        self._server: EmbeddedServer | None = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        if not self.settings.database_url:
            self._server = self._open.enter_context(EmbeddedServer(self.settings.home, self.progress.notice))
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._open.close()
        if isinstance(error, psycopg.Error):
            cause = str(error).partition("\n")[0]
            raise MagallanesError(f"The database failed: {cause}. Mend that, and run the command again.") from error

    def url(self) -> str:
        """Starts the embedded server if it is down, also after it was killed."""
        if self._server:
            return self._server.url()
        assert self.settings.database_url
        return self.settings.database_url.get_secret_value()

    def connect(self) -> Database:
        return Database(self.url(), self.settings.tenant, self.settings.user, Masker(self.settings.secrets))

    @contextmanager
    def leased(self) -> Iterator[Database]:
        """A connection for holding locks. It loses them if this process freezes."""
        with self.connect() as db, lease(db, self.settings.lease):
            yield db
