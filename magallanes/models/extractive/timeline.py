"""A timeline: the dated statements on a subject, in the order of their dates."""

from collections import Counter
from dataclasses import dataclass, replace

import regex

from magallanes.models.extractive import choice, draft
from magallanes.models.extractive.dates import Date, date_in, published, years_in
from magallanes.models.extractive.material import Material
from magallanes.models.extractive.quotes import Quote, is_front_matter, length, points_back, quotes_of
from magallanes.models.extractive.scoring import Scored
from magallanes.models.extractive.work import Shown
from magallanes.search.language import detect
from magallanes.search.ranking import coverage
from magallanes.search.rows import Row
from magallanes.search.terms import words

_RANGE, _RANGE_OF_YEARS = 7.0, 4.0  # of the scores: an event seldom names the whole subject, but many sentences a year
_DOCUMENT_RANGE = 12.0
_OTHER_DOCUMENT = 3.0  # what a sentence loses in a document on another subject
_SAME_PLACE = 3.0  # and, in a broad timeline, for each event that is taken from under its heading
_BROAD, _RELATED = 2, 0.1  # the most words of a broad subject, and the least relevance of its events
_OPENING = 4  # passages, in which a document says what it is
_WORDS_A_PASSAGE = 12  # of the timeline, for each passage that is ranked
_MOST_SERIES, _MOST_DOCUMENTS = 3, 8


@dataclass(frozen=True)
class _Event:
    date: Date
    thought: list[Quote]


