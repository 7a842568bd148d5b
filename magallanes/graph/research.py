"""The graph: revise → leer_notas → plan → escribir_notas → approve_plan → a loop per section
→ assemble → approve_report → publish → consolidate.
"""

from dataclasses import replace
from typing import Any, TypedDict

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Send

from magallanes.graph import approval
from magallanes.graph.assembly import gather, summarized
from magallanes.graph.context import Context
from magallanes.graph.memory import reflect, serve
from magallanes.graph.notes import Plan
from magallanes.graph.planning import make_plan
from magallanes.graph.section import SectionState, section
from magallanes.report import markdown
from magallanes.report.model import Report
from magallanes.text import Json

# Raise this when a node or a channel is added, removed or renamed. A run that was saved under another version
# drops its checkpoints and continues from its notes.
GRAPH_VERSION = 4


class State(TypedDict, total=False):
    plan: str | None  # artifact
    report: str  # artifact


def revise(state: State, runtime: Runtime[Context]) -> None:
    approval.apply_decision(runtime.context)


def leer_notas(state: State, runtime: Runtime[Context]) -> Json:
    context = runtime.context
    plan = context.notebook.plan()
    return {"plan": context.artifacts.put(plan.model_dump()) if plan else None}


def plan(state: State, runtime: Runtime[Context]) -> Json:
    context = runtime.context
    return {"plan": state["plan"] or context.artifacts.put(make_plan(context).model_dump())}


def escribir_notas(state: State, runtime: Runtime[Context]) -> None:
    context = runtime.context
    [planned] = context.artifacts.get([str(state["plan"])])
    if context.notebook.plan() != Plan(**planned):
        context.notebook.write_plan(Plan(**planned))
        context.ledger.log.append("plan", planned)
    for topic, notes in context.notebook.sections():
        if not notes.written:
            serve(context, topic.id, topic.goal)  # before any section can write to memory, so that order cannot matter


def approve_plan(state: State, runtime: Runtime[Context]) -> None:
    if runtime.context.approve == "plan":
        approval.gate(runtime.context, "plan", approval.shown(runtime.context.plan()))


def assemble(state: State, runtime: Runtime[Context]) -> Json:
    context = runtime.context
    brief = "\n\n".join([context.brief, *approval.summary_wishes(context.ledger.log)])
    report = summarized(replace(context, brief=brief), gather(context))
    return {"report": context.artifacts.put(report.model_dump())}


def approve_report(state: State, runtime: Runtime[Context]) -> None:
    if runtime.context.approve == "report":
        [report] = runtime.context.artifacts.get([state["report"]])
        approval.gate(runtime.context, "report", markdown.render(Report(**report)))


def publish(state: State, runtime: Runtime[Context]) -> None:
    [report] = runtime.context.artifacts.get([state["report"]])
    runtime.context.publish(Report(**report))


def consolidate(state: State, runtime: Runtime[Context]) -> None:
    reflect(runtime.context)


def _each_pending_section(state: State, runtime: Runtime[Context]) -> Any:
    pending = [topic for topic, notes in runtime.context.notebook.sections() if not notes.written]
    return [Send("section", SectionState(topic=topic.id)) for topic in pending] or "assemble"


def compile_graph(saver: BaseCheckpointSaver[Any], store: BaseStore) -> CompiledStateGraph[State, Context]:
    builder = StateGraph(State, context_schema=Context)
    opening: list[Any] = [revise, leer_notas, plan, escribir_notas, approve_plan]
    closing: list[Any] = [section, assemble, approve_report, publish, consolidate]
    builder.add_sequence(opening).add_sequence(closing)
    builder.add_edge(START, "revise")
    builder.add_conditional_edges("approve_plan", _each_pending_section, ["section", "assemble"])
    builder.add_edge("consolidate", END)
    return builder.compile(checkpointer=saver, store=store)
