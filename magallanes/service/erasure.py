"""Forgetting for good, and pruning what is old."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from magallanes.errors import ServiceError
from magallanes.runs.calling_off import calling_off
from magallanes.runs.forget import Erased, Eraser
from magallanes.runs.prune import Pruned, prune
from magallanes.service.base import Operations, Request
from magallanes.storage.database import Database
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


class ErasureOperations(Operations):
    def preview(self, request: ForgetRequest) -> Erased:
        """What `forget` would erase."""
        with self.workspace.connect() as db:
            return _erase(Eraser(db, self.workspace.settings, dry_run=True), request)

    def forget(self, request: ForgetRequest) -> Forgotten:
        """Erase something with all that was derived from it, and then have Langfuse delete its traces."""
        with self.workspace.connect() as db:
            with calling_off(db, self.workspace):
                erased = _erase(Eraser(db, self.workspace.settings), request)
            return self._with_traces_deleted(db, erased)

    def finish_forgetting(self) -> Forgotten:
        """Have Langfuse and the model's provider delete what earlier erasures left waiting."""
        with self.workspace.connect() as db, calling_off(db, self.workspace):
            return self._with_traces_deleted(db, Erased())

    def prune(self, request: PruneRequest) -> Pruned:
        """Remove old runs and expired memory."""
        with self.workspace.connect() as db, nullcontext() if request.dry_run else calling_off(db, self.workspace):
            return prune(db, request.older_than, request.dry_run)

    def _with_traces_deleted(self, db: Database, erased: Erased) -> Forgotten:
        try:
            deleted = deletion.deliver(db, self.workspace.settings)
        except ServiceError as error:
            deleted = 0
            self.workspace.progress.notice(db.mask(str(error)))
        return Forgotten(erased, deleted, deletion.waiting(db))


def _erase(eraser: Eraser, request: ForgetRequest) -> Erased:
    match request.what:
        case "user":
            return eraser.user()
        case "run":
            return eraser.run(request.id)
        case "record":
            return eraser.record(request.id)
