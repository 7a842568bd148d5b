"""The extractive model's prose: the sentences that best answer a section, word for word."""

from dataclasses import dataclass, field

import regex

from magallanes.search.answers import Answer, Excerpt, rank, share
from magallanes.search.language import detect
from magallanes.search.passages import Passage, sentences
from magallanes.search.ranking import Ranker, coverage
from magallanes.search.terms import words
from magallanes.search.vectors import labelled
from magallanes.text import Json

_ANSWER_WORDS, _ANSWER_WORDS_ABROAD = 110, 90  # across languages, doubt nearly always fills the room
_OVERVIEW_WORDS = 150
_DOUBT = 4.0  # a sentence is quoted if its score is this close to the best one's
_RERANKED_DOUBT = 5.0
_PLAUSIBLE, _LOGIT_DOUBT = -4.0, 6.0  # and its logit must be above the one, or this close to the best
_WHOLLY = 0.99  # a title this relevant is all that was asked about
_WITNESSES = 3  # the best sentences, of which one must be evidence
_NEAR_IN_WORDS = 0.3  # the share of a goal's spelling that a passage must have
_NEAR, _NEAR_ABROAD = 1.3, 0.9  # the same with two cosines added, in the goal's language and in another
_SLACK = 0.05  # a short title has the higher cosine more easily than a sentence
_PARAPHRASE = 0.55  # a cosine that is enough where no reranker can be asked
_UNRELATED, _ANSWERS = -6.0, 3.0  # beyond these logits the reranker decides alone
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
    """The sentence that best answers a goal, and more of them the less sure that is."""
    titles = list(dict.fromkeys(passage["title"] for passage in passages))
    subject = dict(zip(titles, coverage(goal, titles), strict=True))
    if about := [it for it in passages if subject[it["title"]] > _WHOLLY]:
        return overview(goal, about, ranker)
    quotes = _quotes(passages)
    ranked = _ranked(goal, quotes, ranker)
    if not ranked or not _is_evidence(goal, ranked, ranker):
        return _NO_EVIDENCE
    best, *others = ranked
    for rival in rivals:
        # A sentence that is a rival section's best answer is left to it.
        claimed = next(iter(_ranked(rival, quotes, ranker).items()))
        others = [it for it in others if it != claimed[0] or claimed[1].score < ranked[it].score]
    room = _ANSWER_WORDS_ABROAD if _is_foreign(goal, best) else _ANSWER_WORDS
    chosen = _within([best, *(it for it in others if _is_close(ranked[it], ranked[best]))], room)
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


def _ranked(goal: str, quotes: list[_Quote], ranker: Ranker) -> dict[_Quote, Answer]:
    groups: dict[str, list[_Quote]] = {}
    for quote in quotes:
        groups.setdefault(quote.passage["id"], []).append(quote)
    grouped = list(groups.values())
    excerpts = [Excerpt(it[0].passage["title"], _labelled(it[0].passage), [q.text for q in it]) for it in grouped]
    return {grouped[it.excerpt][it.sentence]: it for it in rank(goal, excerpts, ranker)}


def _is_close(found: Answer, best: Answer) -> bool:
    if found.logit is None or best.logit is None:
        return found.score > best.score - _DOUBT
    return found.score > best.score - _RERANKED_DOUBT and found.logit > min(_PLAUSIBLE, best.logit - _LOGIT_DOUBT)


def _is_foreign(goal: str, quote: _Quote) -> bool:
    return detect(goal) != detect(quote.passage["text"])


def _is_evidence(goal: str, ranked: dict[_Quote, Answer], ranker: Ranker) -> bool:
    """Whether one of the best sentences is about the goal, and not only about the goal's subject."""
    logit = max((it.logit for it in ranked.values() if it.logit is not None), default=None)
    if logit is not None and not _UNRELATED < logit < _ANSWERS:
        return logit >= _ANSWERS
    return any(
        _is_near(goal, quote, found) and _says_more(goal, quote, found, ranker)
        for quote, found in list(ranked.items())[:_WITNESSES]
    )


def _is_near(goal: str, quote: _Quote, found: Answer) -> bool:
    spelling = share(goal, _labelled(quote.passage))
    if found.cosine is None or found.passage_cosine is None:
        return spelling > _NEAR_IN_WORDS and _has_a_name(goal, quote.passage)
    return spelling + found.cosine + found.passage_cosine > (_NEAR_ABROAD if _is_foreign(goal, quote) else _NEAR)


def _has_a_name(goal: str, passage: Json) -> bool:
    """A passage on "human capital" does not give Australia's."""
    names = " ".join(_NAME.findall(goal))
    return not words(names, detect(goal)) or coverage(names, [_labelled(passage)])[0] > 0


def _says_more(goal: str, quote: _Quote, found: Answer, ranker: Ranker) -> bool:
    """Than its document's title, in words or in meaning."""
    title = quote.passage["title"]
    subject, titled, bare = coverage(goal, [title, f"{title}. {quote.text}", quote.text])
    if titled > subject or bare > 1 / 2:
        return True
    if found.cosine is None or not (cosines := ranker.similarity(goal, [title])):
        return False
    return found.cosine > cosines[0] - _SLACK or (found.logit is None and found.cosine > _PARAPHRASE)


def _labelled(passage: Json) -> str:
    return labelled(passage["title"], Passage(passage["text"], passage.get("heading", "")))


def _within(ranked: list[_Quote], room: int) -> list[_Quote]:
    chosen: list[_Quote] = []
    for quote in ranked:
        if (length := len(quote.text.split())) <= room or not chosen:
            chosen.append(quote)
            room -= length
    return chosen


def _draft(quotes: list[_Quote]) -> str:
    return "\n".join(f"{quote.text} [{quote.passage['id']}]" for quote in quotes) or _NO_EVIDENCE
