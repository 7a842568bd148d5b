"""The pieces of a passage that can be quoted, and what each needs beside it to be a whole thought."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

import regex

from magallanes.models.extractive.work import Shown, Work
from magallanes.search.language import POINTERS, detect
from magallanes.search.passages import sentences

Role = Literal["sentence", "lead-in", "item", "row", "code"]

SPECIFIC = regex.compile(r"\d[\d,.]*\d|\d ?%|`[^`]+`")  # a figure, or a name in code
MONEY = regex.compile(r"\p{Sc} ?\d")

_LINKS = """however therefore thus so but also instead otherwise alternatively additionally furthermore moreover then
    rather consequently similarly likewise finally hence and or that both here there
    sin además también así pero luego entonces asimismo ese esa eso esos esas"""
_OPENERS = POINTERS | frozenset(_LINKS.split())
_LINKING_PHRASE = regex.compile(
    r"(?i)(?:(?:for|por) (?:example|instance|ejemplo|lo tanto)|in addition|the (?:same|latter|former|above)"
    r"|more precisely|as a result|\w+ (?:this|these|such|est[aeo]s?))\b"
)
_SELF_CONTAINED = regex.compile(
    r"(?i)(?:this|est[ae]) (?:(?-i:\p{Lu}{3})|document\w*|paper|article|report|study|page|guide|proposal|categoría)\b"
    r"|there (?:is|are|was|were)\b|it(?: is|'s) (?:\w+ ){1,2}(?:to|that)\b"
)
_EARLIER = regex.compile(r"\b(?:these|above|aforementioned|(?:do|does|done|did) (?:this|so)|est[oa]s|dich[oa]s?)\b")
_STOPPED = regex.compile(r"[\p{Sentence_Terminal}…:：][\p{Pe}\p{Quotation_Mark}\s]*$")
_REFERS_ELSEWHERE = regex.compile(
    r"(?i)^(?:for .*, )?(?:please )?(?:see|refer to|check out|véase|consulte)\b"
    r"|^(?:for more|to illustrate|this section|here (?:is|are))\b|\b(?:below|a continuación)\.$"
    r"|\bthe following(?! (?:day|week|month|year|season|morning))\b[^:]*$"
)
_FIELD = regex.compile(r"[\w -]{2,24}:(?: |$)")
_TOTAL = regex.compile(r"(?i)\btotal(?:es|s)?\b")
_SHORTEST_STATEMENT = 3  # words
_LIKE_A_TABLE = 3  # rows; two are an answer and its rival
_SHORT_LIST = 70  # words of a list, a table or code that is quoted whole with its lead-in


@dataclass(frozen=True, order=True)
class Quote:
    """A sentence, a row or a piece of code. Quotes sort in their documents' order."""

    passage: Shown
    position: int  # among the passage's quotes
    line: int = field(compare=False)
    text: str = field(compare=False)
    role: Role = field(compare=False)

    @property
    def is_fragment(self) -> bool:
        """Whether it is a caption, a stray line or a piece of a sentence."""
        if self.role != "sentence":
            return False
        lacks_start = self.position == 0 and regex.match(r"\p{Ll}+ ", self.text)
        lacks_end = self.text.endswith("…") or not _STOPPED.search(self.text)
        splits_code = self.text.count("`") % 2
        says_nothing = _REFERS_ELSEWHERE.search(self.text) or length([self]) < _SHORTEST_STATEMENT
        return bool(lacks_start or lacks_end or splits_code or says_nothing)


