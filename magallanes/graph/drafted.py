"""The sections as they stand, for a model that reviews, revises or summarizes them."""

from itertools import count

from magallanes.graph.context import Context
from magallanes.graph.notes import Notebook
from magallanes.models.tasks import DraftedSection, Gap
from magallanes.report.citations import Evidence
from magallanes.report.markdown import as_draft
from magallanes.report.model import Section
from magallanes.search.ranking import coverage
from magallanes.sources.results import Reading
from magallanes.storage.artifacts import Artifacts
from magallanes.text import clip, evenly_clipped, tokens

_FORM = 1400  # tokens of instructions and schema, about
_LEADS = 2  # for a gap
_GAPS_WITH_LEADS = 12
_RELATED = 0.4  # the share of a gap's words that a lead has


def written_sections(context: Context) -> list[Section]:
    return sections_in(context.notebook, context.artifacts)


def sections_in(notebook: Notebook, artifacts: Artifacts) -> list[Section]:
    """Every planned section. One that is in a further round has its earlier text, and an unwritten one is empty."""
    planned = notebook.sections()
    references = [notes.written or notes.earlier for _, notes in planned]
    loaded = iter(artifacts.load(Section, list(filter(None, references))))
    return [
        next(loaded).model_copy(update={"title": section.title}) if reference else Section(title=section.title)
        for (section, _), reference in zip(planned, references, strict=True)
    ]


def all_evidence(context: Context) -> Evidence:
    references = dict.fromkeys(reference for _, notes in context.notebook.sections() for reference in notes.readings)
    return Evidence.from_readings(context.artifacts.load(Reading, list(references)), context.library.index.ranker)


def for_summary(context: Context, sections: list[Section]) -> list[DraftedSection]:
    """The sections with the ids of their passages, and their gaps numbered through the report."""
    return _with_texts(context, _outlined(sections), [as_draft(section.claims) for section in sections])


def for_revision(context: Context) -> list[DraftedSection]:
    """The sections with their goals, and beside each gap the passages of the whole run that may close it."""
    plan, sections = context.notebook.plan(), written_sections(context)
    drafted, numbers = _outlined(sections), {section.title: number for number, section in enumerate(plan.sections, 1)}
    goals = evenly_clipped([planned.goal for planned in plan.sections], context.models.prompt_tokens // 6)
    for shown, planned, goal, section in zip(drafted, plan.sections, goals, sections, strict=True):
        shown.goal, shown.needs = goal, [numbers[title] for title in planned.needs] or None
        shown.words = sum(len(claim.text.split()) for claim in section.claims) if section.written_by else None
    if gaps := [gap for shown in drafted for gap in shown.gaps or []][:_GAPS_WITH_LEADS]:
        passages = [f"{passage.title}: {passage.quote}" for passage in all_evidence(context).passages.values()]
        for gap in gaps:
            gap.read_elsewhere = _leads(gap.text, passages, context.models.prompt_tokens // 8 // len(gaps))
    return _with_texts(context, drafted, [as_draft(section.claims, with_ids=False) for section in sections])


def _outlined(sections: list[Section]) -> list[DraftedSection]:
    gap_numbers = count(1)
    return [
        DraftedSection(
            number=number,
            title=section.title,
            gaps=[Gap(number=next(gap_numbers), text=gap) for gap in section.gaps] or None,
        )
        for number, section in enumerate(sections, 1)
    ]


def _leads(gap: str, passages: list[str], room: int) -> list[str] | None:
    best = sorted(zip(coverage(gap, passages), passages, strict=True), reverse=True)[:_LEADS]
    return [clip(passage, room) for score, passage in best if score >= _RELATED] or None


def _with_texts(context: Context, drafted: list[DraftedSection], texts: list[str]) -> list[DraftedSection]:
    """As much of each text as fits. Sections lead with their answers, so the longest lose their ends."""
    bound = context.models.prompt_tokens
    room = bound * 4 // 5 - _FORM - tokens([shown.model_dump() for shown in drafted])
    clipped = evenly_clipped(texts, max(room, bound // 12))
    return [shown.model_copy(update={"text": text or None}) for shown, text in zip(drafted, clipped, strict=True)]
