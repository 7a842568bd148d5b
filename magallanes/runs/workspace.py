"""What every operation starts from: settings, an owner, a working folder, a database, and a way to reach the person."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from magallanes import known_ids
from magallanes.calls.stop import Shutdown
from magallanes.errors import InputError
from magallanes.files import checked_destination, is_inside
from magallanes.masking import Masker
from magallanes.progress import Progress
from magallanes.runs.confinement import require_writable
from magallanes.settings import Owner, Settings
from magallanes.storage.database import Database
from magallanes.storage.runs import Runs
from magallanes.storage.server.launcher import EmbeddedServer


class Postgres:
    """The server that the settings name, or else the embedded one, of which this is a client from first use."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._embedded: EmbeddedServer | None = None
        self._registration = ExitStack()

    @property
    def home(self) -> Path | None:
        """The home of the embedded server, if that is the one."""
        return None if self._settings.database_url else self._settings.home.absolute()

    def url(self) -> str:
        """The server's URL. The embedded one is started if it is down, also after it was killed."""
        if self._settings.database_url:
            return self._settings.database_url.get_secret_value()
        if not self._embedded:
            server = EmbeddedServer(self._settings.home, self._progress.notice)
            self._embedded = self._registration.enter_context(server)
        return self._embedded.url()

    def close(self) -> None:
        self._embedded = None
        self._registration.close()


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    owner: Owner
    folder: Path  # relative paths start here
    progress: Progress
    postgres: Postgres
    shutdown: Shutdown = field(default_factory=Shutdown)
    root: Path | None = None  # confines what this caller names. A run is confined by the root in its own spec.

    def path(self, name: str | Path) -> Path:
        """A file that the caller named."""
        if self.root and not is_inside(self.folder / name, self.root):
            raise InputError(f"{name} is outside the root, {self.root}.")
        return self.folder / name

    def destination(self, out: Path, suffixes: Collection[str] = ()) -> Path:
        """A file that the caller named to be written, as text or in the format of one of these suffixes."""
        path = checked_destination(out, self.folder, suffixes)
        require_writable(path, self.root)
        return path

    def connect(self) -> Database:
        """A new connection. It loses its locks if this process freezes."""
        tenant, user, mask = self.owner.tenant, self.owner.user, Masker(self.settings.secrets)
        lease, stopping = self.settings.lease, self.shutdown.requested
        return Database(self.postgres.url(), tenant, user, mask, lease, self.progress.notice, stopping)

    def note_ids(self, db: Database) -> None:
        """Bring the ids that the shell completes up to date, after runs were created or deleted."""
        known_ids.write(self.settings, self.owner, Runs(db).ids())
