"""Whether the best quote answers a question, or only shares its subject.

A logistic regression decides. `benchmarks.evidence` fits its weights, and writes them to `evidence.json`.
"""

from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import TypeAdapter

from magallanes.models.extractive.brief import NAME
from magallanes.models.extractive.material import Material
from magallanes.search import encoders
from magallanes.search.language import detect
from magallanes.search.terms import words

WEIGHTS = Path(__file__).with_suffix(".json")

_TERM = 2  # words: a goal this short is a name itself

RankedBy = Literal["english", "multilingual", "words"]


@dataclass(frozen=True)
class Signs:
    """The reranker's scores, and one fact."""

    quote: float
    passage: float
    title: float  # of the title alone: that much is owed to the subject, and not to an answer
    unknown_name: float  # 1 if the question has a name that is in no document
    constant: float = 1.0

    @classmethod
    def of(cls, material: Material) -> Self:
        quote = material.ranked[0].quote
        question = material.query.whole.rstrip("?？") + "?"  # the mark moves the scores, and the fit saw it on all
        passage = quote.passage
        texts = [passage.labelled(quote.text), passage.labelled(passage.text), passage.title]
        own, whole, title = material.scorer.logits(question, texts)
        names = {word for name in NAME.findall(question) for word in words(name, "")}
        asked = words(question, detect(question))
        if len(asked) <= _TERM:
            names = set(asked)
        is_unknown = detect(question) == detect(passage.text) and not names.isdisjoint(material.work.absent)
        return cls(own, whole, title, float(is_unknown))


def evidence(material: Material) -> float:
    """The log odds that the best quote is an answer."""
    weights = _weights()[ranked_by(material)]
    return float(sum(weight * sign for weight, sign in zip(astuple(weights), astuple(Signs.of(material)), strict=True)))


def ranked_by(material: Material) -> RankedBy:
    reranker = material.scorer.reranker
    if reranker is None:
        return "words"
    return "english" if reranker is encoders.reranker() else "multilingual"


@cache
def _weights() -> dict[RankedBy, Signs]:
    return TypeAdapter(dict[RankedBy, Signs]).validate_json(WEIGHTS.read_bytes())
