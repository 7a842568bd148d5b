"""One attempt at a run: from taking its lock to its next resting state."""

from contextlib import suppress
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphDrained

from magallanes.calls.kill_switch import KillSwitch
from magallanes.calls.ledger import Ledger
from magallanes.calls.stop import Stopped, StopSignal
from magallanes.errors import AccessError, ServiceError
from magallanes.graph.context import Context
from magallanes.graph.research import GRAPH_VERSION, compile_graph
from magallanes.graph.section import MOST_STEPS
from magallanes.runs import approval, cancellation, partial, refresh
from magallanes.runs.budget import Budget
from magallanes.runs.equipment import Equipment, Options
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database
from magallanes.storage.runs import DIED, RunRow, Runs, Status
from magallanes.text import Json


class Attempt(Equipment):
    """The caller holds the run's locks on `db`. The labs subclass this to take durability away piece by piece."""

    def __init__(self, workspace: Workspace, db: Database, run: RunRow, options: Options, halt: StopSignal) -> None:
        super().__init__(workspace, db, run, options, halt)
        self.runs = Runs(db)
        self.saver: BaseCheckpointSaver[Any] = db.saver
        self.budget = Budget(self.log, run, self.settings, halt)
        switch = KillSwitch(options.kill, self.log, run.turns) if options.kill else lambda point, call: None
        self.ledger = Ledger(self.log, halt, switch, self.settings.retries, self.budget)
        self.outage = False  # whether it paused for a failure that may pass by itself

    def execute(self) -> None:
        if cancellation.settle(self.log, self.memory):
            return
        with cancellation.watching(self.log, self.halt):
            if not (approval.still_waits(self.log) or self.hand_back()):
                self._work(self._begin())
        cancellation.settle(self.log, self.memory)

    def context(self) -> Context:
        return self.context_on(self.ledger)

    def _work(self, context: Context) -> None:
        """However the research ends, leave the run in the state that says so."""
        try:
            with self.budget.clock():
                self._research(context)
        except (Stopped, GraphDrained):
            self.db.value("SELECT 1")  # raises if the halt was the loss of the connection
            if self.halt.status == "paused":
                partial.deliver(context, self.spec)
            self.runs.move(self.log, cast(Status, self.halt.status), self.halt.drain_reason or "")
        except ServiceError as error:
            self.outage = not isinstance(error, AccessError)
            if any(notes.written for _, notes in context.notebook.sections()):
                partial.deliver(context, self.spec)
            self.runs.move(self.log, "paused", str(error))
        except BaseException as error:
            with suppress(Exception):  # the first error is the one to report
                self.runs.move(self.log, "interrupted", str(error))
            raise

    def _research(self, context: Context) -> None:
        self.halt.wait_for(lambda: refresh.reread_if_asked(context))
        self.prepare_sources()
        refresh.mend(context, self.memory, self._drop_checkpoints)
        refresh.catch_up(context, self._drop_checkpoints)
        if request := self._invoke(context):
            approval.suspend(self.log, request, self.spec.approve_within)
            return
        with self.db.transaction():
            self._drop_checkpoints()  # the notes hold all that a refresh needs
            self.runs.move(self.log, "done")

    def _begin(self) -> Context:
        """Open the attempt with a receipt for the work that it will not pay for again."""
        context, run = self.context(), self.run
        sections = context.notebook.sections()
        sql = "SELECT count(*) AS calls, coalesce(sum(tokens), 0) AS tokens FROM ledger WHERE assignment = %s"
        receipt = {
            "sections": len(sections),
            "kept": sum(notes.written is not None for _, notes in sections),
            **self.db.rows(sql, run.assignment)[0],
            "interrupted": self.log.interrupted(run.attempt),
        }
        with self.db.transaction():
            # Checkpoints of another graph, or from before another thread moved the notes on, would mislead.
            if run.graph_version != GRAPH_VERSION:
                self._drop_checkpoints()
            self.db.execute(
                "UPDATE runs SET graph_version = CASE thread_id WHEN %s THEN %s END WHERE assignment = %s",
                *(run.thread_id, GRAPH_VERSION, run.assignment),
            )
            if run.status == "done":
                self.log.append("fresh", {})  # rework is counted from here: doing a section anew is the point
            if run.status == "running":
                self.runs.move(self.log, "interrupted", DIED)
            self.runs.move(self.log, "running")
            self.log.append(
                "attempt",
                {
                    "thread_id": run.thread_id,
                    "number": run.attempt + 1,
                    "model": self.spec.model,
                    "so_far": {"turns": run.turns, "tokens": run.tokens},
                    "receipt": receipt,
                },
            )
        return context

    def _invoke(self, context: Context) -> Json | None:
        """Run the graph to its end, or to a request for approval, which is returned."""
        config: RunnableConfig = {
            "configurable": {"thread_id": self.run.checkpoint_thread},
            "max_concurrency": self.spec.concurrency,
            "recursion_limit": MOST_STEPS,
        }
        # Input would restart a saved thread from START, and None fails on a thread with no checkpoint.
        start: Any = None if self.saver.get_tuple(config) else {"plan": None}
        graph = compile_graph(self.saver, self.store)
        state = graph.invoke(start, config, context=context, durability="sync", control=self.halt)
        partial.raise_failures(context)
        return next((request.value for request in state.get("__interrupt__", [])), None)

    def _drop_checkpoints(self) -> None:
        self.saver.delete_thread(self.run.checkpoint_thread)
