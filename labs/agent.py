"""The agent with its durability taken away piece by piece, each time in a process of its own.

Only what the agent can recall changes. The event log stays, because it is the witness.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from labs import CORPUS
from labs.harness import open_workspace, spec_for
from magallanes.calls.call import Call
from magallanes.calls.kill_switch import Kill
from magallanes.calls.ledger import Ledger
from magallanes.errors import MagallanesError, ToolError
from magallanes.events import CallEnded, CallFailed, CallStarted, Event
from magallanes.graph.context import Context
from magallanes.graph.model_calls import ModelCalls, PromptBuilder
from magallanes.graph.notes import Notebook
from magallanes.models.base import Model
from magallanes.models.messages import Reply, ToolCall, Turn
from magallanes.plan import SectionPlan
from magallanes.runs.attempt import Attempt
from magallanes.runs.options import ProcessOptions
from magallanes.runs.runner import Runner
from magallanes.settings import load_settings
from magallanes.storage.spec import SpecChanges
from magallanes.text import Json
from magallanes.tools.base import ToolContext
from magallanes.tools.write import Write


class ForgetfulLedger(Ledger):
    def recall(self, call: Call) -> None:
        return None


class NoLedger(Attempt):
    """Checkpoints and notes, but every call that is asked for is made."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.ledger = ForgetfulLedger(self.log, self.stop, self.ledger.retries, self.budget, self.ledger.kill_switch)


class InMemory(NoLedger):
    """Checkpoints and notes die with the process."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.saver, self.store = InMemorySaver(), InMemoryStore()


class HistoryLedger(Ledger):
    """Also keeps every tool call of the run's sections, with its result, as a turn."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger.log, ledger.stop, ledger.retries, ledger.meter, ledger.kill_switch)
        self.turns: list[Turn] = []
        started = {}
        for entry in self.log.entries(Event):
            match entry.event:
                case CallStarted(type="tool", section=str()) as call:
                    started[entry.id] = call
                case CallEnded(call=start, output=output) if start in started:
                    self._keep(started[start].name, started[start].input, output)
                case CallFailed(call=start, error=error) if start in started:
                    self._keep(started[start].name, started[start].input, {"error": error})

    def call(self, call: Call, perform: Callable[[], Json]) -> Json:
        if call.kind != "tool" or not call.section:
            return super().call(call, perform)
        try:
            result = super().call(call, perform)
        except ToolError as error:
            self._keep(call.name, call.input, {"error": str(error)})
            raise
        self._keep(call.name, call.input, result)
        return result

    def _keep(self, name: str, args: Json, result: Json) -> None:
        if "section" in result:
            result = {"accepted": True}  # no model needs its own section back, and it would pad the baseline
        call = ToolCall(name=name, args=args, result=result)
        self.turns.append(Turn(number=len(self.turns), model="", content="", calls=[call]))


class CitingAnything(Write):
    """A model that sees what earlier sections read must be allowed to cite it."""

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook

    def use(self, given: Json, context: ToolContext) -> Json:
        readings = dict.fromkeys(reading for _, notes in self._notebook.sections() for reading in notes.readings)
        return super().use(given, replace(context, notes=context.notes.model_copy(update={"readings": list(readings)})))


class Resending(ModelCalls):
    ledger: HistoryLedger

    def ask(
        self, name: str, build: PromptBuilder, model: Model, section: SectionPlan | None = None, is_turn: bool = True
    ) -> Reply:
        if name != "think":
            return super().ask(name, build, model, section, is_turn)
        prompt = replace(build(self.prompt_tokens), turns=list(self.ledger.turns))
        call = Call("model", name, prompt.logged, model.name, section, model.name, is_turn)
        return Reply(**self.ledger.call(call, lambda: model.reply(prompt).model_dump()))


class FullHistory(Attempt):
    """Every turn is sent the whole history, with no bound, in place of the window."""

    def context(self) -> Context:
        self.ledger = HistoryLedger(self.ledger)
        context = super().context()
        usual, write = context.models, CitingAnything(context.notebook)
        models = Resending(usual.chosen, usual.extractive, self.ledger, usual.prompt_tokens, self.progress)
        return replace(context, models=models, tools=lambda: {**context.tools(), write.name: write})


AGENTS = {"postgres": Attempt, "no-ledger": NoLedger, "in-memory": InMemory, "full-history": FullHistory}


def work(agent: str, thread: str, kill_at: str | None = None) -> None:
    """Research the brief.md of the current folder."""
    settings = load_settings()
    spec = spec_for(Path("brief.md").read_text(encoding="utf-8"), [CORPUS], settings.default_model, Path.cwd())
    with open_workspace(settings, Path.cwd()) as workspace:
        runner = Runner(workspace, ProcessOptions(Kill(int(kill_at)) if kill_at else None), AGENTS[agent])
        run = runner.run(spec, SpecChanges(concurrency=1), thread)
    if run.status != "done":
        raise MagallanesError(f"The run is {run.status}. {run.reason}")


if __name__ == "__main__":
    try:
        work(*sys.argv[1:])
    except MagallanesError as error:
        sys.exit(str(error))
