"""From the notes to a report."""

from itertools import count

from magallanes.errors import ToolError
from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.drafted import all_evidence, for_summary, written_sections
from magallanes.graph.unread import all_unread
from magallanes.models.forms import Summary
from magallanes.models.tasks import SummaryTask
from magallanes.report.layout import keeping
from magallanes.report.model import Report, Section
from magallanes.report.repeats import sharing_footnotes, without_opening_lines, without_repeats
from magallanes.report.retractions import flag_retracted
from magallanes.settings import EXTRACTIVE
from magallanes.tools.draft_check import CheckedDraft, DraftChecker


def report_so_far(context: Context) -> Report:
    """The report as it stands, without a call."""
    return _finished(context, _gathered(context))


def whole_report(context: Context, wishes: list[str]) -> Report:
    """The report under an opening summary, which follows the brief and these wishes."""
    report = _gathered(context)
    if report.claims:
        report = _summarized(context, report, context.notebook.plan().guidance + wishes)
    return _finished(context, report)


def _finished(context: Context, report: Report) -> Report:
    report = sharing_footnotes(report, lambda: all_evidence(context).passages)
    flag_retracted(report.claims, context.library.is_retracted)
    return context.with_origin(report)


def _gathered(context: Context) -> Report:
    plan, chosen, fast = context.notebook.plan(), context.models.chosen.name, context.models.fast.name
    return Report(
        title=plan.title,
        brief=context.brief,
        language=plan.language,
        model=chosen,
        judge=None if fast == chosen else fast,
        sections=without_repeats(written_sections(context)),
        unread=all_unread(context),
    )


def _summarized(context: Context, report: Report, guidance: list[str]) -> Report:
    """A sentence of the summary that keeps failing is dropped, and counted."""
    plan, evidence = context.notebook.plan(), all_evidence(context)
    before, closed = CheckedDraft(), dict[int, int]()

    def accept(form: Summary, is_last_try: bool) -> Report:
        nonlocal before
        closed.update({it.gap: it.section for it in form.closed_gaps if 1 <= it.section <= len(report.sections)})
        checker = DraftChecker(evidence, context.background(guidance), context.models.judge(), before, is_last_try)
        checker.consult_judge(form.summary, form.fixes)
        checked = checker.check(form.summary, form.fixes)
        before = checked.draft
        if checked.refusal:
            raise ToolError(checked.refusal)
        claims = checked.section.claims
        return report.model_copy(
            update={
                "summary": keeping(claims, lambda claim: not claim.problem) if checked.section.supported else [],
                "removed": checked.section.removed + sum(bool(claim.problem) for claim in claims),
                "sections": _without_gaps(report.sections, closed),
            }
        )

    task = SummaryTask(
        brief=context.brief,
        guidance=guidance or None,
        today=context.today,
        language=report.language,
        assumptions=plan.assumptions or None,
        criteria=plan.criteria or None,
        sections=for_summary(context, report.sections),
    )
    summarized = context.models.fill("summarize", prompts.SUMMARY, task, Summary, accept)
    return without_opening_lines(summarized) if report.model == EXTRACTIVE else summarized


def _without_gaps(sections: list[Section], closed: dict[int, int]) -> list[Section]:
    """Drop each gap that another section answers, or has listed before. A section with nothing else points there."""
    numbers, revised = count(1), []
    for position, section in enumerate(sections, 1):
        gaps, closers = [], []
        for gap in section.gaps:
            closer = closed.get(next(numbers), position)
            if closer < position or (closer > position and sections[closer - 1].claims):
                closers.append(sections[closer - 1].title)
            else:
                gaps.append(gap)
        see = closers[0] if closers and not section.claims else None
        revised.append(section.model_copy(update={"gaps": gaps, "see": section.see or see}))
    return revised
