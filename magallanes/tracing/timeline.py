"""Draws a count as one self-contained HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from magallanes.text import clean, counted
from magallanes.tracing.repeats import TracedCall
from magallanes.tracing.rework import LABELS, Rework

_LETTERS = {"search": "S", "read": "R", "write": "W", "model": "", "other": "T"}


def render(rework: Rework, name: str) -> str:
    """The page for the count of the run or session called `name`."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = environment.get_template("timeline.html").render(
        rework=rework,
        name=name,
        attempts=zip(rework.traces, _lanes(rework), strict=True),
        labels=LABELS,
        letters=_LETTERS,
        counted=counted,
    )
    return clean(page)


def _lanes(rework: Rework) -> list[dict[str, list[TracedCall]]]:
    """For each attempt, its calls by the title of the row in which they are drawn."""
    lanes: list[dict[str, list[TracedCall]]] = [{} for _ in rework.traces]
    for call in rework.calls:
        trace = rework.traces[call.attempt - 1]
        title = trace.section(call.span) or ("Plan and summary" if trace.ours else "Calls")
        lanes[call.attempt - 1].setdefault(title, []).append(call)
    return lanes
