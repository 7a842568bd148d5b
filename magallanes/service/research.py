"""The operations that set a run to work, here or on the workers."""

from collections.abc import Callable, Sequence
from pathlib import Path

from magallanes.models.langchain_model import LangChainModel
from magallanes.models.prices import require_prices
from magallanes.report import formats
from magallanes.report.answer import Answer
from magallanes.runs import queue
from magallanes.runs.approval import Decision, decide, present
from magallanes.runs.confinement import require_sources_inside, require_started_under
from magallanes.runs.options import ProcessOptions
from magallanes.runs.runner import Runner
from magallanes.service.base import Operations
from magallanes.service.run_requests import (
    ApproveRequest,
    AskRequest,
    Extensions,
    Kill,
    Limits,
    OwnModels,
    RefreshRequest,
    RejectRequest,
    ResumeRequest,
    RetryRequest,
    RunRequest,
    ScheduleRequest,
)
from magallanes.service.runs import RunView, view_of
from magallanes.sources.selection import Named, Selection, own_sources
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Run, Runs
from magallanes.storage.spec import Spec, SpecChanges
from magallanes.tools.custom import Tools, custom_tools


class ResearchOperations(Operations):
    """Those that work in this process return once the run is done, or has stopped for the reason in its view."""

    def run(self, request: RunRequest) -> RunView:
        """Research a brief. The same request continues a run that has stopped."""
        spec, changes = self._spec(request), self._changes_for_run(request)
        runner = Runner(self.workspace, _options(request.sources, request.tools, request.models, request.kill))
        return self._view(runner.run(spec, changes, request.thread_id, request.fresh))

    def resume(self, request: ResumeRequest) -> RunView:
        changes = self._changes_to(request.thread_id, request.limits)
        if request.sources is not None:
            self._check(request.thread_id, require_started_under)
            changes = changes.model_copy(update=self._selection(request.sources).model_dump(exclude={"root"}))
        runner = Runner(self.workspace, _options(request.sources or (), request.tools, request.models, request.kill))
        return self._view(runner.resume(self._thread_id(request.thread_id), changes))

    def refresh(self, request: RefreshRequest) -> RunView:
        """Bring a report up to date with its sources, the web included."""
        runner = Runner(self.workspace, ProcessOptions(request.kill))
        changes = self._changes_to(request.thread_id, request.limits)
        return self._view(runner.refresh(self._thread_id(request.thread_id), changes))

    def keep_current(self, request: ScheduleRequest) -> RunView:
        """Have the workers refresh a report now and then at intervals, or no more. A stopped run is queued for them."""
        from magallanes.runs import schedule, submission

        thread_id = self._thread_id(request.thread_id)
        changes = self._changes_to(thread_id, request.limits)
        if request.every is None:
            with self.workspace.connect() as db, db.transaction():
                queue.end_schedule(db, thread_id)
                Runs(db).amend(thread_id, changes)
                return view_of(self._run(db, thread_id), db)
        run = schedule.start(self.workspace, thread_id, request.every, changes, request.kill)
        if run.status in ("paused", "dead"):
            run = submission.retry(self.workspace, thread_id, SpecChanges())
        return RunView.of(run)

    def approve(self, request: ApproveRequest) -> RunView:
        """Approve what a run waits with, and continue it. A run of the workers is queued for them."""
        changes = self._changes_to(request.thread_id, request.limits)
        if request.plan is not None:
            self._check(request.thread_id, require_sources_inside)
        return self._decide(request.thread_id, Decision(plan=request.plan), changes, request.extensions)

    def reject(self, request: RejectRequest) -> RunView:
        """Send back what a run waits with. It redoes what the feedback touches, and waits again."""
        self._check(request.thread_id, require_sources_inside)
        return self._decide(request.thread_id, Decision(feedback=request.feedback), SpecChanges(), request.extensions)

    def ask(self, request: AskRequest) -> Answer:
        """Answer a question about a finished report."""
        from magallanes.runs.conversation import converse

        self._check(request.thread_id, require_sources_inside)
        changes = self._changes_to(request.thread_id, request.limits)
        options = _options(request.extensions.sources, request.extensions.tools, request.extensions.models)
        thread_id = self._thread_id(request.thread_id)
        return converse(self.workspace, thread_id, request.question, changes, options)

    def submit(self, request: RunRequest) -> RunView:
        """Index a run's folders, and queue it for the workers."""
        from magallanes.runs import submission  # runs in this process skip importing Procrastinate

        spec, changes = self._spec(request), self._changes_for_run(request)
        return self._view(
            submission.submit(self.workspace, spec, changes, request.thread_id, request.fresh, request.kill)
        )

    def retry(self, request: RetryRequest) -> RunView:
        """Queue a dead, paused or interrupted run."""
        from magallanes.runs import submission

        thread_id = self._thread_id(request.thread_id)
        changes = self._changes_to(request.thread_id, request.limits)
        return self._view(submission.retry(self.workspace, thread_id, changes))

    def work(self, until_empty: bool, rested: Callable[[RunView], None]) -> None:
        """Execute every owner's queued runs until the service is stopped. `rested` gets each that comes to rest."""
        from magallanes.runs.worker import Worker

        Worker(self.workspace, lambda run: rested(RunView.of(run))).work(until_empty)

    def _decide(self, name: str, decision: Decision, changes: SpecChanges, extensions: Extensions) -> RunView:
        runner = Runner(self.workspace, _options(extensions.sources, extensions.tools, extensions.models))
        if self.workspace.root:  # a confined caller waits for an answer, so the work goes to the workers
            changes = changes.model_copy(update={"queued": True})
        with self.workspace.connect() as db:
            run = self._run(db, name)
            require_prices(run.spec.models, self.workspace.settings, changes.max_cost)
            run = decide(db, run.thread_id, decision, changes, self.workspace.progress)
        is_left = changes.queued or run.spec.queued or run.status == "waiting"
        return self._view(run if is_left else runner.resume(run.thread_id, changes))

    def _check(self, thread_id: str, require: Callable[[Run, Path | None], None]) -> None:
        """Hold a run against a rule of confinement, if this service is confined."""
        if self.workspace.root:
            with self.workspace.connect() as db:
                require(self._run(db, thread_id), self.workspace.root)

    def _selection(self, sources: Sequence[Named]) -> Selection:
        return Selection.parse(sources, self.workspace.folder, self.workspace.root)

    def _spec(self, request: RunRequest) -> Spec:
        selection = self._selection(request.sources)
        model = request.model or self.workspace.settings.default_model
        directory = str(self.workspace.folder.resolve())
        asked = request.model_dump(include={"brief", "fast_model", "depth", "words"})
        return Spec(**asked, model=model, directory=directory, **dict(selection))

    def _changes_for_run(self, request: RunRequest) -> SpecChanges:
        """A run that is continued keeps its approval, its fast model and no memory, also if they are not repeated."""
        memory = None if request.memory else False
        choices = {"approve": request.approve, "fast_model": request.fast_model, "memory": memory}
        return self._changes(request.limits, request.brief).model_copy(update=choices)

    def _changes_to(self, thread_id: str, limits: Limits) -> SpecChanges:
        if limits.out:
            self._check(thread_id, require_started_under)
        return self._changes(limits)

    def _changes(self, limits: Limits, brief: str = "") -> SpecChanges:
        out = self.workspace.destination(limits.out, formats.SUFFIXES) if limits.out else None
        if out:
            formats.rehearse(out, brief)
        return SpecChanges(out=str(out) if out else None, **limits.model_dump(exclude={"out"}))

    def _view(self, run: Run) -> RunView:
        if run.status != "waiting":
            return RunView.of(run)
        with self.workspace.connect() as db:
            present(EventLog(db, run.thread_id, run.assignment), self.workspace.progress)
            return view_of(run, db)


def _options(sources: Sequence[Named], tools: Tools, models: OwnModels, kill: Kill | None = None) -> ProcessOptions:
    own_models = {model.name: model for model in map(LangChainModel, models)}
    return ProcessOptions(kill, own_sources(sources), custom_tools(tools), own_models)
