"""The one way to call a model: through the ledger, and within the bound on a prompt's size."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from magallanes.calls.call import Call
from magallanes.calls.ledger import Ledger
from magallanes.errors import ToolError
from magallanes.graph import prompts
from magallanes.models.base import Model, TooLongError
from magallanes.models.forms import Ruling, Rulings
from magallanes.models.messages import Prompt, Reply, ToolSchema
from magallanes.models.selection import Models
from magallanes.models.tasks import JudgedSentence, JudgeTask
from magallanes.plan import SectionPlan
from magallanes.progress import Progress
from magallanes.text import clip, evenly_clipped, fit, tokens, without_nulls
from magallanes.tools.base import explain_arguments
from magallanes.tools.draft_check import Judge
from magallanes.tools.notes import TRIES

Form = TypeVar("Form", bound=BaseModel)
T = TypeVar("T")
PromptBuilder = Callable[[int], Prompt]  # aims at a size in tokens

_SMALLEST_PROMPT = 1200
_schema_of = cache(ToolSchema.of)
_JUDGE_FRAMING = tokens([prompts.JUDGE, _schema_of(Rulings).logged()])


class ModelCalls:
    """The run's chosen model, and the extractive one that stands in, openly, where it keeps failing to answer."""

    def __init__(self, models: Models, ledger: Ledger, progress: Progress) -> None:
        self.models, self.ledger, self._progress = models, ledger, progress
        self.chosen, self.fast, self.extractive = models.chosen, models.fast, models.extractive
        self.prompt_tokens = models.bounds[self.chosen.name]
        self._accepted_tokens = dict(models.bounds)  # lowered when a model finds a prompt too long

    @property
    def is_keyless(self) -> bool:
        return self.chosen.name == self.extractive.name

    def ask(
        self,
        name: str,
        build: PromptBuilder,
        model: Model,
        section: SectionPlan | None = None,
        is_turn: bool = True,
        turn_id: str | None = None,
    ) -> Reply:
        """Get a reply to the prompt that `build` makes.

        The ledger knows the call by its full prompt, also if a shorter one had to be sent, so that a resume finds it.
        """
        prompt = within(self.models.bounds[model.name], build)
        call = Call("model", name, prompt.logged, model.name, section, model.name, is_turn, turn_id=turn_id)
        reply = Reply(**self.ledger.call(call, lambda: self._send(prompt, build, model).stored()))
        if reply.failure:
            self._progress.notice(f"{model.name} lost a turn. {reply.failure}")
        return reply

    def fill(
        self, name: str, instructions: str, task: BaseModel, form: type[Form], accept: Callable[[Form, bool], T]
    ) -> T:
        """Have the model fill in a form. It is told what was wrong a few times, and then the extractive model does it.

        `accept` gets the form and whether this is a last try. It raises a `ToolError` to send the form back.
        """
        complaint = ""
        for tried, model in enumerate([self.chosen] * TRIES + [self.extractive], 1):
            if tried > TRIES:
                self._progress.notice(f"{self.chosen.name} failed to {name}, so the extractive model does it.")
            reply = self.ask(name, partial(_form_prompt, instructions, task, form, complaint), model)
            try:
                return accept(_filled_in(form, reply), tried >= TRIES)
            except (ToolError, ValidationError) as error:
                reason = explain_arguments(error) if isinstance(error, ValidationError) else str(error)
                complaint = f"Try {tried} of {TRIES}: {clip(reason, 4000)}"
        raise AssertionError(f"The extractive model failed to {name}: {complaint}")

    def consult(
        self, name: str, instructions: str, task: BaseModel, form: type[Form], section: SectionPlan | None
    ) -> Form | None:
        """Give a cheap job one try, on the fast model if it fits there. The caller can do without an answer."""
        fits = tokens([instructions, task.model_dump()]) < self.models.bounds[self.fast.name]
        build = partial(_form_prompt, instructions, task, form, "")
        return _if_filled_in(form, self.ask(name, build, self.fast if fits else self.chosen, section, is_turn=False))

    def judge(self, section: SectionPlan | None = None) -> Judge | None:
        """The fast model as judge of the sentences that the rules cannot settle."""
        return None if self.is_keyless else partial(self._rule, section)

    def _rule(self, section: SectionPlan | None, task: JudgeTask) -> list[Ruling]:
        """Rule on a draft in one call, or in as few as the bound allows."""
        bound, rulings = self.models.bounds[self.fast.name], []
        task = task.model_copy(update={"brief": fit(task.brief, bound // 10)})
        for batch in _batches(task, (bound - _JUDGE_FRAMING) * 9 // 10):
            reply = self.ask("judge", partial(_judge_prompt, batch), self.fast, section, is_turn=False)
            asked = {sentence.number for sentence in batch.sentences}
            if form := _if_filled_in(Rulings, reply):
                rulings += [ruling for ruling in form.rulings if ruling.number in asked]
        return rulings

    def _send(self, prompt: Prompt, build: PromptBuilder, model: Model) -> Reply:
        """Send a prompt, and a third shorter each time that the model finds it too long."""
        if prompt.size > self._accepted_tokens[model.name]:
            prompt = within(self._accepted_tokens[model.name], build)
        while True:
            try:
                return model.reply(prompt)
            except TooLongError:
                bound = prompt.size * 2 // 3
                shorter = within(bound, build)
                if bound < _SMALLEST_PROMPT or shorter.size >= prompt.size:
                    raise
                self._accepted_tokens[model.name], prompt = bound, shorter
                self._progress.notice(
                    f"A prompt was too long for {model.name}, so they now stay under {bound:,} tokens."
                )


def within(bound: int, build: PromptBuilder) -> Prompt:
    """Build a prompt that fits, aiming lower until it does. A builder can only aim: JSON escapes grow with the text."""
    aim = bound
    prompt = build(aim)
    while prompt.size > bound and aim > 0:
        aim -= min(max(prompt.size - bound, bound // 50), bound // 8)
        prompt = build(aim)
    return prompt


def _form_prompt(instructions: str, task: BaseModel, form: type[BaseModel], complaint: str, bound: int) -> Prompt:
    """A prompt that asks for one form. `complaint` says why the last answer was refused, if it was."""
    schema = _schema_of(form)
    room = bound - tokens([instructions, schema.logged()])
    rest = task.model_dump()
    brief = {"brief": fit(rest.pop("brief"), room // 2)}
    refusal = {"your_last_reply_was_refused": fit(complaint, room // 5)} if complaint else {}
    return Prompt(instructions, brief | fit(rest, room - tokens([brief, refusal])) | refusal, [schema], [])


def _judge_prompt(task: JudgeTask, bound: int) -> Prompt:
    """Only passages are ever cut, since a ruling on part of a sentence would vouch for the rest."""
    room = bound - _JUDGE_FRAMING - tokens(task.model_dump(exclude={"passages"}))
    passages = dict(zip(task.passages, evenly_clipped(list(task.passages.values()), max(room, 0)), strict=True))
    return Prompt(prompts.JUDGE, task.model_dump() | {"passages": passages}, [_schema_of(Rulings)], [])


def _batches(task: JudgeTask, room: int) -> Iterator[JudgeTask]:
    batch: list[JudgedSentence] = []
    for sentence in task.sentences:
        if tokens(sentence.model_dump()) > room // 2:
            continue
        if batch and tokens(task.only([*batch, sentence]).model_dump()) > room:
            yield task.only(batch)
            batch = []
        batch.append(sentence)
    if batch:
        yield task.only(batch)


def _filled_in(form: type[Form], reply: Reply) -> Form:
    name = _schema_of(form).name
    if not reply.calls or reply.calls[0].name != name:
        raise ToolError(f"Call {name}, and nothing else.")
    if reply.calls[0].error:
        raise ToolError(reply.calls[0].error)
    return form.model_validate(without_nulls(reply.calls[0].args))


def _if_filled_in(form: type[Form], reply: Reply) -> Form | None:
    try:
        return _filled_in(form, reply)
    except (ToolError, ValidationError):
        return None
