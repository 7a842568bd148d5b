"""How well passages and their quotes speak to a goal. A score is a logit: above 0, a text likelier does than not."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import regex

from magallanes.checking.facts import figure_values
from magallanes.models.extractive.quotes import Quote, is_front_matter, quotes_of, whole_thought
from magallanes.models.extractive.scope import Scope
from magallanes.models.extractive.work import Shown, Work
from magallanes.search.apparatus import is_beside_the_point
from magallanes.search.language import detect
from magallanes.search.ranking import Ranker, coverage
from magallanes.search.rows import STEP, Row
from magallanes.search.terms import fold, words

SETTLED = 7.0  # a passage that scores this answers by itself

_LOWEST = -8.0  # below this, the reranker only tells that the words differ
_WORDS = 3  # what it adds to hold every word of the query
_MEANING, _HEADING = 13, 4  # and a cosine of 1, for a passage and for its heading
_USUAL_COSINE, _USUAL_FOR_A_HEADING = 0.45, 0.3
_NAMED_ROW = 4  # what it adds that the query has every word of a row's label
_DIRECTED = 25  # and that a passage stands where the brief says to look
_BEGINNING = 5  # letters
_UNFIT = 3  # what a fragment, front matter or a sentence that lacks its antecedent loses
_AN_ASIDE = 5  # and what a passage loses under a heading such as "Rejected alternatives", unless that is asked for
_ASIDE = regex.compile(
    r"(?i)\b(?:rejected|alternatives|prior art|future (?:possibilities|work)|unresolved|open (?:issues|questions)"
    r"|related work|certifications|signatures|thank you|acknowledge?ments?|agradecimientos?|gracias|bienvenid[oa]s?)\b"
)
_HOW_MUCH = regex.compile(
    r"(?i)\b(?:how (?:many|much|long|big|large|old|far|fast|often)|cuánt[oa]s?|(?:what|which|qué) (?:year|año)"
    r"|percentage|porcentaje|maximum|minimum|average|rate)\b"
)
_WHY = regex.compile(r"(?i)\b(?:why|por qué|what drove)\b")  # a row gives no reason
_WORD = regex.compile(r"\w+(?:\.\d+)*")
_NAME_OR_NUMBER = regex.compile(r"(?<=\W)[\p{Lu}\d]\w*(?:\.\d+)*")
_IDENTIFIES = regex.compile(r"^\p{L}.*(?:\d|: )")  # a heading such as "Invoice 12" or "Customer: Ana Ruiz"


@dataclass(frozen=True)
class Scored:
    quote: Quote
    thought: list[Quote]  # the quote with what it needs to stand alone
    score: float


@dataclass(frozen=True)
class Query:
    """A goal as it is put to the models."""

    whole: str
    aim: str  # without what only picks a document
    focus: str  # and without its subject


class Scorer:
    """Ranks what a section has been shown."""

    def __init__(self, ranker: Ranker, work: Work, goal: str, directions: list[str]) -> None:
        self.ranker, self.work, self.goal = ranker, work, goal
        self._directions = _beginnings(" ".join(directions))
        self.scope = Scope(goal, work.searched, work.common)
        self.reranker = ranker.reranker_for(goal, [passage.text for passage in work.found])

    def query(self, focus: str, subject: str = "") -> Query:
        """An aspect and its subject, with and without what only picks a document."""
        whole = f"{focus} {subject}".strip()
        return Query(whole, self.scope.without(whole), self.scope.without(focus))

    def passages(self, query: Query, passages: Iterable[Shown], most: int) -> dict[Shown, float]:
        """The best passages that can be evidence, best first. Cheap signs choose so many for the reranker to read."""
        fit = [passage for passage in passages if not is_beside_the_point(passage.kind, self.goal)]
        signs = self._signs(query, _of_the_right_record(self.goal, fit))
        chosen = list(best_first(signs))[:most]
        texts = [passage.labelled(passage.text) for passage in chosen]
        # With its subject, an aspect draws whatever names the subject. Without, it draws the same aspect of others.
        with_subject, without_subject = self.logits(query.aim, texts), self.logits(query.focus, texts)
        scores = {}
        for passage, *logits in zip(chosen, with_subject, without_subject, strict=True):
            scores[passage] = signs[passage] + max(fmean(logits), _LOWEST)
        return best_first(scores)

    def quotes(self, query: Query, passages: dict[Shown, float], quotes: list[Quote] | None = None) -> list[Scored]:
        """These quotes, or all of some scored passages, best first. Each counts as much as the passage around it."""
        if quotes is None:
            quotes = [quote for passage in passages for quote in quotes_of(passage)]
        thoughts = [whole_thought(quote, self.work) for quote in quotes]
        texts = list(map(_as_ranked, quotes, thoughts))
        logits, shares = self.logits(query.whole, texts), coverage(query.aim, texts)
        scored = []
        for quote, thought, logit, share in zip(quotes, thoughts, logits, shares, strict=True):
            flaws = quote.is_fragment + _lacks_figure(self.goal, thought or [quote])
            own = logit + _WORDS * (share - 0.5) + _naming(self.goal, quote) - _UNFIT * flaws
            scored.append(Scored(quote, thought, (own + passages[quote.passage]) / 2))
        return sorted(scored, key=lambda found: -found.score)

    def logits(self, query: str, texts: list[str]) -> list[float]:
        """The reranker's scores. Without one, shared words and relevance are put on their scale."""
        if not texts:
            return []
        if self.reranker:
            return self.reranker.score(query, texts)
        shares, relevances = coverage(query, texts, by_rarity=False), self.ranker.relevance(query, texts)
        return [10 * (share + relevance) - 11 for share, relevance in zip(shares, relevances, strict=True)]

    def _signs(self, query: Query, passages: list[Shown]) -> dict[Shown, float]:
        """What speaks for each passage beside the reranker: its words, its meaning, its heading and its document."""
        if not passages:
            return {}
        shares = coverage(query.aim, [passage.labelled(passage.text) for passage in passages])
        signs = {}
        for passage, share, meaning in zip(passages, shares, self._meanings(query, passages), strict=True):
            naming = max(_naming(self.goal, quote) for quote in quotes_of(passage))
            gains = _WORDS * (share - 0.5) + naming + meaning + _DIRECTED * self._directed(passage)
            is_aside = bool(_ASIDE.search(passage.heading) and not _ASIDE.search(self.goal))
            signs[passage] = (
                gains - self.scope.penalty(passage) - _UNFIT * is_front_matter(passage) - _AN_ASIDE * is_aside
            )
        return signs

    def _meanings(self, query: Query, passages: list[Shown]) -> list[float]:
        """What each passage gains for being near the query in meaning, and for a heading that is."""
        cosines = self.ranker.similarity(query.focus, [passage.indexed for passage in passages])
        headings = self.ranker.similarity(query.focus, [passage.last_heading or passage.title for passage in passages])
        if not (cosines and headings):
            return [0] * len(passages)
        return [
            _MEANING * (cosine - _USUAL_COSINE) + _HEADING * max(heading - _USUAL_FOR_A_HEADING, 0)
            for cosine, heading in zip(cosines, headings, strict=True)
        ]

    def _directed(self, passage: Shown) -> float:
        """How nearly a passage's heading is the place where the brief says to look, from 0 to 1."""
        heading = _beginnings(passage.last_heading) - _beginnings(passage.title)
        shared = len(self._directions & heading)
        return shared / len(self._directions | heading) if shared > 1 else 0


