"""The extractive model's prose: the sentences that best answer a section, word for word."""

from dataclasses import dataclass, field

from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.text import Json

_ANSWER_WORDS = 80
_OVERVIEW_WORDS = 150
_KEEP = 0.5  # a sentence must score this share of the best one's
_NO_EVIDENCE = "GAP:"


@dataclass(frozen=True)
class _Quote:
    text: str
    passage: Json = field(compare=False)
    place: int  # in its passage

    @property
    def order(self) -> tuple[str, int, int]:
        doc, _, number = self.passage["id"].partition("#")
        return doc, int(number), self.place


def answer(goal: str, passages: list[Json], ranker: Ranker) -> str:
    """The sentences that bear most on a goal. The best comes first, with the others from its passage."""
    quotes = _quotes(passages)
    # Every sentence is about its document's subject, so naming the subject earns it nothing.
    titles = list(dict.fromkeys(passage["title"] for passage in passages))
    relevance = ranker.relevance(goal, titles + [f"{it.passage['title']}. {it.text}" for it in quotes])
    subject = dict(zip(titles, relevance, strict=False))
    own = dict(zip(quotes, relevance[len(titles) :], strict=True))
    wholes = ranker.relevance(goal, [f"{it['title']}. {it.get('heading', '')}. {it['text']}" for it in passages])
    context = {passage["id"]: score for passage, score in zip(passages, wholes, strict=True)}
    scores = {quote: own[quote] + context[quote.passage["id"]] for quote in quotes}
    if not any(own[quote] > subject[quote.passage["title"]] for quote in quotes):
        asks_only_for_the_subject = max(subject.values(), default=0) > 0.99
        return overview(goal, passages, ranker) if asks_only_for_the_subject else _NO_EVIDENCE
    best = max(quotes, key=scores.__getitem__)
    ranked = [
        quote
        for quote in sorted(quotes, key=lambda quote: -scores[quote])
        if scores[quote] >= _KEEP * scores[best]
        and (own[quote] > subject[quote.passage["title"]] or _are_neighbours(quote, best))
    ]
    chosen = _within(ranked or [best], _ANSWER_WORDS)
    ids = [quote.passage["id"] for quote in chosen]
    return _draft(sorted(chosen, key=lambda quote: (ids.index(quote.passage["id"]), quote.place)))


def overview(brief: str, passages: list[Json], ranker: Ranker) -> str:
    """How each passage opens, and what it says about the brief, in the source's order."""
    quotes = sorted(_quotes(passages), key=lambda quote: quote.order)
    relevance = ranker.relevance(brief, [f"{it.passage['title']}. {it.text}" for it in quotes])
    scores = {quote: own + 1 / (2 + quote.place) for quote, own in zip(quotes, relevance, strict=True)}
    chosen = _within(sorted(quotes, key=lambda quote: -scores[quote]), _OVERVIEW_WORDS)
    return _draft(sorted(chosen, key=lambda quote: quote.order))


def _quotes(passages: list[Json]) -> list[_Quote]:
    """Each whole sentence once. One that was clipped, or that announces something, cannot stand alone."""
    found: dict[str, _Quote] = {}
    for passage in passages:
        for place, text in enumerate(sentences(passage["text"], detect(passage["text"]))):
            if not text.endswith(("…", ":")):
                found.setdefault(text, _Quote(text, passage, place))
    return list(found.values())


def _are_neighbours(one: _Quote, other: _Quote) -> bool:
    return one.passage is other.passage and abs(one.place - other.place) <= 1


def _within(ranked: list[_Quote], room: int) -> list[_Quote]:
    chosen: list[_Quote] = []
    for quote in ranked:
        if (length := len(quote.text.split())) <= room or not chosen:
            chosen.append(quote)
            room -= length
    return chosen


def _draft(quotes: list[_Quote]) -> str:
    return "\n".join(f"{quote.text} [{quote.passage['id']}]" for quote in quotes) or _NO_EVIDENCE
