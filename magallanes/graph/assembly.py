"""From the notes to a report."""

from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.judge import judge
from magallanes.graph.prompts import SummaryForm
from magallanes.report.model import Claim, Report, Section, without_repeats
from magallanes.text import Json, tokens
from magallanes.tools.base import Desk
from magallanes.tools.write import compose


def gather(context: Context) -> Report:
    """The report as it stands, without a call. Sections that are not written yet are empty."""
    plan, planned = context.plan(), context.notebook.sections()
    written = iter(context.artifacts.get([notes.written for _, notes in planned if notes.written]))
    sections = [Section(**next(written)) if notes.written else Section(title=topic.title) for topic, notes in planned]
    return Report(
        title=plan.title,
        brief=context.brief,
        language=plan.language,
        model=context.model.name,
        sections=without_repeats(sections),
    )


def summarized(context: Context, report: Report) -> Report:
    """With its opening paragraph. A sentence that keeps failing is dropped, and counted."""
    if not report.claims:
        return report
    readings = [reading for _, notes in context.notebook.sections() for reading in notes.readings]
    desk = Desk(context.library, context.artifacts, context.brief, {}, readings, final=False)
    # Sections lead with their answers, so a long report is better shortened in every section than cut off.
    for depth in (None, 8, 4, 2, 1):
        sections = [_opening(section, depth) for section in report.sections]
        if tokens(sections) <= context.prompt_tokens * 2 // 3:
            break

    def accept(form: SummaryForm, final: bool) -> Report:
        desk.final = final
        desk.rulings = judge(context, form.summary, desk, {})
        summary = compose("", form.summary, desk)
        removed = summary.removed + len(summary.claims) - len(summary.supported)
        return report.model_copy(update={"summary": summary.supported, "removed": removed})

    task = {"brief": context.brief, "language": report.language, "sections": sections}
    return context.fill("summarize", prompts.SUMMARY, task, SummaryForm, accept)


def _opening(section: Section, depth: int | None) -> Json:
    sentences = [f"{claim.text} {_marks(claim)}" for claim in section.supported[:depth]]
    return {"title": section.title, "sentences": sentences, **({"gaps": section.gaps[:depth]} if section.gaps else {})}


def _marks(claim: Claim) -> str:
    return "".join(f"[{citation.passage}]" for citation in claim.citations)
