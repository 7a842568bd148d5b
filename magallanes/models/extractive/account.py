"""An account of a subject: the passages that say most about it, each whole or cut to its best stretch."""

from collections import Counter
from collections.abc import Iterable

import regex

from magallanes.models.extractive.material import Material
from magallanes.models.extractive.quotes import (
    SPECIFIC,
    Quote,
    announced_by,
    first_sentences,
    is_front_matter,
    leans_back,
    length,
    quotes_of,
    whole_list,
    whole_thought,
)
from magallanes.models.extractive.scoring import best_first
from magallanes.models.extractive.wording import Facet
from magallanes.models.extractive.work import Shown
from magallanes.search.ranking import coverage
from magallanes.search.terms import words

_RANGE, _RANGE_OF_AN_ASPECT, _RANGE_OF_ROWS = 8.0, 6.5, 4.0  # of the scores in an account
_STRETCH = 75  # words of one paragraph
_SHORTEST = 12  # words that are worth starting another excerpt with
_SHORT_CODE, _SHORTEST_ITEM = 40, 4  # words
_ASKED_AGAIN = 14  # passages of a topic that are ranked for a facet
_SAME = 0.8  # the share of its words that a quote has in common with one that it only repeats
_SAME_PLACE = 1.0  # what a passage of a topic loses for each that is taken from under its heading
_FIGURE = 1.2  # what a passage gains for each of up to three figures or names in code
_AMOUNT = regex.compile(r"\d ?%|[$€£] ?\d")
_HEDGE = regex.compile(r"\b(?:may|could|might|podrían?)\b")
_SIGNPOST = regex.compile(  # a sentence that only says where something is told
    r"(?i)^(?:for|para) (?:\w+ ){0,2}(?:discussion|description|details|information|detalles|información)\b"
    r".* (?:see|refer to|véase|consulte)\b"
    r"|^(?:\w+ ){0,2}(?:discussion|details|information)\b.* (?:can be found|is (?:included|set forth)) (?:in|under)\b"
)
_OPENING = regex.compile(
    r"(?i)\b(?:abstract|summary|overview|introduc\w+|general|about|resumen|descripción|contexto|motivation|rationale|description)\b"
)


def account(material: Material, passages: dict[Shown, float], most_words: int) -> list[Quote]:
    """Excerpts of the best passages, while they fit and say something new. A topic's keep their documents' order."""
    worth = _worth(passages, material)
    wants_figures = material.goal.is_about_a_period and any(SPECIFIC.search(passage.text) for passage in worth)
    variety = _SAME_PLACE if material.facet or material.goal.needs_working_out else 0
    chosen: list[Quote] = []
    while worth and most_words - length(chosen) >= _SHORTEST:
        taken = Counter(passage.place for passage in {quote.passage for quote in chosen})
        passage = max(worth, key=lambda passage: worth[passage] - variety * taken[passage.place])
        del worth[passage]
        quotes = excerpt(passage, material, most_words - length(chosen))
        new = [quote for quote in quotes if quote not in chosen and not material.is_taken(quote)]
        lacks_lead_in = any(quote.role == "lead-in" and material.is_taken(quote) for quote in quotes)
        lacks_figures = wants_figures and not any(SPECIFIC.search(quote.text) for quote in new)
        if not (lacks_lead_in or lacks_figures or _only_repeats(new, chosen)):
            chosen += new
    documents = [quote.passage.doc_id for quote in chosen]
    return (
        sorted(chosen, key=lambda quote: (documents.index(quote.passage.doc_id), quote)) if material.facet else chosen
    )


def excerpt(passage: Shown, material: Material, most_words: int) -> list[Quote]:
    """What is worth quoting of a passage and stands alone, with the list or the code that goes with it."""
    quotes = list(quotes_of(passage))
    if is_front_matter(passage) or not quotes:
        return []
    if passage.kind == "table":
        shares = coverage(material.query.aim, [quote.text for quote in quotes])
        rows = [quote for quote, share in zip(quotes, shares, strict=True) if share >= max(shares) / 2]
        return rows if length(rows) <= most_words else []
    if passage.kind == "code":
        thought = whole_thought(quotes[0], material.work)
        return thought if len(thought) > 1 and length(thought) <= min(most_words, 2 * _SHORT_CODE) else []
    if passage.kind == "list":
        return _of_a_list(passage, material, most_words)
    return _best_stretch(quotes, material, most_words)


def _worth(passages: dict[Shown, float], material: Material) -> dict[Shown, float]:
    """The passages that are near enough the best, each with its merit added."""
    best_row = max((score for passage, score in passages.items() if passage.kind == "table"), default=0)
    worth = {
        passage: score + _merit(passage, material)
        for passage, score in passages.items()
        if passage.kind != "table" or score >= best_row - _RANGE_OF_ROWS
    }
    if material.facet:
        worth = _for_a_facet(worth, material.facet, material)
    is_aspect = material.goal.subject and not material.facet
    lowest = max(worth.values(), default=0) - (_RANGE_OF_AN_ASPECT if is_aspect else _RANGE)
    return {passage: score for passage, score in worth.items() if score >= lowest}


def _merit(passage: Shown, material: Material) -> float:
    """What makes a passage worth its words, beside being on the subject: figures and names, and no maybes."""
    merit = min(len(SPECIFIC.findall(passage.text)), 3) * _FIGURE - (passage.kind == "code")
    if passage.text.endswith(":") and len(quotes_of(passage)) == 1:
        merit = min(merit, 0) - _FIGURE
    if not (material.facet and material.facet.signs):
        merit -= min(len(_HEDGE.findall(passage.text)), 3)
    if passage.kind == "table" and material.goal.needs_working_out:
        merit += 2 * _FIGURE
    return merit / 3 if material.facet else merit


