"""Fits the weights by which a keyless report tells an answer from a near miss, and prints how well they do it.

The questions are CLAPnq's and those of XQuAD that `benchmarks.recall` does not hold out. Every second paragraph of
XQuAD is taken away, so that half of its questions have their subject and no answer.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks import recall, refusals
from benchmarks.keyless import Keyless, keyless, options, rows
from benchmarks.regression import logistic
from labs.harness import show
from magallanes.models.extractive import choice
from magallanes.models.extractive.evidence import WEIGHTS, RankedBy, Signs, ranked_by
from magallanes.models.extractive.material import Material
from magallanes.text import Json

_AT_ONCE = 30  # questions in a brief
_FOLDS = 5


@dataclass(frozen=True)
class Attempt:
    """What the model would quote for a question, if it had to."""

    ranked_by: RankedBy
    signs: Signs
    quoted: str


@dataclass(frozen=True)
class Sample:
    source: str
    attempt: Attempt
    has_answer: bool
    is_right: bool


def attempts(ours: Keyless, questions: list[str], source: Path) -> dict[str, Attempt]:
    """Run a brief of these questions, and note each section's material in place of writing it."""
    noted = {}

    def note(material: Material) -> str:
        if material.found and not material.is_long:
            quoted = " ".join(quote.text for quote in choice.answer(material))
            noted[material.goal.text] = Attempt(ranked_by(material), Signs.of(material), quoted)
        return "GAP: Not written."

    with patch("magallanes.models.extractive.model.write", note):
        ours.write("\n".join(f"- {question}" for question in questions), source)
    return {question: noted[question] for question in questions if question in noted}


def of_clapnq(ours: Keyless, args: argparse.Namespace) -> Iterator[Sample]:
    questions = refusals.alternating(rows(args.data / "clapnq" / "questions.jsonl", refusals.Question))
    for number, question in enumerate(questions[: args.limit]):
        file = ours.scratch / f"{number}.md"
        file.write_text(f"# {question.title}\n\n{question.text}\n", encoding="utf-8")
        for attempt in attempts(ours, [f"{question.question}?"], file).values():
            yield Sample("CLAPnq", attempt, bool(question.answer_sentences), question.is_answered_by([attempt.quoted]))


def of_xquad(ours: Keyless, args: argparse.Namespace, asked: str, written: str) -> Iterator[Sample]:
    data = args.data / "xquad"
    folder = _every_second_paragraph(data / written, ours.scratch / written)
    held_out = {row["question"] for brief in recall.briefs(data, asked, held_out=True) for row in brief["questions"]}
    pairs = zip(*(recall.rows(data / f"questions.{language}.jsonl") for language in (asked, written)), strict=True)
    gold = {row["question"]: answer for row, answer in pairs if row["question"] not in held_out}
    questions = [question for question in gold if question.endswith("?")][: args.limit]
    for start in range(0, len(questions), _AT_ONCE):
        for question, attempt in attempts(ours, questions[start : start + _AT_ONCE], folder).items():
            answer, file = gold[question]["answer"], gold[question]["file"]
            has_answer = answer in (folder / file).read_text(encoding="utf-8")
            yield Sample(f"XQuAD {asked}:{written}", attempt, has_answer, has_answer and answer in attempt.quoted)


def _every_second_paragraph(source: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for file in source.glob("*.md"):
        title, *paragraphs = file.read_text(encoding="utf-8").split("\n\n")
        (folder / file.name).write_text("\n\n".join([title, *paragraphs[::2]]), encoding="utf-8")
    return folder


def samples(args: argparse.Namespace) -> Iterator[Sample]:
    with keyless(args) as ours:
        yield from of_clapnq(ours, args)
        for asked, written in [("en", "en"), ("es", "es"), ("es", "en")]:
            print(f"XQuAD {asked}:{written}", file=sys.stderr)
            yield from of_xquad(ours, args, asked, written)


def fitted(known: list[Sample]) -> NDArray[np.float64]:
    signs = np.array([astuple(sample.attempt.signs) for sample in known], float)
    return logistic(signs, np.array([sample.is_right for sample in known]))


def cross_validated(group: list[Sample]) -> Iterator[Json]:
    """For each source, how the decision does on the questions that its weights were not fitted to."""
    weights = [fitted([sample for at, sample in enumerate(group) if at % _FOLDS != fold]) for fold in range(_FOLDS)]
    passes = [weights[at % _FOLDS] @ astuple(sample.attempt.signs) > 0 for at, sample in enumerate(group)]
    for source in dict.fromkeys(sample.source for sample in group):
        own = [(sample, is_passed) for sample, is_passed in zip(group, passes, strict=True) if sample.source == source]
        answered = [is_passed and sample.is_right for sample, is_passed in own if sample.has_answer]
        refused = [not is_passed for sample, is_passed in own if not sample.has_answer]
        shares = {"answered": round(np.mean(answered), 2), "rightly_refused": round(np.mean(refused), 2)}
        yield {"ranked_by": group[0].attempt.ranked_by, "source": source, "questions": len(own)} | shares


def main() -> None:
    parser = options("evidence", __doc__, "clapnq/ and xquad")
    parser.add_argument("--write", action="store_true", help="ship the weights")
    args = parser.parse_args()
    groups: dict[RankedBy, list[Sample]] = {}
    for sample in samples(args):
        groups.setdefault(sample.attempt.ranked_by, []).append(sample)
    show([row for group in groups.values() for row in cross_validated(group)], args.json)
    if args.write:
        weights = {name: asdict(Signs(*fitted(group).round(2))) for name, group in groups.items()}
        WEIGHTS.write_text(json.dumps(json.loads(WEIGHTS.read_text()) | weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
