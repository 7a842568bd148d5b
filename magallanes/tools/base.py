"""What a tool is: when it is offered, how the ledger knows its calls, how it runs, and what it adds to the notes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from magallanes.calls.call import Call
from magallanes.calls.ledger import Ledger
from magallanes.errors import ToolError
from magallanes.models.messages import ToolSchema
from magallanes.plan import SectionPlan
from magallanes.report.citations import Evidence
from magallanes.sources.library import Library
from magallanes.sources.results import Reading
from magallanes.storage.artifacts import Artifacts
from magallanes.text import Json, without_nulls
from magallanes.tools.draft_check import CheckedDraft, DraftChecker, Judge
from magallanes.tools.notes import SectionNotes
from magallanes.tools.section_memory import SectionMemory

Arguments = TypeVar("Arguments", bound=BaseModel)


@dataclass(frozen=True)
class ToolContext:
    """One section's view of the run. The runtime gives it to a tool, and a model has no say in it."""

    section: SectionPlan
    notes: SectionNotes  # as they stood when the turn began
    turns_left: int
    is_last_try: bool  # a draft is no longer sent back
    only_adds: bool  # its earlier text is too long to be shown whole, so a draft is added to it
    result_tokens: int  # about how long a result may be
    background: list[str]  # what the person said, and the year
    writer: str  # the model that has the section
    library: Library
    ledger: Ledger
    memory: SectionMemory | None  # None if the run neither reads nor writes it
    judge: Judge | None  # None if no language model has the section

    @property
    def artifacts(self) -> Artifacts:
        return self.ledger.log.artifacts

    def readings(self) -> list[Reading]:
        return self.artifacts.load(Reading, self.notes.readings)

    @cached_property
    def checker(self) -> DraftChecker:
        evidence = Evidence.from_readings(self.readings(), self.library.index.ranker)
        before = CheckedDraft(**self.artifacts.get_one(self.notes.draft)) if self.notes.draft else CheckedDraft()
        return DraftChecker(evidence, self.background, self.judge, before, self.is_last_try)


@dataclass(frozen=True)
class Outcome:
    """A call that was made."""

    args: Json
    result: Json


class Tool(ABC, Generic[Arguments]):
    """A tool needs only `arguments` and `run`. It keeps no state, since all sections share it.

    The loop calls `use`, which has `parse` check the arguments and `answer` find the result in the ledger, or else
    `run` the tool. Once all of the turn's calls are answered, the loop calls `record` or `record_failure`.
    """

    arguments: type[Arguments]  # its title names the tool, and its docstring describes it to the model
    position = 100  # in the list that a model is shown
    reads_sources = False  # whether its saved results go out of date when the web is read again

    @cached_property
    def schema(self) -> ToolSchema:
        return ToolSchema.of(self.arguments)

    @property
    def name(self) -> str:
        return self.schema.name

    def is_offered(self, context: ToolContext) -> bool:
        """Whether the model is told of it. That should hold for a whole section, or a provider's cache is lost."""
        return True

    def objection(self, context: ToolContext) -> str | None:
        """Why it cannot be called in this turn, if it cannot."""
        return None if context.turns_left > 0 else "No turns of research are left. Call escribir_seccion."

    def identity(self, context: ToolContext) -> object:
        """What the ledger knows the tool by."""
        return self.schema.logged()

    def depends_on(self, args: Arguments, context: ToolContext) -> object:
        """What a result depends on beside its arguments, so that the ledger never answers wrongly."""
        return context.section.goal, context.notes.readings

    @abstractmethod
    def run(self, args: Arguments, context: ToolContext) -> Json:
        """Do the work. A `ToolError` goes back to the model, which may try again."""

    def shown(self, result: Json) -> Json:
        """What the model is shown of a result."""
        return result

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        """Add to the notes what must outlast the transcript."""

    def record_failure(self, outcome: Outcome, notes: SectionNotes) -> None:
        """Add to the notes that a call failed."""

    def use(self, given: Json, context: ToolContext) -> Json:
        """Check a model's arguments, and answer its call."""
        call = Call("tool", self.name, given, section=context.section)
        try:
            args = self.parse(given)
        except ValidationError as error:
            context.ledger.log_refusal(call, explain_arguments(error))
            raise ToolError(explain_arguments(error)) from None
        return self.answer(call, args, context)

    def parse(self, given: Json) -> Arguments:
        return self.arguments.model_validate(without_nulls(given))

    def answer(self, call: Call, args: Arguments, context: ToolContext) -> Json:
        """Get the result through the ledger. Extend this for what must happen also when the result is a saved one."""
        basis = (self.identity(context), self.depends_on(args, context))
        return context.ledger.call(replace(call, basis=basis), lambda: self.run(args, context))


Toolbox = Mapping[str, Tool[Any]]  # by name


def explain_arguments(error: ValidationError) -> str:
    """Tell a model the first few things that are wrong with its arguments."""
    problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:3]]
    return f"Wrong arguments. {'; '.join(problems)}."
