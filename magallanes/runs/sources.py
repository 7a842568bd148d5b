"""A run's sources in this process: read once, and never overwritten by its report."""

from pathlib import Path

from magallanes.calls.stop import StopSignal
from magallanes.errors import InputError
from magallanes.runs.options import ProcessOptions
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.sources.library import Library
from magallanes.sources.ocr.reading import Ocr
from magallanes.sources.selection import Selection
from magallanes.storage.database import Database
from magallanes.storage.runs import Run, Runs
from magallanes.storage.spec import Spec


def selection_of(spec: Spec) -> Selection:
    return Selection(folders=spec.folders, urls=spec.urls, services=spec.services, root=spec.root)


def missing_folders(spec: Spec) -> list[str]:
    """The names of the folders and files that are not on this machine."""
    return [folder.label for folder in selection_of(spec).local() if not folder.root.exists()]


def require_folders(run: Run) -> None:
    if missing := missing_folders(run.spec):
        raise InputError(f"The source {missing[0]} is not where it was.", code="source_moved", thread_id=run.thread_id)


class RunSources:
    def __init__(self, workspace: Workspace, db: Database, run: Run, options: ProcessOptions, stop: StopSignal) -> None:
        index = Index.open(db, workspace.settings, workspace.progress, run.assignment)
        ocr = Ocr(workspace.settings, workspace.progress, stop, may_ask=not options.is_remote)
        self.library = Library(index, selection_of(run.spec), workspace.settings, run.assignment, options.sources, ocr)
        self._run, self._stop, self._progress = run, stop, workspace.progress
        # A confined run is queued unread, and one that is kept current would never see a change.
        self._reads_folders = not options.is_remote or run.spec.root is not None or run.schedule is not None
        self._is_synced = self._is_prepared = False

    def sync(self) -> None:
        """Index what has changed."""
        if not self._is_synced:
            self._stop.wait_for(lambda: self.library.sync(self._progress, self._reads_folders))
            self._is_synced = True
            self.refuse_as_destination()

    def prepare(self) -> None:
        """Index what has changed, and embed a small folder whole."""
        self.sync()
        if not self._is_prepared:
            collections = [folder.collection for folder in self.library.folders]
            self._stop.wait_for(lambda: self.library.index.prepare(collections))
            self._is_prepared = True

    def refuse_as_destination(self) -> None:
        """Raise if the report would overwrite a source. That choice is dropped, or it would block later commands."""
        out, index = self._run.spec.out, self.library.index
        if out and any(folder.has_indexed(Path(out), index) for folder in self.library.folders):
            Runs(index.db).clear_destination(self._run.thread_id)
            raise InputError(f"{out} is one of the run's sources.", code="bad_destination")
