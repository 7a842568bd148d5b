"""A local folder or file, kept in step with the index."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.search.index import Index
from magallanes.search.passages import Document
from magallanes.sources.readers import READERS, UnreadableError, content_id, read
from magallanes.text import clean, digest

_BATCH = 5000  # passages that are committed together; a kill loses at most one batch


@dataclass
class Indexed:
    indexed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path: cause


@dataclass(frozen=True)
class Folder:
    label: str  # as the person typed it, which is how citations name it
    root: Path

    @classmethod
    def named(cls, name: str) -> "Folder":
        root = Path(name).expanduser().resolve()
        if not (name.strip() and root.exists()):
            raise InputError(f"The source {name!r} does not exist. Check the path given to --source.")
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
        found = [self.root] if self.root.is_file() else sorted(self.root.rglob("*"))
        return (file for file in found if file.suffix.lower() in READERS and file.is_file())

    def sync(self, index: Index, progress: Progress) -> Indexed:
        db, outcome = index.db, Indexed()
        with db.exclusive(f"collection {self.collection}"):
            known = {row["path"]: row for row in db.rows("SELECT * FROM files WHERE collection = %s", self.collection)}
            present = index.docs(self.collection)
            files = {clean(str(file.relative_to(self.root))): file for file in self.files()}
            documents: list[Document] = []
            rows: list[tuple[str, str, str, str | None]] = []
            for done, (path, file) in enumerate(files.items(), 1):
                status = file.stat()
                stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
                problem = known[path]["problem"] if path in known else None
                if path in known and known[path]["stamp"] == stamp:
                    outcome.unchanged += not problem
                else:
                    doc, problem = "", None
                    try:
                        data = file.read_bytes()
                        if (doc := content_id(data)) in present:
                            outcome.unchanged += 1
                        else:
                            documents.append(read(file.name, data))
                            present.add(doc)
                            outcome.indexed += 1
                    except (UnreadableError, OSError) as error:
                        doc, problem = "", str(error)
                    rows.append((path, stamp, doc, problem))
                    progress.advance("Indexing", done, len(files))
                if problem:
                    outcome.skipped[self.location(path)] = problem
                if rows and (done == len(files) or sum(len(it.passages) for it in documents) >= _BATCH):
                    self._commit(index, documents, rows)
                    documents, rows = [], []
            with db.transaction():
                sql = "DELETE FROM files WHERE collection = %s AND path = ANY(%s)"
                outcome.removed = db.execute(sql, self.collection, list(known.keys() - files.keys()))
                wanted = db.column("SELECT doc FROM files WHERE collection = %s", self.collection)
                if orphans := present.difference(wanted):
                    index.remove(self.collection, list(orphans))
        return outcome

    def _commit(self, index: Index, documents: list[Document], rows: list[tuple[str, str, str, str | None]]) -> None:
        with index.db.transaction():
            index.add(self.collection, documents)
            index.db.execute(
                """INSERT INTO files (collection, path, stamp, doc, problem)
                   SELECT %s, * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[])
                   ON CONFLICT (owner, collection, path)
                   DO UPDATE SET stamp = excluded.stamp, doc = excluded.doc, problem = excluded.problem""",
                self.collection,
                *map(list, zip(*rows, strict=True)),
            )
