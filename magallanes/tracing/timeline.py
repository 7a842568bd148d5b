"""Draws a count as one self-contained HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from magallanes.text import clean, counted
from magallanes.tracing.rework import LABELS, Rework, TracedCall

_LETTERS = {"search": "S", "read": "R", "write": "W", "model": "", "other": "T"}


def render(rework: Rework, name: str) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    lanes: list[dict[str, list[TracedCall]]] = [{} for _ in rework.traces]
    for call in rework.calls:
        trace = rework.traces[call.attempt - 1]
        lane = trace.section(call.span) or ("Plan and summary" if trace.ours else "Calls")
        lanes[call.attempt - 1].setdefault(lane, []).append(call)
    page = environment.get_template("timeline.html").render(
        rework=rework,
        name=name,
        attempts=zip(rework.traces, lanes, strict=True),
        labels=LABELS,
        letters=_LETTERS,
        counted=counted,
    )
    return clean(page)
