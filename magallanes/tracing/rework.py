"""Counts the work done again after a restart. Pure: spans in, figures out, wherever the spans came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from magallanes.text import Json, counted
from magallanes.tracing.attempts import Trace, gaps, traces
from magallanes.tracing.repeats import TracedCall, classify_calls
from magallanes.tracing.spans import Span

TOOLS = {"buscar": "search", "leer": "read", "escribir_seccion": "write"}
LABELS = {
    "searches": "Searches repeated",
    "reads": "Documents re-read",
    "sections": "Sections rewritten",
    "model_calls": "Model calls repeated",
    "repeated_tokens": "Tokens spent again",
    "executed_again": "Calls executed again",
    "interrupted": "Calls interrupted",
    "recovered": "Of those, recovered",
}


@dataclass(frozen=True)
class Rework:
    """The count of a session. If it is incomplete, the figures are lower bounds, and None where nothing was seen."""

    traces: list[Trace]
    calls: list[TracedCall]
    why_incomplete: list[str]
    searches: int | None
    reads: int | None
    sections: int | None
    model_calls: int | None
    repeated_tokens: int | None
    executed_again: int | None
    interrupted: int | None
    recovered: int | None

    @property
    def complete(self) -> bool:
        return not self.why_incomplete

    @property
    def attempts(self) -> int:
        return len(self.traces)

    @property
    def repeated(self) -> list[TracedCall]:
        """The calls that asked again for something finished, whether they were executed or reused."""
        return [call for call in self.calls if call.repeats]

    @property
    def figures(self) -> dict[str, int | None]:
        return {name: getattr(self, name) for name in LABELS}

    def shown(self, figure: str) -> str:
        """A figure as a person reads it."""
        value = self.figures[figure]
        if value is None:
            return "unknown"
        return f"{value:,}" if self.complete else f"≥ {value:,}"

    def lanes(self) -> list[dict[str, list[TracedCall]]]:
        """For each attempt, its calls by the title of the row in which a timeline draws them."""
        lanes: list[dict[str, list[TracedCall]]] = [{} for _ in self.traces]
        for call in self.calls:
            trace = self.traces[call.attempt - 1]
            title = trace.section(call.span) or ("Plan and summary" if trace.ours else "Calls")
            lanes[call.attempt - 1].setdefault(title, []).append(call)
        return lanes

    def to_json(self) -> Json:
        repeated = [
            {
                "attempt": call.attempt,
                "kind": call.kind,
                "item": call.item,
                "verdict": call.novelty,
                "repeats": call.repeats,
                "tokens": call.tokens,
            }
            for call in self.repeated
        ]
        return {
            "complete": self.complete,
            "attempts": self.attempts,
            **self.figures,
            "why_incomplete": self.why_incomplete,
            "repeated": repeated,
        }


def count(spans: Iterable[Span], tools: Mapping[str, str] | None = None, expected: Iterable[Span] = ()) -> Rework:
    """Count the rework in a session's spans.

    `tools` maps more tool names to search, read, write or other. `expected` spans are known to exist.
    """
    tool_kinds = {**TOOLS, **(tools or {})}
    attempts = traces(spans)
    calls = classify_calls(attempts, tool_kinds)
    why_incomplete = [*gaps(attempts, traces(expected)), *_missing_fields(calls)]
    if not all(trace.ours for trace in attempts):
        why_incomplete += _missing_roles(calls, tool_kinds)
    figures = _figures(calls)
    if why_incomplete:  # a zero may only mean that the spans are missing
        figures = {name: value or None for name, value in figures.items()}
    return Rework(attempts, calls, why_incomplete, **figures)


def _figures(calls: list[TracedCall]) -> dict[str, int | None]:
    """The figures of `Rework`, by name. The tokens are None if a repeated model call did not report its usage."""
    repeated = [call for call in calls if call.repeats]
    by_kind = Counter(call.kind for call in repeated)
    usage_known = all(call.span.usage for call in repeated if call.kind == "model" and call.novelty == "repeated")
    return {
        "searches": by_kind["search"],
        "reads": by_kind["read"],
        "sections": by_kind["write"],
        "model_calls": by_kind["model"],
        "repeated_tokens": sum(call.tokens for call in repeated) if usage_known else None,
        "executed_again": sum(call.novelty != "reused" for call in repeated),
        "interrupted": sum(call.novelty == "interrupted" for call in calls),
        "recovered": sum(call.novelty == "recovered" for call in calls),
    }


def _missing_fields(calls: list[TracedCall]) -> Iterator[str]:
    """Say how many calls cannot be compared because they came without their input or their name."""
    without_input = without_name = 0
    for call in calls:
        has_key = call.kind == "model" and call.span.metadata.get("key")
        if call.span.input is None and not has_key:
            without_input += 1
        if call.kind != "model" and not call.span.name:
            without_name += 1
    if without_input:
        yield (
            f"The input of {counted(without_input, 'call')} is missing. Langfuse leaves inputs out of large trace "
            "downloads: use a batch export of the observations."
        )
    if without_name:
        yield f"The name of {counted(without_name, 'tool call')} is missing. Export the name column too."


def _missing_roles(calls: list[TracedCall], tool_kinds: Mapping[str, str]) -> Iterator[str]:
    """Say if another agent's searches, reads or writes may have gone unrecognised."""
    unknown_tools = sorted({call.span.name for call in calls if call.kind == "other"} - {"", *tool_kinds})
    seen_kinds = {call.kind for call in calls}
    unseen_kinds = [kind for kind in TOOLS.values() if kind not in seen_kinds]
    if unknown_tools and unseen_kinds:
        yield (
            f"No call is known as a {' or '.join(unseen_kinds)}, and these tools have no role: "
            f"{', '.join(unknown_tools)}. Give each one the role search, read, write or other."
        )
    elif seen_kinds <= {"model"}:
        yield "The traces hold no tool calls."
