"""From a brief to a plan, with a look at the sources first."""

import re
from collections.abc import Iterator
from itertools import count

from magallanes.calls.ledger import Call
from magallanes.graph import prompts
from magallanes.graph.context import Context
from magallanes.graph.memory import PLAN, serve
from magallanes.graph.notes import Plan, Topic
from magallanes.graph.prompts import PlanForm, PlannedSection
from magallanes.models.extractive.plan import WITHIN, outline
from magallanes.search.language import detect
from magallanes.sources.library import Library
from magallanes.text import Json, clip, one_line, tokens
from magallanes.tools.research import describe

MOST_SECTIONS = 250
_SURVEY_HITS = 12
_SAMPLE = 20


def make_plan(context: Context) -> Plan:
    memories = serve(context, PLAN, context.brief)
    parts = _parts(context.brief, context.prompt_tokens // 4)
    tasks = ({"brief": part, **memories, **_survey(context, part)} for part in parts)
    forms = [context.fill("plan", prompts.PLAN, task, PlanForm, lambda form, _: form) for task in tasks]
    sections = [section for form in forms for section in form.sections]
    if len(sections) > MOST_SECTIONS:
        context.ledger.log.progress.notice(f"The plan was cut to its first {MOST_SECTIONS} sections.")
    whole = tidied(forms[0].title, sections)
    # The attempt is part of the id: the sections of a plan made again are not those of the first.
    topics = [Topic(id=f"{context.attempt}-{number}", **dict(it)) for number, it in enumerate(whole.sections, 1)]
    language = forms[0].language.lower()[:2] if re.fullmatch(r"[a-zA-Z]{2}(-\w+)?", forms[0].language) else ""
    return Plan(title=whole.title, language=language or detect(context.brief), topics=topics)


def tidied(title: str, sections: list[PlannedSection]) -> PlanForm:
    goals = {clip(one_line(it.title), 300): clip(one_line(it.goal or it.title), 400) for it in sections}
    kept = [PlannedSection(title=name, goal=goal) for name, goal in goals.items()][:MOST_SECTIONS]
    return PlanForm(title=clip(one_line(title), 200), language="", sections=kept)


def topics_about(context: Context, docs: list[str]) -> list[Topic]:
    """The sections that a broad brief gains from new documents, without a call. A list of questions gains none."""
    if not docs:
        return []
    library, topics = context.library, context.plan().topics
    titles = {document.title for document in library.index.documents(library.collections, docs)}
    planned = {name for topic in topics for name in (topic.title, topic.goal)}
    proposed = outline({"brief": context.brief, **_look(library, _query(context.brief))})["sections"]
    wanted = [it for it in proposed if it["goal"].partition(WITHIN)[0] in titles and planned.isdisjoint(it.values())]
    prefix = topics[0].id.partition("-")[0]
    numbers = count(last_number(topics) + 1)
    return [
        Topic(id=f"{prefix}-{number}", **it)
        for number, it in zip(numbers, wanted[: MOST_SECTIONS - len(topics)], strict=False)
    ]


def last_number(topics: list[Topic]) -> int:
    """Sections may have been dropped, so their count is not enough to make a new id."""
    return max(int(topic.id.partition("-")[2]) for topic in topics)


def _query(brief: str) -> str:
    return one_line(brief)[:400]


def _survey(context: Context, brief: str) -> Json:
    library, query = context.library, _query(brief)
    return context.ledger.call(Call("tool", "survey", {"query": query}, library.version), lambda: _look(library, query))


def _look(library: Library, query: str) -> Json:
    sample = [
        {"title": it.title, "headings": list(dict.fromkeys(filter(None, (p.heading for p in it.passages))))[:5]}
        for it in library.sample(_SAMPLE)
    ]
    hits = [describe(found) for found in library.search(query, _SURVEY_HITS, per_document=4)]
    return {"search_results": hits, "local_documents": len(library.locations), "sample_of_sources": sample}


def _parts(brief: str, limit: int) -> Iterator[str]:
    """A brief too long for one prompt, such as a list of a hundred questions, is planned piece by piece."""
    part = ""
    for line in re.findall(rf".{{1,{limit}}}\n?|\n", brief):
        if part.strip() and tokens(part + line) > limit:
            yield part
            part = ""
        part += line
    if part.strip():
        yield part
