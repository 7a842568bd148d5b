"""From a brief to a plan, with a look at the sources first."""

import re
from collections.abc import Iterator

from magallanes.calls.call import Call
from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.memory import PLAN, memories_for
from magallanes.models.tasks import PlanTask, SampledDocument, Survey
from magallanes.plan import MOST_SECTIONS, Plan, ProposedPlan, SectionPlan, linked, plan_from, sized
from magallanes.search.apparatus import NAMES
from magallanes.search.language import detect
from magallanes.search.rows import STEP
from magallanes.sources.library import Library
from magallanes.sources.results import LONGEST_QUERY
from magallanes.text import one_line, tokens
from magallanes.tools.search import as_hit

_LONGEST_PART = 4000  # tokens of a brief; its plan must fit in one reply
_SURVEY_HITS = 12
_SAMPLED_DOCUMENTS, _SAMPLED_HEADINGS = 20, 5


def make_plan(context: Context) -> Plan:
    """Ask the model for a plan. A brief too long for one prompt, such as a hundred questions, is planned in parts."""
    memories = memories_for(context, PLAN, context.brief)
    effort, guidance, plans = context.effort, context.guidance(), []
    for part in _in_parts(context.brief, min(context.models.prompt_tokens // 4, _LONGEST_PART)):
        task = PlanTask(
            brief=part,
            guidance=guidance or None,
            today=context.today,
            scope=effort.scope,
            words=effort.words,
            memories=memories,
            **dict(_recorded_survey(context, part)),
        )
        plans.append(context.models.fill("plan", prompts.PLAN, task, ProposedPlan, lambda form, _: form))
    if sum(len(plan.sections) for plan in plans) > MOST_SECTIONS:
        context.progress.notice(f"The plan was cut to its first {MOST_SECTIONS} sections.")
    proposed = linked([section for plan in plans for section in plan_from(plan).sections])
    sections = [
        section.model_copy(update={"id": f"{context.attempt}-{number}"})
        for number, section in enumerate(sized(proposed, effort.words) if effort.words else proposed, 1)
    ]
    particulars = {
        "language": _language(plans[0].language, context.brief),
        "sections": sections,
        "date": context.today,
        "reviews_left": 0 if context.models.is_keyless else effort.reviews,
        "guidance": [] if context.models.is_keyless else guidance,  # the extractive model reads it only in a review
    }
    return plan_from(plans[0]).model_copy(update=particulars)


def sections_for_new_documents(context: Context, doc_ids: list[str]) -> list[SectionPlan]:
    """The sections that a broad brief gains from new documents, without a call. A list of questions gains none."""
    if not doc_ids:
        return []
    from magallanes.models.extractive.plan import propose_plan  # slow to import, and most resumes do without

    library, plan = context.library, context.notebook.plan()
    new_titles = {document.title for document in library.index.documents(library.collections, doc_ids)}
    planned = {text for section in plan.sections for text in (section.title, section.goal)}
    proposal = propose_plan(PlanTask(brief=context.brief, **dict(_survey(library, _query(context.brief)))))
    wanted = [
        section
        for section in proposal.sections
        if section.goal.partition(STEP)[0] in new_titles and planned.isdisjoint((section.title, section.goal))
    ]
    return [
        SectionPlan(id=plan.id_for(number), title=section.title, goal=section.goal)
        for number, section in enumerate(wanted[: MOST_SECTIONS - len(plan.sections)], plan.next_number)
    ]


def _language(proposed: str, brief: str) -> str:
    """The two letters of the code that the model gave, or else the brief's language."""
    return proposed.lower()[:2] if re.fullmatch(r"[a-zA-Z]{2}(-\w+)?", proposed) else detect(brief)


def _query(brief: str) -> str:
    return one_line(brief)[:LONGEST_QUERY]


def _recorded_survey(context: Context, brief: str) -> Survey:
    query = _query(brief)
    call = Call("tool", "survey", {"query": query}, context.library.version)
    return Survey(**context.ledger.call(call, lambda: _survey(context.library, query).model_dump()))


def _survey(library: Library, query: str) -> Survey:
    sample = []
    for document in library.sample(_SAMPLED_DOCUMENTS):
        body = [passage for passage in document.passages if passage.kind not in NAMES]
        has_headings = any(passage.heading for passage in body)
        headings = dict.fromkeys(passage.heading or document.title for passage in body if has_headings)
        sample.append(SampledDocument(title=document.title, headings=list(headings)[:_SAMPLED_HEADINGS]))
    hits = [as_hit(found) for found in library.search(query, _SURVEY_HITS, per_document=4)]
    return Survey(search_results=hits, local_documents=len(library.locations), sample_of_sources=sample)


def _in_parts(brief: str, most_tokens: int) -> Iterator[str]:
    """Split a brief between lines, or within a line that is too long by itself."""
    part = ""
    for line in re.findall(rf".{{1,{most_tokens}}}\n?|\n", brief):
        if part.strip() and tokens(part + line) > most_tokens:
            yield part
            part = ""
        part += line
    if part.strip():
        yield part
