"""Keeps the index in step with a folder, without changing what another process is reading."""

import os
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from magallanes.calls.stop import Stopped
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document
from magallanes.sources.file_rows import FileRow, FileRows, edition_of, stamp_of
from magallanes.sources.folder import Folder, cannot_open
from magallanes.sources.formats.process import stop_idle_readers
from magallanes.sources.ocr.reading import Ocr, Reading
from magallanes.sources.ocr.store import PageStore
from magallanes.sources.own_reports import OWN_REPORT, is_own_bibliography, is_own_report, is_printed_report
from magallanes.sources.read_ahead import LARGEST, ReadAhead
from magallanes.sources.readers import UNSUPPORTED, UnreadableError, check, content_id
from magallanes.sources.snapshot import Snapshot
from magallanes.sources.unread import may_pass
from magallanes.text import clean

_BATCH = 5000  # passages that are committed together; a kill loses at most one batch
_LONG_READ = 400_000  # bytes of new files, which take longer to read than the models to load or a reader to start


@dataclass
class Indexed:
    """What one sync of a folder did."""

    indexed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path: cause


def sync(folder: Folder, index: Index, progress: Progress, ocr: Ocr | None = None) -> Indexed:
    """Index the files that are new or changed, and remove from the index those that are gone."""
    with index.locked(folder.collection):
        return _Sync(folder, index, ocr or Ocr.off()).run(progress)


def sync_and_pin(folder: Folder, index: Index, progress: Progress, ocr: Ocr) -> tuple[Indexed, Snapshot]:
    """The same, and keep to the outcome from now on, before another process can change it."""
    with index.locked(folder.collection):
        return _Sync(folder, index, ocr).run(progress), Snapshot.take(folder, index)


