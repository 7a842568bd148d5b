"""A claim beside its evidence: what every rule needs to know of the two, worked out once."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

import regex

from magallanes.checking.entailment import Signals
from magallanes.checking.facts import figures, names, opens_sentence, tokenize
from magallanes.checking.units import as_meant
from magallanes.search.language import detect
from magallanes.search.ranking import Ranker
from magallanes.search.rows import Row
from magallanes.search.sentences import sentences
from magallanes.search.terms import terms
from magallanes.text import one_line

if TYPE_CHECKING:
    from magallanes.search.encoders import Inference

LIKELY = 0.5  # the probability of entailment that outweighs a guess from the wording
NEARLY_ALL = 0.9  # the share of a claim's words with which a text all but repeats it
RESTATED = 0.6  # with this share of a claim's words, a sentence is the one that the claim restates
TRANSLATION = 0.6  # the cosine at which a sentence in another language supports a claim
_EMBEDDED = 2  # sentences whose meaning is measured: those that share most words with the claim
_EMBEDDED_IF_TRANSLATED = 40  # across languages, shared words say little
_PREMISE = 4  # sentences that the entailment model reads
# A claim may say that its evidence says it. No evidence says that of itself.
_EVIDENCE = r"""(?:the|this|el|la|los|las)\ (?:given\ |provided\ )?
    (?:article|passage|text|source|document|context|artículo|pasaje|texto|fuente|documento)s?"""
_ACCORDING_TO = r"(?:according\ to|based\ on|as\ \w+\ in|según)"
_ATTRIBUTION = regex.compile(
    rf"""^{_ACCORDING_TO}\ {_EVIDENCE},\  | ,\ {_ACCORDING_TO}\ {_EVIDENCE}(?=,|\.?$)
    | ^{_EVIDENCE}\ (?:also\ )?(?:say|state|note|report|mention|explain|dice|indica|señala|afirma)s?\ (?:that|que)\ """,
    regex.VERBOSE | regex.IGNORECASE,
)


@dataclass(frozen=True, order=True)
class Similar:
    """A text, and its cosine with the one that it was compared with."""

    cosine: float
    text: str


class Comparison:
    """A claim and the text of its evidence. What is named `their_` belongs to the evidence."""

    def __init__(self, claim: str, text: str, ranker: Ranker, may_infer: bool = False) -> None:
        claim = _ATTRIBUTION.sub("", claim) or claim
        self.claim, self.text, self._ranker, self._may_infer = claim, text, ranker, may_infer
        self._terms_by_text: dict[str, set[str]] = {}

        self.language = detect(claim)
        self.tokens = tokenize(claim)
        self.keys = {token.key for token in self.tokens}
        self.names = names(self.tokens, self.language)
        self.figures = figures(claim, self.language)
        self.terms = set(terms(claim, self.language))

        self.their_language = detect(text)
        self.their_tokens = tokenize(text)
        self.their_keys = {token.key for token in self.their_tokens}
        self.their_names = names(self.their_tokens, self.their_language)
        self.sentences = _sentences(text, self.their_language)

        self.spellings = {token.text for token in (*self.tokens, *self.their_tokens)}
        self.nearest = max(self.sentences, key=self.overlap)  # the sentence that shares most words with the claim
        self.translated = self.language != self.their_language and self.overlap(text) < NEARLY_ALL

    def overlap(self, text: str) -> float:
        """The share of the claim's words that a part of the evidence holds."""
        return len(self.terms & self.terms_of(text)) / (len(self.terms) or 1)

    def values_in(self, text: str) -> set[Decimal | str]:
        """Every value that any figure in a part of the evidence may have."""
        return {value for figure in as_meant(text, self.their_language) for value in figure.values}

    def terms_of(self, text: str) -> set[str]:
        """The words of a part of the evidence, and the claim's spelling of each figure that the two share."""
        if text not in self._terms_by_text:
            known = self.values_in(text)
            shared = [figure.text for figure in self.figures if not known.isdisjoint(figure.values)]
            self._terms_by_text[text] = set(terms(" ; ".join([text, *shared]), self.language))
        return self._terms_by_text[text]

    @cached_property
    def is_prose(self) -> bool:
        """Whether the nearest sentence is no row of a table."""
        return not any(field.labels for field in Row.parse(self.nearest).fields[1:])

    @cached_property
    def closest(self) -> Similar:
        """The sentence that is nearest to the claim in meaning."""
        most = _EMBEDDED_IF_TRANSLATED if self.translated else _EMBEDDED
        return self.most_similar(self.claim, sorted(self.sentences, key=self.overlap, reverse=True)[:most])

    @cached_property
    def premise(self) -> list[str]:
        """The few sentences that between them hold most of the claim's words, in their own order."""
        uncovered, rest = set(self.terms), dict(enumerate(self.sentences))
        chosen: list[int] = []
        while rest and len(chosen) < _PREMISE:
            best = max(rest, key=lambda at: (len(uncovered & self.terms_of(rest[at])), self.overlap(rest[at])))
            uncovered -= self.terms_of(rest.pop(best))
            chosen.append(best)
        return [self.sentences[at] for at in sorted(chosen)]

    @cached_property
    def inference(self) -> "Inference | None":
        return self.infer_from(self.premise)

    def infer_from(self, premise: list[str]) -> "Inference | None":
        """What the entailment model makes of the claim. It reads English prose, and no rows."""
        can_read = self.language == self.their_language == "en" and self.is_prose
        return self._ranker.inference(" ".join(premise), self.claim) if self._may_infer and can_read else None

    @cached_property
    def signals(self) -> Signals | None:
        """What is weighed if no rule decides, or None without the models."""
        matches = self._ranker.alignment(self.claim, self.premise) if self.inference else None
        if matches is None:
            return None
        facts = sum(figure.asserted for figure in self.figures)
        facts += sum(len(name) > 1 or not opens_sentence(name[0]) for name in self.names)
        return Signals.of(float(matches.max(axis=0).mean()), self.entailment, facts)

    @property
    def entailment(self) -> float:
        """The probability that the premise entails the claim. It is 0 where the model has no say."""
        return self.inference.entails if self.inference else 0.0

    def most_similar(self, text: str, others: list[str]) -> Similar:
        """The one of `others` that is nearest to a text in meaning. Without an embedder it is the first, at 0."""
        cosines = self._ranker.similarity(text, others) or [0.0]
        return max(map(Similar, cosines, others))


def _sentences(text: str, language: str) -> list[str]:
    """A text's sentences. A row stays whole, since its units come last."""
    segments: list[str] = []
    for line in text.splitlines():
        segments += [line] if line.endswith(")") and Row.parse(line).units else sentences(line, language)
    return [one_line(sentence) for sentence in segments] or [one_line(text)]