def _for_a_facet(worth: dict[Shown, float], facet: Facet, material: Material) -> dict[Shown, float]:
    """The passages that belong to one side of a topic, weighed again by that side's own question."""
    if facet.signs:
        lowest = max(material.leading.values()) - _RANGE
        near = [passage for passage in worth if worth[passage] > lowest]
        worth = {passage: worth[passage] for passage in near if _belonging(passage, facet, material)}
    worth = {passage: score + _belonging(passage, facet, material) for passage, score in worth.items()}
    best = list(best_first(worth))[:_ASKED_AGAIN]
    texts = [passage.labelled(passage.text) for passage in best]
    on_the_topic = material.scorer.logits(material.query.aim, texts)
    on_the_facet = material.scorer.logits(facet.question.format(material.query.whole), texts)
    asked_again = zip(best, on_the_topic, on_the_facet, strict=True)
    return {passage: worth[passage] + (new - old) / 2 for passage, old, new in asked_again}


def _belonging(passage: Shown, facet: Facet, material: Material) -> float:
    """How plainly a passage belongs to a facet, by its heading, its words and its place in its document."""
    facets = material.wording.facets
    if facet.signs:
        signs = facet.signs_in(passage.text)
        if facet == facets.results and not _AMOUNT.search(passage.text):
            signs = max(signs - 1, 0)  # without an amount, one is chance
        return 4 * bool(facet.signs_in(passage.heading)) + 2 * min(signs, 2)
    opens = bool(_OPENING.search(passage.last_heading) or not passage.heading)
    earliness = 1 / (1 + passage.number / 6)
    if facet == facets.definition:
        before = material.work.after(passage, -1)
        is_first = passage.number == 1 or bool(before and before.heading != passage.heading)
        return (3 + 3 * is_first) * opens + 4 * earliness - 3 * (passage.kind != "paragraph")
    elsewhere = max(_belonging(passage, later, material) for later in (facets.results, facets.limits))
    return 2 * opens + 2 * earliness - 2 * (passage.kind in ("table", "code")) - elsewhere / 4


def _of_a_list(passage: Shown, material: Material, most_words: int) -> list[Quote]:
    """The whole list, or else each item's first sentence, or else this passage's part of those."""
    entries = whole_list(quotes_of(passage)[-1], material.work)
    entries = [quote for quote in entries if not (quote.text.startswith("(") and quote.text.endswith(")"))]
    while entries and entries[-1].role == "lead-in":
        code = _announced(entries[-1], material)
        entries = [*entries, *code] if code else entries[:-1]
    shortened = first_sentences(entries)
    part = [
        quote for quote in shortened if quote.passage == passage or (quote is entries[0] and quote.role == "lead-in")
    ]
    versions = [entries] if length(entries) <= 2 * _STRETCH else []
    fitting = next((version for version in [*versions, shortened, part] if length(version) <= most_words), [])
    items = [quote for quote in fitting if quote.role == "item"]
    is_bare = items == fitting and length(items) < _SHORTEST_ITEM * len(items)  # such as a list of links
    return fitting if items and not is_bare else []


def _best_stretch(quotes: list[Quote], material: Material, most_words: int) -> list[Quote]:
    """The sentences in a row that say most. They start where nothing earlier is needed, best at the beginning."""
    shares = coverage(material.query.aim, [quote.text for quote in quotes])

    def value(stretch: list[Quote]) -> float:
        own = [quote for quote in stretch if quote in quotes]
        said = sum(shares[quote.position] + 0.3 * bool(SPECIFIC.search(quote.text)) + 0.1 for quote in own)
        return said + 0.5 * (stretch[0] == quotes[0])

    starts = [quote.position for quote in quotes if not leans_back(quote.text)]
    stretches = [list(_while_whole(quotes[start:], material, most_words)) for start in starts]
    return max(filter(None, stretches), key=value, default=[])


def _while_whole(quotes: list[Quote], material: Material, most_words: int) -> Iterable[Quote]:
    """The first of these sentences, up to a fragment or the limit. What a lead-in announces ends them."""
    used = 0
    for quote in quotes:
        following = _announced(quote, material) if quote.role == "lead-in" else []
        is_whole = (
            bool(following) if quote.role == "lead-in" else not (quote.is_fragment or _SIGNPOST.search(quote.text))
        )
        is_too_long = used and used + length([quote]) > _STRETCH
        used += length([quote, *following])
        if not is_whole or is_too_long or used > most_words:
            return
        yield from [quote, *following]
        if following:
            return


def _announced(lead_in: Quote, material: Material) -> list[Quote]:
    """The short list or code that a sentence announces."""
    entries = first_sentences(announced_by(lead_in, material.work))
    if not entries or entries[0].role == "row":
        return []
    return entries if length(entries) <= (_SHORT_CODE if entries[0].role == "code" else _STRETCH) else []


def _only_repeats(new: list[Quote], chosen: list[Quote]) -> bool:
    """Whether an excerpt says what was said, in nearly the same words and with the same figures."""
    said, before = (set(words(" ".join(quote.text for quote in quotes), "")) for quotes in (new, chosen))
    figures = {word for word in said if not word.isalpha()}
    return len(said & before) >= _SAME * len(said) and figures <= before
