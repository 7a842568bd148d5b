"""One section's loop: leer_notas → think → act → escribir_notas → think … until it is written.

A turn starts here, gets its prompt from `graph/transcript.py`, and makes its calls through `tools/base.py`.
`context.models.ask` only sends that prompt through the ledger, and asks for a smaller one if it must.

The loop has no checkpoints of its own. After a kill the notes give the turn, and the ledger its finished calls.
"""

import re
import secrets
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_DURABILITY
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from magallanes.errors import ToolError
from magallanes.events import SectionWritten
from magallanes.graph.briefing import at_the_start, tool_context_of, transcript_of, writer_of
from magallanes.graph.compaction import compacted
from magallanes.graph.context import Context
from magallanes.graph.outages import raise_if_cut_off
from magallanes.models.messages import ToolCall, ToolSchema, Turn
from magallanes.text import Json, digest, json_bytes, tokens
from magallanes.tools.base import Outcome, Toolbox, ToolContext
from magallanes.tools.notes import TRIES, SectionNotes

MOST_STEPS = 100_000  # for LangGraph; turn limits end a run long before
_MOST_CALLS = 8  # in one turn
_NO_ROOM = "Not shown: this turn's other results fill the room. Make this call again in your next turn."
_TOO_MANY = f"Not made, and nor were any calls after it: a turn has up to {_MOST_CALLS}."


@dataclass(frozen=True)
class Answered:
    result: Json
    failed: bool


def _collect(answers: list[Answered], more: list[Answered] | None) -> list[Answered]:
    """Add the answers of parallel calls to those so far. None clears them for the next turn."""
    return [] if more is None else answers + more


class SectionState(TypedDict, total=False):
    section: str  # its id
    turn: Turn  # the one in progress
    answers: Annotated[list[Answered], _collect]  # one for each of its calls, in their order


class CallToMake(TypedDict):
    section: str
    call: ToolCall


