"""`escribir_seccion`: hand in a section, which is accepted once its sentences pass the citation check."""

from contextlib import suppress

from pydantic import BaseModel, Field

from magallanes.calls.call import Call
from magallanes.errors import ToolError
from magallanes.models.forms import Fix
from magallanes.report.model import Section
from magallanes.settings import EXTRACTIVE
from magallanes.text import Json
from magallanes.tools.base import Outcome, Tool, ToolContext
from magallanes.tools.notes import TRIES, SectionNotes


class WriteArguments(BaseModel, title="escribir_seccion"):
    """Hand in your finished section. Sentences that fail the check against their citations are sent back."""

    titulo: str = ""
    contenido: str = Field(default="", description="The whole section, in Markdown.")
    fixes: list[Fix] = Field(default=[], description="Instead of contenido: the sentences that were sent back.")


class Write(Tool[WriteArguments]):
    arguments = WriteArguments
    position = 3

    def objection(self, context: ToolContext) -> str | None:
        notes = context.notes
        has_looked = notes.searches or notes.readings or context.section.needs or context.turns_left == 0
        return None if has_looked else "Search with buscar before you write."

    def depends_on(self, args: WriteArguments, context: ToolContext) -> object:
        rulings = {key: ruling.model_dump() for key, ruling in context.checker.rulings.items()}
        in_hand = super().depends_on(args, context)
        return in_hand, context.background, context.is_last_try, context.notes.draft, rulings

    def answer(self, call: Call, args: WriteArguments, context: ToolContext) -> Json:
        """The judge rules first, in a call of its own, so that a kill loses no ruling."""
        with suppress(ToolError):  # `run` raises it again, where it is logged
            context.checker.consult_judge(args.contenido, args.fixes)
        return super().answer(call, args, context)

    def run(self, args: WriteArguments, context: ToolContext) -> Json:
        if not (args.contenido.strip() or args.fixes):
            raise ToolError("The section is empty. If there is no evidence, write a line that starts with GAP:")
        checked = context.checker.check(args.contenido, args.fixes)
        draft = context.artifacts.put(checked.draft.model_dump(exclude_defaults=True))
        if checked.refusal:
            raise ToolError(checked.refusal, draft=draft)
        return {"section": checked.section.model_dump(exclude_defaults=True), "draft": draft}

    def shown(self, result: Json) -> Json:
        return {"error": result["error"]} if "error" in result else {"accepted": True}

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        section = Section(**outcome.result["section"])
        every_sentence_failed = (section.removed or section.claims) and not section.supported
        if every_sentence_failed and context.writer != EXTRACTIVE:
            notes.rejections = TRIES  # which hands the section over: "no evidence" would be untrue
            return
        if notes.earlier and (context.only_adds or not section.claims):
            earlier = Section(**context.artifacts.get_one(notes.earlier))
            section.claims = earlier.claims + section.claims
            section.gaps = list(dict.fromkeys(earlier.gaps + section.gaps))
        section.title, section.written_by = context.section.title, context.writer
        notes.written = context.artifacts.put(section.model_dump(exclude_defaults=True))
        notes.draft = outcome.result["draft"]

    def record_failure(self, outcome: Outcome, notes: SectionNotes) -> None:
        notes.rejections += 1
        notes.draft = outcome.result.get("draft", notes.draft)


TOOLS = [Write()]
