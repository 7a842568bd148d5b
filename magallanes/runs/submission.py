"""Puts runs on the queue, for the first time or again."""

import shlex
from pathlib import Path
from typing import Any

from magallanes.errors import InputError
from magallanes.models.prices import require_price
from magallanes.runs import cancellation, publishing, queue
from magallanes.runs.attempt import Attempt, Options
from magallanes.runs.killing import Kill
from magallanes.runs.runner import Runner
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.sources.library import Library
from magallanes.storage.runs import RunRow, Runs, lock_name

_PATIENCE = 2  # seconds; a worker may still be letting go of the run


def submit(
    workspace: Workspace,
    spec: Spec,
    thread_id: str | None = None,
    fresh: bool = False,
    kill: Kill | None = None,
    **changes: Any,
) -> RunRow:
    """Index the sources here, where the files are, and leave the rest to a worker."""
    if out := changes.get("out"):
        Path(out).parent.mkdir(parents=True, exist_ok=True)  # a worker creates no folders
    with workspace.connect() as db:
        queue.install(db)
        assignment = spec.model_copy(update={"brief": db.mask(spec.brief)}).assignment(db.owner)
        index = Index.open(db, workspace.settings, workspace.progress)
        library = Library(index, spec, workspace.settings, assignment)
        if library.folders:
            library.sync(workspace.progress)
            index.prepare([folder.collection for folder in library.folders])

    class Submission(Attempt):
        def execute(self) -> None:
            if cancellation.settle(self.log, self.memory):
                raise InputError(f"Run {self.run.thread_id} was cancelled. Submit it with --fresh to start over.")
            run, self._synced = self.run, True
            if run.status == "done" and (report := publishing.latest(self.db, run.thread_id)) and self._up_to_date():
                publishing.publish(self.log, self.spec, report)
            elif run.status != "waiting":
                self.db.execute("UPDATE runs SET failures = 0 WHERE thread_id = %s", run.thread_id)
                queue.enqueue(self.db, run.thread_id, kill=kill)

    return Runner(workspace, Options(), Submission).run(spec, thread_id, fresh, **changes)


def retry(workspace: Workspace, thread_id: str, **changes: Any) -> RunRow:
    """Queue a run that has stopped, with its count of failures back at zero."""
    with workspace.connect() as db:
        runs = Runs(db)
        thread_id = runs.get(thread_id).thread_id
        queue.install(db)
        with db.exclusive(lock_name(thread_id), _PATIENCE), db.transaction():
            run = runs.get(thread_id)
            if run.status in ("waiting", "done", "cancelled"):
                raise InputError(
                    f"Run {thread_id} is {run.status}, so there is nothing to retry. "
                    f"See: magallanes status {shlex.quote(thread_id)}"
                )
            if changes.get("max_cost") is not None:
                require_price(run.spec["model"], workspace.settings)
            runs.set_spec(thread_id, run.spec | {name: value for name, value in changes.items() if value is not None})
            db.execute("UPDATE runs SET failures = 0 WHERE thread_id = %s", thread_id)
            queue.enqueue(db, thread_id)
            return runs.get(thread_id)