def timeline(material: Material) -> str:
    """A table of events, and after it the rows of figures whose columns are years."""
    dated = _dated(material)
    dated = _spread_out(dated) if is_broad(material) else _near_the_best(dated, material)
    series = [found.thought for found in dated if _is_series(found.quote)][:_MOST_SERIES]
    figures = choice.within(series, material.words // 4)
    events = _of_documents(material) + list(filter(None, map(_event, dated)))
    chosen = _fitting(_in_period(events, material.goal.text), material.words - length(figures))
    rows = [[draft.label(event.date.text), draft.cell(event.thought)] for event in chosen]
    table = draft.table([material.wording.date, material.wording.statement], rows) if rows else ""
    return "\n\n".join(filter(None, [table, draft.quoted(figures, "")]))


def is_broad(material: Material) -> bool:
    """Whether the subject is so short that it stands for a whole story, whose events do not name it."""
    return not material.goal.is_question and len(words(material.query.whole, material.task.language)) <= _BROAD


def dated_documents(material: Material) -> list[str]:
    """The documents on the subject that say when they were written, best first, if there are several."""
    best, others = max(material.found.values(), default=0), _on_other_subjects(material)
    near = [passage for passage, score in material.found.items() if passage.date and score >= best - _DOCUMENT_RANGE]
    documents = list(dict.fromkeys(passage.doc_id for passage in near if passage.doc_id not in others))
    return documents[:_MOST_DOCUMENTS] if len(documents) > 1 else []


def _dated(material: Material) -> list[Scored]:
    """The quotes that have a date, best first."""
    shown = [passage for passage in material.work.passages.values() if date_in(passage.text)]
    shown = [passage for passage in shown if material.is_free(passage) and not is_front_matter(passage)]
    shown = _of_the_story(shown, material) if shown and is_broad(material) else shown
    passages = material.scorer.passages(material.query, shown, material.words // _WORDS_A_PASSAGE)
    quotes = [quote for passage in passages for quote in quotes_of(passage) if date_in(quote.text)]
    return [found for found in material.scorer.quotes(material.query, passages, quotes) if found.thought]


def _of_the_story(passages: list[Shown], material: Material) -> list[Shown]:
    """What a search for dates found that bears on the subject and, if most of it is, is in the report's language."""
    native = [passage for passage in passages if detect(passage.text) == material.task.language]
    passages = native if 2 * len(native) > len(passages) else passages
    if not material.ranker.vectors:
        return passages
    relevances = material.ranker.relevance(material.query.aim, [passage.indexed for passage in passages])
    return [passage for passage, relevance in zip(passages, relevances, strict=True) if relevance >= _RELATED]


def _near_the_best(dated: list[Scored], material: Material) -> list[Scored]:
    """The quotes that score near the best. One with an exact date may be further from it."""
    others = _on_other_subjects(material)
    dated = [
        replace(found, score=found.score - _OTHER_DOCUMENT) if found.quote.passage.doc_id in others else found
        for found in dated
    ]
    best = max((found.score for found in dated), default=0)
    return [found for found in dated if found.score >= best - (_RANGE if _exactness(found) else _RANGE_OF_YEARS)]


def _spread_out(dated: list[Scored]) -> list[Scored]:
    """Exact dates first, and from every part of the sources in turn."""
    taken: Counter[tuple[str, str]] = Counter()
    worth = []
    for found in sorted(dated, key=lambda found: -_exactness(found)):
        place = found.quote.passage.place
        score = found.score / 2 + 2 * _SAME_PLACE * _exactness(found) - _SAME_PLACE * taken[place]
        worth.append(replace(found, score=score))
        taken[place] += 1
    return sorted(worth, key=lambda found: -found.score)


def _exactness(found: Scored) -> int:
    """0 for a year, 1 for a month and 2 for a day."""
    date = date_in(found.quote.text)
    return bool(date and date.month) + bool(date and date.day)


def _on_other_subjects(material: Material) -> set[str]:
    """The documents whose titles share no word with the goal, if that of another does."""
    titles = {passage.doc_id: passage.title for passage in material.work.passages.values()}
    shares = coverage(material.query.aim, list(titles.values()))
    return {doc_id for doc_id, share in zip(titles, shares, strict=True) if any(shares) and not share}


def _is_series(quote: Quote) -> bool:
    """Whether it is a row with several columns that are dates."""
    fields = Row.parse(quote.text).fields if quote.role == "row" else ()
    return sum(bool(date_in(" ".join(field.labels))) for field in fields) > 1


def _event(found: Scored) -> _Event | None:
    quote, date = found.quote, date_in(found.quote.text)
    if not date or quote.role in ("code", "lead-in") or quote.is_fragment or _is_series(quote):
        return None
    if quote.role == "row" and not any(regex.search(r"\p{L}", field.value) for field in Row.parse(quote.text).fields):
        return None
    return _Event(date, [other for other in found.thought if other.role != "lead-in" and other.line == quote.line])


def _of_documents(material: Material) -> list[_Event]:
    """Each dated document on the subject as an event."""
    statements = filter(None, (_statement_of(doc_id, material) for doc_id in dated_documents(material)))
    return [_Event(published(quote.passage.date, material.wording), [quote]) for quote in statements]


def _statement_of(doc_id: str, material: Material) -> Quote | None:
    """A document's first sentence if its title is on the subject, and otherwise its best one."""
    shown = [passage for passage in material.work.passages.values() if passage.doc_id == doc_id]
    own = sorted(passage for passage in shown if not is_front_matter(passage))
    statements = [quote for passage in own for quote in quotes_of(passage) if _is_undated_statement(quote)]
    if not statements:
        return None
    if coverage(material.query.aim, [own[0].title])[0] and statements[0].passage.number <= _OPENING:
        return statements[0]
    passages = material.scorer.passages(material.query, dict.fromkeys(quote.passage for quote in statements), 3)
    candidates = [quote for quote in statements if quote.passage in passages]
    ranked = material.scorer.quotes(material.query, passages, candidates)
    return next((found.quote for found in ranked), None)


def _is_undated_statement(quote: Quote) -> bool:
    return quote.role == "sentence" and not (date_in(quote.text) or quote.is_fragment or points_back(quote.text))


def _in_period(events: list[_Event], goal: str) -> list[_Event]:
    """Those between the years that the goal gives, if it gives two, or since its one."""
    years = years_in(goal)
    if len(years) == 1 and regex.search(r"(?i)\b(?:since|desde) \d{4}", goal):
        return [event for event in events if event.date.year >= min(years)]
    return [event for event in events if len(years) < 2 or min(years) <= event.date.year <= max(years)]


def _fitting(events: list[_Event], most_words: int) -> list[_Event]:
    """The best that fit, in order. None is told twice."""
    chosen: list[_Event] = []
    for event in events:
        needed = length(event.thought) + len(event.date.text.split()) + 3  # the bars of a row count as words
        if needed <= most_words and not any(_is_same_event(event, other) for other in chosen):
            chosen.append(event)
            most_words -= needed
    return sorted(chosen, key=lambda event: (event.date.year, event.date.month, event.date.day, event.thought))


def _is_same_event(event: _Event, other: _Event) -> bool:
    if not set(event.thought).isdisjoint(other.thought) or event.thought[-1].text == other.thought[-1].text:
        return True
    first, second = (set(told.thought[-1].text.lower().split()) for told in (event, other))
    is_same_day = event.date.day and event.date.text == other.date.text
    return bool(is_same_day) and 2 * len(first & second) > min(len(first), len(second))
