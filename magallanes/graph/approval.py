"""Where a run waits for a person, and what their decision changes.

Decisions live in the event log and not in a checkpoint, so they outlast a new graph or changed sources.
"""

from typing import Literal

from langgraph.types import interrupt

from magallanes.errors import ToolError
from magallanes.graph import prompts
from magallanes.graph.assembly import gather
from magallanes.graph.context import Context
from magallanes.graph.notes import Plan, Topic
from magallanes.graph.planning import last_number, tidied
from magallanes.graph.prompts import PlanForm, PlannedSection, RevisionForm
from magallanes.storage.events import EventLog
from magallanes.text import Json, clip, counted, one_line

Stage = Literal["plan", "report"]

EVENT = "approval"  # its `step` is asked, approved, rejected or revised


def steps(log: EventLog) -> list[Json]:
    return [event.data for event in log.read(EVENT)]


def gate(context: Context, stage: Stage, text: str) -> None:
    """Go on only if a person approved this very text."""
    decisions = [it for it in steps(context.ledger.log) if it["step"] in ("approved", "rejected")]
    if not (
        decisions and decisions[-1]["step"] == "approved" and decisions[-1]["text"] == context.ledger.log.db.mask(text)
    ):
        interrupt({"stage": stage, "text": text})


def shown(plan: Plan | PlanForm) -> str:
    """A plan as Markdown that a person can edit and hand back."""
    parts = [f"# {plan.title}"]
    for section in plan.topics if isinstance(plan, Plan) else plan.sections:
        guard = "\\" if section.goal.startswith(("#", "\\")) else ""
        parts.append(f"## {section.title}" + (f"\n{guard}{section.goal}" if section.goal != section.title else ""))
    return "\n\n".join(parts) + "\n"


def summary_wishes(log: EventLog) -> list[str]:
    return [it["summary"] for it in steps(log) if it.get("summary")]


def apply_decision(context: Context) -> None:
    """Take an edited plan, or feedback, into the notes. A section that stays the same keeps its work."""
    log, notebook = context.ledger.log, context.notebook
    [last] = steps(log)[-1:] or [{}]
    if not (("plan" in last or "feedback" in last) and (plan := notebook.plan())):
        return
    form, summary = (PlanForm(**last["plan"]), "") if "plan" in last else _revised(context, plan, last)
    known = {(topic.title, topic.goal): topic for topic in plan.topics}
    topics = [
        known.get((it.title, it.goal)) or Topic(id=f"{context.attempt}-{number}", title=it.title, goal=it.goal)
        for number, it in enumerate(form.sections, last_number(plan.topics) + 1)
    ]
    revised = Plan(title=form.title, language=plan.language, topics=topics)
    with log.db.transaction():
        for topic in plan.topics:
            if topic not in topics:
                notebook.reopen(topic.id)
        notebook.write_plan(revised)
        kept = sum(notes.written is not None for _, notes in notebook.sections())
        log.append("plan", revised.model_dump() | {"kept": kept})
        log.append(EVENT, {"step": "revised", "summary": summary})
    if revised == plan and not summary:
        log.progress.notice('That changed nothing. Name a section to change, or say "add …" or "drop …".')
    else:
        new = sum(topic not in plan.topics for topic in topics)
        log.progress.notice(f"Revised the plan: {counted(len(topics) - new, 'section')} kept, {new} new or changed.")
        for title in (it.title for it in plan.topics if it.title not in {topic.title for topic in topics}):
            log.progress.notice(f"Dropped: {title}")


def _revised(context: Context, plan: Plan, rejection: Json) -> tuple[PlanForm, str]:
    def accept(form: RevisionForm, final: bool) -> tuple[PlanForm, str]:
        sections = {n: PlannedSection(title=it.title, goal=it.goal) for n, it in enumerate(plan.topics, 1)}
        if unknown := {*form.drop, *(it.number for it in form.change)} - set(sections):
            raise ToolError(f"There is no section {min(unknown)}.")
        for it in form.change:
            sections[it.number] = PlannedSection(title=it.title or sections[it.number].title, goal=it.goal)
        if not (left := [it for number, it in sections.items() if number not in form.drop] + form.add):
            raise ToolError("Keep or add at least one section.")
        return tidied(form.title or plan.title, left), clip(one_line(form.summary), 400)

    openings = [" ".join(claim.text for claim in it.claims[:3]) for it in gather(context).sections]
    task = {
        "brief": context.brief,
        "feedback": rejection["feedback"],
        "title": plan.title,
        "sections": [{"number": n, "title": it.title, "goal": it.goal} for n, it in enumerate(plan.topics, 1)],
        "written": [{"number": n, "begins": clip(text, 400)} for n, text in enumerate(openings, 1) if text],
    }
    return context.fill("revise", prompts.REVISION, task, RevisionForm, accept)