def length(quotes: Iterable[Quote]) -> int:
    """Their length in words, or as good as that where no spaces show them."""
    return sum(max(len(quote.text.split()), len(quote.text.encode()) // 12) for quote in quotes)


@lru_cache(maxsize=1000)
def quotes_of(passage: Shown) -> tuple[Quote, ...]:
    if passage.kind == "code":
        return (Quote(passage, 0, 0, passage.text, "code"),)
    quotes: list[Quote] = []
    language = detect(passage.text)
    for line, whole_line in enumerate(passage.text.split("\n")):
        for text in sentences(whole_line, language, passage.kind):
            quotes.append(Quote(passage, len(quotes), line, text, _role(passage, line, text)))
    return tuple(quotes)


def is_front_matter(passage: Shown) -> bool:
    """Whether it is the block of fields, such as "Status: Final", with which a document opens."""
    lines = passage.text.split("\n")
    fields = [line for line in lines if _FIELD.match(line)]
    is_fields = len(lines) > 2 and len(fields) > len(lines) / 2
    return is_fields and not passage.heading and passage.number <= 2 and passage.kind != "table"


def whole_thought(quote: Quote, work: Work) -> list[Quote]:
    """A quote with what it points back to, or what it announces. Empty if a lead-in has nothing to follow it."""
    if quote.role == "lead-in":
        announced = announced_by(quote, work)
        return [quote, *announced] if 0 < length(announced) <= _SHORT_LIST else []
    if quote.role == "sentence":
        return [*_antecedents(quote), quote]
    if quote.role == "row":
        return [quote]
    item = [other for other in quotes_of(quote.passage)[: quote.position + 1] if other.line == quote.line]
    return sorted({*_lead_in(quote, work), item[0], *_antecedents(quote), quote})


def whole_list(quote: Quote, work: Work) -> list[Quote]:
    """All of the list, the table or the code that a quote belongs to or announces, as far as it was shown."""
    if quote.role == "lead-in":
        return [quote, *announced_by(quote, work)]
    if quote.role == "sentence":
        return []
    entries = list(_entries(_first_of_list(quote.passage, work), work))
    return [*_lead_in(entries[0], work), *entries]


def with_small_tables(quotes: list[Quote], work: Work) -> list[Quote]:
    """The quotes, and the few rows that a table lacks if its total is among several. They would not add up."""
    completed = list(quotes)
    for row in (quote for quote in quotes if quote.role == "row" and _TOTAL.search(quote.text)):
        table = whole_list(row, work)
        lacking = [other for other in table if other not in completed]
        if len(table) - len(lacking) >= _LIKE_A_TABLE and length(lacking) <= _SHORT_LIST:
            completed += lacking
    return completed


def announced_by(lead_in: Quote, work: Work) -> list[Quote]:
    """The items, rows or code that follow a lead-in, in its own passage or the next."""
    passage = lead_in.passage
    if passage.kind == "list" and lead_in.line == 0 and "\n" in passage.text:
        return list(_entries(passage, work))
    rest = [quote for quote in quotes_of(passage) if quote.line > lead_in.line]
    if rest or quotes_of(passage)[-1] != lead_in:
        return rest
    following = work.after(passage)
    is_set_off = following and following.kind != "paragraph" and following.heading.startswith(passage.heading)
    return list(_entries(following, work)) if following and is_set_off else []


def _role(passage: Shown, line: int, text: str) -> Role:
    if passage.kind == "table":
        return "row"
    if text.endswith((":", "：")):
        return "lead-in"
    return "item" if passage.kind == "list" and not (line == 0 and _opening(passage)) else "sentence"


def _opening(passage: Shown) -> str:
    """The line that announces a list, which each of its passages repeats."""
    line = passage.text.partition("\n")[0]
    return line if passage.kind == "list" and line.endswith((":", "：")) else ""


def _continues(passage: Shown, following: Shown) -> bool:
    is_alike = (passage.heading, passage.kind) == (following.heading, following.kind)
    return is_alike and passage.kind != "code" and _opening(passage) == _opening(following)


def _first_of_list(passage: Shown, work: Work) -> Shown:
    before = work.after(passage, -1)
    while before and _continues(before, passage):
        passage, before = before, work.after(before, -1)
    return passage


def _entries(first: Shown, work: Work) -> Iterator[Quote]:
    """The items, rows or code from this passage on."""
    passage: Shown | None = first
    while passage:
        repeats_lead_in = _opening(passage) and "\n" in passage.text
        yield from (quote for quote in quotes_of(passage) if quote.line or not repeats_lead_in)
        following = work.after(passage)
        passage = following if following and _continues(passage, following) else None


def _lead_in(entry: Quote, work: Work) -> list[Quote]:
    """The sentence that announces an item or a piece of code. A row has its table's caption for that."""
    passage = entry.passage
    if entry.role == "row":
        return []
    if _opening(passage):
        return [quote for quote in quotes_of(passage) if quote.line == 0][-1:]
    before = work.after(passage, -1)
    if not before or before.heading != passage.heading or before.kind not in ("paragraph", "list"):
        return []
    last = quotes_of(before)[-1]
    return [last] if last.role == "lead-in" or entry.role == "code" else []


def reads_well(thought: list[Quote]) -> bool:
    """Whether it has no fragment, and is more than a piece of code."""
    is_bare_code = len(thought) == 1 and thought[0].role == "code"
    return bool(thought) and not is_bare_code and not any(quote.is_fragment for quote in thought)


def first_sentences(entries: list[Quote]) -> list[Quote]:
    """A list with each item cut to its first sentence."""
    firsts: dict[tuple[Shown, int], Quote] = {}
    for quote in entries:
        firsts.setdefault((quote.passage, quote.line), quote)
    return [quote for quote in entries if quote.role == "lead-in" or quote in firsts.values()]


def leans_back(sentence: str) -> bool:
    """Whether a sentence points back with its first word or, as in "meets these criteria", with a later one."""
    return points_back(sentence) or bool(_EARLIER.search(sentence))


def points_back(sentence: str) -> bool:
    """Whether a sentence opens with a word such as "He", "This" or "However"."""
    first = regex.split(r"[\s,'’]", sentence)[0].lower()
    return (first in _OPENERS or bool(_LINKING_PHRASE.match(sentence))) and not _SELF_CONTAINED.match(sentence)


def _antecedents(quote: Quote) -> list[Quote]:
    """Up to two sentences before, as long as each points back."""
    found = [quote]
    while len(found) <= 2 and found[0].position and points_back(found[0].text):
        before = quotes_of(quote.passage)[found[0].position - 1]
        if before.role == "item" and before.line != quote.line:
            break
        found.insert(0, before)
    return found[:-1]
