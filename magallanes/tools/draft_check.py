"""Turns a model's draft into a section, by checking each sentence against the passages that it cites."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from magallanes.errors import ToolError
from magallanes.models.forms import Ruling
from magallanes.models.tasks import JudgeTask
from magallanes.report import drafts
from magallanes.report.citations import Evidence, Examination
from magallanes.report.model import Claim, Section
from magallanes.search.ranking import Ranker
from magallanes.sources.results import Reading
from magallanes.text import clip, digest, one_line
from magallanes.tools.arithmetic_check import examine

Judge = Callable[[JudgeTask], Ruling | None]  # None if it gives no ruling

_MOST_RULINGS = 20  # for one draft
_LONGEST_DRAFT = 12_000
_PROBLEMS_SHOWN = 6


@dataclass(frozen=True)
class _Cited:
    """A sentence that cites something that was read."""

    text: str  # without the references that the model made up
    invented: list[str]
    examination: Examination

    @property
    def key(self) -> str:
        return digest(self.text, self.examination.passages)


class DraftChecker:
    """Checks one draft against what was read. Until the last try, any failing sentence sends the draft back."""

    def __init__(
        self, readings: Callable[[], list[Reading]], ranker: Ranker, judge: Judge | None, is_last_try: bool
    ) -> None:
        self._readings, self._ranker, self._judge, self._is_last_try = readings, ranker, judge, is_last_try
        self.rulings: dict[str, Ruling] = {}  # by sentence; where there is none, the keyless check stands

    def consult_judge(self, draft: str) -> None:
        """Get a ruling on each sentence that the keyless check cannot settle."""
        if not self._judge or self._is_too_long(draft):
            return
        doubtful = {}
        for sentence in drafts.parse(draft[:_LONGEST_DRAFT]):
            cited = self._cited(sentence)
            if cited and cited.examination.support.doubtful:
                doubtful[cited.key] = cited
        for cited in list(doubtful.values())[:_MOST_RULINGS]:
            if ruling := self._judge(JudgeTask(sentence=cited.text, passages=cited.examination.passages)):
                self.rulings[cited.key] = ruling

    def accept(self, title: str, draft: str) -> Section:
        """Make a section of a draft, or raise a `ToolError` that says what to mend."""
        if self._is_too_long(draft):
            raise ToolError(f"The draft is too long. Keep it under {_LONGEST_DRAFT // 8} words.")
        section, problems, starts = Section(title=title), [], None
        for sentence in drafts.parse(draft[:_LONGEST_DRAFT]):
            if sentence.label == "GAP":
                if gap := clip(drafts.unlinked(sentence.text), 300):
                    section.gaps.append(gap)
                continue
            starts = sentence.starts or starts  # a paragraph outlives its first sentence
            cited = self._cited(sentence)
            if cited is None:
                section.removed += 1
                problems.append(f"{_quoted(sentence)} must cite passages that you read with leer.")
                continue
            claim = self._claim(cited)
            claim.starts, claim.conflict, starts = starts, sentence.label == "CONFLICT", None
            section.claims.append(claim)
            if problem := self._problem(sentence, cited, claim):
                problems.append(problem)
        if problems and not self._is_last_try:
            raise ToolError(_refusal(problems))
        return section

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.from_readings(self._readings(), self._ranker)

    def _is_too_long(self, draft: str) -> bool:
        return len(draft) > _LONGEST_DRAFT and not self._is_last_try

    def _cited(self, sentence: drafts.Sentence) -> _Cited | None:
        """Examine a sentence beside its passages. None if it cites nothing that was read."""
        resolved = [self._evidence.resolve(sentence.text, cite) for cite in sentence.cites]
        passages = list(dict.fromkeys(passage for passage in resolved if passage))
        known = {reference for passage in passages for reference in drafts.references(passage.quote)}
        invented = [reference for reference in drafts.references(sentence.text) if reference not in known]
        text = drafts.without(sentence.text, invented)
        return _Cited(text, invented, examine(text, passages, self._evidence)) if passages and text else None

    def _claim(self, cited: _Cited) -> Claim:
        """The sentence as a claim, marked with what passed it or why it failed."""
        examination, ruling = cited.examination, self.rulings.get(cited.key)
        claim = Claim(text=cited.text, citations=examination.citations)
        decision = ruling or examination.support
        if not decision.supported:
            reason = clip(drafts.unlinked(one_line(decision.reason)), 200).rstrip(".")
            claim.problem = reason or "the passages do not say this"
        elif ruling:
            claim.check = "judge"
        else:
            claim.check = "quoted" if examination.verbatim else "rules"
        return claim

    def _problem(self, sentence: drafts.Sentence, cited: _Cited, claim: Claim) -> str | None:
        if not all(self._evidence.resolve(sentence.text, cite) for cite in sentence.cites):
            return f"{_quoted(sentence)} must cite passages that you read with leer, and no others."
        if cited.invented:
            return f"{clip(cited.invented[0], 100)} is not in the passages cited. Cite by passage id alone."
        if claim.check == "unsupported":
            return f"{_quoted(sentence)} is not supported by what it cites: {claim.problem}."
        return None


def _quoted(sentence: drafts.Sentence) -> str:
    return f"“{clip(sentence.text, 100)}”"


def _refusal(problems: list[str]) -> str:
    shown, unshown = problems[:_PROBLEMS_SHOWN], problems[_PROBLEMS_SHOWN:]
    more = f" And {len(unshown)} more." if unshown else ""
    return f"Not accepted. Mend or drop these, and send it all again: {' '.join(shown)}{more}"
