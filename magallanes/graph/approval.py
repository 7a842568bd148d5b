"""Where a run waits for a person, and what their decision changes.

Decisions live in the event log and not in a checkpoint, so they outlast a new graph or changed sources.
"""

from typing import TypedDict

from langgraph.types import interrupt

from magallanes.errors import ToolError
from magallanes.events import ApprovalStep, Planned, Stage
from magallanes.graph import prompts
from magallanes.graph.assembly import gather
from magallanes.graph.context import Context
from magallanes.models.forms import Revision
from magallanes.models.tasks import NumberedSection, Opening, RevisionTask
from magallanes.plan import Plan, ProposedPlan, ProposedSection, SectionPlan, tidy_plan
from magallanes.storage.events import EventLog
from magallanes.text import clip, counted, one_line


class ApprovalRequest(TypedDict):
    stage: Stage
    text: str


def wait_unless_approved(context: Context, stage: Stage, text: str) -> None:
    """Go on only if a person's last decision was to approve this very text."""
    decisions = [step for step in context.log.events(ApprovalStep) if step.step in ("approved", "rejected")]
    if not (decisions and decisions[-1].step == "approved" and decisions[-1].text == context.db.mask(text)):
        interrupt(ApprovalRequest(stage=stage, text=text))


def summary_wishes(log: EventLog) -> list[str]:
    """What all feedback so far has asked of the opening summary."""
    return [step.summary for step in log.events(ApprovalStep) if step.summary]


def pending_decision(log: EventLog) -> ApprovalStep | None:
    """The edited plan or the feedback that the notes have yet to take in."""
    steps = log.events(ApprovalStep)
    return steps[-1] if steps and (steps[-1].plan or steps[-1].feedback) else None


def apply_decision(context: Context) -> None:
    """Take an edited plan, or feedback, into the notes. A section that stays the same keeps its work."""
    decision, plan = pending_decision(context.log), context.notebook.find_plan()
    if not (decision and plan):
        return
    if decision.plan:
        proposal, summary_wish = decision.plan, ""
    else:
        proposal, summary_wish = _proposal_from_feedback(context, plan, str(decision.feedback))
    revised = _adopted(proposal, plan, context.attempt)
    with context.db.transaction():
        for section in plan.sections:
            if section not in revised.sections:
                context.notebook.reopen(section.id)
        context.notebook.write_plan(revised)
        context.log.append(Planned(**dict(revised), kept=context.notebook.count_written()))
        context.log.append(ApprovalStep(step="revised", summary=summary_wish))
    if revised == plan and not summary_wish:
        context.progress.notice('That changed nothing. Name a section to change, or say "add …" or "drop …".')
    else:
        _announce_changes(context, plan, revised)


def _adopted(proposal: ProposedPlan, plan: Plan, attempt: int) -> Plan:
    """The proposal as a plan. A section with the same title and goal as before keeps its id."""
    unchanged = {(section.title, section.goal): section for section in plan.sections}
    sections = []
    for number, proposed in enumerate(proposal.sections, plan.next_number):
        new = SectionPlan(id=f"{attempt}-{number}", title=proposed.title, goal=proposed.goal)
        sections.append(unchanged.get((proposed.title, proposed.goal), new))
    return Plan(title=proposal.title, language=plan.language, sections=sections)


def _announce_changes(context: Context, plan: Plan, revised: Plan) -> None:
    new = sum(section not in plan.sections for section in revised.sections)
    kept = len(revised.sections) - new
    context.progress.notice(f"Revised the plan: {counted(kept, 'section')} kept, {new} new or changed.")
    titles = {section.title for section in revised.sections}
    for section in plan.sections:
        if section.title not in titles:
            context.progress.notice(f"Dropped: {section.title}")


def _proposal_from_feedback(context: Context, plan: Plan, feedback: str) -> tuple[ProposedPlan, str]:
    """Have the model turn feedback into a new plan, and into a wish for the summary if it holds one."""
    numbered = [
        NumberedSection(number=number, title=section.title, goal=section.goal)
        for number, section in enumerate(plan.sections, 1)
    ]
    openings = []
    for number, written in enumerate(gather(context).sections, 1):
        if written.claims:
            openings.append(
                Opening(number=number, begins=clip(" ".join(claim.text for claim in written.claims[:3]), 400))
            )
    task = RevisionTask(brief=context.brief, feedback=feedback, title=plan.title, sections=numbered, written=openings)

    def accept(revision: Revision, is_last_try: bool) -> tuple[ProposedPlan, str]:
        return _revised(plan, revision), clip(one_line(revision.summary), 400)

    return context.models.fill("revise", prompts.REVISION, task, Revision, accept)


def _revised(plan: Plan, revision: Revision) -> ProposedPlan:
    sections = {
        number: ProposedSection(title=section.title, goal=section.goal)
        for number, section in enumerate(plan.sections, 1)
    }
    if unknown := {*revision.drop, *(change.number for change in revision.change)} - set(sections):
        raise ToolError(f"There is no section {min(unknown)}.")
    for change in revision.change:
        sections[change.number] = ProposedSection(title=change.title or sections[change.number].title, goal=change.goal)
    left = [section for number, section in sections.items() if number not in revision.drop] + revision.add
    if not left:
        raise ToolError("Keep or add at least one section.")
    return tidy_plan(revision.title or plan.title, left)
