"""A report's versions in the database, and its file."""

import base64
import hashlib
import os
import re
import shlex
from collections.abc import Callable
from functools import cache
from itertools import chain, count
from pathlib import Path

from magallanes.errors import InputError, MagallanesError
from magallanes.report import formats
from magallanes.report.changes import changed_claims
from magallanes.report.model import Report
from magallanes.runs.spec import Spec
from magallanes.search.terms import fold
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs
from magallanes.text import Json, counted

_NOT_TEXT = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub")


def checked_destination(out: str | os.PathLike[str]) -> Path:
    """Refuse now what could not be written after hours of work."""
    try:
        path = Path(out).expanduser().resolve()
        taken = str(out) == "-" or (Path(out).exists() and not path.is_file())
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot write there: {error}. Choose another --out.") from None
    if taken:
        raise InputError(f"--out names {out}, which is not a file. Name a file, such as report.md.")
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"Cannot write {path.suffix} files. Name a .md, .html or .json file; a browser prints HTML.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write in {folder}. Choose another --out.")
    return path


def latest(db: Database, thread_id: str) -> Report | None:
    body = db.value("SELECT body FROM reports WHERE thread_id = %s ORDER BY version DESC LIMIT 1", thread_id)
    return Report(**body) if body else None


def release(log: EventLog, spec: Spec, report: Report, remote: bool) -> None:
    """Store a report as a new version, say what changed, and write its file. A worker creates no folders."""
    db, thread = log.db, log.thread_id
    db.execute("DELETE FROM reports WHERE thread_id = %s AND body->>'partial' = 'true'", thread)  # no version to keep
    if earlier := latest(db, thread):
        for line in changed_claims(earlier, report) or ["No claim changed."]:
            log.progress.notice(line)
    if report != earlier:
        version = db.value(
            """INSERT INTO reports (thread_id, version, body)
               SELECT %s, coalesce(max(version), 0) + 1, %s::json FROM reports WHERE thread_id = %s
               RETURNING version""",
            *(thread, report.model_dump_json(), thread),
        )
        if earlier:
            command = f"magallanes export {shlex.quote(thread)} --version {version - 1} --out FILE"
            log.progress.notice(f"The earlier report is kept: {command}")
    if not remote or (Path(spec.out).parent if spec.out else Path(spec.directory)).is_dir():
        publish(log, spec, report)


def publish(log: EventLog, spec: Spec, report: Report) -> None:
    """Write the report's file. The intent is logged first, so that the file is known as ours and can be undone."""
    render = cache(lambda path: formats.render(report, path, spec.folders))
    written = [{"path": it.data["path"], "sha256": it.data["sha256"]} for it in log.read("publish")]
    try:
        path = Path(spec.out) if spec.out else _unclaimed(written, Path(spec.directory), report.title, render)
        content = render(path)
        record, before = _record(path, content), path.read_bytes() if path.exists() else None
        if written[-1:] != [record] or before != content:
            copy = None if before is None else log.artifacts.put(base64.b64encode(before).decode())
            log.append("publish", record | {"before": copy})
        if before != content:
            _spare_edits(log, written, path, before)
            write_atomically(path, content)
    except OSError as error:
        raise MagallanesError(
            f"Cannot write the report: {error}. The work is saved: run the command again with another --out."
        ) from None
    # --out allows one overwrite. Whatever the person writes in that file later is theirs.
    log.db.execute(
        "UPDATE runs SET report = %s, spec = (spec::jsonb - 'out')::json WHERE thread_id = %s",
        *(str(path), log.thread_id),
    )


def retract(log: EventLog, published: Json) -> str:
    """Put back what a publication replaced, and say what happened. A file that changed since is the person's."""
    path = Path(published["path"])
    try:
        if not path.is_file():
            return f"{path} is not on this machine, so it was not restored."
        if _record(path, path.read_bytes())["sha256"] != published["sha256"]:
            return f"Left {path} alone: it does not hold what the run wrote."
        if "before" not in published:  # logged before publications kept a copy
            return f"Left {path} alone: what it replaced is not known."
        if published["before"] is None:
            path.unlink()
            return f"Removed {path}."
        write_atomically(path, base64.b64decode(*log.artifacts.get([published["before"]])))
    except OSError as error:
        raise MagallanesError(f"Cannot restore {path}: {error.strerror}. Mend that, and cancel again.") from None
    return f"Restored {path}."


def export(db: Database, thread_id: str, path: Path, version: int | None = None) -> int:
    """Write a stored report and return its version. The run and its own file stay as they are."""
    run = Runs(db).get(thread_id)
    newest: int = db.value("SELECT coalesce(max(version), 0) FROM reports WHERE thread_id = %s", thread_id)
    if not newest:
        raise InputError(f"The run {thread_id} has no report yet. Finish it with `magallanes resume`.")
    version = version or newest
    if version > newest:
        raise InputError(f"This report has {counted(newest, 'version')}. Choose another --version.")
    body = db.value("SELECT body FROM reports WHERE thread_id = %s AND version = %s", thread_id, version)
    try:
        write_atomically(path, formats.render(Report(**body), path, Spec(**run.spec).folders))
    except OSError as error:
        raise MagallanesError(f"Cannot write the report: {error}. Choose another --out.") from None
    return version


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.magallanes")  # always the same, so that kills leave no litter
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        draft.chmod(path.stat().st_mode)
    draft.replace(path)


def _spare_edits(log: EventLog, written: list[Json], path: Path, before: bytes | None) -> None:
    """What a person wrote in the run's own file is never lost, nor left behind in silence."""
    if not written:
        return
    if (last := Path(written[-1]["path"])) != path:
        if last.is_file() and _record(last, last.read_bytes()) not in written:
            log.progress.notice(f"{last} was edited, so it is left as it is.")
    elif before is not None and _record(path, before) not in written:
        copy = path.with_name(f"{path.name}.{hashlib.sha256(before).hexdigest()[:6]}.bak")
        write_atomically(copy, before)
        log.progress.notice(f"{path.name} was edited. Your version is kept as {copy}")


def _record(path: Path, content: bytes) -> Json:
    return {"path": str(path), "sha256": hashlib.sha256(content).hexdigest()}


def _unclaimed(written: list[Json], directory: Path, title: str, render: Callable[[Path], bytes]) -> Path:
    """The run's latest file, or else one named after the title, that is free or holds just what the run wrote."""
    stem = "-".join(re.findall(r"\w+", fold(title).lower())[:6])[:60] or "report"
    latest = [Path(record["path"]) for record in written[-1:]]
    suffix = latest[0].suffix if latest else ".md"
    titled = (directory / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix) for number in count(1))
    return next(
        path
        for path in chain(latest, titled)
        if not os.path.lexists(path)
        or (path.is_file() and _record(path, path.read_bytes()) in [*written, _record(path, render(path))])
    )
