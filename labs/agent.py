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
from pydantic import BaseModel, Field

from labs import CORPUS
from labs.harness import open_workspace, spec_for
from magallanes.calls.call import Call
from magallanes.calls.kill_switch import Kill
from magallanes.calls.ledger import Ledger
from magallanes.errors import MagallanesError
from magallanes.events import CallEnded, CallStarted, Event
from magallanes.graph.context import Context
from magallanes.graph.model_calls import ModelCalls, PromptBuilder
from magallanes.models.base import Model
from magallanes.models.messages import Reply
from magallanes.plan import SectionPlan
from magallanes.runs.attempt import Attempt
from magallanes.runs.options import ProcessOptions
from magallanes.runs.runner import Runner
from magallanes.settings import load_settings
from magallanes.storage.spec import SpecChanges
from magallanes.text import Json
from magallanes.tools.catalogue import built_in_tools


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


class MadeCall(BaseModel):
    section: str = Field(exclude=True)
    name: str
    args: Json
    result: Json


class HistoryLedger(Ledger):
    """Also keeps every tool call of the run's sections, with its result."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger.log, ledger.stop, ledger.retries, ledger.meter, ledger.kill_switch)
        self.made: list[MadeCall] = []
        started = {}
        for entry in self.log.entries(Event):
            match entry.event:
                case CallStarted(type="tool", section=str()) as call:
                    started[entry.id] = call
                case CallEnded(call=start, output=output) if start in started:
                    self._keep(started[start], output)

    def call(self, call: Call, perform: Callable[[], Json]) -> Json:
        result = super().call(call, perform)
        if call.kind == "tool" and call.section:
            self._keep(call.started(), result)
        return result

    def _keep(self, call: CallStarted, result: Json) -> None:
        shown = built_in_tools()[call.name].shown(result)  # more than a model is shown would pad the baseline
        self.made.append(MadeCall(section=str(call.section), name=call.name, args=call.input, result=shown))


class Resending(ModelCalls):
    ledger: HistoryLedger

    def ask(
        self,
        name: str,
        build: PromptBuilder,
        model: Model,
        section: SectionPlan | None = None,
        is_turn: bool = True,
        turn_id: str | None = None,
    ) -> Reply:
        if name != "think":
            return super().ask(name, build, model, section, is_turn, turn_id)
        own = build(self.prompt_tokens)
        history = [made.model_dump() for made in self.ledger.made if made.section != (section and section.id)]
        prompt = replace(own, task={"earlier_sections": history} | own.task)
        call = Call("model", name, prompt.logged, model.name, section, model.name, is_turn)
        return Reply(**self.ledger.call(call, lambda: model.reply(prompt).model_dump()))


class FullHistory(Attempt):
    """Every turn is sent the whole history, with no bound, beside its own section's transcript."""

    def context(self) -> Context:
        self.ledger = HistoryLedger(self.ledger)
        context = super().context()
        models = Resending(context.models.models, self.ledger, self.progress)
        return replace(context, models=models)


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
