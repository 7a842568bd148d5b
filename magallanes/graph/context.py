"""What the nodes are given at run time, and the one way to call a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from magallanes.calls.ledger import Call, Ledger
from magallanes.errors import ServiceError, ToolError
from magallanes.graph import prompts
from magallanes.graph.notes import Notebook, Plan
from magallanes.graph.window import within
from magallanes.memory.memory import Memory
from magallanes.models.base import Model, TooLongError
from magallanes.report.model import Report
from magallanes.sources.library import Library
from magallanes.storage.artifacts import Artifacts
from magallanes.text import Json, clip, fit, tokens
from magallanes.tools.base import Tool, explain_arguments

Form = TypeVar("Form", bound=BaseModel)
T = TypeVar("T")

TRIES = 3  # how often a model may get the same thing wrong
_SMALLEST_PROMPT = 1200


@dataclass
class Context:
    brief: str
    attempt: int
    model: Model
    extractive: Model  # stands in, and is named in the report, where the model keeps failing to answer
    tools: Callable[[], dict[str, Tool]]
    library: Library
    notebook: Notebook
    ledger: Ledger
    publish: Callable[[Report], None]
    prompt_tokens: int
    section_turns: int
    conversation: Json | None = None  # what came before, when the section answers a question about a report
    memory: Memory | None = None  # None if the run neither reads nor writes it
    failures: dict[str, ServiceError] = field(default_factory=dict)  # of this attempt, by section
    outage: ServiceError | None = None  # a failure that every section would meet
    approve: str | None = None  # the stage at which a person must approve
    _ceiling: float = float("inf")  # learnt when the model finds a prompt too long

    @property
    def artifacts(self) -> Artifacts:
        return self.ledger.log.artifacts

    def plan(self) -> Plan:
        plan = self.notebook.plan()
        assert plan, "the plan is written before anything needs it"
        return plan

    def ask(self, name: str, build: Callable[[int], Json], scope: Json, model: Model, turn: bool = True) -> Json:
        """Get a reply to the prompt that `build` makes for a token bound, shrinking it if the model must."""
        prompt = within(self.prompt_tokens, build)

        def perform() -> Json:
            sent = prompt if tokens(prompt) <= self._ceiling else within(int(self._ceiling), build)
            while True:
                try:
                    return model.reply(sent)
                except TooLongError:
                    bound = tokens(sent) * 2 // 3
                    if bound < _SMALLEST_PROMPT or tokens(shorter := within(bound, build)) >= tokens(sent):
                        raise
                    self._ceiling, sent = bound, shorter

        return self.ledger.call(Call("model", name, prompt, model.name, {**scope, "model": model.name}, turn), perform)

    def fill(self, name: str, instructions: str, task: Json, form: type[Form], accept: Callable[[Form, bool], T]) -> T:
        """Have the model fill in a form. It is told what was wrong a few times, then the extractive model does it."""
        schema, complaint = prompts.FORMS[form], ""

        def build(bound: int) -> Json:
            room = (bound - tokens([instructions, schema])) * 9 // 10
            brief = {"brief": fit(task["brief"], room // 2)}
            refusal = {"your_last_reply_was_refused": fit(complaint, room // 6)} if complaint else {}
            rest = {key: value for key, value in task.items() if key != "brief"}
            data = brief | fit(rest, room - tokens([brief, refusal])) | refusal
            return prompts.request(instructions, data, [schema])

        for tried, model in enumerate([self.model] * TRIES + [self.extractive], 1):
            if tried > TRIES:
                self.ledger.log.progress.notice(f"{self.model.name} failed to {name}, so the extractive model does it.")
            calls = self.ask(name, build, {}, model)["calls"]
            try:
                if not calls or calls[0]["name"] != schema["function"]["name"]:
                    raise ToolError(f"Call {schema['function']['name']}, and nothing else.")
                if "error" in calls[0]:
                    raise ToolError(calls[0]["error"])
                return accept(form.model_validate(calls[0]["args"]), tried >= TRIES)
            except (ToolError, ValidationError) as error:
                reason = explain_arguments(error) if isinstance(error, ValidationError) else str(error)
                complaint = f"Try {tried} of {TRIES}: {clip(reason, 900)}"
        raise AssertionError(f"The extractive model failed to {name}: {complaint}")