class _Sync:
    """One pass over a folder, made while its collection is locked.

    While another process has the collection pinned, it only adds. The next pass that is alone catches up on the rest.
    """

    def __init__(self, folder: Folder, index: Index, ocr: Ocr) -> None:
        self._folder, self._index, self._db, self._collection = folder, index, index.db, folder.collection
        self._unread: dict[str, str] = {}  # by document, why a part of it is missing
        self._ocr, self._scanned = ocr, PageStore(index.db, collection=folder.collection)
        self._table = FileRows(index.db, folder.collection)
        self._known = {row.path: row for row in self._table.all()}
        self._held: set[str] = set()  # the documents of the files that have been examined
        self._present = index.docs(self._collection)
        self._outdated = self._present - {row.doc for row in self._known.values() if self._has_current_edition(row)}
        # By document, a row that says how it was read. A file with the same content takes that over.
        self._readings = {row.doc: row for row in self._known.values() if row.doc}
        self._outcome = Indexed()
        self._files = self._list_files()
        self._paths = {file: path for path, (file, problem) in self._files.items() if not problem}
        self._ahead, self._bytes_read = ReadAhead(list(self._paths), self._content_if_new), 0
        # The batch that is not committed yet
        self._documents: list[Document] = []
        self._rows: list[FileRow] = []
        self._passages = 0

    def run(self, progress: Progress) -> Indexed:
        try:
            self._index_files(progress)
        except Stopped:
            self._commit()  # so that the next attempt goes on from here
            raise
        finally:
            self._ahead.close()
        if self._bytes_read > _LONG_READ:
            stop_idle_readers()
        self._remove([path for path in self._known if path not in self._files])
        return self._outcome

    def _index_files(self, progress: Progress) -> None:
        files = self._files
        for done, (path, (file, problem)) in enumerate(files.items(), 1):
            if problem == UNSUPPORTED and is_own_bibliography(file):
                problem = OWN_REPORT
            row = FileRow(path, "", problem=problem) if problem else self._examine(path, file)
            if may_pass(row.problem):
                row = replace(row, stamp="")
            if row.problem:
                self._outcome.skipped[self._folder.location(path)] = row.problem
            self._held.add(row.doc)
            if row == self._known.get(path):
                continue
            self._rows.append(row)
            if self._passages >= _BATCH:
                self._commit()
            progress.advance("Indexing", done, len(files))
        if self._rows:
            self._commit()
            progress.advance("Indexing", len(files), len(files))

    @cached_property
    def _is_alone(self) -> bool:
        return not self._index.is_pinned_elsewhere(self._collection)

    def _has_current_edition(self, row: FileRow) -> bool:
        is_current = row.stamp.startswith(f"{edition_of(self._folder.root / row.path)}/")
        return is_current and self._ocr.would_read_alike(row.ocr, row.lacking)

    def _list_files(self) -> dict[str, tuple[Path, str | None]]:
        """Each file with any reason to skip it, by the path under which it is stored."""
        files: dict[str, tuple[Path, str | None]] = {}
        root = self._folder.root
        for file, problem in self._folder.walk(root):
            path = clean(os.fsencode(file.relative_to(root)).decode(errors="backslashreplace"))
            if path in files:
                files[f"{path} (again)"] = file, "another file has the same name"
            else:
                files[path] = file, problem
        return files

    def _examine(self, path: str, file: Path) -> FileRow:
        """Return a file's stored row if its stamp is the same. Otherwise read the file, and return a new row."""
        stamp, reading = "", Reading(self._scanned)
        try:
            stamp, known = stamp_of(file), self._known.get(path)
            if known and known.stamp == stamp and self._ocr.would_read_alike(known.ocr, known.lacking):
                if known.doc:
                    self._outcome.unchanged += 1
                return known
            check(file.name, file.stat().st_size)
            with self._ocr.reading(reading):
                doc = self._read(file)
            row = FileRow(path, stamp, doc, self._unread.get(doc) or None, reading.abilities, reading.lacking)
            row = replace(self._readings.setdefault(doc, row), path=path)
            return replace(row, stamp="" if doc in self._outdated else stamp)  # an outdated one is read again later
        except UnreadableError as error:
            return FileRow(path, stamp, "", str(error), reading.abilities, reading.lacking)
        except OSError as error:
            return FileRow(path, "", problem=cannot_open(error))  # with no stamp, it is tried again next time

    def _content_if_new(self, file: Path) -> bytes | None:
        """The content of a coming file, if it is likely to need parsing. Whatever is wrong is named in its turn."""
        known = self._known.get(self._paths[file])
        with suppress(OSError, UnreadableError):
            if (known and known.stamp == stamp_of(file)) or file.stat().st_size > LARGEST:
                return None
            data = self._folder.read(file)
            doc = content_id(data)
            return data if doc not in self._present or doc in self._outdated else None
        return None

    def _read(self, file: Path) -> str:
        """Add a file's document to the batch, unless the index holds it already. Return its id."""
        data = self._folder.read(file)
        doc = content_id(data)
        if file != self._folder.root and is_own_report(file.name, data):
            raise UnreadableError(OWN_REPORT)
        document = self._new_document(file, data, doc)
        if document and file != self._folder.root and is_printed_report(file.name, document):
            raise UnreadableError(OWN_REPORT)
        if document:
            self._documents.append(document)
            self._passages += len(document.passages)
            self._present.add(doc)
            self._outcome.indexed += 1
        else:
            self._outcome.unchanged += 1
        return doc

    def _new_document(self, file: Path, data: bytes, doc: str) -> Document | None:
        """Parse content that is new, or that an earlier edition indexed. None if the index needs no change."""
        if doc not in self._present:
            self._readings.pop(doc, None)
            return self._parse(file, data)
        if doc not in self._outdated or not self._is_alone:
            return None
        document = self._parse(file, data)
        self._outdated.remove(doc)
        self._readings.pop(doc, None)
        reads_as_before = self._index.documents([self._collection], [doc]) == [document]
        return None if reads_as_before else document

    def _parse(self, file: Path, data: bytes) -> Document:
        self._ocr.stop.check()
        self._bytes_read += len(data)
        if self._bytes_read > _LONG_READ:
            self._index.ranker.warm_up()
        document = self._ahead.read(file, data)
        self._unread[document.doc] = document.unread
        return document

    def _commit(self) -> None:
        """Store the batch's documents and rows in one transaction, and start a new batch."""
        with self._db.transaction():
            sql = "SELECT doc FROM documents WHERE collection = %s AND doc = ANY(%s)"
            if replaced := self._db.column(sql, self._collection, [document.doc for document in self._documents]):
                self._index.remove(self._collection, replaced)
            self._index.add(self._collection, self._documents)
            self._table.put(self._rows)
        self._documents, self._rows, self._passages = [], [], 0

    def _remove(self, paths: list[str]) -> None:
        """Delete the rows of files that are gone, and the documents that no file holds any more."""
        self._outcome.removed = sum(bool(self._known[path].doc) for path in paths)
        orphans = self._present - self._held
        with self._db.transaction() if paths or orphans else nullcontext():
            if paths:
                self._table.delete(paths)
            self._scanned.keep_only(list(self._held))
            if orphans and self._is_alone:
                self._index.remove(self._collection, list(orphans))
