"""Starts the sections that are left to write, and lets the others go on when one fails."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command, Send, interrupt

from magallanes.errors import ServiceError
from magallanes.graph.context import Context
from magallanes.graph.estimate import sections_affordable
from magallanes.graph.outages import raise_if_nothing_could_be_read
from magallanes.graph.section import SectionState, work_on
from magallanes.graph.state import SectionFailure, State
from magallanes.text import clean, clip, counted

_NAMED = 3  # failed sections in a message


def schedule(state: State, runtime: Runtime[Context]) -> Command[Literal["section", "review"]]:
    """Start the unwritten sections that need no other. If those have all failed in this attempt, wait for the next."""
    context = runtime.context
    failed = _failed_now(state, context)
    unwritten = {section.title: section for section, notes in context.notebook.sections() if not notes.written}
    unblocked = [section.id for section in unwritten.values() if unwritten.keys().isdisjoint(section.needs)]
    ready = [section_id for section_id in unblocked if section_id not in failed]
    if unwritten and not ready:
        interrupt("failed sections")
    if not unwritten:
        raise_if_nothing_could_be_read(context)
    started = _within_budget(ready, context)
    return Command(goto=[Send("section", SectionState(section=section_id)) for section_id in started] or "review")


def section(state: SectionState, runtime: Runtime[Context]) -> State:
    """Run one section's loop. Its own failure is an outcome; one that every section would meet ends the attempt."""
    context = runtime.context
    if context.ledger.outage:
        raise context.ledger.outage
    try:
        work_on(state["section"], context)
    except ServiceError as error:
        if context.ledger.outage:
            raise
        message = context.db.mask(clean(str(error)))
        return {
            "failures": {state["section"]: SectionFailure(attempt=context.attempt, code=error.code, message=message)}
        }
    return {}


def raise_if_sections_failed(state: State, context: Context) -> None:
    """Raise one error that names this attempt's failed sections, with the cause of the first."""
    failures = _failed_now(state, context)
    if not failures:
        return
    planned = context.notebook.plan().sections
    failed = [section for section in planned if section.id in failures]
    titles = ", ".join(f"“{clip(section.title, 60)}”" for section in failed[:_NAMED])
    first = failures[failed[0].id]
    message = f"{len(failed)} of {counted(len(planned), 'section')} failed ({titles}). {first['message']}"
    raise ServiceError(message, code=first["code"])


def _within_budget(ready: list[str], context: Context) -> list[str]:
    """As many as the budget can finish, the furthest along first. Spread over all, it would get none written."""
    affordable = sections_affordable(context)
    if affordable >= len(ready):
        return ready
    return sorted(ready, key=lambda section_id: -context.notebook.section(section_id).turns)[: int(affordable)]


def _failed_now(state: State, context: Context) -> dict[str, SectionFailure]:
    failures = state.get("failures", {})
    return {section_id: failure for section_id, failure in failures.items() if failure["attempt"] == context.attempt}
