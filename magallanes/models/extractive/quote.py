"""The extractive model's prose: the sentences that best answer a section, word for word."""

from magallanes.models.extractive.rank import NAME, Quotable, Ranked, rank
from magallanes.search.language import POINTERS, detect
from magallanes.search.passages import Passage, sentences
from magallanes.search.ranking import WHOLLY, Ranker, coverage
from magallanes.text import Json

_ANSWER_WORDS, _OVERVIEW_WORDS = 130, 150
_LEAST_CHANCE, _USUAL_WORDS = 0.03, 40  # a further sentence needs this chance of being the answer, and more if longer
_WITNESSES = 3  # the best sentences, of which one must be evidence
_SOLID = 6  # beside this much evidence, a sentence that is only on the subject is not worth a guess
_NO_EVIDENCE = "GAP:"

Quotes = dict[Quotable, tuple[str, int]]  # the id of each one's passage, and its place in it


def answer(goal: str, rivals: list[str], passages: list[Json], ranker: Ranker) -> str:
    """The sentence that best answers a goal, and more of them the less sure that is."""
    titles = list(dict.fromkeys(passage["title"] for passage in passages))
    subject = dict(zip(titles, coverage(goal, titles), strict=True))
    if about := [it for it in passages if subject[it["title"]] > WHOLLY]:  # the title is all that was asked about
        return overview(goal, about, ranker)
    quotes = _quotes(passages)
    ranked = rank(goal, list(quotes), ranker) if quotes else []
    if not any(it.evidence > 0 for it in ranked[:_WITNESSES]):
        return _NO_EVIDENCE
    best, *others = ranked
    if best.evidence > _SOLID:
        others = [it for it in others if it.evidence > 0]
    others = sorted((it for it in others if _worth(it) > _LEAST_CHANCE), key=_worth, reverse=True)
    for rival in rivals if others else []:
        # A sentence that is a rival section's best answer is left to it.
        claimed = rank(rival, list(quotes), ranker)[0]
        others = [it for it in others if it.sentence != claimed.sentence or it.evidence > claimed.evidence]
    wanted = [best.sentence, *_antecedent(best.sentence, quotes), *(it.sentence for it in others)]
    chosen = _within(list(dict.fromkeys(wanted)), _ANSWER_WORDS)
    order = [it.passage for it in chosen]
    return _draft(sorted(chosen, key=lambda it: (order.index(it.passage), quotes[it])), quotes)


def overview(brief: str, passages: list[Json], ranker: Ranker) -> str:
    """How each passage opens, and what it says about the brief, in the source's order."""
    quotes = _quotes(sorted(passages, key=lambda it: [part.zfill(9) for part in it["id"].split("#")]))
    relevance = ranker.relevance(brief, [f"{it.title}. {it.text}" for it in quotes])
    scores = {it: own + 1 / (2 + place) for (it, (_, place)), own in zip(quotes.items(), relevance, strict=True)}
    chosen = _within(sorted(quotes, key=lambda it: -scores[it]), _OVERVIEW_WORDS)
    return _draft([it for it in quotes if it in chosen], quotes)


def _quotes(passages: list[Json]) -> Quotes:
    """Each whole sentence once. One that was clipped, or that announces something, cannot stand alone."""
    found: dict[str, tuple[Quotable, tuple[str, int]]] = {}
    for it in passages:
        passage = Passage(it["text"], it.get("heading", ""))
        for place, text in enumerate(sentences(passage.text, detect(passage.text))):
            if not text.endswith(("…", ":")):
                found.setdefault(text, (Quotable(text, it["title"], passage), (it["id"], place)))
    return dict(found.values())


def _antecedent(sentence: Quotable, quotes: Quotes) -> list[Quotable]:
    """The sentence before, if this one points back to it and it names someone or something that the title does not."""
    passage, place = quotes[sentence]
    leans = sentence.text.split()[0].lower().rstrip(",") in POINTERS
    before = [it for it, where in quotes.items() if leans and where == (passage, place - 1)]
    return [it for it in before if any(name not in it.title for name in NAME.findall(it.text))]


def _worth(found: Ranked) -> float:
    return found.chance * min(_USUAL_WORDS / _length(found.sentence), 1)


def _length(sentence: Quotable) -> int:
    """In words, or as good as that where no spaces show them."""
    return max(len(sentence.text.split()), len(sentence.text.encode()) // 12)


def _within(ranked: list[Quotable], room: int) -> list[Quotable]:
    chosen: list[Quotable] = []
    for sentence in ranked:
        if _length(sentence) <= room or not chosen:
            chosen.append(sentence)
            room -= _length(sentence)
    return chosen


def _draft(chosen: list[Quotable], quotes: Quotes) -> str:
    return "\n".join(f"{it.text} [{quotes[it][0]}]" for it in chosen) or _NO_EVIDENCE
