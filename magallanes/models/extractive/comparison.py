"""Sets the sides of a comparison next to each other, point by point."""

from dataclasses import dataclass
from math import inf

import regex

from magallanes.models.extractive import draft
from magallanes.models.extractive.account import account, excerpt
from magallanes.models.extractive.goal import Comparison
from magallanes.models.extractive.material import Material
from magallanes.models.extractive.quotes import Quote, length
from magallanes.models.extractive.work import Shown
from magallanes.search.language import detect
from magallanes.search.rows import STEP
from magallanes.search.terms import fold, words

_OF_EACH_SIDE = 14  # passages that are ranked
_RANGE = 8.0  # of their scores, on one point of a comparison
_TOGETHER = 4.0  # what a passage gains if it names several sides, and a row if its table does
_SAME_POINT = 0.6  # the relevance of one passage to another, from which they are set side by side
_SAME_HEADING = 0.2  # what it adds to that to stand under the same heading
_MOST_ROWS = 4
_CELL = 60  # words
_ROOT = 5  # letters in which "Canada" and "Canadian" agree

_Cell = list[Quote]


@dataclass(frozen=True)
class _Match:
    """A passage on each side, and how alike they are."""

    passages: list[Shown]
    likeness: float


def compare(material: Material, comparison: Comparison) -> str:
    """The sides' like statements in a table, then what speaks of them together, then what is left on each."""
    sides = _Sides(comparison, material)
    together = sides.together()
    own = [sides.passages(side) for side in range(len(comparison.sides))]
    best_alone = min(max(passages.values(), default=-inf) for passages in own)
    if material.goal.subject and (not all(own) or max(together.values(), default=-inf) > best_alone):
        return draft.quoted(account(material, together or material.passages, material.words), sides.query)

    has_much_together = len(together) > 3 * len(own)
    rows = [] if has_much_together else _rows(own, sides, material)
    quotes = [quote for row in rows for cell in row for quote in cell]
    table = draft.table(list(comparison.sides), [list(map(draft.cell, row)) for row in rows]) if rows else ""

    def further(passages: dict[Shown, float], share: float) -> list[Quote]:
        used = {quote.passage for quote in quotes}
        unused = {passage: score for passage, score in passages.items() if passage not in used}
        said = {quote.text for quote in quotes}
        chosen = account(material, unused, int((material.words - length(quotes)) * share))
        return [quote for quote in chosen if quote.text not in said]

    in_table = len(quotes)
    quotes += further(together, 0.8 if has_much_together or not any(own) else 0.3)
    for position, passages in enumerate(own):
        quotes += further(passages, 1 / (len(own) - position))
    return "\n\n".join(filter(None, [table, draft.quoted(quotes[in_table:], sides.query)]))


def documents_of_sides(material: Material, comparison: Comparison) -> list[str]:
    """For each side, the first document found whose title names it alone. Empty unless every side has one."""
    sides, documents = _Sides(comparison, material), dict[int, str]()
    for lead in material.work.leads:
        named = sides.named_in(lead.title)
        if len(named) == 1:
            documents.setdefault(named[0], lead.doc_id)
    return list(documents.values()) if len(documents) == len(comparison.sides) else []


