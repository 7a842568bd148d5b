"""Analysts' questions from FinanceBench, each over its filing: does a keyless report cite a page that answers it?"""

import sys
from collections import defaultdict
from functools import cache
from statistics import mean

from pydantic import BaseModel

from benchmarks.keyless import OURS, SIMPLE, Written, keep, keyless, options, rows
from benchmarks.simple import Passages
from labs.harness import show

_WORDS = 400  # that are read of a report


class Question(BaseModel):
    question: str
    file: str
    pages: list[int]  # that answer it, from 1

    def is_served(self, report: Written) -> bool:
        return any(quotation.page in self.pages for quotation in report.cited(_WORDS))


def main() -> None:
    args = options("filings", __doc__, "financebench").parse_args()
    folder, passages = args.data / "financebench", cache(Passages)
    questions = rows(folder / "questions.jsonl", Question)[: args.limit]
    reports: dict[str, list[Written]] = defaultdict(list)
    with keyless(args) as ours:
        for number, question in enumerate(questions, 1):
            filing = folder / "pdf" / question.file
            reports[OURS].append(ours.write(question.question, filing))
            keep(reports[OURS][-1], args.keep, number)
            if not args.no_simple:
                reports[SIMPLE].append(passages(filing).best(question.question))
            for method, [*_, report] in reports.items():
                pages = list(dict.fromkeys(quotation.page for quotation in report.cited(_WORDS)))
                outcome = "right" if question.is_served(report) else "WRONG"
                print(f"{number:3}  {method:18} {outcome}  cited {pages} for {question.pages}", file=sys.stderr)
    table = [
        {
            "method": method,
            "questions": len(questions),
            "right_page_cited": sum(map(Question.is_served, questions, written)),
            "seconds": round(mean(report.seconds for report in written), 1),
        }
        for method, written in reports.items()
    ]
    show(table, args.json)


if __name__ == "__main__":
    main()
