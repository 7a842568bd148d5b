"""How `trace` and `rework` put a run's spans into words."""

from dataclasses import replace
from datetime import UTC, datetime

from magallanes.cli.trace import _tree
from magallanes.service.traces import ReworkView
from magallanes.tracing.rework import count
from magallanes.tracing.spans import Span

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def attempt(number, **metadata):
    metadata |= {"thread_id": "t", "attempt": number, "ended": "done", "calls": 0}
    return Span(f"a{number}", f"trace{number}", None, "s", "AGENT", f"attempt {number}", NOON, NOON, metadata=metadata)


def test_readings_of_one_document_are_told_apart_whatever_its_title():
    reading = Span("r", "trace1", "a1", "s", "TOOL", "leer", NOON, NOON, output={"title": "A long title " * 9})
    readings = [replace(reading, input={"doc_id": "d", **place}) for place in ({"start": 23}, {"page": 7})]
    *_, first, second = _tree([attempt(1), *readings])
    assert "…, passage 23" in first and "…, page 7" in second


def test_a_count_that_leaves_out_earlier_attempts_says_so():
    assert ReworkView(count([attempt(1)]), 0).caveats == []
    [caveat] = ReworkView(count([attempt(3, fresh=True)]), 0).caveats
    assert caveat.startswith("The count starts at attempt 3")
