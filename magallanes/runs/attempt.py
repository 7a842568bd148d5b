"""One attempt at a run: from taking its lock to its next resting state."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from magallanes.calls.kill_switch import KillSwitch
from magallanes.calls.ledger import Ledger
from magallanes.calls.stop import Stopped, StopSignal
from magallanes.errors import InputError, MagallanesError, ServiceError
from magallanes.events import AttemptStarted, FreshStart, Receipt, Totals
from magallanes.graph.assembly import report_so_far
from magallanes.graph.context import Context
from magallanes.graph.notes import Notebook, notes_namespace
from magallanes.graph.refresh import has_seen_these_sources, is_refresh_requested, lacks_what_may_be_back
from magallanes.graph.state import GRAPH_VERSION
from magallanes.graph.unread import all_unread, tell_of_unread
from magallanes.models.bounds import UNKNOWN_MODEL
from magallanes.runs import approval, cancellation, publishing, report_file
from magallanes.runs.budget import Budget
from magallanes.runs.calling_off import delete_unwanted_responses, tell_of_undeleted_responses
from magallanes.runs.options import ProcessOptions
from magallanes.runs.sources import RunSources
from magallanes.runs.wiring import build_context, start_relay
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.inbox import Inbox
from magallanes.storage.runs import Run, Runs


class Attempt:
    """The caller holds the run's locks on `db`. The labs subclass this to take durability away piece by piece."""

    def __init__(self, workspace: Workspace, db: Database, run: Run, options: ProcessOptions, stop: StopSignal) -> None:
        self.workspace, self.db, self.run, self.options, self.stop = workspace, db, run, options, stop
        self.runs, self.progress = Runs(db), workspace.progress
        self.log = EventLog(db, run.thread_id, run.assignment, self.progress)
        self.sources = RunSources(workspace, db, run, options, stop)
        self.budget = Budget(self.log, run, workspace.settings, stop)
        kill_switch = KillSwitch(options.kill, self.log, run.turns) if options.kill else None
        self.ledger = Ledger(self.log, stop, workspace.settings.retries, self.budget, kill_switch)
        self.saver: BaseCheckpointSaver[Any] = db.saver
        self.store: BaseStore = db.store

    def execute(self) -> None:
        if cancellation.carry_out(self.log, self.workspace):
            return
        with cancellation.watching(self.log, self.stop):
            if not (approval.still_waits(self.log) or self.hand_back()):
                with self.ledger.paid.through(start_relay(self.workspace, self.run.spec)):
                    context = self.context()  # while the relay starts
                    self._begin(context)
                    self._work(context)
        cancellation.carry_out(self.log, self.workspace)

    def context(self) -> Context:
        notebook = Notebook(self.store, notes_namespace(self.run.assignment))
        return build_context(self.workspace, self.run, self.options, self.sources, self.ledger, notebook)

    def hand_back(self) -> bool:
        """Write a finished run's report again, unless it is out of date. Returns whether it did."""
        report = publishing.latest(self.db, self.run.thread_id) if self.run.status == "done" else None
        if report is None:
            return False
        context = self.context()
        if not self._is_up_to_date(context):
            return False
        is_scheduled, out = self.options.is_scheduled, self.run.spec.out
        self.progress.notice("Nothing changed in its sources, so this finished run needs no new calls.")
        if self.run.spec.urls or self.run.spec.services:
            self.progress.notice("The web is as the run last read it.", "web_not_reread", thread_id=self.run.thread_id)
        # A file that cannot be read may have come or gone, which changes no claim.
        unread = all_unread(context) if context.library.folders else report.unread
        if unread != report.unread:
            context.publish(report.model_copy(update={"unread": unread}))
        elif not is_scheduled or (out and Path(out).parent.is_dir()):
            report_file.write(self.log, self.run.spec, report, self.progress)
        tell_of_unread(context, unread)
        return True

    def _is_up_to_date(self, context: Context) -> bool:
        """Whether the report still follows its sources. Of the web, only what was down is asked for unbidden."""
        if is_refresh_requested(context) or lacks_what_may_be_back(context):
            return False
        if not context.library.folders:
            return True
        try:
            self.sources.sync()
        except Stopped:
            return False  # the attempt records the stop
        return has_seen_these_sources(context)

    def _begin(self, context: Context) -> None:
        """Open the attempt with a receipt for the work that it will not pay for again."""
        run, sections, saved = self.run, context.notebook.sections(), self.ledger.results.saved()
        started = AttemptStarted(
            thread_id=run.thread_id,
            number=context.attempt,
            model=run.spec.model,
            so_far=Totals(turns=run.turns, tokens=run.tokens),
            receipt=Receipt(
                sections=len(sections),
                kept=sum(notes.written is not None for _, notes in sections),
                calls=saved.calls,
                tokens=saved.tokens,
                interrupted=self.log.count_interrupted(run.attempt),
                recovered=Inbox(self.db).count_recoverable(run.assignment),
            ),
        )
        with self.db.transaction():
            # Checkpoints of another graph, or from before another thread moved the notes on, would mislead.
            if run.graph_version != GRAPH_VERSION:
                self.saver.delete_thread(run.global_id)
            self.runs.set_graph_version(run, GRAPH_VERSION)
            if run.status == "done":
                self.log.append(FreshStart())
            if run.status == "running":
                self.runs.note_death(self.log)
            self.runs.move(self.log, "running")
            self.log.append(started)
        for model in context.models.models.unknown:
            self.progress.notice(
                f"The context window of {model} is unknown, so prompts stay under {UNKNOWN_MODEL:,} tokens. "
                "If it takes more, set MAGALLANES_PROMPT_TOKENS to about half of its window."
            )

    def _work(self, context: Context) -> None:
        """Research, and however that ends, leave the run in the state that says so."""
        try:
            with self.budget.clock():
                self._research(context)
        except Stopped:
            self.db.check()  # the cause may have been the loss of the connection
            cause = self.stop.cause
            assert cause
            if cause.status == "paused":
                self._publish_partial(context)
            self.runs.move(self.log, cause.status, cause.reason, cause.code)
        except ServiceError as error:
            if any(notes.written and notes.readings for _, notes in context.notebook.sections()):
                self._publish_partial(context)
            self.runs.move(self.log, "paused", str(error), error.code)
        except InputError as error:  # nothing cut the run short: it waits for a person to mend something
            self.runs.move(self.log, "paused", str(error), "bad_input")
            raise
        except BaseException as error:
            with suppress(Exception):  # the first error is the one to report
                self.runs.move(self.log, "interrupted", str(error), "failed")
            raise

    def _research(self, context: Context) -> None:
        """Go through the graph, and once more if guidance came too late for it."""
        from magallanes.graph.research import advance  # LangGraph's engine loads while the relay starts

        if self.run.attempt == 0:  # a fresh start leaves its predecessor's responses unwanted
            self.stop.wait_for(lambda: delete_unwanted_responses(self.db, self.workspace))
            if self.log.events(FreshStart):
                tell_of_undeleted_responses(self.db, self.workspace)
        while True:
            request = advance(context, self.saver, self.store, self.run.global_id, self.run.spec.concurrency)
            if request:
                approval.ask(self.log, request["stage"], request["text"], self.run.spec.approve_within)
                return
            with self.db.transaction():
                self.saver.delete_thread(self.run.global_id)  # the notes hold all that a refresh needs
                self.runs.hold_state(self.run.thread_id)
                if not context.new_guidance():
                    Inbox(self.db).delete_of_run(self.run.thread_id)  # replies that a changed run never asked for
                    self.runs.move(self.log, "done")
                    return

    def _publish_partial(self, context: Context) -> None:
        """Publish the report as it stands. It never replaces a whole one, nor gets round an approval."""
        earlier = publishing.latest(self.db, self.run.thread_id)
        if context.approve == "report" or (earlier and not earlier.partial) or not context.notebook.find_plan():
            return
        try:
            context.publish(report_so_far(context).model_copy(update={"partial": True}))
        except MagallanesError as error:  # the pause is still the thing to record
            self.progress.notice(str(error), error.code, **error.details)
