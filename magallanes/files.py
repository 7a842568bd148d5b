"""Writing the files that a person asks for."""

import hashlib
import os
import re
from pathlib import Path

from magallanes.errors import InputError

_NOT_TEXT = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub")


def checked_destination(out: Path, working_folder: Path) -> Path:
    """The absolute path of a file to write. What could not be written after hours of work is refused now."""
    try:
        path = (working_folder / out.expanduser()).resolve()
        is_no_file = str(out) == "-" or ((working_folder / out).exists() and not path.is_file())
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot write there: {error}.", code="bad_destination") from None
    if is_no_file:
        raise InputError(f"{out} is not a file, such as report.md.", code="bad_destination")
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"Cannot write {path.suffix} files. Name a .md, .html or .json file; a browser prints HTML.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write in {folder}.", code="bad_destination")
    return path


def is_inside(path: Path, root: Path) -> bool:
    """Whether a path lies under a resolved root once every link in it is followed."""
    return Path(os.path.realpath(path)).is_relative_to(root)


def keep_copy(path: Path, content: bytes) -> Path:
    """Keep what a file held beside it, under a name that the content decides, and return that."""
    copy = path.with_name(f"{path.name}.{hashlib.sha256(content).hexdigest()[:6]}.bak")
    write_atomically(copy, content)
    return copy


def is_backup(path: Path) -> bool:
    """Whether `keep_copy` made this file."""
    return bool(re.search(r"\.[0-9a-f]{6}\.bak$", path.name))


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a kill leaves the old content or the new, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.magallanes")  # always the same, so that kills leave no litter
    draft.unlink(missing_ok=True)  # it may be a link
    with draft.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        draft.chmod(path.stat().st_mode)
    draft.replace(path)
