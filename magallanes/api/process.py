"""The service as the calling process has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from magallanes.api.remedies import with_remedy
from magallanes.errors import Code, MagallanesError
from magallanes.progress import Progress
from magallanes.service.app import Magallanes
from magallanes.settings import load_settings


class _Notices(Progress):
    def notice(self, text: str, code: Code | None = None, **details: object) -> None:
        super().notice(with_remedy(text, code, **details))


@contextmanager
def open_service() -> Iterator[Magallanes]:
    """The service for this process's settings and folder. An error leaves with its next step added."""
    try:
        settings = load_settings()
        with Magallanes(settings, settings.owner, Path(), _Notices()) as service:
            yield service
    except MagallanesError as error:
        error.args = (with_remedy(str(error), error.code, **error.details),)
        raise
