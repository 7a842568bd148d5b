"""From `magallanes run` to a keyless report, in a new home and then again with another brief, at two sizes.

Linux only. The models and Postgres must have been downloaded, as any earlier run does.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.waiting import command
from benchmarks.waiting.sources import Question, Source, long_pdf, mixed_folder
from labs.harness import show
from magallanes.text import Json

# By name: what makes the source, its size, and the case that is a tenth of it.
_CASES = {
    "pages-40": (long_pdf, 40, None),  # few enough passages to be embedded whole, which counts as planning
    "pages-100": (long_pdf, 100, None),
    "pages-1000": (long_pdf, 1000, "pages-100"),
    "files-1000": (mixed_folder, 1000, None),
    "files-10000": (mixed_folder, 10_000, "files-1000"),
}
_TIMES = ("first", "second")


def is_cited(question: Question, report: str) -> bool:
    """Whether a footnote names the right place, and quotes the answer from it."""
    footnotes = [line.replace("\\", "").partition("“") for line in report.splitlines() if line.startswith("[^")]
    return any(question.place in place and question.answer in quotation for place, _, quotation in footnotes)


def _row(questions: list[Question], run: command.Measured, tenth: command.Measured | None) -> Json:
    def beside(measure: str, digits: int) -> str:
        value = getattr(run, measure)
        return f"{value:.{digits}f}" + (f" ({value / getattr(tenth, measure):.1f}×)" if tenth else "")

    return {
        "clock, s": beside("seconds", 1),
        "processor, s": beside("processor_seconds", 1),
        "peak, MB": beside("peak_megabytes", 0),
        **{step: f"{seconds:.1f}" for step, seconds in run.steps.items()},
        "cited": f"{sum(is_cited(question, run.report) for question in questions)} of {len(questions)}",
    }


def _both_times(source: Source, home: Path) -> list[command.Measured]:
    briefs = ("\n".join(question.text for question in questions) for questions in source.briefs)
    return [command.run(brief, source.path, home) for brief in briefs]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.waiting", description=__doc__)
    sets = "financebench/, xquad/, musique/, cranfield/ and clapnq/"
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=f"holds {sets}")
    parser.add_argument("--only", nargs="+", choices=_CASES, default=list(_CASES))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the reports here")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    runs: dict[tuple[str | None, str], command.Measured] = {}
    table = []
    for case, (make, size, tenth) in _CASES.items():
        if case not in args.only:
            continue
        print(f"Measuring {case}.", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="magallanes-waiting-") as scratch:
            source = make(args.data, Path(scratch), size)
            measured = _both_times(source, Path(scratch, "home"))
        for time, questions, run in zip(_TIMES, source.briefs, measured, strict=True):
            runs[case, time] = run
            table.append({"source": case, "time": time, **_row(questions, run, runs.get((tenth, time)))})
            if args.keep:
                args.keep.mkdir(parents=True, exist_ok=True)
                (args.keep / f"{case}-{time}.md").write_text(run.report, encoding="utf-8")
    show(table, args.json)


if __name__ == "__main__":
    main()