def leer_notas(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    """Leave a section that the notes show as written, and give a new one what it starts from."""
    context = runtime.context
    notes = context.notebook.section(state["section"])
    if notes.written:
        return Command(goto="__end__")
    if not notes.beginning:
        notes = notes if notes.turns else at_the_start(context, state["section"])
        context.notebook.write_section(state["section"], notes.model_copy(update={"beginning": secrets.token_hex(6)}))
    return Command(goto="think")


def think(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["act", "escribir_notas"]]:
    """Show the model its transcript, compacted if it must be, and start a task for each call that it asks for."""
    context = runtime.context
    raise_if_cut_off(context)
    tool_context = tool_context_of(context, state["section"])
    transcript = transcript_of(context, tool_context)
    if len(transcript.turns) > 1 and transcript.is_too_long:
        context.notebook.write_section(state["section"], compacted(transcript, context, tool_context))
        transcript = transcript_of(context, tool_context_of(context, state["section"]))
    notes = tool_context.notes
    model = writer_of(context, notes)

    reply = context.models.ask("think", transcript.prompt, model, tool_context.section, turn_id=notes.next_turn_id)

    calls = [_refused_unless_offered(call, transcript.tools) for call in reply.calls[: _MOST_CALLS + 1]]
    for call in calls[_MOST_CALLS:]:
        call.error = _TOO_MANY
    turn = Turn(
        number=notes.turns + 1,
        model=model.name,
        content=reply.content if calls else reply.content or "(nothing)",
        calls=calls,
        provider_fields=reply.provider_fields,
    )
    tasks = [Send("act", CallToMake(section=state["section"], call=call)) for call in calls]
    return Command(update={"turn": turn}, goto=tasks or "escribir_notas")


def act(state: CallToMake, runtime: Runtime[Context]) -> SectionState:
    """Make one tool call. A tool's error becomes its result, for the model to learn from."""
    context, section_id, call = runtime.context, state["section"], state["call"]
    call_key = digest(call.name, call.args, call.error)
    if noted := context.notebook.section(section_id).errors.get(call_key):
        return {"answers": [Answered(context.artifacts.get_one(noted), failed=True)]}
    try:
        answer = Answered(_use_tool(call, context, section_id), failed=False)
    except ToolError as error:
        answer = Answered({"error": context.db.mask(str(error)), **error.details}, failed=True)
        _note_error(context, section_id, call_key, answer.result)
    return {"answers": [answer]}


def escribir_notas(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    """Fold the turn into the section's notes, and go on unless the section is written."""
    context = runtime.context
    tool_context = tool_context_of(context, state["section"])
    section, turn = tool_context.section, state["turn"]
    tools = context.tools()  # this may be a caller's function, which must not hold up a transaction
    room = transcript_of(context, tool_context).room_for_a_turn if len(turn.calls) > 1 else 0
    with context.db.transaction():
        notes = _with_turn(turn, state["answers"], tools, room, tool_context)
        if turn.model != context.models.extractive.name and _is_out_of_tries(notes, context):
            notes = _given_up(notes, context, f"{turn.model} failed to write “{section.title}”")
        context.notebook.write_section(section.id, notes)
        if notes.written:
            context.log.append(SectionWritten(section=section.id, title=section.title))
    return Command(update={"answers": None}, goto="__end__" if notes.written else "think")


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
    tool, tool_context = context.tools().get(call.name), tool_context_of(context, section_id)
    if tool is None:
        raise ToolError(f"The tool {call.name} is no longer available.")
    if objection := tool.objection(tool_context):
        raise ToolError(objection)
    return tool.use(call.args, tool_context)


def _note_error(context: Context, section_id: str, call_key: str, error: Json) -> None:
    """Keep a resume from making the call again, since a tool that failed may have had its effect."""
    with context.db.transaction():  # a turn's calls run side by side
        notes = context.notebook.section(section_id)
        errors = notes.errors | {call_key: context.artifacts.put(error)}
        context.notebook.write_section(section_id, notes.model_copy(update={"errors": errors}))


def _with_turn(
    turn: Turn, answers: list[Answered], tools: Toolbox, room: int, tool_context: ToolContext
) -> SectionNotes:
    """The section's notes after this turn. Each tool records the calls whose results the model gets to see."""
    notes = tool_context.notes.model_copy(deep=True, update={"errors": {}})
    for call, answer in zip(turn.calls, answers, strict=True):
        tool, outcome = tools.get(call.name), Outcome(call.args, answer.result)
        call.result = tool.shown(answer.result) if tool else answer.result
        size = tokens([json_bytes(call.result).decode()])  # escaped, as it is sent
        if tool and answer.failed:
            tool.record_failure(outcome, notes)
        elif call is not turn.calls[0] and size > max(room, tokens(_NO_ROOM)):
            call.result, size = {"error": _NO_ROOM}, 0
        elif tool:
            tool.record(outcome, notes, tool_context)
        room -= size
    for call in turn.calls[-1:]:  # what changes comes last, so that the next request extends this one
        call.result = (call.result or {}) | {"turns_left": max(tool_context.turns_left - 1, 0)}
    notes.turns = turn.number
    notes.failures = notes.failures + 1 if all(answer.failed for answer in answers) else 0
    notes.transcript = [] if notes.written else [*notes.transcript, tool_context.artifacts.put(turn.model_dump())]
    return notes


def _is_out_of_tries(notes: SectionNotes, context: Context) -> bool:
    has_overrun = notes.turns_used >= context.effort.section_turns + TRIES
    return (notes.rejections >= TRIES or notes.failures > TRIES or has_overrun) and not notes.written


def _given_up(notes: SectionNotes, context: Context, what_failed: str) -> SectionNotes:
    """Keep the text of the section's last round, or else hand it to the extractive model."""
    if notes.earlier:
        context.progress.notice(f"{what_failed} again, so its earlier text stays.")
        return notes.model_copy(update={"written": notes.earlier, "transcript": [], "draft": None})
    context.progress.notice(f"{what_failed}, so the extractive model does it.")
    return SectionNotes(beginning=notes.beginning, turns=notes.turns, handed_over=notes.turns)


_builder = StateGraph(SectionState, context_schema=Context)
_builder.add_node(leer_notas).add_node(think).add_node(act).add_node(escribir_notas)
_builder.add_edge(START, "leer_notas").add_edge("act", "escribir_notas")  # the other nodes say where they go
_GRAPH = _builder.compile(checkpointer=False)


def work_on(section_id: str, context: Context) -> None:
    """Run a section's loop until it is written."""
    unsaved = {CONFIG_KEY_DURABILITY: "exit"}  # or it would wait for a checkpoint, as the graph around it does
    config = RunnableConfig(recursion_limit=MOST_STEPS, configurable=unsaved)
    _GRAPH.invoke(SectionState(section=section_id), config, context=context)
