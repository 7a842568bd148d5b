"""The way from a tool to the service: a confined service and a thread for each call."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from mcp.server.mcpserver.exceptions import ToolError

from magallanes.errors import MagallanesError
from magallanes.mcp.remedies import with_remedy
from magallanes.progress import Progress
from magallanes.service.app import Magallanes
from magallanes.settings import Settings
from magallanes.text import clean

T = TypeVar("T")

_AT_ONCE = 32  # calls; more wait their turn
_ABANDONED = "The client no longer waits."


class Calls:
    """Between calls nothing holds the embedded database, so an idle server that is killed leaves no Postgres behind."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.settings, self.root = settings, root
        self._threads = ThreadPoolExecutor(_AT_ONCE)
        self._busy: set[Magallanes] = set()
        self._service()  # refuses a root that is no folder

    async def make(self, operation: Callable[[Magallanes], T]) -> T:
        """Perform an operation. It is stopped if the client gives up, and its errors are worded for an agent."""

        def perform() -> T:
            with service:
                return operation(service)

        try:
            service = self._service()
            self._busy.add(service)
            future = self._threads.submit(perform)
            future.add_done_callback(lambda _: self._busy.discard(service))
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            service.stop(_ABANDONED)
            raise
        except MagallanesError as error:
            raise ToolError(clean(with_remedy(str(error), error.code, **error.details))) from None

    def close(self) -> None:
        """Stop the calls under way, and wait until they have left the database."""
        for service in list(self._busy):
            service.stop(_ABANDONED)
        self._threads.shutdown(cancel_futures=True)

    def _service(self) -> Magallanes:
        return Magallanes(self.settings, self.settings.owner, self.root, Progress(), confined=True)
