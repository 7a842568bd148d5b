"""Forgetting for good, and pruning what is old."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from magallanes.errors import ServiceError
from magallanes.runs.calling_off import calling_off, delete_unwanted_responses, tell_of_undeleted_responses
from magallanes.runs.forget import Erased, Eraser
from magallanes.runs.prune import Pruned, prune
from magallanes.service.base import Operations, Request
from magallanes.storage.database import Database
from magallanes.storage.stored_responses import StoredResponses
from magallanes.tracing import deletion


class ForgetRequest(Request):
    what: Literal["user", "run", "record"]  # the user is the service's owner
    id: str = ""  # of the run or the record


class PruneRequest(Request):
    older_than: timedelta  # since a run was done or cancelled
    dry_run: bool = False


@dataclass(frozen=True)
class Forgotten:
    erased: Erased
    traces_deleted: int
    traces_waiting: int  # Langfuse has yet to be asked to delete these
    responses_waiting: int = 0  # and the model's provider these


class ErasureOperations(Operations):
    def preview(self, request: ForgetRequest) -> Erased:
        """What `forget` would erase."""
        with self.workspace.connect() as db:
            return self._erase(db, request, dry_run=True)

    def forget(self, request: ForgetRequest) -> Forgotten:
        """Erase something with all that was derived from it, and then have Langfuse delete its traces."""
        with self.workspace.connect() as db:
            with calling_off(db, self.workspace):
                erased = self._erase(db, request)
            self.workspace.note_ids(db)
            return self._with_traces_deleted(db, erased)

    def finish_forgetting(self) -> Forgotten:
        """Have Langfuse and the model's provider delete what earlier erasures left waiting."""
        with self.workspace.connect() as db:
            delete_unwanted_responses(db, self.workspace)
            return self._with_traces_deleted(db, Erased())

    def prune(self, request: PruneRequest) -> Pruned:
        """Remove old runs and expired memory."""
        with self.workspace.connect() as db:
            if request.dry_run:
                return prune(db, request.older_than, self.workspace.progress, dry_run=True)
            with calling_off(db, self.workspace):
                pruned = prune(db, request.older_than, self.workspace.progress)
            self.workspace.note_ids(db)
            tell_of_undeleted_responses(db, self.workspace)
            return pruned

    def _with_traces_deleted(self, db: Database, erased: Erased) -> Forgotten:
        try:
            deleted = deletion.deliver(db, self.workspace.settings)
        except ServiceError as error:
            deleted = 0
            self.workspace.progress.notice(db.mask(str(error)))
        return Forgotten(erased, deleted, deletion.waiting(db), len(StoredResponses(db).unwanted()))

    def _erase(self, db: Database, request: ForgetRequest, dry_run: bool = False) -> Erased:
        eraser = Eraser(db, self.workspace.settings, dry_run=dry_run)
        match request.what:
            case "user":
                return eraser.user()
            case "run":
                return eraser.run(self._match(db, request.id).exactly().thread_id)
            case "record":
                return eraser.record(request.id)
