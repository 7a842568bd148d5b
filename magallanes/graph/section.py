"""One section's loop: leer_notas → think → act → escribir_notas → think … until it is written.

Each model call and each tool call is its own task, so a kill repeats none that finished.
"""

import re
from functools import partial
from typing import Annotated, Literal, TypedDict

from langgraph.errors import GraphInterrupt
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from magallanes.calls.ledger import Call
from magallanes.errors import AccessError, DeadLeadError, ServiceError, ToolError
from magallanes.graph.context import TRIES, Context
from magallanes.graph.judge import judge
from magallanes.graph.memory import consulted, refuse_if_unreliable, serve, sift
from magallanes.graph.notes import Plan, SectionNotes, Topic
from magallanes.graph.noting import WRITE, note_turn
from magallanes.graph.window import section_prompt
from magallanes.text import Json
from magallanes.tools.base import Desk
from magallanes.tools.memory import Searching, Storing

MOST_STEPS = 100_000  # for LangGraph; turn limits end a run long before
_MOST_CALLS = 4  # in one turn
_NEIGHBOURS = 12


def _gather(results: list[str], more: list[str] | None) -> list[str]:
    return [] if more is None else results + more


class SectionState(TypedDict, total=False):
    topic: str
    reply: str  # artifact: the model's latest reply
    results: Annotated[list[str], _gather]  # artifacts: one for each of its calls


class Step(TypedDict):
    topic: str
    reply: str
    place: int


def section(state: SectionState, runtime: Runtime[Context]) -> None:
    """The whole loop. A failure that other sections may not share is noted, and they go on."""
    context = runtime.context
    if context.outage:
        raise context.outage
    try:
        SECTION.invoke(state)
    except ServiceError as error:
        if isinstance(error, AccessError) or context.ledger.outage:
            context.outage = error
            raise
        context.failures[state["topic"]] = error
        # An error would cancel the other sections. This leaves only this task to be done by the next attempt.
        raise GraphInterrupt from None


