"""What may be written and searched under a root. Without a root, the person at the terminal decides, and all may."""

from pathlib import Path

from magallanes.errors import InputError
from magallanes.files import is_inside
from magallanes.sources.own_reports import is_own_report
from magallanes.storage.runs import Run

# By any other name a report might be run as code, and would not be known as ours.
_SUFFIXES = (".md", ".markdown", ".txt", ".html", ".htm", ".json", ".docx", ".pdf", ".bib")


def why_not_writable(path: Path, root: Path | None) -> str | None:
    """Why a report may not go to this path as it is now. A link can appear at any time, so ask before each write."""
    if root is None:
        return None
    if not is_inside(path, root):
        return f"{path} is outside the root, {root}."
    if any(part.startswith(".") for part in path.resolve().relative_to(root).parts):  # such as a tool's settings
        return f"{path} would be a hidden file."
    if path.suffix.lower() not in _SUFFIXES:
        return f"{path.name} is not a name for a report, which ends in one of {', '.join(_SUFFIXES)}."
    try:
        if path.exists() and not (path.is_file() and is_own_report(path.name, path.read_bytes())):
            return f"{path} exists, and is not a report that Magallanes wrote."
    except OSError as error:
        return f"{path} cannot be opened ({error.strerror})."
    return None


def require_writable(path: Path, root: Path | None) -> None:
    if cause := why_not_writable(path, root):
        raise InputError(cause, code="bad_destination")


def require_sources_inside(run: Run, root: Path | None) -> None:
    """Refuse to let a confined caller's words direct a search of folders that someone else named outside its root."""
    if root and not all(is_inside(Path(folder), root) for folder in run.spec.folders):
        message = f"Run {run.thread_id} reads sources outside the root, {root}. Use the command line for this."
        raise InputError(message)


def require_report_inside(run: Run, root: Path | None) -> None:
    """Refuse to let a confined caller take back a file that someone else had written outside its root."""
    if root and run.spec.root != root and run.report and not is_inside(Path(run.report), root):
        message = f"The report of run {run.thread_id} is outside the root, {root}. Use the command line for this."
        raise InputError(message)


def require_started_under(run: Run, root: Path | None) -> None:
    """Refuse to give sources or a file to a run that would not keep them inside this root."""
    if root and run.spec.root != root:
        message = f"Run {run.thread_id} was not started under this root. Use the command line to change its files."
        raise InputError(message)
