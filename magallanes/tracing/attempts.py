"""Sorts spans into attempts, and finds the signs that some are missing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from magallanes.text import Json, counted
from magallanes.tracing.spans import Span

_CALLS = ("TOOL", "GENERATION", "RETRIEVER")


@dataclass(frozen=True)
class Trace:
    """One attempt."""

    id: str
    spans: list[Span]  # by start

    @cached_property
    def calls(self) -> list[Span]:
        """A retriever inside a tool is part of that tool's call."""
        tools = {span.id for span in self.spans if span.type == "TOOL"}
        return [it for it in self.spans if it.type in _CALLS and not (it.type == "RETRIEVER" and it.parent_id in tools)]

    @cached_property
    def _sections(self) -> dict[str | None, str]:
        return {it.id: it.name.removeprefix("section: ") for it in self.spans if it.name.startswith("section: ")}

    def section(self, call: Span) -> str:
        """The title of the section that made a call, if one did."""
        return self._sections.get(call.parent_id, "")

    @cached_property
    def summary(self) -> Json:
        """What our own root span says of the attempt."""
        return next((span.metadata for span in self.spans if {"calls", "ended"} <= span.metadata.keys()), {})

    @cached_property
    def _marks(self) -> Json:
        return self.summary or next((it.metadata for it in self.spans if {"seq", "attempt"} <= it.metadata.keys()), {})

    @property
    def ours(self) -> bool:
        return bool(self._marks)

    @property
    def thread(self) -> str:
        return str(self._marks.get("thread_id", ""))

    @property
    def number(self) -> int:
        """Within its thread; 0 for another agent's trace."""
        number = self._marks.get("attempt")
        return number if isinstance(number, int) else 0

    @property
    def name(self) -> str:
        return f"attempt {self.number} of {self.thread}" if self.ours else f"trace {self.id}"

    @cached_property
    def beheaded(self) -> bool:
        """A killed process never sends its root. One orphan proves nothing: a root may name an absent parent."""
        ids = {span.id for span in self.spans}
        orphans = [span for span in self.spans if span.parent_id and span.parent_id not in ids]
        return len(orphans) > 1 or any(span.type in _CALLS or "langgraph_node" in span.metadata for span in orphans)

    @property
    def ended(self) -> str:
        return str(self.summary.get("ended") or ("cut short" if self.ours or self.beheaded else "ended"))


def traces(spans: Iterable[Span]) -> list[Trace]:
    """The attempts since the last fresh start, oldest first. Of a span's copies, the fullest counts."""
    grouped: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in sorted(spans, key=_fullness):
        grouped[span.trace_id][span.id] = span
    found = [Trace(name, sorted(group.values(), key=lambda it: (it.start, it.id))) for name, group in grouped.items()]
    found.sort(key=lambda trace: (trace.spans[0].start, trace.number, trace.id))
    return found[max((place for place, it in enumerate(found) if it.summary.get("fresh") is True), default=0) :]


def _fullness(span: Span) -> tuple[bool, ...]:
    return span.input is not None, span.end is not None, span.metadata.get("interrupted") is not True


def gaps(found: list[Trace], expected: list[Trace]) -> Iterator[str]:
    """Why these cannot be all the spans."""
    if not found:
        yield "There are no spans. Check the id, and that the traces were sent."
        return
    present = {trace.name for trace in found}
    implied = [trace.name for trace in expected]
    for trace in found:
        earlier_run = found[0].summary.get("fresh") is True and (trace is found[0] or trace.thread != found[0].thread)
        if trace.number > 1 and not earlier_run:
            implied.append(f"attempt {trace.number - 1} of {trace.thread}")
        yield from _holes(trace)
    for name in dict.fromkeys(implied):
        if name not in present:
            yield f"All of {name} is missing."
    if any(a.spans[0].start == b.spans[0].start and not (a.ours and a.thread == b.thread) for a, b in pairwise(found)):
        yield "Two traces start at the same time, so their order is unknown. A spreadsheet may have rounded the times."
    if len(found) == 1 and not found[0].ours:
        yield "There is only one trace: the agent never restarted, or the spans of its other attempts were lost."
    elif not expected and found[-1].ended == "killed":
        yield f"The traces stop at the kill of {found[-1].name}. The run has not resumed, or the rest is missing."


def _holes(trace: Trace) -> Iterator[str]:
    made = trace.summary.get("calls")
    if not trace.ours:
        if trace.beheaded:
            yield f"The root of {trace.name} is missing, as after a kill, so its last spans may never have been sent."
    elif trace.ended == "running":
        yield f"The run is still in {trace.name}."
    elif not isinstance(made, int):
        yield f"The root span of {trace.name} is missing: it is still running, or not all of it has arrived."
    elif (whole := sum("seq" in span.metadata for span in trace.calls)) < made:
        yield f"Only {whole:,} of the {counted(made, 'call')} of {trace.name} arrived whole."
