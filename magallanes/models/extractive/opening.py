"""A report's opening: the leading lines of a few sections. Those sections then lose them, so nothing is said twice."""

from dataclasses import dataclass
from heapq import nlargest

import regex

from magallanes.checking.units import scales_in
from magallanes.models.extractive.quotes import MONEY, SPECIFIC, leans_back
from magallanes.models.extractive.wording import FACETS
from magallanes.models.tasks import DraftedSection, SummaryTask
from magallanes.report.drafts import Sentence, parse
from magallanes.report.layout import units, words_and_code
from magallanes.report.markdown import quoted_line
from magallanes.search.ranking import Ranker, coverage

_MOST_LINES = 3
_FEWEST_WORDS, _MOST_WORDS = 8, 60  # of a line
_DEFINITE = regex.compile(r"(?:The|El|La|Los|Las) \p{Ll}")
_NEEDS_ITS_PLACE = regex.compile(r"(?i)^\w+ (?:also|también)\b|[(;] ?(?:see|refer to|véase|ver|consulte)\b")
_YEAR_BEFORE = regex.compile(r"Last year|A year (?:ago|earlier)|El año (?:pasado|anterior)")  # said for comparison
_LEADING = 3  # paragraphs of a section that may give its line
_FIGURE = 0.15  # what a line gains for having one


@dataclass(frozen=True)
class _Line:
    section: int
    sentences: list[Sentence]
    score: float


def opening(task: SummaryTask, ranker: Ranker) -> str:
    """The best line of each of a few aspects.

    An answer stays under its question, a topic opens with what it is anyway, and a loose match is not offered.
    """
    aspects = [section for section in task.sections if not (section.title.endswith("?") or section.title in FACETS)]
    sure = [section for section in aspects if section.text and not section.gaps]
    lines = filter(None, (_best_line(section, task.brief, ranker) for section in sure))
    best = nlargest(_MOST_LINES, lines, key=lambda line: line.score)
    best.sort(key=lambda line: line.section)
    return "\n\n".join("\n".join(map(_cited, line.sentences)) for line in best) if len(best) > 1 else ""


def _best_line(section: DraftedSection, brief: str, ranker: Ranker) -> _Line | None:
    parts = units(parse(section.text or "").sentences)
    paragraphs = [at for at, part in enumerate(parts) if part[0].starts == "paragraph" and part[0].cites][:_LEADING]
    candidates = list(filter(None, (_spare(parts, at, section.title) for at in paragraphs)))
    texts = [" ".join(sentence.text for sentence in candidate) for candidate in candidates]
    if not texts:
        return None
    scores = zip(texts, ranker.relevance(section.title, texts), ranker.relevance(brief, texts), strict=True)
    merits = [(own + whole) / 2 + _FIGURE * bool(SPECIFIC.search(text)) for text, own, whole in scores]
    return _Line(section.number, candidates[merits.index(max(merits))], max(merits))


def _spare(parts: list[list[Sentence]], at: int, title: str) -> list[Sentence]:
    """What can be taken from the start of a paragraph: it stands alone, and what is left stands without it."""
    paragraph = parts[at]
    neighbours = [*parts[at - 1 : at], *parts[at + 1 : at + 2]]
    has_company = any(part[0].starts not in ("heading", "code") for part in neighbours)
    longest = len(paragraph) if has_company else len(paragraph) - 1  # a heading must keep something under it
    for end in range(1, longest + 1):
        text = " ".join(sentence.text for sentence in paragraph[:end])
        is_whole = text[0].isupper() and text.endswith(".") and not (leans_back(text) or _NEEDS_ITS_PLACE.search(text))
        if MONEY.search(text) and not scales_in(text) and _has_units_above(parts, at):
            break
        if is_whole and _FEWEST_WORDS <= len(text.split()) <= _MOST_WORDS and _can_open(paragraph[end:], title):
            return paragraph[:end]
    return []


def _has_units_above(parts: list[list[Sentence]], at: int) -> bool:
    """Whether a paragraph's subheading says that its sums are in millions, or the like."""
    headings = [sentence.text for part in parts[:at] if part[0].starts == "heading" for sentence in part]
    return any(map(scales_in, headings[-1:]))


def _can_open(rest: list[Sentence], title: str) -> bool:
    """Whether these sentences need none before them. "The increase" does, unless it names the section's subject."""
    if not rest:
        return True
    text = rest[0].text
    if leans_back(text) or _YEAR_BEFORE.match(text):
        return False
    first_words = " ".join(text.split()[:5])
    return not _DEFINITE.match(text) or coverage(title, [first_words])[0] > 0


def _cited(sentence: Sentence) -> str:
    text = "".join(f"`{words}`" if is_code else words for words, is_code in words_and_code(sentence))
    return f"{quoted_line(text)} [{', '.join(sentence.cites)}]"
