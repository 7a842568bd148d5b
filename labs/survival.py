"""Kill a run, resume it, and count from its traces the work that each configuration does again."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from labs import BRIEFS
from labs.harness import show
from labs.trial import Trial, measured, parser, positive, trial
from magallanes.errors import MagallanesError
from magallanes.storage.runs import Runs
from magallanes.text import Json
from magallanes.tracing import journal
from magallanes.tracing.rework import Rework, count
from magallanes.tracing.spans import Span

CONFIGURATIONS = {  # the agent, and the thread that it resumes on
    "in-memory": ("in-memory", "first"),
    "postgres": ("postgres", "first"),
    "postgres-no-ledger": ("no-ledger", "first"),
    "new-thread": ("no-ledger", "second"),
}
FIGURES = {"searches": "search", "reads": "read", "sections": "write"}


def measure(
    server: str, brief: str, kill_at: int, model: str, names: Iterable[str] = CONFIGURATIONS
) -> tuple[list[Json], str]:
    """The table, and a sentence on how much there was to lose."""
    with trial(server, "postgres", brief, model) as undisturbed:
        undisturbed.finish()
        control = _spans(undisturbed)
    turns = sum(span.type == "GENERATION" for span in control)
    if kill_at > turns:
        raise MagallanesError(f"The run has only {turns} turns. Give a lower --kill-at-turn.")
    rows = []
    for name in names:
        agent, thread = CONFIGURATIONS[name]
        with trial(server, agent, brief, model) as killed:
            killed.kill_at(kill_at)
            killed.thread = thread
            killed.finish()
            rework = _counted(_spans(killed))
        replanned = any(call.attempt > 1 and call.span.name == "plan" for call in rework.calls)
        anyway = _counted(cut(control, kill_at, replanned))
        charged = {figure: max(getattr(rework, figure) - getattr(anyway, figure), 0) for figure in FIGURES}
        rows.append({"configuration": name, **charged})
    done = Counter(call.kind for call in anyway.calls if call.attempt == 1)
    at_stake = ", ".join(f"{figure} {done[kind]}" for figure, kind in FIGURES.items())
    return rows, f"Killed at turn {kill_at} of {turns}. The control had done by then: {at_stake}."


def cut(control: list[Span], turn: int, replanned: bool) -> list[Span]:
    """An unkilled run as two attempts that meet at `turn`, so that the analyzer counts what it repeats anyway.

    After a new plan the analyzer compares across sections, so it must do the same for the control.
    """
    [root] = [span for span in control if span.parent_id is None]
    calls = [span for span in control if "seq" in span.metadata]
    place = calls.index([span for span in calls if span.type == "GENERATION"][turn - 1])
    spans = []
    for attempt, part in enumerate((calls[:place], calls[place:]), 1):
        trace, start = f"{root.trace_id}-{attempt}", part[0].start if attempt > 1 else root.start
        metadata = root.metadata | {"attempt": attempt, "calls": len(part)}
        spans.append(replace(root, id=trace, trace_id=trace, start=start, metadata=metadata))
        for seq, span in enumerate(part, 1):
            metadata = span.metadata | {"attempt": attempt, "seq": seq}
            if replanned and "section" in metadata:
                metadata["section"] = f"{attempt}-{metadata['section'].partition('-')[2]}"
            spans.append(replace(span, trace_id=trace, parent_id=trace, metadata=metadata))
    return spans


def _spans(finished: Trial) -> list[Span]:
    with finished.box.connect() as db:
        return journal.spans(db, Runs(db).get(finished.thread))


def _counted(spans: list[Span]) -> Rework:
    rework = count(spans)
    if not rework.complete or rework.attempts != 2:
        raise MagallanesError(" ".join(["The traces do not show two whole attempts.", *rework.why_incomplete]))
    return rework


def main() -> None:
    options = parser("survival", __doc__)
    options.add_argument("--kill-at-turn", type=positive, default=18, metavar="N", help="default: %(default)s")
    args = options.parse_args()
    brief = (BRIEFS / "voyage.md").read_text(encoding="utf-8")
    rows, note = measured(lambda server: measure(server, brief, args.kill_at_turn, args.model))
    print(note, file=sys.stderr)
    show(rows, args.json)


if __name__ == "__main__":
    main()