class _Sides:
    """Tells which side a text is about."""

    def __init__(self, comparison: Comparison, material: Material) -> None:
        self._comparison, self._material = comparison, material
        named = [set(words(side, detect(side)) or [side.lower()]) for side in comparison.sides]
        self._marks = [
            [_spelling(word, side) for word in own - set.intersection(*named)]
            for own, side in zip(named, comparison.sides, strict=True)
        ]
        self.query = "" if material.goal.subject else material.goal.query

    def together(self) -> dict[Shown, float]:
        """The passages that name several sides, and the rows of a table that has a row for each."""
        found: dict[Shown, float] = {}
        scores = self._material.passages
        lowest = max(scores.values()) - _TOGETHER if self._material.goal.subject else -inf
        for passage, score in scores.items():
            group = self._rows_beside(passage) if passage.kind == "table" else [passage]
            if score >= lowest and len({side for other in group for side in self.named_in(other.text)}) > 1:
                found |= {other: score + _TOGETHER for other in group if other not in found}
        return found

    def passages(self, side: int) -> dict[Shown, float]:
        """The best passages on one side."""
        material, goal = self._material, self._material.goal
        name = f"{self._comparison.sides[side]} {self._comparison.subject}"
        query = material.scorer.query(goal.focus, name) if goal.subject else material.scorer.query(name)
        owners = {passage: self._owner(passage) for passage in material.work.passages.values()}
        of_others = [passage for passage, owner in owners.items() if owner not in (side, None)]
        said_of_others = {self.unnamed(passage.text) for passage in of_others}
        own = [passage for passage, owner in owners.items() if owner == side]
        own = [passage for passage in own if self.unnamed(passage.text) not in said_of_others]
        if not goal.subject:
            own = [passage for passage in own if passage.kind not in ("table", "code")]
        scores = material.scorer.passages(query, filter(material.is_free, own), _OF_EACH_SIDE)
        lowest = max(material.passages.values()) - _RANGE if goal.subject else -inf
        return {passage: score for passage, score in scores.items() if score >= lowest}

    def unnamed(self, text: str) -> str:
        """A text without the sides' names, in which what is said of all alike is the same."""
        for mark in (mark for marks in self._marks for mark in marks):
            text = mark.sub("", text)
        return text

    def _rows_beside(self, row: Shown) -> list[Shown]:
        """A row that names one side, with the nearest row of its table for each of the others."""
        named = self.named_in(row.text)
        rows = dict.fromkeys(named, row)
        for steps in (1, -1, 2, -2, 3, -3) if len(named) == 1 else ():
            other = self._material.work.after(row, steps)
            if other and (other.kind, other.heading) == (row.kind, row.heading):
                rows = dict.fromkeys(self.named_in(other.text), other) | rows
        return sorted(set(rows.values()))

    def _owner(self, passage: Shown) -> int | None:
        """The one side that a passage is about: by its headings or its title, or else by its own words."""
        named = self.named_in(passage.title)
        if len(named) == 1:
            return named[0]
        for text in (*reversed(passage.heading.split(STEP)[-2:]), passage.text):
            named = self.named_in(text)
            if named:
                return named[0] if len(named) == 1 else None
        return None

    def named_in(self, text: str) -> list[int]:
        """The positions of the sides that a text names."""
        plain = fold(text)
        return [side for side, marks in enumerate(self._marks) if marks and all(mark.search(plain) for mark in marks)]


def _spelling(word: str, side: str) -> regex.Pattern[str]:
    """Finds a word in any of its forms, and "US" also as "U.S." and "United States"."""
    if word.isalpha() and len(word) > 1 and word.upper() in side:
        letters = word.upper()
        return regex.compile(r"\b(?:{}|{})".format(r"\.?".join(letters) + r"\b", r"\p{Ll}+ ".join(letters) + r"\p{Ll}"))
    root = fold(word)[:_ROOT] if word.isalpha() and word.title() in side else fold(word).removesuffix("s")
    return regex.compile(rf"(?i)\b{regex.escape(root)}" + ("" if word.isalpha() else r"(?!\d)"))


def _rows(own: list[dict[Shown, float]], sides: _Sides, material: Material) -> list[list[_Cell]]:
    """How each side is introduced, and then the statements that are most alike without being the same."""
    cells = {passage: _cell(passage, material) for passages in own for passage in passages}
    pools = [{passage: score for passage, score in passages.items() if cells[passage]} for passages in own]
    if not all(pools):
        return []
    introductions = [max(pool, key=lambda passage: pool[passage] + 6 / passage.number**0.5) for pool in pools]
    matches = [_likest(first, pools[1:], sides, material) for first in pools[0]]
    matches.sort(key=lambda match: -match.likeness)
    rows: list[list[Shown]] = []
    for row in [introductions, *(match.passages for match in matches if match.likeness >= _SAME_POINT)]:
        is_different = len({cells[passage][0].text for passage in row}) == len(row)
        is_new = not any(passage in kept for kept in rows for passage in row)
        needed = sum(length(cells[passage]) for kept in [*rows, row] for passage in kept)
        if is_different and is_new and needed <= material.words // 2:
            rows.append(row)
    return [[cells[passage] for passage in row] for row in rows[:_MOST_ROWS]]


def _cell(passage: Shown, material: Material) -> _Cell:
    sentences = excerpt(passage, material, _CELL) if passage.kind == "paragraph" else []
    return sentences if all(quote.role == "sentence" for quote in sentences) else []


def _likest(first: Shown, pools: list[dict[Shown, float]], sides: _Sides, material: Material) -> _Match:
    """A passage with the one most like it from each pool, and the least of their likenesses."""
    passages, least = [first], inf
    for pool in pools:
        relevances = material.ranker.relevance(sides.unnamed(first.text), [sides.unnamed(other.text) for other in pool])
        likeness, likest = max(
            (relevance + _SAME_HEADING * _share_a_heading(first, other), other)
            for relevance, other in zip(relevances, pool, strict=True)
        )
        passages.append(likest)
        least = min(least, likeness)
    return _Match(passages, least)


def _share_a_heading(one: Shown, other: Shown) -> bool:
    return bool(one.last_heading) and one.last_heading == other.last_heading
