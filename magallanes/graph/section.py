"""One section's loop: leer_notas → think → act → escribir_notas → think … until it is written.

A turn starts here, gets its prompt from `graph/window.py`, and makes its calls through `tools/base.py`.
`context.models.ask` only sends that prompt through the ledger, and asks for a smaller one if it must.
"""

import re
from typing import Annotated, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from magallanes.errors import ToolError
from magallanes.events import SectionWritten
from magallanes.graph.context import Context
from magallanes.graph.memory import memories_for, section_memory
from magallanes.graph.window import WINDOW_TURNS, section_prompt, shown_notes
from magallanes.models.base import Model
from magallanes.models.messages import ToolCall, ToolSchema, Turn
from magallanes.models.tasks import SectionGoal, SectionTask
from magallanes.plan import Plan, SectionPlan
from magallanes.text import Json, clip
from magallanes.tools.base import Outcome, ToolContext
from magallanes.tools.notes import TRIES, SectionNotes

MOST_STEPS = 100_000  # for LangGraph; turn limits end a run long before
_MOST_CALLS = 4  # in one turn
_NEIGHBOURS = 12


class Answered(TypedDict):
    result: str  # artifact: what the model is told
    failed: bool


def _collect(answers: list[Answered], more: list[Answered] | None) -> list[Answered]:
    """Add the answers of parallel calls to those so far. None clears them for the next turn."""
    return [] if more is None else answers + more


class SectionState(TypedDict, total=False):
    section: str  # its id
    turn: str  # artifact: the turn in progress
    answers: Annotated[list[Answered], _collect]  # one for each of its calls, in their order


class CallToMake(TypedDict):
    section: str
    turn: str
    position: int


