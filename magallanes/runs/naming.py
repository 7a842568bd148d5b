"""The run that a person means: by its id, a file of its report, the start of its id, or its fingerprint."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from magallanes.errors import InputError
from magallanes.storage.database import Database
from magallanes.storage.runs import Run, Runs, Writing
from magallanes.text import clean, clip, one_line, storable

_LISTED = 10  # candidates in a message
_LARGEST_REPORT = 100_000_000  # bytes


@dataclass(frozen=True)
class Match:
    """The run that a name means today."""

    run: Run
    doubt: str = ""  # why the name is not exact

    def exactly(self) -> Run:
        """The run, if it was named by its whole id or by a file that only it wrote.

        What destroys work asks for that. Any other name may come to mean a second run once the first is erased, and
        then repeating the command would erase that one too.
        """
        if self.doubt:
            raise InputError(self.doubt, code="ambiguous_run")
        return self.run


def run_named(db: Database, name: str, working_folder: Path, root: Path | None = None) -> Match:
    """The owner's one run of this name, as it really is. An id wins over a file, and a file over a prefix."""
    run, doubt = _find(Runs(db), name, working_folder, root)
    [observed] = Runs(db).observed([run])
    return Match(observed, doubt)


def _find(runs: Runs, name: str, working_folder: Path, root: Path | None) -> tuple[Run, str]:
    if exact := runs.find(name):
        return exact, ""
    path, name = _real_path(storable(name), working_folder), clean(name)
    if not name or (root and not path.is_relative_to(root)):  # not even whether it exists is told
        raise InputError(f"There is no run {name!r}.", code="unknown_run")
    sha256 = _sha256_of(path)
    if writings := runs.writings(str(path), sha256):
        run = _only(name, _writers(runs, _likeliest(writings, path, sha256)))
        has_other_writers = any(writing.thread_id != run.thread_id for writing in writings)
        return run, _choice(name, _writers(runs, writings)) if has_other_writers else ""
    candidates = runs.starting_with(name) or runs.with_fingerprint(name)
    if not candidates:
        message = f"None of your runs wrote {name}." if os.path.isfile(path) else f"There is no run {name!r}."  # noqa: PTH113
        raise InputError(message, code="unknown_run")
    run = _only(name, candidates)
    return run, f"There is no run {name!r}. If you mean {run.thread_id}, give that whole id."


def _likeliest(writings: list[Writing], path: Path, sha256: str | None) -> list[Writing]:
    """Those that a file comes from. Its content says most, since it may have been moved, copied or written over."""
    same_content = [writing for writing in writings if writing.sha256 == sha256]
    same_place = [writing for writing in same_content or writings if writing.path == str(path)]
    return same_place[-1:] or same_content


def _writers(runs: Runs, writings: list[Writing]) -> list[Run]:
    return [runs.get(thread_id) for thread_id in sorted({writing.thread_id for writing in writings})]


def _only(name: str, candidates: list[Run]) -> Run:
    if len(candidates) > 1:
        raise InputError(_choice(name, candidates), code="ambiguous_run")
    return candidates[0]


def _real_path(name: str, working_folder: Path) -> Path:
    try:
        return (working_folder / Path(name).expanduser()).resolve()
    except (OSError, RuntimeError):  # as for a loop of links, or a working folder that is gone
        return working_folder / name


def _sha256_of(path: Path) -> str | None:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_REPORT:
            return None
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _choice(name: str, candidates: list[Run]) -> str:
    newest = candidates[-_LISTED:]
    width = max(len(run.thread_id) for run in newest)
    lines = [f"  {run.thread_id:<{width}}  {clip(one_line(run.title), max(76 - width, 20))}" for run in newest]
    if older := len(candidates) - len(newest):
        lines.append(f"  and {older:,} more")
    return "\n".join([f"{name!r} fits {len(candidates):,} runs. Give one of their ids:", *lines])
