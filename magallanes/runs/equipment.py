"""What a run works with in this process: its sources, memory, models and tools."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from langgraph.store.base import BaseStore

from magallanes.calls.kill_switch import Kill
from magallanes.calls.ledger import Ledger
from magallanes.calls.stop import Stopped, StopSignal
from magallanes.errors import InputError
from magallanes.graph.context import Context
from magallanes.graph.notes import Notebook
from magallanes.memory.memory import Memory
from magallanes.memory.scoring import Weights
from magallanes.models.base import Model
from magallanes.models.extractive.model import ExtractiveModel
from magallanes.report.model import Report
from magallanes.runs import publishing, refresh
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.search.index import Index
from magallanes.settings import EXTRACTIVE
from magallanes.sources.library import Library
from magallanes.sources.source import Source
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import RunRow
from magallanes.text import clean
from magallanes.tools.base import Tool
from magallanes.tools.calculator import calculator
from magallanes.tools.memory import memory_tools
from magallanes.tools.research import buscar, leer
from magallanes.tools.write import escribir_seccion

_TOOLS = {tool.name: Tool(tool) for tool in (buscar, leer, escribir_seccion, calculator)}


@dataclass
class Options:
    """What holds for this process only, and is not stored with the run."""

    kill: Kill | None = None
    own_sources: dict[str, Source] = field(default_factory=dict)
    tools: Callable[[], dict[str, Tool]] = dict  # the caller's own, which win over those of the same name
    remote: bool = False  # the spec's paths are another machine's, and may mean nothing or something else here


class Equipment:
    def __init__(self, workspace: Workspace, db: Database, run: RunRow, options: Options, halt: StopSignal) -> None:
        self.settings, self.progress = workspace.settings, workspace.progress
        self.db, self.run, self.spec, self.options, self.halt = db, run, Spec(**run.spec), options, halt
        self.log = EventLog(db, run.thread_id, run.assignment, self.progress)
        self.store: BaseStore = db.store
        index = Index.open(db, self.settings, self.progress, run.assignment)
        self.library = Library(index, self.spec, self.settings, run.assignment, options.own_sources)
        self.memory = Memory(db, index, weights=Weights.of(self.settings))
        self._synced = False

    def context_on(self, ledger: Ledger) -> Context:
        extractive = Model(EXTRACTIVE, ExtractiveModel(ranker=self.library.index.ranker))
        model = extractive
        if self.spec.model != EXTRACTIVE:
            from magallanes.models.chat_completions import OpenAIModel  # a second of imports that keyless runs skip

            model = OpenAIModel(self.spec.model, self.settings)
        memory = self.memory if self.spec.memory and self.memory.enabled else None
        tools = _TOOLS | (memory_tools(memory, self.run.assignment, self.run.thread_id) if memory else {})
        return Context(
            brief=self.spec.brief,
            attempt=self.run.attempt + 1,
            model=model,
            extractive=extractive,
            tools=lambda: tools | self.options.tools(),
            library=self.library,
            notebook=Notebook(self.store, self.run.assignment),
            ledger=ledger,
            publish=self._release,
            prompt_tokens=self.settings.prompt_tokens,
            section_turns=self.settings.section_turns,
            memory=memory,
            approve=self.spec.approve,
        )

    def prepare_sources(self) -> None:
        """Index what has changed, and embed a small folder whole."""
        self._sync()
        self.halt.wait_for(lambda: self.library.index.prepare([it.collection for it in self.library.folders]))

    def hand_back(self) -> bool:
        """Write a finished run's report again, unless it is out of date."""
        if self.run.status == "done" and (report := publishing.latest(self.db, self.run.thread_id)) and self._current():
            self.progress.notice("This run is finished, so its report needs no new calls.")
            publishing.publish(self.log, self.spec, report)
            return True
        return False

    def _current(self) -> bool:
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
        except Stopped:
            return False  # the attempt records the stop
        return refresh.is_current(self.log, self.library)

    def _sync(self) -> None:
        if not self._synced:
            self.halt.wait_for(lambda: self.library.sync(self.progress, read_folders=not self.options.remote))
            self._synced = True
            self._spare_sources()

    def _release(self, report: Report) -> None:
        self._spare_sources()  # a run may pause, and publish what it has, before it has looked at its sources
        publishing.release(self.log, self.spec, report, self.options.remote)

    def _spare_sources(self) -> None:
        if self.spec.out and self._is_source(Path(self.spec.out)):
            sql = "UPDATE runs SET spec = (spec::jsonb - 'out')::json WHERE thread_id = %s"
            self.db.execute(sql, self.run.thread_id)  # or every later command would be refused too
            raise InputError(f"{self.spec.out} is one of the run's sources. Choose another --out.")

    def _is_source(self, file: Path) -> bool:
        sql = "SELECT 1 FROM files WHERE collection = %s AND path = %s AND doc <> ''"
        inside = [it for it in self.library.folders if file.is_relative_to(it.root)]
        return any(self.db.value(sql, it.collection, clean(str(file.relative_to(it.root)))) for it in inside)