def leer_notas(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    """Leave a section that the notes show as written."""
    return Command(goto="__end__" if runtime.context.notebook.section(state["section"]).written else "think")


def think(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["act", "escribir_notas"]]:
    """Show the model its task, its notes and its latest turns, and start a task for each call that it asks for."""
    context = runtime.context
    tool_context = _tool_context(context, state["section"])
    model = _writer(context, tool_context.notes)
    offered = [tool.schema for tool in context.tools().values() if tool.is_offered(tool_context)]
    task = _task(context, tool_context)
    window = [Turn(**turn) for turn in context.artifacts.get(tool_context.notes.window)]

    reply = context.models.ask(
        "think", lambda bound: section_prompt(task, window, offered, bound), model, tool_context.section
    )

    turn = Turn(
        number=tool_context.notes.turns + 1,
        model=model.name,
        content=reply.content,
        calls=[_refused_unless_offered(call, offered) for call in reply.calls[:_MOST_CALLS]],
        provider_fields=reply.provider_fields,
    )
    saved = context.artifacts.put(turn.model_dump())
    calls = [CallToMake(section=state["section"], turn=saved, position=position) for position in range(len(turn.calls))]
    return Command(update={"turn": saved}, goto=[Send("act", call) for call in calls] or "escribir_notas")


def act(state: CallToMake, runtime: Runtime[Context]) -> SectionState:
    """Make one tool call. A tool's error becomes its result, for the model to learn from."""
    context = runtime.context
    call = Turn(**context.artifacts.get_one(state["turn"])).calls[state["position"]]
    try:
        result, failed = _use_tool(call, context, state["section"]), False
    except ToolError as error:
        result, failed = {"error": context.db.mask(str(error))}, True
    return {"answers": [Answered(result=context.artifacts.put(result), failed=failed)]}


def escribir_notas(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    """Fold the turn into the section's notes, and go on unless the section is written."""
    context = runtime.context
    tool_context = _tool_context(context, state["section"])
    turn, notes = Turn(**context.artifacts.get_one(state["turn"])), tool_context.notes
    if turn.number > notes.turns:  # or a kill came between these notes and their checkpoint
        notes = _with_turn(turn, state["answers"], context, tool_context)
        if turn.model != context.models.extractive.name and _is_out_of_tries(notes, context):
            notes = SectionNotes(turns=notes.turns, handed_over=notes.turns)
            context.progress.notice(
                f"{turn.model} failed to write “{tool_context.section.title}”, so the extractive model does it."
            )
        context.notebook.write_section(tool_context.section.id, notes)
        if notes.written:
            context.log.append(SectionWritten(section=tool_context.section.id, title=tool_context.section.title))
    return Command(update={"answers": None}, goto="__end__" if notes.written else "think")


def _tool_context(context: Context, section_id: str) -> ToolContext:
    section, notes = context.notebook.plan().section(section_id), context.notebook.section(section_id)
    return ToolContext(
        section=section,
        notes=notes,
        turns_left=max(context.section_turns - notes.turns_used, 0),
        is_last_try=notes.rejections >= TRIES - 1 or notes.turns_used >= context.section_turns + TRIES - 1,
        writer=_writer(context, notes).name,
        library=context.library,
        ledger=context.ledger,
        memory=section_memory(context, section),
        judge=None if notes.handed_over else context.models.judge(section),
    )


def _writer(context: Context, notes: SectionNotes) -> Model:
    return context.models.extractive if notes.handed_over else context.models.chosen


def _task(context: Context, tool_context: ToolContext) -> SectionTask:
    plan, section = context.notebook.plan(), tool_context.section
    return SectionTask(
        brief=context.brief,
        other_sections=_neighbours(plan, section),
        memories=memories_for(context, section.id, section.goal),
        language=plan.language,
        your_section=SectionGoal(title=section.title, goal=section.goal),
        conversation=context.conversation,
        notes=shown_notes(tool_context.notes, tool_context.turns_left),
    )


def _neighbours(plan: Plan, section: SectionPlan) -> list[str]:
    """Describe the nearest other sections, which are the likeliest to overlap, nearest first."""
    position = plan.sections.index(section)
    by_distance = sorted(range(len(plan.sections)), key=lambda other: abs(other - position))
    nearest = [plan.sections[other] for other in by_distance[1 : _NEIGHBOURS + 1]]
    return [other.title if other.goal == other.title else f"{other.title}: {other.goal}" for other in nearest]


def _refused_unless_offered(call: ToolCall, offered: list[ToolSchema]) -> ToolCall:
    names = [tool.name for tool in offered]
    if call.name in names:
        return call
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"  # it goes back in the next request
    error = f"The tool {name} is not available now. Call one of: {', '.join(names)}."
    return call.model_copy(update={"name": name, "error": error})


def _use_tool(call: ToolCall, context: Context, section_id: str) -> Json:
    if call.error:
        raise ToolError(call.error)
    tool = context.tools().get(call.name)
    if tool is None:
        raise ToolError(f"The tool {call.name} is no longer available.")
    return tool.use(call.args, _tool_context(context, section_id))


def _with_turn(turn: Turn, answers: list[Answered], context: Context, tool_context: ToolContext) -> SectionNotes:
    """The section's notes after this turn. Each tool records its own calls, and the turn joins the window."""
    notes, tools = tool_context.notes.model_copy(deep=True), context.tools()
    results = context.artifacts.get([answer["result"] for answer in answers])
    made = [call.model_copy(update={"result": result}) for call, result in zip(turn.calls, results, strict=True)]
    for call, answer, result in zip(made, answers, results, strict=True):
        tool = tools.get(call.name)
        if tool and answer["failed"]:
            tool.record_failure(notes)
        elif tool:
            tool.record(Outcome(call.args, result, answer["result"]), notes, tool_context)
    notes.turns = turn.number
    notes.failures = notes.failures + 1 if all(answer["failed"] for answer in answers) else 0
    if turn.content:
        notes.decisions = [clip(turn.content, 300), *notes.decisions][:WINDOW_TURNS]
    if notes.written:
        notes.window = []
    else:
        finished = turn.model_copy(update={"calls": made})
        notes.window = [*notes.window, context.artifacts.put(finished.model_dump())][-WINDOW_TURNS:]
    return notes


def _is_out_of_tries(notes: SectionNotes, context: Context) -> bool:
    exhausted = notes.rejections >= TRIES or notes.failures > TRIES or notes.turns_used >= context.section_turns + TRIES
    return exhausted and not notes.written


_builder = StateGraph(SectionState, context_schema=Context)
_builder.add_node(leer_notas).add_node(think).add_node(act).add_node(escribir_notas)
_builder.add_edge(START, "leer_notas").add_edge("act", "escribir_notas")  # the other nodes say where they go
SECTION_GRAPH = _builder.compile()
