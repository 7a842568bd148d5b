"""Each request's own use of the service."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from magallanes.errors import Code
from magallanes.progress import Progress
from magallanes.service.app import Magallanes
from magallanes.settings import Settings
from magallanes.web.problems import Refusal
from magallanes.web.remedies import with_remedy

MOST_STREAMS, MOST_QUESTIONS = 20, 8  # at once. Each holds a connection to the database.


class Notices(Progress):
    """Keeps what the service says during one request, for its response."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def notice(self, text: str, code: Code | None = None, **details: object) -> None:
        self.texts.append(with_remedy(text, code, **details))


class Site:
    """What a server serves: one owner's runs, with sources and output inside one root."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings, self.root = settings, root
        self.closing = threading.Event()
        self._open: set[Magallanes] = set()

    @contextmanager
    def service(self, progress: Progress) -> Iterator[Magallanes]:
        with Magallanes(self.settings, self.settings.owner, self.root, progress, confined=True) as service:
            self._open.add(service)
            try:
                yield service
            finally:
                self._open.remove(service)

    def close(self) -> None:
        """End the streams, and stop the questions that are being answered."""
        self.closing.set()
        for service in self._open.copy():
            service.stop("The server is stopping.")


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
Said = Annotated[Notices, Depends()]


def _service(site: TheSite, said: Said) -> Iterator[Magallanes]:
    with site.service(said) as service:
        yield service


Service = Annotated[Magallanes, Depends(_service, scope="function")]


def at_most(number: int, noun: str) -> Callable[[], Iterator[None]]:
    """A dependency that refuses a request while so many of its kind are under way."""
    places = threading.Semaphore(number)

    def take_a_place() -> Iterator[None]:
        if not places.acquire(blocking=False):
            message = f"The limit is {number} {noun} at once. Try again when one has ended."
            raise Refusal(429, "too_many_requests", message, {"Retry-After": "1"})
        try:
            yield
        finally:
            places.release()

    return take_a_place


STREAM, QUESTION = Depends(at_most(MOST_STREAMS, "streams")), Depends(at_most(MOST_QUESTIONS, "questions"))
