"""One attempt at a run: from taking its lock to its next resting state."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained

from magallanes.errors import AccessError, ServiceError
from magallanes.graph.context import Context
from magallanes.graph.notes import Notebook
from magallanes.graph.research import GRAPH_VERSION, compile_graph
from magallanes.halt import Halt, Halted
from magallanes.memory.memory import Memory
from magallanes.memory.weights import Weights
from magallanes.models.extractive import ExtractiveModel
from magallanes.models.model import Model
from magallanes.report.model import Report
from magallanes.runs import approval, cancellation, partial, publishing, refresh
from magallanes.runs.budget import Budget
from magallanes.runs.killing import Kill, KillSwitch
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.settings import EXTRACTIVE
from magallanes.sources.library import Library
from magallanes.sources.source import Source
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.lease import lease
from magallanes.storage.ledger import Call, Ledger, Point
from magallanes.storage.runs import DIED, RunRow, Runs, Status
from magallanes.text import Json
from magallanes.tools.calculator import calculator
from magallanes.tools.desk import Tool
from magallanes.tools.memory import memory_tools
from magallanes.tools.research import buscar, leer
from magallanes.tools.writing import escribir_seccion

_STEPS = 100_000  # turn limits end a run long before LangGraph's own limit
_TOOLS = {tool.name: Tool(tool) for tool in (buscar, leer, escribir_seccion, calculator)}


@dataclass
class Options:
    """What holds for this process only, and is not stored with the run."""

    kill: Kill | None = None
    own_sources: dict[str, Source] = field(default_factory=dict)
    tools: Callable[[], dict[str, Tool]] = dict  # the caller's own, which win over those of the same name


class Attempt:
    """The caller holds the run's locks on `db`. The labs subclass this to take durability away piece by piece."""

    def __init__(self, workspace: Workspace, db: Database, run: RunRow, options: Options, halt: Halt) -> None:
        self.settings, self.progress = workspace.settings, workspace.progress
        self.db, self.run, self.halt = db, run, halt
        self.runs, self.spec = Runs(db), Spec(**run.spec)
        self.log = EventLog(db, run.thread_id, run.assignment, self.progress)
        self.library = Library(
            Index.open(db, self.settings, self.progress, run.assignment),
            self.spec,
            self.settings,
            run.assignment,
            options.own_sources,
        )
        self.saver, self.store = cast(Any, db.saver), cast(Any, db.store)
        self.budget = Budget(self.log, run, self.settings, halt)
        self.ledger = Ledger(self.log, halt, self._watch, self.settings.retries, self.budget)
        self._own_tools = options.tools
        self.memory = Memory(db, self.library.index, weights=Weights.of(self.settings))
        self.outage = False  # whether it paused for a failure that may pass by itself
        self._synced = False
        self._switch = KillSwitch(options.kill, self.log, run.turns) if options.kill else None

    def execute(self) -> None:
        if not cancellation.settle(self.log, self.memory):
            self._work()
            cancellation.settle(self.log, self.memory)

    def _work(self) -> None:
        if approval.still_waits(self.log):
            return
        with lease(self.db, self.settings.lease, self._beat, self._connection_lost):
            if self.run.status == "done" and (report := publishing.latest(self.db, self.run.thread_id)):
                if self._up_to_date():
                    self.progress.notice("This run is finished, so its report needs no new calls.")
                    publishing.publish(self.log, self.spec, report)
                    return
                self.log.append("fresh", {})  # rework is counted from here: doing a section anew is the point
            context = self._begin()
            try:
                with self.budget.clock():
                    self.halt.wait_for(lambda: refresh.reread_if_asked(context))
                    self._sync()
                    folders = [folder.collection for folder in self.library.folders]
                    self.halt.wait_for(lambda: self.library.index.prepare(folders))
                    refresh.mend(context, self.memory, self._drop_checkpoints)
                    refresh.catch_up(context, self._drop_checkpoints)
                    request = self._invoke(context)
                    if request:
                        approval.suspend(self.log, request, self.spec.approve_within)
                        return
                    with self.db.transaction():
                        self._drop_checkpoints()  # the notes hold all that a refresh needs
                        self.runs.move(self.log, "done")
            except (Halted, GraphDrained):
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

    def context(self) -> Context:
        extractive = Model(EXTRACTIVE, ExtractiveModel(ranker=self.library.index.ranker))
        model = extractive
        if self.spec.model != EXTRACTIVE:
            from magallanes.models.openai import OpenAIModel  # a second of imports that keyless runs skip

            model = OpenAIModel(self.spec.model, self.settings)
        memory = self.memory if self.spec.memory and self.memory.enabled else None
        tools = _TOOLS | (memory_tools(memory, self.run.assignment, self.run.thread_id) if memory else {})
        return Context(
            brief=self.spec.brief,
            attempt=self.run.attempt + 1,
            model=model,
            extractive=extractive,
            tools=lambda: tools | self._own_tools(),
            library=self.library,
            notebook=Notebook(self.store, self.run.assignment),
            ledger=self.ledger,
            publish=self._publish,
            prompt_tokens=self.settings.prompt_tokens,
            section_turns=self.settings.section_turns,
            memory=memory,
            approve=self.spec.approve,
        )

    def _up_to_date(self) -> bool:
        """Local sources are always looked at again, and the web only on request."""
        notebook = Notebook(self.store, self.run.assignment)
        baseline = notebook.baseline(self.spec)
        if (baseline and baseline.reread) or refresh.tainted(notebook, self.memory):
            return False
        if not self.library.folders:
            self.progress.notice(f"To read the web again: magallanes refresh {shlex.quote(self.run.thread_id)}")
            return True
        try:
            self._sync()
        except Halted:
            return False  # the attempt records the stop
        return refresh.is_current(self.log, self.library)

    def _drop_checkpoints(self) -> None:
        self.saver.delete_thread(self.run.checkpoint_thread)

    def _sync(self) -> None:
        if not self._synced:
            self.halt.wait_for(lambda: self.library.sync(self.progress))
            self._synced = True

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
                self.saver.delete_thread(run.checkpoint_thread)
            self.db.execute(
                "UPDATE runs SET graph_version = CASE thread_id WHEN %s THEN %s END WHERE assignment = %s",
                *(run.thread_id, GRAPH_VERSION, run.assignment),
            )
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
            "recursion_limit": _STEPS,
        }
        # Input would restart a saved thread from START, and None fails on a thread with no checkpoint.
        start: Any = None if self.saver.get_tuple(config) else {"plan": None}
        graph = compile_graph(self.saver, self.store)
        state = graph.invoke(start, config, context=context, durability="sync", control=self.halt)
        partial.raise_failures(context)
        return next((request.value for request in state.get("__interrupt__", [])), None)

    def _watch(self, point: Point, call: Call) -> None:
        if self._switch:
            self._switch(point, call)

    def _publish(self, report: Report) -> None:
        partial.discard(self.log)
        if earlier := publishing.latest(self.db, self.run.thread_id):
            self._show_changes(earlier, report)
        publishing.keep(self.log, report)
        publishing.publish(self.log, self.spec, report)

    def _show_changes(self, earlier: Report, report: Report) -> None:
        for line in refresh.changed_claims(earlier, report) or ["No claim changed."]:
            self.progress.notice(line)
        if earlier != report:
            thread = self.run.thread_id
            version = self.db.value("SELECT max(version) FROM reports WHERE thread_id = %s", thread)
            command = f"magallanes export {shlex.quote(thread)} --version {version} --out FILE"
            self.progress.notice(f"The earlier report is kept: {command}")

    def _beat(self) -> None:
        cancellation.watch(self.log, self.halt)

    def _connection_lost(self) -> None:
        self.halt.request("interrupted", "The connection to the database was lost.", grace=0)
