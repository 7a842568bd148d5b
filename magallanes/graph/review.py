"""A round of review: the whole draft is held against the brief, the criteria and any new guidance."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from magallanes.graph import approval, prompts, revision
from magallanes.graph.context import Context
from magallanes.graph.drafted import for_revision
from magallanes.graph.state import State
from magallanes.models.forms import Review, Revision
from magallanes.models.tasks import RevisionTask
from magallanes.plan import Plan


def review(state: State, runtime: Runtime[Context]) -> Command[Literal["schedule", "assemble"]]:
    """Reopen or add sections, until a round finds nothing or none is left. New guidance always gets a round."""
    context = runtime.context
    plan, guidance = context.notebook.plan(), context.new_guidance()
    if context.notebook.count_written() < len(plan.sections):  # a kill came between a round and its checkpoint
        return Command(goto="schedule")
    if not (guidance or plan.reviews_left):
        return Command(goto="assemble")
    wanted = _ask(context, plan, guidance)
    finds_something = wanted != plan
    rounds_left = max(plan.reviews_left - 1, 0) if finds_something else 0
    with context.db.transaction():
        taken_in = {"reviews_left": rounds_left, "guidance": plan.guidance + guidance}
        adopted = revision.adopt(context, wanted.model_copy(update=taken_in))
        if finds_something:
            revision.announce(context, plan, adopted)
            approval.carry_over(context, adopted)
    if not finds_something:
        context.progress.notice("The review found nothing to change.")
    return Command(goto="schedule")


def _ask(context: Context, plan: Plan, guidance: list[str]) -> Plan:
    sections = for_revision(context)
    task = RevisionTask(
        brief=context.brief,
        guidance=plan.guidance or None,
        today=context.today,
        feedback="\n".join(guidance) or None,
        title=plan.title,
        criteria=plan.criteria or None,
        words_wanted=context.effort.words,
        words_written=sum(section.words or 0 for section in sections),
        sections=sections,
    )
    form = Revision if guidance else Review  # only what the person says can drop a section

    def accept(changes: Review, is_last_try: bool) -> Plan:
        return revision.revised(plan, Revision(**dict(changes)))

    return context.models.fill("review", prompts.REVIEW, task, form, accept)
