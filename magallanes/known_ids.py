"""A copy of an owner's run ids in a file, for shell completion. The database is mostly down, and may be far away."""

from contextlib import suppress
from pathlib import Path

from magallanes.files import write_atomically
from magallanes.settings import Owner, Settings
from magallanes.text import digest


def read(settings: Settings, owner: Owner) -> list[str]:
    try:
        return _file(settings, owner).read_text("utf-8", errors="ignore").splitlines()
    except OSError:
        return []


def write(settings: Settings, owner: Owner, thread_ids: list[str]) -> None:
    """No work fails for want of this copy, as in a home that cannot be written to."""
    with suppress(OSError):
        if not thread_ids:
            _file(settings, owner).unlink(missing_ok=True)
        elif thread_ids != read(settings, owner):
            write_atomically(_file(settings, owner), "\n".join(thread_ids).encode())


def _file(settings: Settings, owner: Owner) -> Path:
    database = settings.database_url.get_secret_value() if settings.database_url else ""
    return settings.home / "completion" / digest(database, owner.tenant, owner.user, length=16)
