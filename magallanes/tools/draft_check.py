"""Turns a model's draft into a section. The rules go first, then one call to a judge, and what fails goes back."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from pydantic import BaseModel

from magallanes.errors import ToolError
from magallanes.models.forms import Fix, Ruling
from magallanes.models.tasks import JudgedSentence, JudgeTask
from magallanes.report import drafts
from magallanes.report.citations import Evidence, in_context
from magallanes.report.drafts import Draft
from magallanes.report.layout import keeping
from magallanes.report.model import Claim, Section
from magallanes.report.references import unlinked
from magallanes.text import clip, counted
from magallanes.tools.sentence_check import Case, Examiner

Judge = Callable[[JudgeTask], list[Ruling]]  # it may leave sentences out

_LONGEST_DRAFT = 30_000  # characters
_PROBLEMS_SHOWN = 30
_FIGURES = (
    "Every figure, dates too, must be in a passage that its sentence cites, or in the brief, or be worked out "
    "from those in brackets: 252 men (270 - 18 = 252)."
)


class CheckedDraft(BaseModel):
    """What a check leaves for the next one, so that an accepted sentence stays accepted and is judged once."""

    draft: Draft = Draft(sentences=[])
    rulings: dict[str, Ruling] = {}  # by the key of their case
    failing: list[int] = []  # the numbers of the sentences that were sent back

    def followed_by(self, text: str, fixes: list[Fix]) -> Draft:
        """The next draft. A text that can only be meant for the failing sentences replaces those, in order."""
        if fixes and self.failing:
            if unknown := [fix.number for fix in fixes if not 1 <= fix.number <= len(self.draft.sentences)]:
                raise ToolError(f"No sentence {unknown[0]} was sent back. Use the numbers that you were given.")
            return self.draft.mended({fix.number: fix.text for fix in fixes})
        if fixes and not text.strip():
            raise ToolError("Nothing was sent back, so there is nothing to fix. Send the whole text.")
        draft = drafts.parse(text)
        numbered = enumerate(self.draft.sentences, 1)
        accepted = {sentence.text for number, sentence in numbered if number not in self.failing}
        is_partial = accepted and accepted.isdisjoint(sentence.text for sentence in draft.sentences)
        if is_partial and self.failing and len(draft.sentences) <= len(self.failing):
            mended = {number: draft.sentences[place : place + 1] for place, number in enumerate(self.failing)}
            return self.draft.replacing(mended, draft.gaps)
        return draft


@dataclass(frozen=True)
class Checked:
    section: Section  # as it would stand if it were accepted now
    draft: CheckedDraft
    refusal: str | None  # what to mend, unless it is accepted


class DraftChecker:
    """Checks one draft. Until the last try, the failing sentences are sent back."""

    def __init__(
        self, evidence: Evidence, background: list[str], judge: Judge | None, before: CheckedDraft, is_last_try: bool
    ) -> None:
        # A writer with no judge only quotes, so its run never needs the entailment model.
        self._evidence = replace(evidence, entailment="assist") if judge else evidence
        self._background, self._judge = background, judge
        self._before, self._is_last_try = before, is_last_try
        self._cases: dict[str, list[Case]] = {}
        self.rulings = dict(before.rulings)

    def consult_judge(self, text: str, fixes: list[Fix]) -> None:
        """Get, in one call, a ruling on each sentence that the rules cannot settle and that has none yet."""
        cases = self._examined(self._draft(text, fixes))
        doubtful = {
            number: case for number, case in enumerate(cases, 1) if not case.settled and case.key not in self.rulings
        }
        if not (self._judge and doubtful):
            return
        said = " ".join(case.sentence.text for case in doubtful.values())
        cited = [passage for case in doubtful.values() for passage in case.passages]
        task = JudgeTask(
            brief="\n".join(self._background),
            passages={passage.passage: in_context(passage, said) for passage in cited},
            sentences=[_as_judged(number, cases, number - 1 in doubtful) for number in doubtful],
        )
        for ruling in self._judge(task):
            if ruling.number in doubtful:
                self.rulings[doubtful[ruling.number].key] = ruling

    def check(self, text: str, fixes: list[Fix]) -> Checked:
        draft = self._draft(text, fixes)
        cases = self._examined(draft)
        claims = [case.claim(self.rulings.get(case.key)) for case in cases]
        problems = {
            number: f"“{clip(draft.sentences[number - 1].text, 160)}”: {case.flaw or claim.problem}."
            for number, (case, claim) in enumerate(zip(cases, claims, strict=True), 1)
            if case.flaw or claim.problem
        }
        sent_back = {} if self._is_last_try else problems
        checked = CheckedDraft(draft=draft, rulings=self.rulings, failing=list(sent_back))
        return Checked(_section(claims, draft.gaps), checked, _refusal(sent_back, len(claims)))

    def _draft(self, text: str, fixes: list[Fix]) -> Draft:
        if len(text) + sum(len(fix.text) for fix in fixes) <= _LONGEST_DRAFT:
            return self._before.followed_by(text, fixes)
        if not self._is_last_try:
            raise ToolError(f"The draft is too long. Keep it under {_LONGEST_DRAFT // 10} words.")
        return self._before.followed_by(text[:_LONGEST_DRAFT], [])

    def _examined(self, draft: Draft) -> list[Case]:
        key = draft.model_dump_json()
        if key not in self._cases:
            self._cases[key] = Examiner(draft.sentences, self._evidence, self._background).cases()
        return self._cases[key]


def _as_judged(number: int, cases: list[Case], follows_a_judged_one: bool) -> JudgedSentence:
    """A sentence with enough around it to tell what its pronouns, or its cell, refer to."""
    case = cases[number - 1]
    is_in_prose = not any(near.place.labels or near.place.is_label for near in cases[max(number - 2, 0) : number])
    shows_previous = number > 1 and is_in_prose and not follows_a_judged_one
    return JudgedSentence(
        number=number,
        follows=clip(cases[number - 2].sentence.text, 200) if shows_previous else None,
        place="label" if case.place.is_label else case.place.labels or None,
        text=case.sentence.text,
        offered_as="inference" if case.sentence.kind == "inference" else None,
        cites=[passage.passage for passage in case.passages],
    )


def _section(claims: list[Claim], gaps: list[str]) -> Section:
    """A failed sentence stays, marked, if it cites something. Connectives that have nothing to connect go."""
    removed = [claim for claim in claims if claim.problem and not claim.citations]
    kept = keeping(claims, lambda claim: bool(claim.text) and claim not in removed)
    return Section(
        title="",
        claims=kept if any(claim.citations for claim in kept) else [],
        gaps=list(dict.fromkeys(filter(None, (clip(unlinked(gap), 300) for gap in gaps)))),
        removed=len(removed),
    )


def _refusal(problems: dict[int, str], total: int) -> str | None:
    if not problems:
        return None
    lines = [f"{number}. {problem}" for number, problem in problems.items()]
    more = [f"And {len(lines) - _PROBLEMS_SHOWN} more."] if len(lines) > _PROBLEMS_SHOWN else []
    opening = (
        f"Not accepted yet: {len(lines)} of {counted(total, 'sentence')} failed, and the rest are kept. "
        "Send `fixes` for these numbers only. Mend each, cite what supports it, or drop it with an empty text. "
        "What still fails after a second round of fixes is printed as unsupported."
    )
    rule = [_FIGURES] if any(re.search(r"not say “\W?\d", line) for line in lines) else []
    return "\n".join([opening, *lines[:_PROBLEMS_SHOWN], *more, *rule])
