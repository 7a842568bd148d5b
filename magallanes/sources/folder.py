"""A local folder or file, kept in step with the index."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document
from magallanes.sources.readers import EDITION, READERS, UNSUPPORTED, UnreadableError, check, content_id, read
from magallanes.storage.events import PublishedFiles
from magallanes.text import clean, digest

_BATCH = 5000  # passages that are committed together; a kill loses at most one batch
_HIDDEN = (".", "~$", "__MACOSX")  # "~$" marks the lock files of Word
_NAMED = 10  # files named for each cause


@dataclass
class Indexed:
    indexed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path: cause

    def notices(self) -> Iterator[str]:
        """One line for each cause, so that a thousand photographs do not bury an encrypted PDF."""
        for cause in dict.fromkeys(self.skipped.values()):
            paths = [path for path, its in self.skipped.items() if its == cause]
            rest = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
            yield f"Skipped {', '.join(paths[:_NAMED])}{rest}: {cause}."


@dataclass(frozen=True)
class Folder:
    label: str  # as the person typed it, which is how citations name it
    root: Path

    @classmethod
    def named(cls, name: str, working_folder: Path) -> "Folder":
        root = (working_folder / Path(name).expanduser()).resolve()
        if not (name.strip() and root.exists()):
            raise InputError(f"The source {name!r} does not exist.", code="bad_source")
        folder = cls(clean(os.path.normpath(name)), root)
        if not any(folder.files()):
            kinds = ", ".join(READERS)
            raise InputError(f"The source {name!r} holds no documents. Give a folder with any of: {kinds}.")
        return folder

    @property
    def collection(self) -> str:
        return digest("folder", str(self.root), length=16)

    def location(self, path: str) -> str:
        return str(Path(self.label, path))

    def files(self) -> Iterator[Path]:
        """The files of the kinds that can be read."""
        return (file for file, problem in self._walk(self.root) if not problem)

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

    def _walk(self, path: Path) -> Iterator[tuple[Path, str | None]]:
        """Everything that is not hidden, with the reason to leave it alone if there is one."""
        try:
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(self.root):
                yield path, "it is a link that leads out of the folder"
            elif path.is_dir():
                for child in [] if path.is_symlink() else sorted(path.iterdir()):
                    if not child.name.startswith(_HIDDEN):
                        yield from self._walk(child)
            elif not path.is_file():
                yield path, "it is not a regular file"
            else:
                yield path, None if path.suffix.lower() in READERS else UNSUPPORTED
        except OSError as error:
            yield path, _cause(error)

    def sync(self, index: Index, progress: Progress) -> Indexed:
        db, outcome = index.db, Indexed()
        with db.exclusive(f"collection {self.collection}"):
            known = {row["path"]: row for row in db.rows("SELECT * FROM files WHERE collection = %s", self.collection)}
            present = index.docs(self.collection)
            outdated = present - {row["doc"] for row in known.values() if row["stamp"].startswith(f"{EDITION}/")}
            files: dict[str, Path] = {}
            for file, problem in self._walk(self.root):
                path = clean(os.fsencode(file.relative_to(self.root)).decode(errors="backslashreplace"))
                if problem or path in files:
                    outcome.skipped[self.location(path)] = problem or "another file has the same name"
                else:
                    files[path] = file
            published = cache(lambda: PublishedFiles(db))
            documents: list[Document] = []
            rows: list[tuple[str, str, str, str | None]] = []
            waiting = 0
            for done, (path, file) in enumerate(files.items(), 1):
                stamp, doc, problem = "", "", None
                try:
                    status = file.stat()
                    stamp = f"{EDITION}/{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
                    if path in known and known[path]["stamp"] == stamp:
                        if problem := known[path]["problem"]:
                            outcome.skipped[self.location(path)] = problem
                        outcome.unchanged += not problem
                        continue
                    check(file.name, status.st_size)
                    doc = content_id(data := file.read_bytes())
                    if file != self.root and published().holds(file, doc):
                        raise UnreadableError("it is a report that Magallanes wrote")
                    document = read(file.name, data) if doc in outdated or doc not in present else None
                    if document and doc in outdated and index.documents([self.collection], [doc]) == [document]:
                        document = None  # it reads as it did, and keeps its vectors
                    outdated.discard(doc)
                    if document:
                        documents.append(document)
                        present.add(doc)
                        waiting += len(document.passages)
                    outcome.indexed += bool(document)
                    outcome.unchanged += not document
                except UnreadableError as error:
                    doc, problem = "", str(error)
                except OSError as error:
                    stamp, doc, problem = "", "", _cause(error)  # with no stamp, it is tried again next time
                if problem:
                    outcome.skipped[self.location(path)] = problem
                rows.append((path, stamp, doc, problem))
                if waiting >= _BATCH:
                    self._commit(index, documents, rows)
                    documents, rows, waiting = [], [], 0
                progress.advance("Indexing", done, len(files))
            if rows:
                self._commit(index, documents, rows)
                progress.advance("Indexing", len(files), len(files))
            with db.transaction():
                sql = "DELETE FROM files WHERE collection = %s AND path = ANY(%s)"
                outcome.removed = db.execute(sql, self.collection, list(known.keys() - files.keys()))
                wanted = db.column("SELECT doc FROM files WHERE collection = %s", self.collection)
                if orphans := present.difference(wanted):
                    index.remove(self.collection, list(orphans))
        return outcome

    def _commit(self, index: Index, documents: list[Document], rows: list[tuple[str, str, str, str | None]]) -> None:
        with index.db.transaction():
            sql = "SELECT doc FROM documents WHERE collection = %s AND doc = ANY(%s)"
            if replaced := index.db.column(sql, self.collection, [it.doc for it in documents]):
                index.remove(self.collection, replaced)
            index.add(self.collection, documents)
            index.db.execute(
                """INSERT INTO files (collection, path, stamp, doc, problem)
                   SELECT %s, * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[])
                   ON CONFLICT (owner, collection, path)
                   DO UPDATE SET stamp = excluded.stamp, doc = excluded.doc, problem = excluded.problem""",
                self.collection,
                *map(list, zip(*rows, strict=True)),
            )


def _cause(error: OSError) -> str:
    return f"it cannot be opened ({error.strerror})"
