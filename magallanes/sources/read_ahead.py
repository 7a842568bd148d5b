"""Parses a folder's coming files on the other cores, while the earlier ones are being indexed."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from queue import SimpleQueue

from magallanes.calls.stop import in_background
from magallanes.search.passages import Document
from magallanes.sources.formats import MB
from magallanes.sources.formats.process import AT_ONCE
from magallanes.sources.readers import Parse, finish, format_of, parse_safely, read

LARGEST = 20 * MB  # a larger file waits for its turn
_MOST_FILES, _MOST_BYTES = 200, 50 * MB  # that are held at once


@dataclass(frozen=True)
class _Job:
    file: Path
    data: bytes
    parse: Future[Parse] = field(default_factory=Future)


class ReadAhead:
    """Reads files that are asked for in a known order. What each gives is the same as if it were read alone."""

    def __init__(self, files: list[Path], content_if_new: Callable[[Path], bytes | None]) -> None:
        """`content_if_new` gives None for a file that will not be asked for."""
        self._coming, self._content_if_new = iter(files), content_if_new
        self._positions = {file: position for position, file in enumerate(files)}
        self._jobs: dict[Path, _Job] = {}  # in the files' order
        self._queue: SimpleQueue[_Job | None] = SimpleQueue()
        self._threads = self._bytes = 0

    def read(self, file: Path, data: bytes) -> Document:
        self._drop_jobs_before(file)
        self._look_ahead()
        job = self._take(file) if file in self._jobs else None
        if job and job.data == data:  # the file may have been edited meanwhile
            return finish(file.name, data, job.parse.result())
        return read(file.name, data)

    def close(self) -> None:
        for job in self._jobs.values():
            job.parse.cancel()
        for _ in range(self._threads):
            self._queue.put(None)

    def _look_ahead(self) -> None:
        while len(self._jobs) < _MOST_FILES and self._bytes < _MOST_BYTES and (file := next(self._coming, None)):
            file_format = format_of(file.name)
            if file_format and file_format.is_read_elsewhere and (data := self._content_if_new(file)):
                self._start(_Job(file, data))

    def _start(self, job: _Job) -> None:
        self._jobs[job.file] = job
        self._bytes += len(job.data)
        self._queue.put(job)
        if self._threads < AT_ONCE:
            self._threads += 1
            in_background(self._work)

    def _take(self, file: Path) -> _Job:
        job = self._jobs.pop(file)
        self._bytes -= len(job.data)
        return job

    def _drop_jobs_before(self, file: Path) -> None:
        """Their files were passed over, as a copy of an earlier file is."""
        for passed in list(takewhile(lambda other: self._positions[other] < self._positions[file], self._jobs)):
            self._take(passed).parse.cancel()

    def _work(self) -> None:
        while job := self._queue.get():
            if job.parse.set_running_or_notify_cancel():
                try:
                    job.parse.set_result(parse_safely(job.file.name, job.data, None, {}))
                except BaseException as error:
                    job.parse.set_exception(error)
