"""What a finished run leaves behind: verdicts on its sources, candidate facts, and an episode."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from magallanes.memory.memory import Memory
from magallanes.memory.records import Provenance, Record
from magallanes.memory.standalone import stands_alone
from magallanes.text import Json, clip, counted, one_line

REPORTED = "reported"  # in a fact's data: the runtime took it from a report, and no model asked to store it

_LONGEST_PROPOSAL = 600  # characters
_LONGEST_BRIEF = 200  # characters of it that an episode quotes
_LONGEST_SUMMARY = 240  # characters in a verdict's text
_MOST_FACTS = 12  # proposed by one run
_MOST_GOALS = 50  # kept on one verdict
_EPISODES_FOR_A_FACT = 3  # that must cite a document before it is called a recurring source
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
    """The short form of a content's hash that verdicts store."""
    return sha256[:12]


def objection(text: str, mask: Callable[[str], str]) -> str | None:
    """Why a run may not propose this, if there is a reason."""
    if not 0 < len(one_line(text)) <= _LONGEST_PROPOSAL:
        return f"it must have 1 to {_LONGEST_PROPOSAL} characters"
    if mask(text) != text or _SECRET.search(text):
        return "it looks like a secret"
    if _PERSONAL.search(text):
        return "it holds personal details"
    if _TRANSIENT.search(text):
        return "it will not stay true"
    return None


def consolidate(memory: Memory, run: Provenance, brief: str, sections: int, uses: list[Use]) -> None:
    """Propose what a finished run has learnt.

    Records are named by their content, so doing this again, or after a kill, adds nothing.
    """
    memory.sweep()
    _propose_verdicts(memory, run, uses)
    _propose_facts(memory, run, uses)
    short_brief = clip(one_line(brief), _LONGEST_BRIEF)
    if not objection(short_brief, memory.db.mask):
        _propose_episode(memory, run, short_brief, sections, uses)
        _propose_recurring_sources(memory, run, uses)


def _propose_verdicts(memory: Memory, run: Provenance, uses: list[Use]) -> None:
    """Note of each document read which goals it has answered, unless a person has given a verdict on it.

    Being of no use for one question says nothing against a document, so only a person calls one unreliable.
    """
    by_content: dict[str, list[Use]] = {}
    for use in uses:
        by_content.setdefault(use.sha256, []).append(use)
    known = memory.verdicts(by_content)
    for sha256, document_uses in by_content.items():
        earlier = known.get(sha256)
        data = _verdict_data(earlier, document_uses)
        if earlier and (earlier.provenance.origin != "run" or data == earlier.data):
            continue
        text = earlier.text if earlier and earlier.data.get("reliable") else _summary(document_uses, memory.db.mask)
        memory.propose(text, "verdict", _with_source(run, document_uses[0]), data=data)


def _verdict_data(earlier: Record | None, uses: list[Use]) -> Json:
    """For each goal that one document has answered, now or before, what was cited and what was passed over."""
    answers = dict(earlier.data.get("answers", {})) if earlier else {}
    for use in uses:
        if use.claims:
            passed_before = answers.get(use.goal, {}).get("passed", [])
            passed = {*use.passed, *passed_before} - set(use.cited)
            answers[use.goal] = {"cited": sorted(use.cited), "passed": sorted(passed)}
    if not answers:
        return {}
    return {"reliable": True, "answers": _trimmed(answers, uses)}


def _trimmed(answers: Json, uses: list[Use]) -> Json:
    """As many answers as a verdict keeps. Those to this run's goals are the last to go."""
    current_goals = {use.goal for use in uses}
    goals = sorted(answers, key=lambda goal: (goal in current_goals, goal))
    return {goal: answers[goal] for goal in goals[-_MOST_GOALS:]}


def _summary(uses: list[Use], mask: Callable[[str], str]) -> str:
    """A verdict's text: the document's title and the first claim that it supported, if those may be kept."""
    cited = [use for use in uses if use.claims]
    summary = f"{cited[0].title}: {cited[0].claims[0]}" if cited else f"{uses[0].title}: read, not cited."
    summary = clip(summary, _LONGEST_SUMMARY)
    return "A source that was read." if objection(summary, mask) else summary


def _propose_facts(memory: Memory, run: Provenance, uses: list[Use]) -> None:
    """Propose the first statement of each use that may be kept, as its document's word."""
    facts = []
    for use in uses:
        acceptable = [text for text in use.claims if stands_alone(text) and not objection(text, memory.db.mask)]
        facts += [(text, use) for text in acceptable[:1]]
    for text, use in facts[:_MOST_FACTS]:
        provenance = _with_source(run, use).model_copy(update={"origin": "document"})
        memory.propose(text, "fact", provenance, data={REPORTED: True})


def _propose_episode(memory: Memory, run: Provenance, brief: str, sections: int, uses: list[Use]) -> None:
    """Note how the run went.

    An episode is trusted as a measurement, so it holds the person's words and counts, and nothing that was read.
    """
    read = {use.sha256 for use in uses}
    cited = {use.sha256 for use in uses if use.claims}
    answered = {use.goal for use in uses if use.claims}
    text = (
        f"“{brief}” was planned as {counted(sections, 'section')}, of which {len(answered)} found evidence, "
        f"in {len(cited)} of {counted(len(read), 'document')} read."
    )
    memory.propose(text, "episode", run, run.assignment, {"cited": sorted(cited)})


def _propose_recurring_sources(memory: Memory, run: Provenance, uses: list[Use]) -> None:
    """Propose a fact about each cited document that several episodes have cited.

    It quotes a file's name, which the runtime did not choose, so it waits for a person like any other claim.
    """
    episodes = [record for record in memory.all() if record.kind == "episode"]
    cited_sources = {use.sha256: use.source for use in uses if use.claims}
    for sha256, source in cited_sources.items():
        times_cited = sum(sha256 in episode.data.get("cited", []) for episode in episodes)
        text = f"{source} has given evidence to several assignments."
        if times_cited >= _EPISODES_FOR_A_FACT and not objection(text, memory.db.mask):
            memory.propose(text, "fact", run, data={REPORTED: True})


def _with_source(run: Provenance, use: Use) -> Provenance:
    return run.model_copy(update={"source": use.source, "sha256": use.sha256})
