"""What a finished run leaves behind: verdicts on its sources, candidate facts, and an episode."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from magallanes.memory.memory import Memory
from magallanes.memory.records import Provenance
from magallanes.text import Json, clip, counted, one_line

_LONGEST = 600
_MOST_FACTS = 12
_MOST_GOALS = 50  # on one verdict
_AGREEING = 3  # episodes that make a fact
_PERSONAL = re.compile(
    r"[\w.+-]@[\w-]+\.\w|\+\d[\d ().-]{8,}\d|\b\d{3}[-.]\d{2,3}[-.]\d{4}\b|\b(?:\d{4}[ -]?){3}\d{4}\b"
    r"|\b[A-Z]{2}\d{2}(?: ?\d{4}){4}"
)
_SECRET = re.compile(r"(?i)\b(?:password|passphrase|contraseña|api[ _-]?key|secret|token)\s*(?:[:=]|is\b|es\b)")
_TRANSIENT = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|right now|at the moment|this (?:morning|afternoon|week)"
    r"|hoy|ayer|ahora mismo|esta (?:mañana|tarde|noche|semana))\b"
)


@dataclass(frozen=True)
class Use:
    """One document, as one section used it."""

    sha256: str
    source: str
    title: str
    goal: str  # a hash
    claims: list[str]  # those that cite it and passed the check, first the one that matters most
    cited: list[str]  # the marks of all that the section cited
    passed: list[str]  # and of the local documents that it was offered and did not cite


def mark(sha256: str) -> str:
    return sha256[:12]


def objection(text: str, mask: Callable[[str], str]) -> str | None:
    """Why a run may not propose this, if there is a reason."""
    reasons = {
        f"it must have 1 to {_LONGEST} characters": not 0 < len(one_line(text)) <= _LONGEST,
        "it looks like a secret": mask(text) != text or _SECRET.search(text),
        "it holds personal details": _PERSONAL.search(text),
        "it will not stay true": _TRANSIENT.search(text),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def consolidate(memory: Memory, run: Provenance, brief: str, sections: int, uses: list[Use]) -> None:
    """Records are named by their content, so doing this again, or after a kill, adds nothing."""
    by_content: dict[str, list[Use]] = {}
    for use in uses:
        by_content.setdefault(use.sha256, []).append(use)
    cited = {use.sha256: use for use in uses if use.claims}
    memory.sweep()
    _judge(memory, run, by_content)
    lasting = [use for use in uses if use.claims and not objection(use.claims[0], memory.db.mask)]
    for use in lasting[:_MOST_FACTS]:
        memory.propose(use.claims[0], "fact", _about(run, use).model_copy(update={"origin": "document"}))
    # An episode is trusted as a measurement, so it holds the person's words and counts, and nothing that was read.
    if not objection(subject := clip(one_line(brief), 200), memory.db.mask):
        answered = len({use.goal for use in uses if use.claims})
        text = (
            f"“{subject}” was planned as {counted(sections, 'section')}, of which {answered} found evidence, "
            f"in {len(cited)} of {counted(len(by_content), 'document')} read."
        )
        memory.propose(text, "episode", run, run.assignment, {"cited": sorted(cited)})
        _distil(memory, run, cited)


def _judge(memory: Memory, run: Provenance, by_content: dict[str, list[Use]]) -> None:
    """Being of no use for one question says nothing against a document, so only a person calls one unreliable."""
    known = memory.verdicts(by_content)
    for sha256, uses in by_content.items():
        earlier = known.get(sha256)
        before = earlier.data if earlier else {}
        answers = dict(before.get("answers", {}))
        for use in (it for it in uses if it.claims):
            passed = {*use.passed, *answers.get(use.goal, {}).get("passed", [])} - set(use.cited)
            answers[use.goal] = {"cited": sorted(use.cited), "passed": sorted(passed)}
        data: Json = {"reliable": True, "answers": _trimmed(answers, uses)} if answers else {}
        if earlier and (earlier.provenance.origin != "run" or data == before):
            continue
        gist = next((f"{it.title}: {it.claims[0]}" for it in uses if it.claims), f"{uses[0].title}: read, not cited.")
        summary = "A source that was read." if objection(gist := clip(gist, 240), memory.db.mask) else gist
        memory.propose(
            earlier.text if earlier and before.get("reliable") else summary, "verdict", _about(run, uses[0]), data=data
        )


def _distil(memory: Memory, run: Provenance, cited: dict[str, Use]) -> None:
    """A file's name is not the runtime's word, so the fact waits for a person like any other claim."""
    episodes = [it.data.get("cited", []) for it in memory.all() if it.kind == "episode"]
    for sha256, use in cited.items():
        text = f"{use.source} has given evidence to several assignments."
        if sum(sha256 in episode for episode in episodes) >= _AGREEING and not objection(text, memory.db.mask):
            memory.propose(text, "fact", run)


def _trimmed(answers: Json, uses: list[Use]) -> Json:
    """This run's goals are the last to go."""
    goals = {use.goal for use in uses}
    return {goal: answers[goal] for goal in sorted(answers, key=lambda it: (it in goals, it))[-_MOST_GOALS:]}


def _about(run: Provenance, use: Use) -> Provenance:
    return run.model_copy(update={"source": use.source, "sha256": use.sha256})
