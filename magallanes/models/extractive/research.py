"""The extractive model's next calls: search, follow a link, read, and then none, which means that it can write."""

from itertools import islice

from magallanes.models.extractive import links
from magallanes.models.extractive.comparison import documents_of_sides
from magallanes.models.extractive.dates import years_in
from magallanes.models.extractive.material import AROUND, Material
from magallanes.models.extractive.scoring import SETTLED
from magallanes.models.extractive.timeline import dated_documents, is_broad
from magallanes.models.extractive.work import Shown
from magallanes.models.messages import ToolCall
from magallanes.sources.results import LONGEST_QUERY, Hit
from magallanes.text import one_line

_FOR_A_LINK, _FOR_AN_ANSWER, _FOR_AN_ACCOUNT, _FOR_A_TOPIC = 3, 12, 20, 30  # passages from one search
_INTO_A_LIST = 6  # passages that a list or a table may have before the one that was found
_SHOWN_ANYWAY = range(-2, 8)  # the passages around one that a reading from it will show
_MOST_PAGES = 3  # that a search shows only a snippet of, and are read
_WORTH_READING = 0.15  # low, because what is read must still pass as evidence
_CLOSE = 0.6  # a further page is read if it is nearly as relevant as the best


def next_calls(material: Material) -> list[ToolCall]:
    """The searches or the readings that are due. There are none once the section can be written."""
    work = material.work
    if not work.turns_left:
        return []
    unasked = [query for query in _first_queries(material) if query[:LONGEST_QUERY] not in work.queries]
    if unasked and not (work.read and work.passages):  # a small prompt may have lost the search before a reading
        return [_search(query, _breadth(material)) for query in unasked]
    named = named_document(material)
    if named:
        return [] if named.doc_id in work.read else [_read_named(named, material)]
    page = _next_page(material)
    if page:
        return [_read(page.doc_id)]
    if work.read or not work.found:
        return []
    searches = _further_searches(material) if work.turns_left > 1 else []
    return searches or _last_readings(material)


def named_document(material: Material) -> Hit | None:
    """The document whose title the goal is, alone or before one of its headings."""
    goal = material.goal
    if material.facet or not material.task.your_section.title.startswith(goal.focus):
        return None
    return next((lead for lead in material.work.leads if lead.title == (goal.subject or goal.text)), None)


def _search(query: str, limit: int) -> ToolCall:
    return ToolCall(name="buscar", args={"query": query[:LONGEST_QUERY], "limit": limit})


def _read(doc_id: str, **where: str | int) -> ToolCall:
    return ToolCall(name="leer", args={"doc_id": doc_id, **where})


def _breadth(material: Material) -> int:
    if material.facet:
        return _FOR_A_TOPIC
    return _FOR_AN_ACCOUNT if material.is_long else _FOR_AN_ANSWER


def _further_searches(material: Material) -> list[ToolCall]:
    """A second round of searches or else, for a question, those that follow a link."""
    queries = _further_queries(material)
    if material.is_long:
        return [_search(query, _FOR_AN_ACCOUNT) for query in queries]
    if queries:
        return [_search(query, _breadth(material)) for query in queries]
    return [_search(query, _FOR_A_LINK) for query in links.next_queries(material)]


def _last_readings(material: Material) -> list[ToolCall]:
    """Around the best passages, and the beginnings of documents."""
    around = [_read_around(passage, material) for passage in _starting_points(material)]
    return around + [_read(doc_id, start=1) for doc_id in _to_open(material)]


def _first_queries(material: Material) -> list[str]:
    goal = material.goal
    if material.facet:
        return [goal.subject]
    if goal.comparison and not goal.needs_working_out:
        sides, shared = goal.comparison.sides, goal.comparison.subject
        together = " ".join(sides)
        if goal.subject:  # one point of a comparison
            return [one_line(f"{goal.focus} {together} {shared}")]
        return [one_line(f"{side} {shared}") for side in (together, *sides)]
    if goal.wants_timeline:
        subject = " ".join(dict.fromkeys([goal.without_form, goal.subject])).strip()
        years = " ".join(map(str, sorted(years_in(goal.text) - years_in(subject))))
        return [subject, f"{subject} {years}"] if years else [subject]
    return [goal.query, *material.directions, *(f"{place} {goal.query}" for place in material.directions)]


def _further_queries(material: Material) -> list[str]:
    """The goal without the names that the first search showed to be everywhere, unless that search has settled it."""
    if not material.is_long and max(material.found.values(), default=0) >= SETTLED:
        return []
    asked = material.work.queries
    if len(asked) > len(_first_queries(material)):
        return []
    queries = [material.query.focus]
    if material.goal.comparison and material.goal.subject:
        queries.append(material.goal.focus)
    if material.goal.wants_timeline and is_broad(material):
        months = material.wording.months.split()
        queries += [" ".join(months[start : start + 4]) for start in range(0, 12, 4)]
    if material.facet and material.facet.signs:
        queries.append(f"{material.query.focus} {material.facet.signs}")
    return [query for query in dict.fromkeys(queries) if query not in asked]


def _read_named(document: Hit, material: Material) -> ToolCall:
    focus = material.goal.focus
    return _read(document.doc_id, start=1) if focus == document.title else _read(document.doc_id, heading=focus)


def _next_page(material: Material) -> Hit | None:
    """The best document of which only a snippet was shown, as of a page on the web, if it is near enough the best."""
    work = material.work
    leads = [lead for lead in work.leads if lead.doc_id not in work.unreadable]
    seen = {passage.doc_id for passage in work.passages.values()}
    if len(work.read - work.unreadable) >= _MOST_PAGES:
        return None
    enough = max(_CLOSE * max((lead.relevance for lead in leads), default=0), _WORTH_READING)
    unseen = [lead for lead in leads[:_MOST_PAGES] if lead.doc_id not in seen | work.read]
    return next((lead for lead in unseen if lead.relevance >= enough), None)


def _starting_points(material: Material) -> list[Shown]:
    """The best passages, but none that the reading from another will show."""
    wanted = material.anchors
    points: list[Shown] = []
    for passage in islice(material.leading, 3 * wanted):
        distances = [passage.number - other.number for other in points if other.doc_id == passage.doc_id]
        if not any(distance in _SHOWN_ANYWAY for distance in distances):
            points.append(passage)
    return points[:wanted]


def _to_open(material: Material) -> list[str]:
    """The documents whose beginnings matter: those that are events of a timeline, or sides of a comparison."""
    goal = material.goal
    if goal.wants_timeline:
        return dated_documents(material)
    return documents_of_sides(material, goal.comparison) if goal.comparison and not goal.subject else []


def _read_around(passage: Shown, material: Material) -> ToolCall:
    """Read from a little before a passage, where its list or its table may begin."""
    before = AROUND if material.is_long else 0
    if passage.kind != "paragraph":
        before = _INTO_A_LIST
    return _read(passage.doc_id, start=max(passage.number - before, 1))
