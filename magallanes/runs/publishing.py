"""A report's versions: storing a new one, and getting one back."""

from datetime import UTC
from pathlib import Path

from magallanes.errors import InputError
from magallanes.events import StateChanged
from magallanes.progress import Progress
from magallanes.report.changes import changed_claims
from magallanes.report.model import Origin, Report
from magallanes.runs import report_file
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.reports import Reports
from magallanes.storage.runs import Run, Runs
from magallanes.storage.spec import Spec
from magallanes.text import counted


def latest(db: Database, thread_id: str) -> Report | None:
    body = Reports(db, thread_id).get()
    return Report(**body) if body else None


def with_origin(log: EventLog, run: Run, report: Report) -> Report:
    """Say in a report where it comes from. One that has not changed keeps what it said, and so stays the same."""
    earlier = latest(log.db, run.thread_id)
    if earlier and earlier == report.model_copy(update={"origin": earlier.origin}):
        return earlier
    moves = log.entries(StateChanged)
    last_done = max((move.id for move in moves if move.event.status == "done"), default=0)
    began = next((move.at for move in moves if move.id > last_done), run.created)
    sources = [log.db.mask(source) for source in run.spec.sources_as_given]
    origin = Origin(day=began.astimezone(UTC).date().isoformat(), run=run.spec.fingerprint, sources=sources)
    return report.model_copy(update={"origin": origin})


def stored(db: Database, run: Run, version: int | None) -> tuple[int, Report]:
    """That version of a run's report, or else the latest, with its number."""
    reports = Reports(db, run.thread_id)
    versions = reports.count()
    if not versions:
        raise no_report(run)
    body = reports.get(version) if versions >= (version or 1) else None
    if body is None:
        raise InputError(f"This report has {counted(versions, 'version')}.", code="bad_option", option="version")
    return version or versions, Report(**body)


def no_report(run: Run) -> InputError:
    """The error for a run that has no finished report, with the step that would give it one."""
    if run.status == "waiting":
        message = f"The run {run.thread_id} has no finished report. {run.reason}"
        return InputError(message, code="approval_pending", thread_id=run.thread_id)
    if run.status in ("running", "queued", "cancelled"):
        message = f"The run {run.thread_id} is {run.status}, and has no finished report."
        return InputError(message, code="wrong_state", thread_id=run.thread_id)
    return InputError(f"The run {run.thread_id} has no finished report.", code="no_report", thread_id=run.thread_id)


def release(log: EventLog, spec: Spec, report: Report, progress: Progress, is_remote: bool) -> None:
    """Store a report as a new version, say what changed, and write its file. A worker creates no folders."""
    versions = Reports(log.db, log.thread_id)
    versions.delete_partial()
    earlier = latest(log.db, log.thread_id)
    if earlier:
        for line in changed_claims(earlier, report) or ["No claim changed."]:
            progress.notice(line)
    if report != earlier:
        version = versions.add(report.model_dump())
        if earlier:
            progress.notice(
                "The earlier report is kept.", "earlier_report_kept", thread_id=log.thread_id, version=version - 1
            )
    file = spec.out or Runs(log.db).get(log.thread_id).report
    folder = Path(file).parent if file else Path(spec.directory)
    if folder.is_dir() or not is_remote:
        report_file.write(log, spec, report, progress)