def best_first(scores: dict[Shown, float]) -> dict[Shown, float]:
    return dict(sorted(scores.items(), key=lambda scored: -scored[1]))


def _lacks_figure(goal: str, thought: list[Quote]) -> bool:
    """Whether a goal asks how much, and a thought has no figure that the goal lacks."""
    if not _HOW_MUCH.search(goal):
        return False
    said = " ".join(quote.text for quote in thought)
    return not figure_values(said, detect(said)) - figure_values(goal, detect(goal))


def _as_ranked(quote: Quote, thought: list[Quote]) -> str:
    """A quote after its labels and its lead-in. An antecedent would get the credit for it, so it is left out."""
    leads = [other.text for other in thought if other.role == "lead-in" and other < quote]
    return quote.passage.labelled(" ".join([*leads, quote.text]))


def _naming(goal: str, quote: Quote) -> float:
    """What a row gains if the goal names it. The reranker knows prose, and takes "Non-operating" for "operating"."""
    if quote.role != "row":
        return 0
    if _WHY.search(goal):
        return -_NAMED_ROW
    row, asked = Row.parse(quote.text), _beginnings(goal)
    columns = [field.labels[-1] for field in row.fields[1:] if field.labels]
    undated = [column for column in columns if not any(map(str.isdigit, column))]
    by_column = max((_share_named(column, asked) for column in undated), default=0)
    return _NAMED_ROW * (_share_named(row.label.rpartition(STEP)[2], asked) ** 2 + by_column**2)


def _share_named(label: str, asked: set[str]) -> float:
    """The share of a label's words that were asked for. Its initials, as "EPS", stand for all of them."""
    own = _beginnings(label)
    initials = "".join(word[0] for word in label.lower().split())
    return 1 if len(initials) > 1 and initials in asked else len(own & asked) / max(len(own), 1)


def _beginnings(text: str) -> set[str]:
    """How a text's words begin, in which "Canada" and "Canadian" agree."""
    return {word[:_BEGINNING].removesuffix("s") for word in words(fold(text), "en")}


def _of_the_right_record(goal: str, passages: list[Shown]) -> list[Shown]:
    """Leave out the other invoices, or the other versions, once a goal's names and numbers pick one by its heading."""
    wanted = {word.casefold() for word in _NAME_OR_NUMBER.findall(goal)}
    series: dict[tuple[str, str], dict[Shown, str]] = {}  # by document and first word, each passage's record
    for passage in passages:
        record = next(filter(_IDENTIFIES.search, passage.heading.split(STEP)), None)
        if record:
            series.setdefault((passage.doc_id, record.split()[0]), {})[passage] = record
    others = set()
    for records in series.values():
        named = [wanted & _words_of(record) for record in records.values()]
        telling = set.union(*named) - set.intersection(*named)
        if telling:
            others |= {passage for passage in records if not telling & _words_of(f"{passage.heading} {passage.text}")}
    return [passage for passage in passages if passage not in others]


def _words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
