"""The extractive model's prose: the sentences that best answer a section, word for word."""

from dataclasses import dataclass, field

import regex

from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.search.terms import words
from magallanes.text import Json

_ANSWER_WORDS = 80
_OVERVIEW_WORDS = 150
_KEEP = 0.5  # a sentence must score this share of the best one's
_BARE = 0.5  # the weight of a sentence's score without its document's title
_WHOLLY = 0.99  # a title this relevant is all that was asked about
_NAMED = 0.3  # the share of a goal's names that a document must have
_NO_EVIDENCE = "GAP:"
_NAME = regex.compile(r"(?<=\S \(?)(?:\p{Lu}\p{L}{2,}|\d{4}\b)")


@dataclass(frozen=True)
class _Quote:
    text: str
    passage: Json = field(compare=False)
    place: int  # in its passage

    @property
    def order(self) -> tuple[str, int, int]:
        doc, _, number = self.passage["id"].partition("#")
        return doc, int(number), self.place


def answer(goal: str, rivals: list[str], passages: list[Json], ranker: Ranker) -> str:
    """The sentences that bear most on a goal, but for those that a rival section has a better claim to."""
    passages = _naming(goal, passages, ranker)
    if not (quotes := _quotes(passages)):
        return _NO_EVIDENCE
    # Every sentence is about its document's subject, so naming the subject earns it little.
    titles = list(dict.fromkeys(passage["title"] for passage in passages))
    texts = [f"{it.passage['title']}. {it.text}" for it in quotes] + titles
    own = ranker.relevance(goal, texts)
    subject = dict(zip(titles, own[len(quotes) :], strict=True))
    if about := [it for it in passages if subject[it["title"]] > _WHOLLY]:
        return overview(goal, about, ranker)
    bare = ranker.relevance(goal, [quote.text for quote in quotes])
    wholes = ranker.relevance(goal, [f"{it['title']}. {it.get('heading', '')}. {it['text']}" for it in passages])
    context = {passage["id"]: score for passage, score in zip(passages, wholes, strict=True)}
    scores = {it: own[at] + _BARE * bare[at] + context[it.passage["id"]] for at, it in enumerate(quotes)}
    telling = {
        quote
        for at, quote in enumerate(quotes)
        if own[at] > subject[quote.passage["title"]] or (own[at] > 1 / 2 and bare[at] > 1 / 2)
    }
    ranked = sorted(quotes, key=lambda quote: -scores[quote])
    if not (best := next((quote for quote in ranked if quote in telling), None)):
        return _NO_EVIDENCE
    claims = [ranker.relevance(rival, texts) for rival in rivals]
    ceded = {quote for at, quote in enumerate(quotes) if any(claim[at] > own[at] for claim in claims)}
    spare = telling - ceded - {best}
    others = [quote for quote in ranked if quote in spare and scores[quote] >= _KEEP * scores[best]]
    chosen = _within([best, *others], _ANSWER_WORDS)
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


def _naming(goal: str, passages: list[Json], ranker: Ranker) -> list[Json]:
    """Without the documents that mention none of the goal's names: "human capital" is not Australia's."""
    if not (names := words(" ".join(_NAME.findall(goal)), detect(goal))):
        return passages
    mentions = ranker.relevance(" ".join(names), [f"{it['title']}. {it['text']}" for it in passages])
    titles = {passage["title"] for passage, score in zip(passages, mentions, strict=True) if score > _NAMED}
    return [passage for passage in passages if passage["title"] in titles]


def _within(ranked: list[_Quote], room: int) -> list[_Quote]:
    chosen: list[_Quote] = []
    for quote in ranked:
        if (length := len(quote.text.split())) <= room or not chosen:
            chosen.append(quote)
            room -= length
    return chosen


def _draft(quotes: list[_Quote]) -> str:
    return "\n".join(f"{quote.text} [{quote.passage['id']}]" for quote in quotes) or _NO_EVIDENCE
