"""What the index knows of each file of a folder: the table `files`."""

from dataclasses import dataclass
from pathlib import Path

from magallanes.sources.readers import format_of
from magallanes.storage.database import Database


@dataclass(frozen=True)
class FileRow:
    """A row of `files`: which document a file holds, or why it could not be read."""

    path: str
    stamp: str  # "edition/size:mtime:ctime". A file is not opened again while its stamp stays the same.
    doc: str = ""
    problem: str | None = None  # with a `doc`, why only a part was read
    ocr: str | None = None  # if it has scans, the abilities of the Tesseract that read them
    lacking: str = ""  # a language for which that had no data


@dataclass(frozen=True)
class FileRows:
    """The rows of one folder."""

    db: Database
    collection: str

    def all(self) -> list[FileRow]:
        """In the order of their paths."""
        sql = """SELECT path, stamp, doc, problem, ocr, lacking FROM files
                 WHERE collection = %s ORDER BY path COLLATE "C" """
        return [FileRow(**row) for row in self.db.rows(sql, self.collection)]

    def put(self, rows: list[FileRow]) -> None:
        self.db.execute(
            """INSERT INTO files (collection, path, stamp, doc, problem, ocr, lacking)
               SELECT %s, * FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[], %s::text[], %s::text[])
               ON CONFLICT (owner, collection, path)
               DO UPDATE SET stamp = excluded.stamp, doc = excluded.doc, problem = excluded.problem,
                             ocr = excluded.ocr, lacking = excluded.lacking""",
            self.collection,
            [row.path for row in rows],
            [row.stamp for row in rows],
            [row.doc for row in rows],
            [row.problem for row in rows],
            [row.ocr for row in rows],
            [row.lacking for row in rows],
        )

    def delete(self, paths: list[str]) -> None:
        self.db.execute("DELETE FROM files WHERE collection = %s AND path = ANY(%s)", self.collection, paths)


def edition_of(file: Path) -> int | None:
    file_format = format_of(file.name)
    return file_format.edition if file_format else None


def stamp_of(file: Path) -> str:
    status = file.stat()
    return f"{edition_of(file)}/{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
