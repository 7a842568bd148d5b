"""A local folder or file that a person named as a source."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from magallanes.errors import InputError
from magallanes.files import is_backup, is_inside
from magallanes.search.index import Index
from magallanes.sources.clutter import reason_to_skip
from magallanes.sources.readers import KINDS, UNSUPPORTED, UnreadableError, format_of
from magallanes.text import clean, digest

_HIDDEN = (".", "~$", "__MACOSX")  # "~$" marks the lock files of Word
_LEADS_OUT = "it is a link that leads out of the folder"


@dataclass(frozen=True)
class Folder:
    label: str  # as the person typed it, which is how citations name it
    root: Path
    within: Path | None = None  # nothing outside this is read, whatever links appear on the way to `root`

    @classmethod
    def named(cls, name: str, working_folder: Path, within: Path | None = None) -> "Folder":
        """The folder or file that a person named. It must exist, and hold something that can be read."""
        try:
            root = (working_folder / Path(name).expanduser()).resolve()
            exists = root.exists()
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"The source {name!r} cannot be opened: {error}.", code="bad_source") from None
        if within and not root.is_relative_to(within):
            raise InputError(f"The source {name!r} is outside the root, {within}.", code="bad_source")
        if not (name.strip() and exists):
            raise InputError(f"The source {name!r} does not exist.", code="bad_source")
        folder = cls(clean(os.path.normpath(name)), root, within)
        if root.is_dir() and not os.access(root, os.R_OK | os.X_OK):
            raise InputError(f"The source {name!r} cannot be opened: you may not read that folder.", code="bad_source")
        if not any(folder.files()):
            raise InputError(f"The source {name!r} holds no documents. Give a folder with any of: {KINDS}.")
        return folder

    @property
    def collection(self) -> str:
        """The name under which the index keeps its documents."""
        return digest("folder", str(self.root), length=16)

    def location(self, path: str) -> str:
        """How a citation names the file at this path inside the folder."""
        return str(Path(self.label, path))

    def files(self) -> Iterator[Path]:
        """The files of the kinds that can be read."""
        return (file for file, problem in self.walk(self.root) if not problem)

    def read(self, file: Path) -> bytes:
        """A listed file's content. It may have become a link since it was listed."""
        if self._escapes(file):
            raise UnreadableError(_LEADS_OUT)
        return file.read_bytes()

    def contents(self) -> Iterator[str]:
        """The names at its top that may be sources: folders, which end in a slash, and then documents."""
        visible = [path for path in sorted(self.root.glob("*")) if not path.name.startswith(_HIDDEN)]
        for path in visible:
            if os.access(path, os.X_OK) and path.is_dir() and not (path.is_symlink() or reason_to_skip(path)):
                yield f"{path.name}/"
        for path in visible:
            if os.access(path, os.R_OK) and path.is_file() and next(self.walk(path))[1] is None:
                yield path.name

    def has_indexed(self, file: Path, index: Index) -> bool:
        """Whether this file is one of the folder's indexed documents."""
        if not file.is_relative_to(self.root):
            return False
        sql = "SELECT 1 FROM files WHERE collection = %s AND path = %s AND doc <> ''"
        return bool(index.db.value(sql, self.collection, clean(str(file.relative_to(self.root)))))

    def unindex(self, index: Index) -> None:
        """Delete the indexed copies of all its documents."""
        index.remove(self.collection, list(index.docs(self.collection)))
        for table in ("files", "ocr_pages"):
            index.db.execute(f"DELETE FROM {table} WHERE collection = %s", self.collection)

    def walk(self, path: Path) -> Iterator[tuple[Path, str | None]]:
        """List everything at or under `path` that is not hidden, each with the reason to skip it if there is one."""
        try:
            if self._escapes(path) or (path.is_symlink() and not is_inside(path, self.root)):
                yield path, _LEADS_OUT
            elif path != self.root and (reason := reason_to_skip(path)):
                yield path, reason
            elif path.is_dir():
                for child in [] if path.is_symlink() else sorted(path.iterdir()):
                    if not (child.name.startswith(_HIDDEN) or is_backup(child)):
                        yield from self.walk(child)
            elif not path.is_file():
                yield path, "it is not a regular file"
            else:
                yield path, None if format_of(path.name) else UNSUPPORTED
        except OSError as error:
            yield path, cannot_open(error)

    def _escapes(self, path: Path) -> bool:
        return self.within is not None and not is_inside(path, self.within)


def cannot_open(error: OSError) -> str:
    return f"it cannot be opened ({error.strerror})"
