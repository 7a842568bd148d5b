"""Questions from CLAPnq, each over one passage: does a keyless report answer those that it can, and only those?"""

import re
import sys
from itertools import zip_longest
from statistics import mean

from pydantic import BaseModel

from benchmarks.keyless import OURS, SIMPLE, Written, keep, keyless, options, rows
from labs.harness import show
from magallanes.search.encoders import reranker
from magallanes.text import Json

_SHORTEST_PART = 30  # letters and digits, of an answer sentence that we cut in another place


class Question(BaseModel):
    question: str
    title: str
    text: str
    answer_sentences: list[str]  # none if the passage has no answer

    def is_served(self, report: Written) -> bool:
        """Whether an answer sentence is cited or, if there is none, nothing is."""
        quoted = [quotation.text for quotation in report.footnotes.values()]
        return self.is_answered_by(quoted) if self.answer_sentences else not quoted

    def is_answered_by(self, quotations: list[str]) -> bool:
        quoted = list(map(_letters, quotations))
        parts = [part for part in quoted if len(part) >= _SHORTEST_PART]
        answers = map(_letters, self.answer_sentences)
        return any(answer in "".join(quoted) or any(part in answer for part in parts) for answer in answers)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def summary(method: str, questions: list[Question], served: list[bool]) -> Json:
    pairs = list(zip(questions, served, strict=True))
    answered = mean(is_served for question, is_served in pairs if question.answer_sentences)
    refused = mean(is_served for question, is_served in pairs if not question.answer_sentences)
    shares = {"answered": answered, "rightly_refused": refused, "mean": (answered + refused) / 2}
    return {"method": method, "questions": len(questions)} | {name: round(share, 3) for name, share in shares.items()}


def simple(questions: list[Question]) -> Json:
    """It only decides whether to answer, by a threshold on the reranker's score. The best threshold is taken."""
    scores = [reranker().score(question.question, [f"{question.title}. {question.text}"])[0] for question in questions]

    def at(threshold: float) -> Json:
        pairs = zip(questions, scores, strict=True)
        served = [(score >= threshold) == bool(question.answer_sentences) for question, score in pairs]
        return summary(SIMPLE, questions, served)

    return max(map(at, scores), key=lambda row: row["mean"])


def alternating(questions: list[Question]) -> list[Question]:
    """One with an answer and one without in turn, so that the first few are a fair sample."""
    answerable = [question for question in questions if question.answer_sentences]
    others = [question for question in questions if not question.answer_sentences]
    return [question for pair in zip_longest(answerable, others) for question in pair if question]


def main() -> None:
    parser = options("refusals", __doc__, "clapnq")
    args = parser.parse_args()
    if args.limit == 1:
        parser.error("it takes two questions at least: one with an answer, and one without")
    questions = alternating(rows(args.data / "clapnq" / "questions.jsonl", Question))[: args.limit]
    served = []
    with keyless(args) as ours:
        for number, question in enumerate(questions, 1):
            file = ours.scratch / f"{number}.md"
            file.write_text(f"# {question.title}\n\n{question.text}\n", encoding="utf-8")
            report = ours.write(question.question, file)
            keep(report, args.keep, number)
            served.append(question.is_served(report))
            expected = "answer" if question.answer_sentences else "refusal"
            outcome = f"{'right' if served[-1] else 'WRONG'}  {len(report.footnotes)} cited"
            print(f"{number:3}  {expected:8} {outcome}  {question.question}", file=sys.stderr)
    show([summary(OURS, questions, served), *([] if args.no_simple else [simple(questions)])], args.json)


if __name__ == "__main__":
    main()
