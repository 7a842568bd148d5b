"""The agent with its durability taken away piece by piece, each time in a process of its own.

Only what the agent can recall changes. The event log stays, because it is the witness.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from labs import CORPUS
from magallanes.calls.kill_switch import Kill
from magallanes.calls.ledger import Call, Ledger
from magallanes.errors import MagallanesError, ToolError
from magallanes.graph.context import Context
from magallanes.graph.noting import WRITE
from magallanes.models.base import Model
from magallanes.runs.attempt import Attempt
from magallanes.runs.equipment import Options
from magallanes.runs.runner import Runner
from magallanes.runs.spec import Spec
from magallanes.runs.workspace import Workspace
from magallanes.settings import load_settings
from magallanes.text import Json, to_json
from magallanes.tools.base import Desk, Tool


class ForgetfulLedger(Ledger):
    def recall(self, key: str) -> None:
        return None


class NoLedger(Attempt):
    """Checkpoints and notes, but every call that is asked for is made."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.ledger = ForgetfulLedger(self.log, self.halt, self.ledger.watch, self.ledger.retries)


class InMemory(NoLedger):
    """Checkpoints and notes die with the process."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.saver, self.store = InMemorySaver(), InMemoryStore()


class Transcript(Ledger):
    """Also keeps every tool call of the run's sections, and its result, as messages."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger.log, ledger.halt, ledger.watch, ledger.retries)
        self.messages: list[Json] = []
        calls = {event.id: event.data for event in self.log.read("call") if event.data["type"] == "tool"}
        for end in sorted(self.log.read("result") + self.log.read("failure"), key=lambda event: event.id):
            if "section" in (call := calls.get(end.data["call"], {})):
                self._note(call["name"], call["input"], end.data.get("output") or {"error": end.data["error"]})

    def call(self, call: Call, perform: Callable[[], Json]) -> Json:
        if call.kind != "tool" or "section" not in call.scope:
            return super().call(call, perform)
        try:
            result = super().call(call, perform)
        except ToolError as error:
            self._note(call.name, call.input, {"error": str(error)})
            raise
        self._note(call.name, call.input, result)
        return result

    def _note(self, name: str, args: Json, result: Json) -> None:
        if name == WRITE and "section" in result:
            result = {"accepted": True}  # no model needs its own section back, and it would pad the baseline
        id, function = f"c{len(self.messages):08d}", {"name": name, "arguments": to_json(args)}
        self.messages += [
            {"role": "assistant", "content": "", "tool_calls": [{"id": id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": id, "content": to_json(result)},
        ]


@dataclass(frozen=True)
class CitingAnything(Tool):
    """A model that sees what earlier sections read must be allowed to cite it."""

    context: Context

    def run(self, args: Json, desk: Desk) -> Json:
        readings = [reading for _, notes in self.context.notebook.sections() for reading in notes.readings]
        desk.readings = list(dict.fromkeys(readings))
        return super().run(args, desk)


class Resending(Context):
    ledger: Transcript

    def ask(self, name: str, build: Callable[[int], Json], scope: Json, model: Model, turn: bool = True) -> Json:
        if name != "think":
            return super().ask(name, build, scope, model, turn)
        prompt = build(self.prompt_tokens)
        prompt["messages"][2:] = self.ledger.messages
        call = Call("model", name, prompt, model.name, {**scope, "model": model.name}, turn)
        return self.ledger.call(call, lambda: model.reply(prompt))


class FullHistory(Attempt):
    """Every turn is sent the whole history, with no bound, in place of the window."""

    def context(self) -> Context:
        context = Resending(**vars(super().context()) | {"ledger": Transcript(self.ledger)})
        usual = context.tools()
        tools = usual | {WRITE: CitingAnything(usual[WRITE].base, context)}
        context.tools = lambda: tools
        return context


AGENTS = {"postgres": Attempt, "no-ledger": NoLedger, "in-memory": InMemory, "full-history": FullHistory}


def work(agent: str, thread: str, kill_at: str | None = None) -> None:
    """Research the brief.md of the current folder."""
    settings = load_settings()
    spec = Spec.of(Path("brief.md").read_text(encoding="utf-8"), [str(CORPUS)], settings.default_model)
    with Workspace(settings) as workspace:
        runner = Runner(workspace, Options(Kill(int(kill_at)) if kill_at else None), AGENTS[agent])
        run = runner.run(spec, thread, concurrency=1)
    if run.status != "done":
        raise MagallanesError(f"The run is {run.status}. {run.reason}")


if __name__ == "__main__":
    try:
        work(*sys.argv[1:])
    except MagallanesError as error:
        sys.exit(str(error))
