"""Writing the files that a person asks for."""

import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path

from magallanes.errors import InputError

# Programs open these as something that Markdown and JSON are not.
_NOT_TEXT = re.compile(
    r"\.(pdf|x?ps|oxps|djvu|do[ct][xm]?|o[dt][tspg]|fod[tsp]|rtf|wpd|pages|numbers|key(note)?|xl[st][xmb]?|p[po][ts][xm]?"
    r"|epub|mobi|azw3?|fb2|msg|mht(ml)?|xml|ipynb|png|jpe?g|gif|bmp|tiff?|webp|avif|hei[cf]|svg|ico|psd"
    r"|zip|[tr]ar|t?gz|bz2|xz|zst|7z|mp[34]|m4[av]|wav|ogg|flac|mov|avi|mkv|webm|parquet|sqlite3?|db|pkl|exe|dll|bin)"
)


def checked_destination(out: Path, working_folder: Path, also: Collection[str] = ()) -> Path:
    """The absolute path of a file to write. What could not be written after hours of work is refused now.

    It is a text file, or has one of the suffixes in `also`.
    """
    try:
        path = (working_folder / out.expanduser()).resolve()
        is_no_file = str(out) == "-" or ((working_folder / out).exists() and not path.is_file())
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot write there: {error}.", code="bad_destination") from None
    if is_no_file:
        raise InputError(f"{out} is not a file, such as report.md.", code="bad_destination")
    if _NOT_TEXT.fullmatch(path.suffix.lower()) and path.suffix.lower() not in also:
        raise InputError(f"Cannot write {path.suffix} files. Name a file that ends in {', '.join(also) or '.json'}.")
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
