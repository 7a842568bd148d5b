"""Where a run waits for a person, and what their decision changes.

Decisions live in the event log and not in a checkpoint, so they outlast a new graph or changed sources.
"""

from typing import TypedDict

from langgraph.types import interrupt

from magallanes.events import ApprovalStep, Stage
from magallanes.graph import prompts, revision
from magallanes.graph.context import Context
from magallanes.graph.drafted import for_revision
from magallanes.models.forms import Revision
from magallanes.models.tasks import RevisionTask
from magallanes.plan import Plan, ProposedPlan, plan_from, sized
from magallanes.plan_text import plan_as_markdown
from magallanes.storage.events import EventLog
from magallanes.text import clip, one_line


class ApprovalRequest(TypedDict):
    stage: Stage
    text: str


def wait_unless_approved(context: Context, stage: Stage, text: str) -> None:
    """Go on only if a person's last decision was to approve this very text."""
    decisions = [step for step in context.log.events(ApprovalStep) if step.step != "asked" and step.stage]
    if not (decisions and decisions[-1].text == context.db.mask(text)):
        if decisions and (decisions[-1].step, decisions[-1].stage) == ("approved", stage):
            context.progress.notice(f"The {stage} has changed since it was approved.")
        interrupt(ApprovalRequest(stage=stage, text=text))


def carry_over(context: Context, reviewed: Plan) -> None:
    """Let the approval of a plan hold for what its own reviews make of it."""
    if context.approve == "plan":
        context.log.append(ApprovalStep(step="revised", stage="plan", text=plan_as_markdown(reviewed)))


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
        wanted, summary_wish = _as_edited(context, plan, decision.plan), ""
    else:
        wanted, summary_wish = _after_feedback(context, plan, str(decision.feedback))
    with context.db.transaction():
        adopted = revision.adopt(context, wanted)
        context.log.append(ApprovalStep(step="revised", summary=summary_wish))
        if wanted != plan or summary_wish:
            revision.announce(context, plan, adopted)
        else:
            context.progress.notice('That changed nothing. Name a section to change, or say "add …" or "drop …".')


def _as_edited(context: Context, plan: Plan, proposal: ProposedPlan) -> Plan:
    """A person's edit of the plan. A section with the same title and goal as before keeps its work."""
    edited, unchanged = plan_from(proposal), {(section.title, section.goal): section for section in plan.sections}
    shared_out = sized(edited.sections, context.effort.words) if context.effort.words else edited.sections
    sections = [
        unchanged.get((section.title, section.goal), section).model_copy(update={"needs": section.needs})
        for section in shared_out
    ]
    texts = edited.model_dump(include={"title", "assumptions", "criteria"})
    return plan.model_copy(update=texts | {"sections": sections})


def _after_feedback(context: Context, plan: Plan, feedback: str) -> tuple[Plan, str]:
    """Have the model turn feedback into a new plan, and into a wish for the summary if it holds one."""
    task = RevisionTask(
        brief=context.brief,
        today=context.today,
        feedback=feedback,
        title=plan.title,
        criteria=plan.criteria or None,
        sections=for_revision(context),
    )

    def accept(form: Revision, is_last_try: bool) -> tuple[Plan, str]:
        return revision.revised(plan, form), clip(one_line(form.summary), 400)

    return context.models.fill("revise", prompts.REVISION, task, Revision, accept)
