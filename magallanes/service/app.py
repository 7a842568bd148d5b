"""The service. Its operations come in groups, each imported on first use, so that a command loads only its own."""

import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psycopg

from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.runs.workspace import Postgres, Workspace
from magallanes.settings import Owner, Settings
from magallanes.storage.failures import explained

if TYPE_CHECKING:
    from magallanes.service.database import DatabaseOperations
    from magallanes.service.doctor import DoctorOperations
    from magallanes.service.erasure import ErasureOperations
    from magallanes.service.memory import MemoryOperations
    from magallanes.service.reading import ReadingOperations
    from magallanes.service.reports import ReportOperations
    from magallanes.service.research import ResearchOperations
    from magallanes.service.runs import RunOperations
    from magallanes.service.sources import SourceOperations
    from magallanes.service.traces import TraceOperations
    from magallanes.service.watching import WatchOperations
    from magallanes.service.workers import WorkerOperations


def quieten_libraries() -> None:
    """For a process that is all ours. Both log lost connections and failed jobs, which we report ourselves."""
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    logging.getLogger("procrastinate").setLevel(logging.CRITICAL)


class Magallanes:
    """One owner's use of the service, inside a `with` block. It is cheap: make one for each command or request.

    Whose work it is, with which settings, and where relative paths start are given here, and never read from the
    process.

    For a caller who is not at the terminal, pass `confined=True`, and `folder` becomes its root:

    - Sources and output stay inside the root, links included, and output replaces only our own reports.
    - A URL that it names does not unlock a private address.
    - The root is stored with each run that it starts, so this holds in any process that continues the run.
    - It sees all the owner's runs, but cannot ask about, steer or replan one that reads folders outside the root,
      nor cancel one whose report is outside.
    - `research.submit` returns at once, since the worker indexes. Asked again, it returns the same run, even at work.
    """

    def __init__(
        self, settings: Settings, owner: Owner, folder: Path, progress: Progress, confined: bool = False
    ) -> None:
        root = folder.resolve() if confined else None
        if root and not root.is_dir():
            raise InputError(f"The root {folder} is not a folder.", code="bad_option", option="root")
        self.owner, self.progress = owner, progress
        self._workspace = Workspace(settings, owner, root or folder, progress, Postgres(settings, progress), root=root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._workspace.postgres.close()
        if isinstance(error, psycopg.Error):
            raise explained(error, self._workspace.postgres.home) from error

    def stop(self, reason: str) -> None:
        """Stop the work once its calls in flight end. Asked a second time, abandon them. Any thread may call this."""
        self._workspace.shutdown.request(reason)

    @cached_property
    def research(self) -> "ResearchOperations":
        from magallanes.service.research import ResearchOperations

        return ResearchOperations(self._workspace)

    @cached_property
    def workers(self) -> "WorkerOperations":
        from magallanes.service.workers import WorkerOperations

        return WorkerOperations(self._workspace)

    @cached_property
    def runs(self) -> "RunOperations":
        from magallanes.service.runs import RunOperations

        return RunOperations(self._workspace)

    @cached_property
    def watching(self) -> "WatchOperations":
        from magallanes.service.watching import WatchOperations

        return WatchOperations(self._workspace)

    @cached_property
    def reading(self) -> "ReadingOperations":
        from magallanes.service.reading import ReadingOperations

        return ReadingOperations(self._workspace)

    @cached_property
    def reports(self) -> "ReportOperations":
        from magallanes.service.reports import ReportOperations

        return ReportOperations(self._workspace)

    @cached_property
    def sources(self) -> "SourceOperations":
        from magallanes.service.sources import SourceOperations

        return SourceOperations(self._workspace)

    @cached_property
    def memory(self) -> "MemoryOperations":
        from magallanes.service.memory import MemoryOperations

        return MemoryOperations(self._workspace)

    @cached_property
    def traces(self) -> "TraceOperations":
        from magallanes.service.traces import TraceOperations

        return TraceOperations(self._workspace)

    @cached_property
    def erasure(self) -> "ErasureOperations":
        from magallanes.service.erasure import ErasureOperations

        return ErasureOperations(self._workspace)

    @cached_property
    def database(self) -> "DatabaseOperations":
        from magallanes.service.database import DatabaseOperations

        return DatabaseOperations(self._workspace)

    @cached_property
    def doctor(self) -> "DoctorOperations":
        from magallanes.service.doctor import DoctorOperations

        return DoctorOperations(self._workspace)
