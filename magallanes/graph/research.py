"""The graph, and how an attempt enters it.

refresh → revise → leer_notas → plan → escribir_notas → approve_plan → schedule ⇄ section
        → review → schedule again, or assemble → approve_report → publish → consolidate
"""

import math
from typing import Any, Literal, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphDrained
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import RunControl, Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Command

from magallanes.calls.stop import Stopped
from magallanes.events import Planned
from magallanes.graph import approval, memory, planning
from magallanes.graph.approval import ApprovalRequest
from magallanes.graph.assembly import whole_report
from magallanes.graph.context import Context
from magallanes.graph.estimate import estimate, sections_affordable
from magallanes.graph.refresh import is_refresh_due, refresh_notes
from magallanes.graph.review import review
from magallanes.graph.schedule import raise_if_sections_failed, schedule, section
from magallanes.graph.section import MOST_STEPS
from magallanes.graph.state import State
from magallanes.graph.unread import tell_of_unread
from magallanes.plan import Plan
from magallanes.plan_text import plan_as_markdown
from magallanes.report import markdown
from magallanes.report.model import Report


def refresh(state: State, runtime: Runtime[Context]) -> None:
    """Read the sources, and reopen the sections that their changes, or a revoked memory, touch."""
    refresh_notes(runtime.context)


def revise(state: State, runtime: Runtime[Context]) -> None:
    """Take a person's edited plan or feedback into the notes."""
    approval.apply_decision(runtime.context)


def leer_notas(state: State, runtime: Runtime[Context]) -> State:
    """Take the plan from the notes, if they have one."""
    context = runtime.context
    noted = context.notebook.find_plan()
    return {"plan": context.artifacts.put(noted.model_dump()) if noted else None}


def plan(state: State, runtime: Runtime[Context]) -> State:
    """Make a plan, unless there is one."""
    context = runtime.context
    return {"plan": state["plan"] or context.artifacts.put(planning.make_plan(context).model_dump())}


def escribir_notas(state: State, runtime: Runtime[Context]) -> None:
    """Save the plan, and choose each section's memories before any section can write one."""
    context = runtime.context
    planned = Plan(**context.artifacts.get_one(str(state["plan"])))
    if context.notebook.find_plan() != planned:
        context.notebook.write_plan(planned)
        context.log.append(Planned(**dict(planned)))
        if context.effort.is_costly:
            context.progress.notice(estimate(context, planned))
    for section_plan, notes in context.notebook.sections():
        if not notes.written:
            memory.memories_for(context, section_plan.id, section_plan.goal)


def approve_plan(state: State, runtime: Runtime[Context]) -> None:
    context = runtime.context
    if context.approve == "plan":
        approval.wait_unless_approved(context, "plan", plan_as_markdown(context.notebook.plan()))


def assemble(state: State, runtime: Runtime[Context]) -> State:
    """Put the sections together, under an opening summary."""
    context = runtime.context
    report = whole_report(context, approval.summary_wishes(context.log))
    return {"report": context.artifacts.put(report.model_dump())}


def approve_report(state: State, runtime: Runtime[Context]) -> Command[Literal["review", "publish"]]:
    """Go back for guidance that the report has not seen, or else wait for approval if the run asks for it."""
    context = runtime.context
    if context.new_guidance():
        return Command(goto="review")
    if context.approve == "report":
        approval.wait_unless_approved(context, "report", markdown.render(_report(state, context)))
    return Command(goto="publish")


def publish(state: State, runtime: Runtime[Context]) -> None:
    """Store the report as a new version, and write its file."""
    report = _report(state, runtime.context)
    runtime.context.publish(report)
    tell_of_unread(runtime.context, report.unread)


def consolidate(state: State, runtime: Runtime[Context]) -> None:
    """Write what the run learnt to memory."""
    memory.remember_run(runtime.context)


def compile_graph(saver: BaseCheckpointSaver[Any], store: BaseStore) -> CompiledStateGraph[State, Context]:
    opening: list[Any] = [refresh, revise, leer_notas, plan, escribir_notas, approve_plan, schedule]
    builder = StateGraph(State, context_schema=Context)
    builder.add_sequence(opening).add_edge(START, "refresh")
    builder.add_node(section).add_edge("section", "schedule")
    builder.add_node(review)  # it says where it goes, as do `schedule` and `approve_report`
    builder.add_node(assemble).add_node(approve_report).add_edge("assemble", "approve_report")
    builder.add_sequence([publish, consolidate]).add_edge("consolidate", END)
    return builder.compile(checkpointer=saver, store=store)


def advance(
    context: Context, saver: BaseCheckpointSaver[Any], store: BaseStore, thread: str, concurrency: int
) -> ApprovalRequest | None:
    """Run the graph from its checkpoint to its end, or to a request for approval, which is returned.

    A checkpoint is only a cursor. If the notes must change first it is dropped, and the graph starts from the top.
    """
    config: RunnableConfig = {
        "configurable": {"thread_id": thread},
        "max_concurrency": concurrency,
        "recursion_limit": MOST_STEPS,
    }
    graph = compile_graph(saver, store)
    resumes = saver.get_tuple(config) is not None
    if resumes and (
        approval.pending_decision(context.log) or is_refresh_due(context) or _is_too_wide(graph, config, context)
    ):
        saver.delete_thread(thread)
        resumes = False
    start = None if resumes else State(plan=None)  # any input would restart a saved thread
    control = RunControl()
    context.ledger.stop.on_request(control.request_drain)
    try:
        state = graph.invoke(start, config, context=context, durability="sync", control=control)
    except GraphDrained:
        raise Stopped from None
    raise_if_sections_failed(cast(State, state), context)
    return next((request.value for request in state.get("__interrupt__", [])), None)


def _is_too_wide(graph: CompiledStateGraph[State, Context], config: RunnableConfig, context: Context) -> bool:
    """Whether the checkpoint has more sections under way than the budget can now finish."""
    affordable = sections_affordable(context)
    return math.isfinite(affordable) and len(graph.get_state(config).next) > affordable


def _report(state: State, context: Context) -> Report:
    return Report(**context.artifacts.get_one(state["report"]))
