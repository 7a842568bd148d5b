"""Draws a count as one self-contained HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from magallanes.text import clean, counted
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
        attempts=zip(rework.traces, rework.lanes(), strict=True),
        labels=LABELS,
        letters=_LETTERS,
        counted=counted,
    )
    return clean(page)
