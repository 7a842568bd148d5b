"""A local folder or file, kept in step with the index."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document
from magallanes.sources.readers import FORMATS, UNSUPPORTED, UnreadableError, check, content_id, format_of, read
from magallanes.storage.events import PublishedFiles
from magallanes.text import clean, digest

_BATCH = 5000  # passages that are committed together; a kill loses at most one batch
_HIDDEN = (".", "~$", "__MACOSX")  # "~$" marks the lock files of Word
_NAMED = 10  # files named for each cause


@dataclass
class Indexed:
    """What one sync of a folder did."""

    indexed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path: cause

    def notices(self) -> Iterator[str]:
        """Name the skipped files, one line a cause, so that a thousand photographs do not bury an encrypted PDF."""
        for cause in dict.fromkeys(self.skipped.values()):
            paths = [path for path in self.skipped if self.skipped[path] == cause]
            rest = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
            yield f"Skipped {', '.join(paths[:_NAMED])}{rest}: {cause}."


@dataclass(frozen=True)
class Folder:
    label: str  # as the person typed it, which is how citations name it
    root: Path

    @classmethod
    def named(cls, name: str, working_folder: Path) -> "Folder":
        """The folder or file that a person named. It must exist, and hold something that can be read."""
        root = (working_folder / Path(name).expanduser()).resolve()
        if not (name.strip() and root.exists()):
            raise InputError(f"The source {name!r} does not exist.", code="bad_source")
        folder = cls(clean(os.path.normpath(name)), root)
        if not any(folder.files()):
            kinds = ", ".join(suffix for file_format in FORMATS for suffix in file_format.suffixes)
            raise InputError(f"The source {name!r} holds no documents. Give a folder with any of: {kinds}.")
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

    def has_indexed(self, file: Path, index: Index) -> bool:
        """Whether this file is one of the folder's indexed documents."""
        if not file.is_relative_to(self.root):
            return False
        sql = "SELECT 1 FROM files WHERE collection = %s AND path = %s AND doc <> ''"
        return bool(index.db.value(sql, self.collection, clean(str(file.relative_to(self.root)))))

    def unindex(self, index: Index) -> None:
        """Delete the indexed copies of all its documents."""
        index.remove(self.collection, list(index.docs(self.collection)))
        index.db.execute("DELETE FROM files WHERE collection = %s", self.collection)

    def walk(self, path: Path) -> Iterator[tuple[Path, str | None]]:
        """List everything at or under `path` that is not hidden, each with the reason to skip it if there is one."""
        try:
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(self.root):
                yield path, "it is a link that leads out of the folder"
            elif path.is_dir():
                for child in [] if path.is_symlink() else sorted(path.iterdir()):
                    if not child.name.startswith(_HIDDEN):
                        yield from self.walk(child)
            elif not path.is_file():
                yield path, "it is not a regular file"
            else:
                yield path, None if format_of(path.name) else UNSUPPORTED
        except OSError as error:
            yield path, _cause(error)

    def sync(self, index: Index, progress: Progress) -> Indexed:
        """Index the files that are new or changed, and remove from the index those that are gone."""
        with index.db.exclusive(f"collection {self.collection}"):
            return _Sync(self, index).run(progress)


@dataclass(frozen=True)
class _FileRow:
    """A row of `files`: which document a file holds, or why it could not be read."""

    path: str
    stamp: str  # "edition/size:mtime:ctime". A file is not opened again while its stamp stays the same.
    doc: str = ""
    problem: str | None = None


