"""A folder as one process sees it for as long as it works, whatever happens to the files or the index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from magallanes.search.index import Index
from magallanes.sources.file_rows import FileRows, stamp_of
from magallanes.sources.folder import Folder
from magallanes.sources.ocr.reading import NO_ABILITIES
from magallanes.sources.own_reports import OWN_REPORT
from magallanes.sources.unread import ONLY_A_PICTURE


@dataclass(frozen=True)
class Snapshot:
    """A folder's documents, and what was not read of it."""

    locations: dict[str, str]  # by doc_id. Of two identical files, the first is cited.
    skipped: dict[str, str]  # location: cause
    stamps: dict[Path, str]  # of the files that were read
    scanned: dict[str, str]  # by doc_id, the abilities of the Tesseract that read its scans

    @classmethod
    def take(cls, folder: Folder, index: Index) -> Self:
        """Take a folder as it was last indexed, and have `index` search just that. The caller holds `index.locked`."""
        taken = cls({}, {}, {}, {})
        for row in FileRows(index.db, folder.collection).all():
            if row.doc:
                taken.locations.setdefault(row.doc, folder.location(row.path))
            if row.doc and row.ocr not in (None, NO_ABILITIES):
                taken.scanned.setdefault(row.doc, str(row.ocr))
            if row.doc and row.stamp:
                taken.stamps[folder.root / row.path] = row.stamp
            if row.problem and row.problem not in (OWN_REPORT, ONLY_A_PICTURE):
                taken.skipped[folder.location(row.path)] = row.problem
        index.pin(folder.collection, list(taken.locations))
        return taken

    def changed_files(self) -> list[Path]:
        """The files that were read and have been edited or removed since."""
        return [file for file, stamp in self.stamps.items() if not file.is_file() or stamp_of(file) != stamp]
