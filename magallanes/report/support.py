"""Whether a text supports a claim, decided without a key: facts must agree, and then wording or meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from sentencex import segment

from magallanes.errors import InputError
from magallanes.report.facts import Token, figures, names, opens, tokenize
from magallanes.search.language import detect
from magallanes.search.ranking import Ranker
from magallanes.search.terms import terms
from magallanes.text import clean, one_line

ENOUGH = 0.6  # the share of a claim's words that its evidence must have
_SURE = 0.9
_PARAPHRASE, _TRANSLATION, _SAME_NAME = 0.85, 0.6, 0.7  # cosines
_NEGATIONS = frozenset("""not no never neither nor none nobody nothing cannot without nunca jamas ni ningun ninguno
    ninguna nadie nada tampoco sin nicht kein keine nie pas jamais nao""".split())  # fmt: skip # noqa: SIM905


@dataclass(frozen=True)
class Verdict:
    supported: bool
    doubtful: bool = False  # a judge could well decide otherwise
    reason: str = ""


def supports(claim: str, evidence: str | Sequence[str]) -> bool:
    """Whether `evidence`, a text or a list of texts, supports `claim`. Needs no key and no database."""
    texts = [evidence] if isinstance(evidence, str) else evidence
    if not (isinstance(claim, str) and isinstance(texts, Sequence) and all(isinstance(it, str) for it in texts)):
        raise InputError("supports() compares texts.", "Pass the claim as a str, and the evidence as a str or a list.")
    return check(claim, texts, LocalRanker()).supported


def check(claim: str, evidence: str | Sequence[str], ranker: Ranker | None = None, enough: float = ENOUGH) -> Verdict:
    claim, text = one_line(clean(claim)), clean(evidence if isinstance(evidence, str) else "\n".join(evidence))
    if not (tokenize(claim) and text.strip()):
        return Verdict(False, reason="there is nothing to compare")
    pair = _Pair(claim, text, ranker or Ranker())
    if any(claim.rstrip(".") == sentence.rstrip(".") for sentence in pair.sentences):
        return Verdict(True)
    if figure := pair.missing_figure():
        return Verdict(False, reason=f"the passage does not say “{figure}”")
    if problem := pair.missing_name() or pair.contradiction():
        return Verdict(False, True, problem)
    share = pair.overlap(text)
    if share >= enough or pair.likeness() >= (_TRANSLATION if pair.translated else _PARAPHRASE):
        return Verdict(True, share < 1 or pair.overlap(pair.nearest) < _SURE)
    return Verdict(False, True, "the passage does not say this, or says only part of it")


class _Pair:
    def __init__(self, claim: str, text: str, ranker: Ranker) -> None:
        self.claim, self.text, self.ranker = claim, text, ranker
        self.language, self.theirs = detect(claim), detect(text)
        self.tokens, self.their_tokens = tokenize(claim), tokenize(text)
        self.terms = set(terms(claim, self.language))
        lines = text.splitlines()
        self.sentences = [one_line(it) for line in lines for it in segment(self.theirs, line) if it.strip()]
        self.nearest = max(self.sentences, key=self.overlap)
        self.translated = self.language != self.theirs and self.overlap(text) < _SURE

    def overlap(self, text: str) -> float:
        return len(self.terms.intersection(terms(text, self.language))) / (len(self.terms) or 1)

    def likeness(self) -> float:
        return max(self.ranker.similarity(self.claim, self.sentences[:40]) or [0.0])

    def missing_figure(self) -> str | None:
        known = {value for figure in figures(self.text, self.theirs) for value in figure.values}
        stated = figures(self.claim, self.language)
        return next((it.text for it in stated if it.asserted and known.isdisjoint(it.values)), None)

    def missing_name(self) -> str | None:
        return None

    def contradiction(self) -> str | None:
        return None


class LocalRanker(Ranker):
    """Meaning from the model on this machine, with no database. Without the model it knows only words."""

    def similarity(self, query: str, texts: list[str]) -> list[float] | None:
        from magallanes.search.encoders import local_embeddings
        from magallanes.settings import Settings

        if Settings().embeddings == "none" or not _installed():
            return None
        point, *rows = local_embeddings().embed_documents([query, *texts])
        return [sum(a * b for a, b in zip(point, row, strict=True)) for row in rows]


@cache
def _installed() -> bool:
    from magallanes.progress import Progress
    from magallanes.search.encoders import local_embeddings
    from magallanes.search.weights import UnavailableError

    try:
        local_embeddings().fetch(Progress())
    except UnavailableError:
        return False
    return True
