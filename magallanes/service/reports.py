"""Writing a stored report again, and checking reports and claims against their evidence."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, StrictStr

from magallanes.errors import InputError
from magallanes.events import CopyExported, Status
from magallanes.report import markdown
from magallanes.report.formats import MEDIA_TYPES, SUFFIXES, Format, file_stem, render
from magallanes.runs import report_file
from magallanes.runs.publishing import stored
from magallanes.search.index import Index
from magallanes.service.base import Operations, Request, RunRef
from magallanes.sources.selection import Selection
from magallanes.storage.events import EventLog

if TYPE_CHECKING:
    from magallanes.report.verify import FootnoteCheck


class ShowRequest(RunRef):
    version: int | None = Field(default=None, ge=1, description="Versions are numbered from 1.")


class ExportRequest(ShowRequest):
    out: Path  # its suffix chooses the format


class DownloadRequest(ShowRequest):
    format: Format = Field(description=f"The formats are {', '.join(MEDIA_TYPES)}.")


class VerifyRequest(Request):
    report: Path
    sources: Sequence[str] = ()  # further folders to look in, and URLs whose hosts may be private


class SupportsRequest(Request):
    claim: StrictStr = Field(description="Pass the claim as a str.")
    evidence: StrictStr | Sequence[StrictStr] = Field(description="Pass the evidence as a str, or as a list of them.")


@dataclass(frozen=True)
class Exported:
    thread_id: str
    version: int
    report: Path


@dataclass(frozen=True)
class Download:
    name: str  # for its file
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Shown:
    thread_id: str
    status: Status  # of the run
    version: int
    markdown: str


class ReportOperations(Operations):
    def show(self, request: ShowRequest) -> Shown:
        """A version of a run's report, by default the latest, whatever has become of its file."""
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            version, report = stored(db, run, request.version)
        return Shown(run.thread_id, run.status, version, markdown.render(report))

    def export(self, request: ExportRequest) -> Exported:
        """Write a version of a run's report, by default the latest. The run and its own file stay as they are."""
        path = self.workspace.destination(request.out, SUFFIXES)
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            version, report = stored(db, run, request.version)
            if any(folder.has_indexed(path, Index(db)) for folder in Selection(folders=run.spec.folders).local()):
                raise InputError(f"{path} is one of the run's sources.", code="bad_destination")
            log = EventLog(db, run.thread_id, run.assignment)
            report_file.export(log, run.spec, report, path, self.workspace.progress)
            log.append(CopyExported(path=str(path), sha256=hashlib.sha256(path.read_bytes()).hexdigest()))
        return Exported(run.thread_id, version, path)

    def download(self, request: DownloadRequest) -> Download:
        """A version of a run's report as a file's bytes. Nothing is written, and no link leads to a local file."""
        with self.workspace.connect() as db:
            _, report = stored(db, self._run(db, request.thread_id), request.version)
        name = f"{file_stem(report)}.{request.format}"
        return Download(name, MEDIA_TYPES[request.format], render(report, Path(name), roots={}))

    def verify(self, request: VerifyRequest) -> list["FootnoteCheck"]:
        """Look for each of a report's quotations in its source. It needs no database and no model."""
        from magallanes.report.verify import verify  # the other operations skip loading the readers of files

        if self.workspace.root:  # the footnotes of any file would choose what is read
            raise InputError("A report can be verified only from the command line.")
        folder = self.workspace.folder
        return verify(
            folder / request.report, request.sources, self.workspace.settings, folder, self.workspace.progress
        )

    def supports(self, request: SupportsRequest) -> bool:
        """Whether evidence supports a claim, by the keyless check. It needs no database."""
        from magallanes.checking.checker import supports  # the other operations skip loading the check

        return supports(request.claim, request.evidence, self.workspace.settings, self.workspace.progress)
