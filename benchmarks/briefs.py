"""Real briefs of eight kinds: how many get a usable keyless report, and how much of what matters does it hold?"""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from statistics import mean

from pydantic import BaseModel

from benchmarks.keyless import OURS, SIMPLE, Written, keep, keyless, options, rows
from benchmarks.simple import Passages
from labs.harness import show
from magallanes.text import Json


class Brief(BaseModel):
    id: str
    corpus: str
    kind: str
    brief: str
    words: int  # how much of the body is read
    nuggets: list[list[str]]  # what a good report says, each as patterns of which one must match
    wrong: list[str]  # patterns of what it must not say


@dataclass(frozen=True)
class Score:
    brief: Brief
    found: list[bool]  # for each nugget
    wrong: list[str]  # the words that a wrong pattern matched
    citations: int
    seconds: float

    @classmethod
    def of(cls, brief: Brief, report: Written) -> "Score":
        body = report.body(brief.words)
        found = [any(re.search(pattern, body, re.IGNORECASE) for pattern in nugget) for nugget in brief.nuggets]
        wrong = [match[0] for pattern in brief.wrong if (match := re.search(pattern, body, re.IGNORECASE))]
        return cls(brief, found, wrong, len(report.footnotes), report.seconds)

    @property
    def is_usable(self) -> bool:
        if self.brief.kind == "unanswerable":
            return not self.citations and not self.wrong
        needed = 1 if self.brief.kind in ("fact", "table") else 0.5
        return mean(self.found) >= needed and not self.wrong

    def __str__(self) -> str:
        nuggets = "".join("+" if found else "-" for found in self.found) or f"{self.citations} cited"
        wrong = f"  wrong: {self.wrong}" if self.wrong else ""
        return f"{'usable' if self.is_usable else 'NO':6}  {nuggets:12} {self.seconds:5.1f} s{wrong}"


def summary(kind: str, scores: dict[str, list[Score]]) -> Json:
    row: Json = {"kind": kind}
    for method, label in ((OURS, ""), (SIMPLE, "simple_")):
        if chosen := [score for score in scores[method] if kind in (score.brief.kind, "all")]:
            recalls = [mean(score.found) for score in chosen if score.found]
            row[f"{label}usable"] = f"{sum(score.is_usable for score in chosen)} of {len(chosen)}"
            row[f"{label}nugget_recall"] = f"{mean(recalls):.2f}" if recalls else ""
            row[f"{label}seconds"] = round(mean(score.seconds for score in chosen), 1)
    return row


def main() -> None:
    parser = options("briefs", __doc__, "briefs")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="ids, kinds or corpora")
    parser.add_argument("--words", action="store_true", help="ask each run for as many words as are read")
    args = parser.parse_args()
    folder, passages = args.data / "briefs", cache(Passages)
    briefs = rows(folder / "briefs.jsonl", Brief)
    briefs = [brief for brief in briefs if not args.only or {brief.id, brief.kind, brief.corpus} & set(args.only)]
    if not briefs:
        parser.error("no brief has such an id, kind or corpus")
    scores: dict[str, list[Score]] = defaultdict(list)
    with keyless(args) as ours:
        for brief in briefs[: args.limit]:
            reports = {OURS: ours.write(brief.brief, folder / brief.corpus, brief.words if args.words else None)}
            keep(reports[OURS], args.keep, brief.id)
            if not args.no_simple:
                reports[SIMPLE] = passages(folder / brief.corpus).best(brief.brief)
            for method, report in reports.items():
                scores[method].append(Score.of(brief, report))
                print(f"{brief.id:22} {method:18} {scores[method][-1]}", file=sys.stderr)
    kinds = dict.fromkeys(score.brief.kind for score in scores[OURS])
    show([summary(kind, scores) for kind in [*kinds, "all"]], args.json)


if __name__ == "__main__":
    main()
