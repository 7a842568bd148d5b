"""Which quotes make a short answer, a list or a digest, within a number of words."""

from collections.abc import Iterable

import regex

from magallanes.models.extractive.material import Material
from magallanes.models.extractive.quotes import (
    Quote,
    is_front_matter,
    length,
    quotes_of,
    reads_well,
    whole_list,
    whole_thought,
)
from magallanes.models.extractive.scoring import Scored
from magallanes.models.extractive.work import Shown
from magallanes.search.apparatus import NAMES
from magallanes.search.ranking import WHOLLY, coverage

_ENUMERATION = regex.compile(r"(?:, (?:[^\s,]+ ){0,2}[^\s,]+){4}")
RIVAL = 3.0  # a runner-up that scores within this of the best may be the answer too
_RIVAL_ROW = 2.0  # less for a row, since its neighbours differ from it in few words
_BESIDE, _WITH_CONTEXT = 6.0, 80  # more for a sentence of the same paragraph, while the answer has so few words
_OTHER_VOICE = 4.0  # and one of another document, if it would pass as an answer by itself
_LIST_RIVAL = 4.0  # a list that scores within this of the best sentence is taken for the list that was asked for


def answer(material: Material) -> list[Quote]:
    """The best quote, its rivals if there is doubt, and some of its paragraph unless it has every word asked for."""
    ranked = [found for found in material.ranked if found.thought or whole_list(found.quote, material.work)]
    best = ranked[0]
    thoughts = [best.thought or whole_list(best.quote, material.work)]
    for found in ranked[1:]:
        if found.score >= best.score - _margin(found, best):
            thoughts.append(found.thought)
    chosen = within(thoughts, material.words)
    if coverage(material.query.aim, [best.quote.text])[0] > WHOLLY:
        return chosen
    beside = [found for found in ranked if found.quote.passage == best.quote.passage and found.quote.role == "sentence"]
    context = [found.thought for found in beside[:3] if found.score >= best.score - _BESIDE]
    return within([chosen, *context], max(length(chosen), min(material.words, _WITH_CONTEXT)))


def _margin(rival: Scored, best: Scored) -> float:
    """How far below the best a quote may score, and still be quoted beside it."""
    if rival.quote.role == "row":
        return _RIVAL_ROW
    is_other_voice = rival.quote.passage.doc_id != best.quote.passage.doc_id and rival.score > 0
    return _OTHER_VOICE if is_other_voice else RIVAL


def listing(material: Material) -> list[Quote]:
    """The whole list or table that answers, or else a sentence that enumerates, if there is one."""
    best = max(material.found.values())
    near_the_best = [passage for passage, score in material.found.items() if score >= best - _LIST_RIVAL]
    lists = (whole_list(quotes_of(passage)[-1], material.work) for passage in near_the_best)
    in_prose = [found for found in material.ranked if found.score >= material.ranked[0].score - RIVAL]
    enumerations = (found.thought for found in in_prose if _ENUMERATION.search(found.quote.text))
    return next((quotes for quotes in lists if len(quotes) > 1), []) or next(enumerations, [])


def digest(passages: list[Shown], material: Material, most_words: int) -> list[Quote]:
    """What a document says in brief: how its paragraphs open, and the earlier the better."""
    body = [passage for passage in sorted(passages) if passage.kind not in NAMES and not is_front_matter(passage)]
    placed = [(quote.position + at / 4, quote) for at, passage in enumerate(body) for quote in quotes_of(passage)]
    thoughts = [whole_thought(quote, material.work) for _, quote in sorted(placed)]
    return sorted(within(list(filter(reads_well, thoughts)) or thoughts, most_words))


def within(thoughts: Iterable[list[Quote]], most_words: int) -> list[Quote]:
    """As many of these thoughts as fit, in their order. Of a first one that is too long, as much as fits."""
    chosen: list[Quote] = []
    for thought in thoughts:
        new = [quote for quote in thought if quote not in chosen]
        if length([*chosen, *new]) <= most_words:
            chosen += new
        elif not chosen:
            chosen = _cut(new, most_words)
    return chosen


def _cut(thought: list[Quote], most_words: int) -> list[Quote]:
    """A list loses its end, and a sentence its antecedents."""
    if thought[-1].role == "sentence":
        return thought[-1:]
    fitting = sum(length(thought[:end]) <= most_words for end in range(1, len(thought) + 1))
    return thought[: max(fitting, 2 if thought[0].role == "lead-in" else 1)]
