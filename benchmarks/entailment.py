"""The keyless check on claims that people labelled, and the fit of its four weights. benchmarks.support runs it."""

import json
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.regression import logistic
from magallanes.checking.comparison import Comparison
from magallanes.checking.entailment import WEIGHTS, Signals
from magallanes.checking.rules import Use, check, decided_by_rules
from magallanes.search.ranking import Ranker
from magallanes.search.terms import terms
from magallanes.text import clean, one_line

Flags = NDArray[np.bool_]  # one for each claim

SETS = ("RAGTruth", "WiCE")
THRESHOLDS = [step / 20 for step in range(6, 19)]
FOLDS = 5


@dataclass(frozen=True)
class Labelled:
    source: str
    claim: str
    evidence: str
    is_supported: bool


def load(data: Path) -> list[Labelled]:
    found = []
    for source in SETS:
        for row in map(json.loads, (data / source.lower() / "claims.jsonl").read_text().splitlines()):
            evidence = row["evidence"] if isinstance(row["evidence"], str) else "\n".join(row["evidence"])
            is_supported = row["supported"] if "supported" in row else row["label"] == "supported"
            found.append(Labelled(source, one_line(clean(row["claim"])), clean(evidence), is_supported))
    return found


class Study:
    """Each way of deciding learns from some of the claims, and gives a verdict on all."""

    def __init__(self, claims: list[Labelled], ranker: Ranker) -> None:
        self.truths = np.array([row.is_supported for row in claims])
        self.sets = [np.array([row.source == source for row in claims]) for source in SETS]
        self._evidence = np.unique([row.evidence for row in claims], return_inverse=True)[1]
        self._overlaps = np.array([overlap(row) for row in claims])
        self.shipped = np.array([check(row.claim, row.evidence, ranker, "decide").supported for row in claims])

        pairs = [Comparison(row.claim, row.evidence, ranker, may_infer=True) for row in claims]
        weighed = [None if decided_by_rules(pair) else pair.signals for pair in pairs]
        self._is_weighed = np.array([signals is not None for signals in weighed])
        self.signals = np.array([astuple(signals or Signals(0, 0, 0)) for signals in weighed])
        entailments = [signals.entailment if signals else 0 for signals in weighed]
        self._simple_signals = np.column_stack([self._overlaps, entailments, np.ones(len(claims))])

    def weights(self, signals: NDArray[np.float64], known: Flags) -> NDArray[np.float64]:
        """Each label of each set counts as much as any other."""
        groups = [rows & (self.truths == side) for rows in self.sets for side in (True, False)]
        rows = known & self._is_weighed
        importance = np.sum([group / group.sum() for group in groups], axis=0)[rows]
        return logistic(signals[rows], self.truths[rows], importance, restraint=0)

    def by_the_check(self, known: Flags) -> Flags:
        return self._by_regression(self.signals, known)

    def by_overlap_and_model(self, known: Flags) -> Flags:
        """The simple method: the rules, and then word overlap beside the model, with weights for each set."""
        verdicts = [self._by_regression(self._simple_signals, known & rows) for rows in self.sets]
        return np.select(self.sets, verdicts, False)

    def _by_regression(self, signals: NDArray[np.float64], known: Flags) -> Flags:
        return np.where(self._is_weighed, signals @ self.weights(signals, known) > 0, self.shipped)

    def by_overlap(self, known: Flags) -> Flags:
        """Word overlap alone. It has a threshold for each set, where the check has the same weights for both."""
        verdicts = np.zeros_like(known)
        for rows in self.sets:
            best = max(THRESHOLDS, key=lambda least: self.balanced(self._overlaps >= least, known & rows))
            verdicts |= rows & (self._overlaps >= best)
        return verdicts

    def cross_validated(self, decide: Callable[[Flags], Flags]) -> NDArray[np.float64]:
        """How often each claim passes when it is held out, over five shuffles. Claims on one text stay together."""
        passes = np.zeros(len(self.truths))
        for seed in range(FOLDS):
            folds = np.random.default_rng(seed).permutation(self._evidence.max() + 1)[self._evidence] % FOLDS
            for fold in range(FOLDS):
                passes += decide(folds != fold) & (folds == fold)
        return passes / FOLDS

    def balanced(self, passes: NDArray[np.generic], rows: Flags) -> float:
        return float(passes[rows & self.truths].mean() + 1 - passes[rows & ~self.truths].mean()) / 2

    def show(self, name: str, passes: NDArray[np.generic]) -> None:
        cells = [
            f"{source} {self.balanced(passes, rows):.3f} "
            f"({passes[rows & self.truths].mean():.0%}, {passes[rows & ~self.truths].mean():.0%})"
            for source, rows in zip(SETS, self.sets, strict=True)
        ]
        print(f"  {name:32}", *cells, sep="  ")


def overlap(row: Labelled) -> float:
    ours = set(terms(row.claim, "en"))
    return len(ours.intersection(terms(row.evidence, "en"))) / (len(ours) or 1)


def measure(data: Path, ranker: Ranker, has_models: bool) -> None:
    claims = load(data)
    study = Study(claims, ranker)
    print("Balanced accuracy (the share of supported claims that pass, and of the others)")
    study.show("word overlap, cross-validated", study.cross_validated(study.by_overlap))
    study.show("the check as shipped", study.shipped)
    if has_models:
        study.show("simple method, cross-validated", study.cross_validated(study.by_overlap_and_model))
        study.show("the check, cross-validated", study.cross_validated(study.by_the_check))
        uses: dict[str, Use] = {"without the model": "none", "in a run": "assist"}
        for name, use in uses.items():
            verdicts = [check(row.claim, row.evidence, ranker, use) for row in claims]
            study.show(name, np.array([verdict.supported for verdict in verdicts]))
            study.show("  passed with no judge", np.array([it.supported and not it.doubtful for it in verdicts]))


def fit(data: Path, ranker: Ranker) -> None:
    study = Study(load(data), ranker)
    weights = Signals(*study.weights(study.signals, np.ones_like(study.truths)).round(2).tolist())
    WEIGHTS.write_text(json.dumps(asdict(weights)) + "\n")
    print(f"Wrote {weights} to {WEIGHTS}")