class _Sync:
    """One pass over a folder, made while its collection is locked."""

    def __init__(self, folder: Folder, index: Index) -> None:
        self._folder, self._index, self._db, self._collection = folder, index, index.db, folder.collection
        sql = "SELECT path, stamp, doc, problem FROM files WHERE collection = %s"
        self._known = {row["path"]: _FileRow(**row) for row in self._db.rows(sql, self._collection)}
        self._present = index.docs(self._collection)
        self._outdated = self._present - {row.doc for row in self._known.values() if self._has_current_edition(row)}
        self._outcome = Indexed()
        # The batch that is not committed yet
        self._documents: list[Document] = []
        self._rows: list[_FileRow] = []
        self._passages = 0

    def run(self, progress: Progress) -> Indexed:
        files = self._list_files()
        for done, (path, file) in enumerate(files.items(), 1):
            row = self._examine(path, file)
            if row.problem:
                self._skip(path, row.problem)
            if row is self._known.get(path):
                continue
            self._rows.append(row)
            if self._passages >= _BATCH:
                self._commit()
            progress.advance("Indexing", done, len(files))
        if self._rows:
            self._commit()
            progress.advance("Indexing", len(files), len(files))
        self._remove([path for path in self._known if path not in files])
        return self._outcome

    @cached_property
    def _published(self) -> PublishedFiles:
        return PublishedFiles(self._db)

    def _has_current_edition(self, row: _FileRow) -> bool:
        return row.stamp.startswith(f"{_edition(self._folder.root / row.path)}/")

    def _skip(self, path: str, cause: str) -> None:
        self._outcome.skipped[self._folder.location(path)] = cause

    def _list_files(self) -> dict[str, Path]:
        """The files to examine, by the path under which they are stored. The others are noted as skipped."""
        files: dict[str, Path] = {}
        root = self._folder.root
        for file, problem in self._folder.walk(root):
            path = clean(os.fsencode(file.relative_to(root)).decode(errors="backslashreplace"))
            if problem or path in files:
                self._skip(path, problem or "another file has the same name")
            else:
                files[path] = file
        return files

    def _examine(self, path: str, file: Path) -> _FileRow:
        """Return a file's stored row if its stamp is the same. Otherwise read the file, and return a new row."""
        stamp = ""
        try:
            status = file.stat()
            stamp = f"{_edition(file)}/{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            known = self._known.get(path)
            if known and known.stamp == stamp:
                if not known.problem:
                    self._outcome.unchanged += 1
                return known
            check(file.name, status.st_size)
            return _FileRow(path, stamp, self._read(file))
        except UnreadableError as error:
            return _FileRow(path, stamp, problem=str(error))
        except OSError as error:
            return _FileRow(path, "", problem=_cause(error))  # with no stamp, it is tried again next time

    def _read(self, file: Path) -> str:
        """Add a file's document to the batch, unless the index holds it already. Return its id."""
        data = file.read_bytes()
        doc = content_id(data)
        if file != self._folder.root and self._published.holds(file, doc):
            raise UnreadableError("it is a report that Magallanes wrote")
        document = self._new_document(file.name, data, doc)
        if document:
            self._documents.append(document)
            self._passages += len(document.passages)
            self._present.add(doc)
            self._outcome.indexed += 1
        else:
            self._outcome.unchanged += 1
        return doc

    def _new_document(self, name: str, data: bytes, doc: str) -> Document | None:
        """Parse content that is new, or that an earlier edition indexed. None if the index needs no change."""
        if doc not in self._present:
            return read(name, data)
        if doc not in self._outdated:
            return None
        document = read(name, data)
        self._outdated.remove(doc)
        reads_as_before = self._index.documents([self._collection], [doc]) == [document]
        return None if reads_as_before else document

    def _commit(self) -> None:
        """Store the batch's documents and rows in one transaction, and start a new batch."""
        with self._db.transaction():
            sql = "SELECT doc FROM documents WHERE collection = %s AND doc = ANY(%s)"
            if replaced := self._db.column(sql, self._collection, [document.doc for document in self._documents]):
                self._index.remove(self._collection, replaced)
            self._index.add(self._collection, self._documents)
            self._db.execute(
                """INSERT INTO files (collection, path, stamp, doc, problem)
                   SELECT %s, * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[])
                   ON CONFLICT (owner, collection, path)
                   DO UPDATE SET stamp = excluded.stamp, doc = excluded.doc, problem = excluded.problem""",
                self._collection,
                [row.path for row in self._rows],
                [row.stamp for row in self._rows],
                [row.doc for row in self._rows],
                [row.problem for row in self._rows],
            )
        self._documents, self._rows, self._passages = [], [], 0

    def _remove(self, paths: list[str]) -> None:
        """Delete the rows of files that are gone, and the documents that no file holds any more."""
        with self._db.transaction():
            sql = "DELETE FROM files WHERE collection = %s AND path = ANY(%s)"
            self._outcome.removed = self._db.execute(sql, self._collection, paths)
            wanted = self._db.column("SELECT doc FROM files WHERE collection = %s", self._collection)
            if orphans := self._present.difference(wanted):
                self._index.remove(self._collection, list(orphans))


def _edition(file: Path) -> int | None:
    file_format = format_of(file.name)
    return file_format.edition if file_format else None


def _cause(error: OSError) -> str:
    return f"it cannot be opened ({error.strerror})"
