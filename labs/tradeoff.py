"""Kill a run halfway, then resume it from its notes or by re-sending its full history."""

import json
import math
from pathlib import Path

from labs import BRIEFS
from labs.harness import show
from labs.trial import measured, parser, positive, trial
from magallanes.events import AttemptStarted, CallEnded
from magallanes.report.model import Report
from magallanes.runs import publishing
from magallanes.search.terms import fold
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs
from magallanes.text import Json

QUESTIONS = [json.loads(line) for line in (BRIEFS / "questions.jsonl").read_text(encoding="utf-8").splitlines()]
STRATEGIES = {"notes": "postgres", "full-history": "full-history"}
_TURNS_PER_QUESTION = 3.2  # of the extractive model


def measure(server: str, lengths: list[int], model: str) -> list[Json]:
    rows = []
    for length in lengths:
        questions = QUESTIONS[: math.ceil(length / _TURNS_PER_QUESTION)]
        pair = [_resumed(server, strategy, questions, math.ceil(length / 2), model) for strategy in STRATEGIES]
        rows += [row | {"token_ratio": round(row["prompt_tokens"] / pair[-1]["prompt_tokens"], 3)} for row in pair]
    return rows


def recall(report: Report, questions: list[Json]) -> float:
    """The share of answers that stand in their question's own section, or in the one it refers to."""
    found = 0
    for question, section in zip(questions, report.sections, strict=False):
        homes = [other for other in report.sections if other is section or other.title == section.see]
        text = " ".join(claim.text for home in homes for claim in home.claims)
        found += fold(question["answer"]).casefold() in fold(text).casefold()
    return found / len(questions)


def draw(rows: list[Json], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {
        "prompt_tokens": "Prompt tokens after the resume",
        "seconds": "Seconds after the resume",
        "recall": "Answer recall",
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for strategy, style in zip(STRATEGIES, ("o-", "s--"), strict=True):
            points = sorted((row["turns"], row[key]) for row in rows if row["strategy"] == strategy)
            axes.plot(*zip(*points, strict=True), style, label=strategy)
        scale = {"prompt_tokens": {"yscale": "log"}, "recall": {"ylim": (0, 1.05)}}.get(key, {"ylim": (0, None)})
        axes.set(title=title, xlabel="Turns in the run", **scale)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tradeoff"}):
        figure.savefig(path, format="svg", metadata={"Date": None})


def _resumed(server: str, strategy: str, questions: list[Json], kill_at: int, model: str) -> Json:
    listed = "\n".join(f"{number}. {row['question']}" for number, row in enumerate(questions, 1))
    brief = f"Write a report that answers these questions.\n\n{listed}"
    with trial(server, STRATEGIES[strategy], brief, model) as killed:
        killed.kill_at(kill_at)
        killed.finish()
        with killed.box.connect() as db:
            run, report = Runs(db).get(killed.thread), publishing.latest(db, killed.thread)
            log = EventLog(db, run.thread_id, run.assignment)
            began = log.entries(AttemptStarted)[-1]
            results = log.entries(CallEnded, after=began.id)
    assert report
    prompts = [entry.event.output["usage"]["input"] for entry in results if entry.event.tokens]
    return {
        "strategy": strategy,
        "turns": run.turns,
        "killed_at": kill_at,
        "prompt_tokens": sum(prompts),
        "largest_prompt": max(prompts),
        "seconds": round((results[-1].at - began.at).total_seconds(), 2),
        "recall": round(recall(report, questions), 3),
    }


def main() -> None:
    options = parser("tradeoff", __doc__)
    options.add_argument("--turns", type=positive, nargs="+", default=[35, 110, 350], metavar="N", help="run lengths")
    options.add_argument("--svg", type=Path, metavar="FILE", help="draw the curve")
    args = options.parse_args()
    longest = int(len(QUESTIONS) * _TURNS_PER_QUESTION)
    if max(args.turns) > longest:
        options.error(f"the questions last for {longest} turns at most")
    if args.svg and (args.svg.is_dir() or not args.svg.parent.is_dir()):
        options.error("--svg must name a file in a folder that exists")
    rows = measured(lambda server: measure(server, args.turns, args.model))
    show(rows, args.json)
    if args.svg:
        draw(rows, args.svg)


if __name__ == "__main__":
    main()
