"""`escribir_seccion`: hand in a section, which is accepted only when its sentences pass the citation check."""

from pydantic import BaseModel, Field

from magallanes.calls.call import Call
from magallanes.errors import ToolError
from magallanes.report.model import Section
from magallanes.settings import EXTRACTIVE
from magallanes.text import Json, clip, one_line
from magallanes.tools.base import Outcome, Tool, ToolContext
from magallanes.tools.notes import TRIES, SectionNotes


class WriteArguments(BaseModel, title="escribir_seccion"):
    """Hand in your finished section. It is sent back if a sentence fails the check against its citations."""

    titulo: str = Field(description="The section's title.")
    contenido: str = Field(
        description="Plain prose. Each sentence ends with the ids of its passages, such as [1a2b3c4d5e6f#2]."
    )


class Write(Tool[WriteArguments]):
    arguments = WriteArguments
    position = 3

    def is_offered(self, context: ToolContext) -> bool:
        """No section is written without a search, unless its turns have run out."""
        return bool(context.notes.searches) or context.turns_left == 0

    def answer(self, call: Call, args: WriteArguments, context: ToolContext) -> Json:
        """The judge rules first, in calls of its own, so that a kill loses no ruling."""
        context.checker.consult_judge(args.contenido)
        return super().answer(call, args, context)

    def run(self, args: WriteArguments, context: ToolContext) -> Json:
        if not args.contenido.strip():
            raise ToolError("The section is empty. If there is no evidence, write a line that starts with GAP:")
        section = context.checker.accept(clip(one_line(args.titulo), 300), args.contenido)
        return {"section": section.model_dump(exclude_defaults=True)}

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        section = Section(**outcome.result["section"])
        every_sentence_failed = (section.removed or section.claims) and not section.supported
        if every_sentence_failed and context.writer != EXTRACTIVE:
            notes.rejections = TRIES  # which hands the section over: "no evidence" would be untrue
            return
        section.title, section.written_by = context.section.title, context.writer
        notes.written = context.artifacts.put(section.model_dump(exclude_defaults=True))

    def record_failure(self, notes: SectionNotes) -> None:
        notes.rejections += 1


TOOLS = [Write()]
