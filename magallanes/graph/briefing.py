"""What a section is given to work with: its task, the sections that it needs, and its view of the run."""

from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.memory import memories_for, section_memory
from magallanes.graph.transcript import Transcript, earlier_text_tokens, result_tokens
from magallanes.models.base import Model
from magallanes.models.messages import ToolSchema, Turn
from magallanes.models.tasks import NeededSection, Recap, SectionGoal, SectionTask
from magallanes.plan import Plan, SectionPlan
from magallanes.report.markdown import as_draft
from magallanes.report.model import Section
from magallanes.sources.results import Reading
from magallanes.text import tokens
from magallanes.tools.base import ToolContext
from magallanes.tools.notes import TRIES, SectionNotes
from magallanes.tools.write import Write

_NEIGHBOURS = 12


def at_the_start(context: Context, section_id: str) -> SectionNotes:
    """A section's notes with the guidance so far, and with the passages that the sections it needs have cited."""
    plan, notes = context.notebook.plan(), context.notebook.section(section_id)
    borrowed: list[Reading] = []
    for needed in plan.needed_by(plan.section(section_id)):
        theirs = context.notebook.section(needed.id)
        cited = {citation.passage for citation in _load(context, str(theirs.written)).cited}
        for reading in context.artifacts.load(Reading, theirs.readings):
            if passages := [passage for passage in reading.passages if passage.id in cited]:
                borrowed.append(reading.model_copy(update={"passages": passages, "outline": None, "more": None}))
    references = context.artifacts.put_all([reading.model_dump() for reading in borrowed])
    readings = list(dict.fromkeys(notes.readings + references))
    return notes.model_copy(update={"readings": readings, "guidance": context.guidance()})


def tool_context_of(context: Context, section_id: str) -> ToolContext:
    section, notes = context.notebook.plan().section(section_id), context.notebook.section(section_id)
    turns, bound = context.effort.section_turns, context.models.prompt_tokens
    return ToolContext(
        section=section,
        notes=notes,
        turns_left=max(turns - notes.turns_used, 0),
        is_last_try=notes.rejections >= TRIES - 1 or notes.turns_used >= turns + TRIES - 1,
        only_adds=notes.earlier is not None and tokens(_as_text(context, notes.earlier)) > earlier_text_tokens(bound),
        result_tokens=result_tokens(bound),
        background=context.background([section.title] if context.conversation else notes.guidance),
        writer=writer_of(context, notes).name,
        library=context.library,
        ledger=context.ledger,
        memory=section_memory(context, section),
        judge=None if notes.handed_over else context.models.judge(section),
    )


def writer_of(context: Context, notes: SectionNotes) -> Model:
    return context.models.extractive if notes.handed_over else context.models.chosen


def transcript_of(context: Context, tool_context: ToolContext) -> Transcript:
    turns = context.artifacts.load(Turn, tool_context.notes.transcript)
    task = _task(context, tool_context)
    return Transcript(task, turns, _offered(context, tool_context), context.models.prompt_tokens)


def _offered(context: Context, tool_context: ToolContext) -> list[ToolSchema]:
    """The same tools in every turn, unless the model has been told to write and did something else."""
    notes = tool_context.notes
    if tool_context.turns_left == 0 and notes.turns_used - context.effort.section_turns > notes.rejections:
        return [tool.schema for tool in context.tools().values() if isinstance(tool, Write)]
    return [tool.schema for tool in context.tools().values() if tool.is_offered(tool_context)]


def _task(context: Context, tool_context: ToolContext) -> SectionTask:
    plan, section, notes = context.notebook.plan(), tool_context.section, tool_context.notes
    finished = [
        NeededSection(title=needed.title, text=_as_text(context, str(context.notebook.section(needed.id).written)))
        for needed in plan.needed_by(section)
    ]
    goal = SectionGoal(
        title=section.title,
        goal=section.goal,
        words=section.words,
        requests=([prompts.ONLY_ADD] if tool_context.only_adds else []) + list(section.requests) or None,
        written_so_far=_as_text(context, notes.earlier) if notes.earlier else None,
    )
    return SectionTask(
        brief=context.brief,
        guidance=notes.guidance or None,
        today=context.today,
        assumptions=plan.assumptions or None,
        criteria=plan.criteria or None,
        other_sections=_neighbours(plan, section),
        memories=memories_for(context, section.id, section.goal),
        finished_sections=finished or None,
        language=plan.language,
        your_section=goal,
        conversation=context.conversation,
        notes=_recap(tool_context),
        turns_left=max(context.effort.section_turns - notes.turns_used + len(notes.transcript), 0),
    )


def _recap(tool_context: ToolContext) -> Recap:
    notes = tool_context.notes
    readings = tool_context.readings() if notes.kept else []
    by_id = {passage.id: passage for reading in readings for passage in reading.passages}
    return notes.recap.model_copy(update={"findings": [by_id[kept] for kept in notes.kept if kept in by_id]})


def _neighbours(plan: Plan, section: SectionPlan) -> list[str]:
    """Describe the nearest other sections, which are the likeliest to overlap, nearest first."""
    position = plan.sections.index(section)
    by_distance = sorted(range(len(plan.sections)), key=lambda other: abs(other - position))
    nearest = [plan.sections[other] for other in by_distance[1 : _NEIGHBOURS + 1]]
    unseen = [other for other in nearest if other.title not in section.needs]
    return [other.title if other.goal == other.title else f"{other.title}: {other.goal}" for other in unseen]


def _load(context: Context, written: str) -> Section:
    return Section(**context.artifacts.get_one(written))


def _as_text(context: Context, written: str) -> str:
    section = _load(context, written)
    return "\n\n".join(filter(None, [as_draft(section.claims), *(f"GAP: {gap}" for gap in section.gaps)])) or "GAP:"
