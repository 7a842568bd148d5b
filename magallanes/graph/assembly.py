"""From the notes to a report."""

from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.models.forms import Summary
from magallanes.models.tasks import SectionDigest, SummaryTask
from magallanes.report.model import Claim, Report, Section, without_repeats
from magallanes.sources.results import Reading
from magallanes.text import tokens
from magallanes.tools.draft_check import DraftChecker


def gather(context: Context) -> Report:
    """The report as it stands, without a call. Sections that are not written yet are empty."""
    plan, planned = context.notebook.plan(), context.notebook.sections()
    references = [notes.written for _, notes in planned if notes.written]
    written = dict(zip(references, context.artifacts.get(references), strict=True))
    sections = [
        Section(**written[notes.written]) if notes.written else Section(title=section.title)
        for section, notes in planned
    ]
    return Report(
        title=plan.title,
        brief=context.brief,
        language=plan.language,
        model=context.models.chosen.name,
        sections=without_repeats(sections),
    )


def summarized(context: Context, report: Report, brief: str) -> Report:
    """Add an opening paragraph that answers `brief`. A sentence that keeps failing is dropped, and counted."""
    if not report.claims:
        return report

    def everything_read() -> list[Reading]:
        references = [reference for _, notes in context.notebook.sections() for reference in notes.readings]
        return [Reading(**reading) for reading in context.artifacts.get(references)]

    def accept(form: Summary, is_last_try: bool) -> Report:
        checker = DraftChecker(everything_read, context.library.index.ranker, context.models.judge(), is_last_try)
        checker.consult_judge(form.summary)
        summary = checker.accept("", form.summary)
        removed = summary.removed + len(summary.claims) - len(summary.supported)
        return report.model_copy(update={"summary": summary.supported, "removed": removed})

    digests = _digests(report.sections, context.models.prompt_tokens * 2 // 3)
    task = SummaryTask(brief=brief, language=report.language, sections=digests)
    return context.models.fill("summarize", prompts.SUMMARY, task, Summary, accept)


def _digests(sections: list[Section], room: int) -> list[SectionDigest]:
    """As much of each section as fits. Sections lead with their answers, so all are shortened before any is cut."""
    for most in (None, 8, 4, 2, 1):
        digests = [
            SectionDigest(
                title=section.title,
                sentences=[_with_passage_ids(claim) for claim in section.supported[:most]],
                gaps=section.gaps[:most] or None,
            )
            for section in sections
        ]
        if tokens([digest.model_dump() for digest in digests]) <= room:
            break
    return digests


def _with_passage_ids(claim: Claim) -> str:
    return f"{claim.text} " + "".join(f"[{citation.passage}]" for citation in claim.citations)
