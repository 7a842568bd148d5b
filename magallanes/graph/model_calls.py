"""The one way to call a model: through the ledger, and within the bound on a prompt's size."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from magallanes.calls.call import Call
from magallanes.calls.ledger import Ledger
from magallanes.errors import ToolError
from magallanes.graph import prompts
from magallanes.graph.window import form_prompt, room_for_data, within
from magallanes.models.base import Model, TooLongError
from magallanes.models.forms import Ruling
from magallanes.models.messages import Prompt, Reply, ToolSchema
from magallanes.models.tasks import JudgeTask
from magallanes.plan import SectionPlan
from magallanes.progress import Progress
from magallanes.text import clip, fit, tokens
from magallanes.tools.base import explain_arguments
from magallanes.tools.draft_check import Judge
from magallanes.tools.notes import TRIES

Form = TypeVar("Form", bound=BaseModel)
T = TypeVar("T")
PromptBuilder = Callable[[int], Prompt]  # aims at a size in tokens

_SMALLEST_PROMPT = 1200
_schema_of = cache(ToolSchema.of)


class ModelCalls:
    """The run's chosen model, and the extractive one that stands in, openly, where it keeps failing to answer."""

    def __init__(
        self, chosen: Model, extractive: Model, ledger: Ledger, prompt_tokens: int, progress: Progress
    ) -> None:
        self.chosen, self.extractive, self.prompt_tokens = chosen, extractive, prompt_tokens
        self.ledger, self._progress = ledger, progress
        self._accepted_tokens = prompt_tokens  # lowered when the model finds a prompt too long

    @property
    def is_keyless(self) -> bool:
        return self.chosen.name == self.extractive.name

    def ask(
        self, name: str, build: PromptBuilder, model: Model, section: SectionPlan | None = None, is_turn: bool = True
    ) -> Reply:
        """Get a reply to the prompt that `build` makes.

        The ledger knows the call by its full prompt, also if a shorter one had to be sent, so that a resume finds it.
        """
        prompt = within(self.prompt_tokens, build)
        call = Call("model", name, prompt.logged, model.name, section, model.name, is_turn)
        return Reply(**self.ledger.call(call, lambda: self._send(prompt, build, model).model_dump()))

    def fill(
        self, name: str, instructions: str, task: BaseModel, form: type[Form], accept: Callable[[Form, bool], T]
    ) -> T:
        """Have the model fill in a form. It is told what was wrong a few times, and then the extractive model does it.

        `accept` gets the form and whether this is a last try. It raises a `ToolError` to send the form back.
        """
        schema, complaint = _schema_of(form), ""

        def build(bound: int) -> Prompt:
            return form_prompt(instructions, task, schema, complaint, bound)

        for tried, model in enumerate([self.chosen] * TRIES + [self.extractive], 1):
            if tried > TRIES:
                self._progress.notice(f"{self.chosen.name} failed to {name}, so the extractive model does it.")
            reply = self.ask(name, build, model)
            try:
                return accept(_filled_in(form, reply), tried >= TRIES)
            except (ToolError, ValidationError) as error:
                reason = explain_arguments(error) if isinstance(error, ValidationError) else str(error)
                complaint = f"Try {tried} of {TRIES}: {clip(reason, 900)}"
        raise AssertionError(f"The extractive model failed to {name}: {complaint}")

    def judge(self, section: SectionPlan | None = None) -> Judge | None:
        """The chosen model as judge of the sentences that the keyless check cannot settle."""
        return None if self.is_keyless else lambda task: self._rule(task, section)

    def _rule(self, task: JudgeTask, section: SectionPlan | None) -> Ruling | None:
        """Rule on one sentence in one call, so that the ledger gives the same ruling when a draft brings it back."""
        if tokens(task.sentence) > self.prompt_tokens // 4:
            return None  # a ruling on part of a sentence would vouch for the rest
        schema = _schema_of(Ruling)

        def build(bound: int) -> Prompt:
            room = room_for_data(bound, prompts.JUDGE, schema.logged(), task.sentence)
            shown = JudgeTask(sentence=task.sentence, passages=fit(task.passages, room))
            return Prompt(prompts.JUDGE, shown.model_dump(), [schema], [])

        for call in self.ask("judge", build, self.chosen, section, is_turn=False).calls:
            if call.name == schema.name:
                with suppress(ValidationError):
                    return Ruling.model_validate(call.args)
        return None

    def _send(self, prompt: Prompt, build: PromptBuilder, model: Model) -> Reply:
        """Send a prompt, and a third shorter each time that the model finds it too long."""
        if prompt.size > self._accepted_tokens:
            prompt = within(self._accepted_tokens, build)
        while True:
            try:
                return model.reply(prompt)
            except TooLongError:
                bound = prompt.size * 2 // 3
                shorter = within(bound, build)
                if bound < _SMALLEST_PROMPT or shorter.size >= prompt.size:
                    raise
                self._accepted_tokens, prompt = bound, shorter


def _filled_in(form: type[Form], reply: Reply) -> Form:
    name = _schema_of(form).name
    if not reply.calls or reply.calls[0].name != name:
        raise ToolError(f"Call {name}, and nothing else.")
    if reply.calls[0].error:
        raise ToolError(reply.calls[0].error)
    return form.model_validate(reply.calls[0].args)
