"""Writes a section in the form that its goal asks for, or says that the sources do not answer."""

from magallanes.models.extractive import choice, draft, links
from magallanes.models.extractive.account import account
from magallanes.models.extractive.comparison import compare
from magallanes.models.extractive.evidence import evidence
from magallanes.models.extractive.material import Material
from magallanes.models.extractive.quotes import first_sentences, length, quotes_of, with_small_tables
from magallanes.models.extractive.research import named_document
from magallanes.models.extractive.timeline import timeline
from magallanes.models.extractive.work import Shown
from magallanes.report.drafts import literal
from magallanes.search.apparatus import asks_who_wrote
from magallanes.search.rows import STEP
from magallanes.search.sentences import without_ticks
from magallanes.text import one_line

_DIGEST_WORDS, _CHAIN_WORDS = 150, 200
_NEAR_MISS = -2.2  # the evidence from which a refused quotation is still shown, apart
_ON_THE_SUBJECT = -10.0  # the score that an account's best passage needs
_SURE = -6.5  # and below which the reader is warned
_NEAREST = 2  # quotations or places that are named


def write(material: Material) -> str:
    """The section as a draft in Markdown, with a mark after each quotation."""
    text = _digest(material) or _authors(material)
    if not text and material.found:
        text = _account(material) if material.is_long else _answer(material)
    return text or _no_answer(material)


def _digest(material: Material) -> str:
    """A document in brief, or one of its headings, if that is the goal."""
    goal, named = material.goal, named_document(material)
    if not named:
        return ""
    passages = [passage for passage in material.work.passages.values() if passage.doc_id == named.doc_id]
    if goal.subject:
        passages = [passage for passage in passages if (passage.heading or passage.title) == goal.focus]
    words = material.task.your_section.words or _DIGEST_WORDS
    return draft.quoted(choice.digest(passages, material, words), "", with_sources=False)


def _authors(material: Material) -> str:
    """The byline, if the goal asks who wrote a document."""
    bylines = [passage for passage in material.work.found if passage.kind == "authors"]
    wanted = [byline for byline in bylines if asks_who_wrote(material.goal.text, byline.title)]
    thoughts = [[quote] for byline in wanted for quote in quotes_of(byline)]
    return draft.quoted(choice.within(thoughts, material.words), "", with_sources=False)


def _answer(material: Material) -> str:
    """The answer to a question: a chain of documents, a whole list, or the best few lines."""
    goal, odds = material.goal, evidence(material)
    is_answered = odds > 0
    followed = links.chain(material)
    if len(followed) > 1:
        direct = [choice.answer(material)[:1]] if is_answered else []
        words = material.task.your_section.words or _CHAIN_WORDS
        return draft.quoted(choice.within([*direct, *links.quotes_along(material, followed)], words), goal.query)
    listed = _list(material) if odds > _NEAR_MISS else ""  # no one entry answers, so each scores low
    if listed:
        return listed
    quotes = with_small_tables(choice.answer(material), material.work) if is_answered else []
    return draft.quoted(quotes, goal.query, with_sources=False)


def _account(material: Material) -> str:
    """A timeline, a comparison, a list, or the passages that say most."""
    goal, stock, best = material.goal, material.wording, max(material.found.values())
    if best < _ON_THE_SUBJECT:
        return ""
    is_loose = best < _SURE and not material.facet
    events = timeline(material) if goal.wants_timeline else ""
    text = events or _comparison(material) or _list(material) or _excerpts(material, is_loose)
    if not text:
        return ""
    if goal.wants_timeline and not events:
        return _with_gap(text, stock.no_dates.format(goal.focus))
    if goal.needs_working_out:
        return _with_gap(text, stock.not_worked_out)
    return _with_gap(text, stock.unsure.format(goal.focus)) if is_loose else text


def _comparison(material: Material) -> str:
    goal = material.goal
    return compare(material, goal.comparison) if goal.comparison and not goal.needs_working_out else ""


def _excerpts(material: Material, is_loose: bool) -> str:
    passages = material.passages
    if is_loose and not material.goal.needs_working_out:
        passages = _of_one_place(passages)
    quotes = with_small_tables(account(material, passages, material.words), material.work)
    return draft.quoted(quotes, material.goal.query, under=material.task.your_section.title)


def _of_one_place(passages: dict[Shown, float]) -> dict[Shown, float]:
    """What stands under the best passage's heading, from the top. Loose matches from all over read as noise."""
    best = next(iter(passages))
    under = sorted(passage for passage in passages if passage.is_under(best))
    return {passage: passages[best] - position / 2 for position, passage in enumerate(under)}


def _list(material: Material) -> str:
    """The whole list, if one is asked for and found. One that is too long loses its details, and then its end."""
    entries = choice.listing(material) if material.wants_list and not material.goal.needs_working_out else []
    if not entries:
        return ""
    entries = entries if length(entries) <= material.words else first_sentences(entries)
    fitting = choice.within([entries], material.words)
    text = draft.quoted(fitting, material.goal.query, under=material.task.your_section.title)
    return text if fitting == entries else _with_gap(text, material.wording.cut.format(material.goal.focus))


def _no_answer(material: Material) -> str:
    """What came nearest, and what was searched for. Only a near miss is quoted: the rest would mislead."""
    stock, lines = material.wording, []
    if material.found and not material.is_long and evidence(material) > _NEAR_MISS:
        best = material.ranked[0]
        nearest = [found.quote for found in material.ranked[:_NEAREST] if found.score >= best.score - choice.RIVAL]
        lines += [stock.near_miss.format(one_line(without_ticks(quote.text))) for quote in nearest]
        places = [quote.passage for quote in nearest]
    else:
        places = list(material.found)
    names = dict.fromkeys(STEP.join(filter(None, [place.title, place.last_heading])) for place in places)
    if names and not material.facet:
        lines.append((stock.source if lines else stock.nearest).format("; ".join(list(names)[:_NEAREST])))
    if material.work.queries:
        lines.append(stock.searched.format(material.work.queries[-1 if material.facet else 0]))
    return _with_gap("", *lines or [stock.searched.format(material.goal.query)])


def _with_gap(text: str, *gaps: str) -> str:
    return "\n\n".join(filter(None, [text, *(f"GAP: {literal(gap)}" for gap in gaps)]))
