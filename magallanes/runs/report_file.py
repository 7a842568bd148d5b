"""A run's report file: where it goes, how a person's edits are spared, and how writing it is undone."""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import Self

from magallanes.errors import FormatError, MagallanesError
from magallanes.events import Published, Undone
from magallanes.files import is_inside, keep_copy, write_atomically
from magallanes.progress import Progress
from magallanes.report import formats
from magallanes.report.model import Report
from magallanes.runs.confinement import why_not_writable
from magallanes.storage.events import EventLog
from magallanes.storage.failures import NO_ROOM, DiskFullError
from magallanes.storage.reports import Reports
from magallanes.storage.runs import Runs
from magallanes.storage.spec import Spec

_Render = Callable[[Path], bytes]


@dataclass(frozen=True)
class _Content:
    """What a file holds, or held when the run wrote it."""

    path: Path
    sha256: str

    @classmethod
    def of(cls, path: Path, data: bytes) -> Self:
        return cls(path, hashlib.sha256(data).hexdigest())

    @classmethod
    def on_disk(cls, path: Path) -> Self:
        return cls.of(path, path.read_bytes())


def write(log: EventLog, spec: Spec, report: Report, progress: Progress) -> None:
    """Write the report's file. The intent is logged first, so that the file is known as ours and can be undone."""
    render = cache(lambda path: formats.render(report, path, spec.folders))
    written = [_Content(Path(event.path), event.sha256) for event in log.events(Published)]
    try:
        path = _chosen_path(written, spec, formats.file_stem(report), render, progress, log.thread_id)
        data = render(path)
        content, before = _Content.of(path, data), path.read_bytes() if path.exists() else None
        if report.partial and before and _Content.of(path, before) not in written:
            progress.notice(f"{path} is left as it is until the report is finished.")
            return
        if written[-1:] != [content] or before != data:
            copy = None if before is None else log.artifacts.put(base64.b64encode(before).decode())
            log.append(Published(path=str(path), sha256=content.sha256, before=copy))
        if before != data:
            _spare_edits(written, path, before, progress)
            write_atomically(path, data)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DiskFullError(Path(spec.out).parent if spec.out else Path(spec.directory)) from None
        raise MagallanesError(f"Cannot write the report: {error}. The work is saved.", code="bad_destination") from None
    runs = Runs(log.db)
    with log.db.transaction():
        runs.set_report(log.thread_id, str(path))
        runs.clear_destination(log.thread_id)  # it allows one overwrite; what the person writes there later is theirs


def export(log: EventLog, spec: Spec, report: Report, path: Path, progress: Progress) -> None:
    """Write a report to a file that is not the run's. A copy is kept of anything there that could not be made again."""
    data = formats.render(report, path, spec.folders)
    try:
        before = path.read_bytes() if path.exists() else None
        if before and before != data and before not in _renderings(log, spec, path):
            _keep(path, before, progress)
        write_atomically(path, data)
    except OSError as error:
        raise MagallanesError(f"Cannot write the report: {error}.", code="bad_destination") from None


def standing_publications(log: EventLog) -> list[Published]:
    """The run's publications that no cancellation has undone."""
    undone = {step.of for step in log.events(Undone)}
    return [entry.event for entry in log.entries(Published) if entry.id not in undone]


def retract(log: EventLog, published: Published) -> str:
    """Put back what a publication replaced, and say what happened. A file that changed since is the person's."""
    path, root = Path(published.path), Runs(log.db).get(log.thread_id).spec.root
    try:
        if root and not is_inside(path, root):
            return f"Left {path} alone: it leads outside the root."
        if not path.is_file():
            return f"{path} is not on this machine, so it was not restored."
        if _Content.on_disk(path).sha256 != published.sha256:
            return f"Left {path} alone: it does not hold what the run wrote."
        if "before" not in published.model_fields_set:
            return f"Left {path} alone: what it replaced is not known."
        if published.before is None:
            path.unlink()
            return f"Removed {path}."
        write_atomically(path, base64.b64decode(log.artifacts.get_one(published.before)))
    except OSError as error:
        raise MagallanesError(f"Cannot restore {path}: {error.strerror}. Mend that, and cancel again.") from None
    return f"Restored {path}."


def _renderings(log: EventLog, spec: Spec, path: Path) -> Iterator[bytes]:
    """Each version of the run's report in the format of `path`, the latest first."""
    for stored in reversed(Reports(log.db, log.thread_id).all()):
        with suppress(FormatError):
            yield formats.render(Report(**stored.body), path, spec.folders)


def _spare_edits(written: list[_Content], path: Path, before: bytes | None, progress: Progress) -> None:
    """Keep a copy of anything in the file that the run did not write, and tell of an edited file that stays behind."""
    last = written[-1].path if written else path
    if last != path and last.is_file() and _Content.on_disk(last) not in written:
        progress.notice(f"{last} was edited, so it is left as it is. The report is in {path}.")
    if before and _Content.of(path, before) not in written:
        _keep(path, before, progress)


def _keep(path: Path, content: bytes, progress: Progress) -> None:
    progress.notice(f"{path.name} held your edits or other text. That is kept as {keep_copy(path, content)}")


def _chosen_path(
    written: list[_Content], spec: Spec, stem: str, render: _Render, progress: Progress, thread_id: str
) -> Path:
    """The report's file. If its format cannot be made here, that is Markdown beside it: the work is done, after all."""
    titled = Path(spec.directory, f"{stem}.md")
    latest = written[-1].path if written else titled
    wanted = _named_path(spec, progress)
    try:
        is_out_of_bounds = spec.root and not is_inside(latest, spec.root)
        name = titled.with_suffix(latest.suffix) if is_out_of_bounds else _unnumbered(latest, written)
        path = wanted or _free_path([latest], name, written, spec.root, render)
        render(path)
    except FormatError as error:
        wanted = wanted or latest
        path = _free_path([], wanted.with_suffix(".md"), written, spec.root, render)
        notice = f"{error}\nThe report is in {path} instead."
        progress.notice(notice, "format_unavailable", thread_id=thread_id, out=str(wanted))
    return path


def _unnumbered(path: Path, written: list[_Content]) -> Path:
    """The run's own "report.md" for its "report-2.md", so that a further file is "report-3.md"."""
    original = path.parent / (re.sub(r"-\d+$", "", path.stem) + path.suffix)
    return original if any(content.path == original for content in written) else path


def _named_path(spec: Spec, progress: Progress) -> Path | None:
    """The file that was asked for, unless the run is confined and may no longer write there."""
    if spec.out and (cause := why_not_writable(Path(spec.out), spec.root)):
        progress.notice(f"{cause} The report gets another name.")
        return None
    return Path(spec.out) if spec.out else None


def _free_path(earlier: list[Path], name: Path, written: list[_Content], root: Path | None, render: _Render) -> Path:
    """The first that does not exist, or holds just what the run wrote or would write: of `earlier`, or like `name`."""
    if root and not is_inside(name.parent, root):
        raise OSError(f"{name.parent} has become a link")

    def is_free(path: Path) -> bool:
        if root and not is_inside(path, root):
            return False
        if not os.path.lexists(path):
            return True
        return path.is_file() and _Content.on_disk(path) in [*written, _Content.of(path, render(path))]

    numbered = (name.with_stem(f"{name.stem}-{number}") for number in count(2))
    return next(filter(is_free, chain(earlier, [name], numbered)))