def leer_notas(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    return Command(goto="__end__" if runtime.context.notebook.section(state["topic"]).written else "think")


def think(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["act", "escribir_notas"]]:
    context = runtime.context
    notes, plan = context.notebook.section(state["topic"]), context.plan()
    topic = plan.topic(state["topic"])
    turns_left = max(context.section_turns - notes.turns_used, 0)
    model = context.extractive if notes.handed_over else context.model
    offered = [tool.schema for name, tool in context.tools().items() if _may_use(name, notes, turns_left)]
    task = {
        "brief": context.brief,
        "other_sections": _neighbours(plan, topic),
        "language": plan.language,
        "your_section": {"title": topic.title, "goal": topic.goal},
        "turns_left": turns_left,
        **serve(context, topic.id, topic.goal),
        **({"conversation": context.conversation} if context.conversation else {}),
    }
    window = context.artifacts.get(notes.window)
    reply = context.ask(
        "think", lambda bound: section_prompt(task, notes, window, offered, bound), _scope(topic), model
    )
    names = [tool["function"]["name"] for tool in offered]
    calls = [_vetted(call, names) for call in reply["calls"][:_MOST_CALLS]]
    turn = {"number": notes.turns + 1, "model": model.name, "content": reply["content"], "calls": calls}
    saved = context.artifacts.put(turn)
    steps = [Send("act", Step(topic=topic.id, reply=saved, place=place)) for place in range(len(calls))]
    return Command(update={"reply": saved}, goto=steps or "escribir_notas")


def act(state: Step, runtime: Runtime[Context]) -> Json:
    context = runtime.context
    [turn] = context.artifacts.get([state["reply"]])
    call, notes = turn["calls"][state["place"]], context.notebook.section(state["topic"])
    try:
        if "error" in call:
            raise ToolError(call["error"])
        topic = context.plan().topic(state["topic"])
        at_hand = desk(context, topic.goal, notes)
        if call["name"] == WRITE and not notes.handed_over and isinstance(draft := call["args"].get("contenido"), str):
            at_hand.rulings = judge(context, draft, at_hand, _scope(topic))
        result = use(context, call["name"], call["args"], at_hand, _scope(topic))
        if call["name"] == "buscar" and "hits" in result:
            result = result | {"hits": sift(context, topic, result["hits"])}
        elif call["name"] == "leer":
            refuse_if_unreliable(context, topic, result)
        elif isinstance(context.tools().get(call["name"]), Searching):
            consulted(context, topic.id, [memory["id"] for memory in result["memories"]])
    except ToolError as error:
        result = {"error": context.ledger.log.db.mask(str(error))}
        if isinstance(error, DeadLeadError):
            result["unreadable"] = call["args"]["doc_id"]
    return {"results": [context.artifacts.put(result)]}


def escribir_notas(state: SectionState, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    context, log = runtime.context, runtime.context.ledger.log
    topic = context.plan().topic(state["topic"])
    notes = context.notebook.section(topic.id).model_copy(deep=True)
    [turn] = context.artifacts.get([state["reply"]])
    if turn["number"] > notes.turns:  # or a kill came between these notes and their checkpoint
        note_turn(notes, topic, turn, state["results"], context.artifacts)
        if turn["model"] != context.extractive.name and not notes.written and _out_of_tries(notes, context):
            notes = SectionNotes(turns=notes.turns, handed_over=notes.turns)
            log.progress.notice(f"{turn['model']} failed to write “{topic.title}”, so the extractive model does it.")
        context.notebook.write_section(topic.id, notes)
        if notes.written:
            log.append("section", {"section": topic.id, "title": topic.title})
    return Command(update={"results": None}, goto="__end__" if notes.written else "think")


def use(context: Context, name: str, args: Json, desk: Desk, scope: Json) -> Json:
    """Call a tool through the ledger."""
    if (tool := context.tools().get(name)) is None:
        raise ToolError(f"The tool {name} is no longer available.")
    write = partial(tool.write, args, desk) if isinstance(tool, Storing) else None
    call = Call("tool", name, args, (tool.identity, desk.basis(name, args)), scope, write=write)
    return context.ledger.call(call, lambda: tool.run(args, desk))


def desk(context: Context, goal: str, notes: SectionNotes) -> Desk:
    leads = {doc_id: lead["query"] for doc_id, lead in notes.leads.items()}
    final = notes.rejections >= TRIES - 1 or notes.turns_used >= context.section_turns + TRIES - 1
    return Desk(context.library, context.artifacts, goal, leads, notes.readings, final)


def _may_use(tool: str, notes: SectionNotes, turns_left: int) -> bool:
    """No section is written without a search, and the last turn of research goes to reading if nothing was read."""
    if not turns_left:
        return tool == WRITE
    if tool == "buscar":
        return turns_left > 1 or bool(notes.readings) or not notes.leads
    return tool != WRITE or bool(notes.searches)


def _out_of_tries(notes: SectionNotes, context: Context) -> bool:
    return notes.rejections >= TRIES or notes.failures > TRIES or notes.turns >= context.section_turns + TRIES


def _neighbours(plan: Plan, topic: Topic) -> list[str]:
    """The nearest other sections, which are the likeliest to overlap, nearest first."""
    place = plan.topics.index(topic)
    nearest = sorted(enumerate(plan.topics), key=lambda pair: abs(pair[0] - place))[1 : _NEIGHBOURS + 1]
    return [it.title if it.goal == it.title else f"{it.title}: {it.goal}" for _, it in nearest]


def _scope(topic: Topic) -> Json:
    return {"section": topic.id, "title": topic.title}


def _vetted(call: Json, offered: list[str]) -> Json:
    if call["name"] in offered:
        return call
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", call["name"])[:64] or "unnamed"  # it goes back in the next request
    return {
        **call,
        "name": name,
        "error": f"The tool {name} is not available now. Call one of: {', '.join(offered)}.",
    }


builder = StateGraph(SectionState, context_schema=Context)
builder.add_node(leer_notas).add_node(think).add_node(act).add_node(escribir_notas)
builder.add_edge(START, "leer_notas").add_edge("act", "escribir_notas")  # the other nodes say where they go
SECTION = builder.compile()
