"""What the entailment model's view of a claim is worth, beside how well the claim's words match its premise.

The model is small, and alone it does no better than counting words. Together they do better than either.
"""

import json
import math
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.json")  # written by: python -m benchmarks.support --data DIR --fit
_SMALLEST = 1e-6  # keeps a logarithm finite


@dataclass(frozen=True)
class Signals:
    """The inputs of a logistic regression."""

    match: float  # the mean cosine of each of the claim's tokens with the nearest in the premise
    entailment: float  # the model's log odds that the premise entails the claim
    facts: float  # the logarithm of one more than the claim's names and figures, which the rules have all found
    constant: float = 1.0

    @classmethod
    def of(cls, match: float, entails: float, facts: int) -> "Signals":
        return cls(match, math.log((entails + _SMALLEST) / (1 - entails + _SMALLEST)), math.log1p(facts))

    def favour_support(self) -> bool:
        return sum(weight * signal for weight, signal in zip(astuple(_weights()), astuple(self), strict=True)) > 0


@cache
def _weights() -> Signals:
    return Signals(**json.loads(WEIGHTS.read_bytes()))
