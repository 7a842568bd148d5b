"""Counts the work done again after a restart. Pure: spans in, figures out, wherever the spans came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from magallanes.text import Json, clean, clip, counted, digest, one_line, to_json
from magallanes.tracing.attempts import Trace, gaps, traces
from magallanes.tracing.spans import Span

Novelty = Literal["new", "reused", "repeated", "interrupted"]

TOOLS = {"buscar": "search", "leer": "read", "escribir_seccion": "write"}
LABELS = {
    "searches": "Searches repeated",
    "reads": "Documents re-read",
    "sections": "Sections rewritten",
    "model_calls": "Model calls repeated",
    "repeated_tokens": "Tokens spent again",
    "executed_again": "Calls executed again",
    "interrupted": "Calls interrupted",
}
_TITLES = ("titulo", "title", "heading", "section", "section_title", "name", "path", "file_path", "filename")
_RANDOM = ("id", "tool_call_id", "additional_kwargs", "response_metadata", "usage_metadata")


@dataclass(frozen=True)
class TracedCall:
    span: Span
    attempt: int  # its attempt's place in the count, from 1
    kind: str  # search, read, write, model or other
    item: str  # what was asked for, for a person to read
    verdict: Novelty
    repeats: int | None  # the earlier attempt that had finished the same call
    tokens: int  # spent on it


@dataclass(frozen=True)
class Rework:
    """In an incomplete count the figures are lower bounds, and None where nothing was seen."""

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

    @property
    def complete(self) -> bool:
        return not self.why_incomplete

    @property
    def attempts(self) -> int:
        return len(self.traces)

    @property
    def repeated(self) -> list[TracedCall]:
        return [call for call in self.calls if call.repeats]

    @property
    def figures(self) -> dict[str, int | None]:
        return {name: getattr(self, name) for name in LABELS}

    def shown(self, figure: str) -> str:
        value = self.figures[figure]
        return "unknown" if value is None else f"{'' if self.complete else '≥ '}{value:,}"

    def to_json(self) -> Json:
        fields = ("attempt", "kind", "item", "verdict", "repeats", "tokens")
        return {
            "complete": self.complete,
            "attempts": self.attempts,
            **self.figures,
            "why_incomplete": self.why_incomplete,
            "repeated": [{name: getattr(call, name) for name in fields} for call in self.repeated],
        }


def count(spans: Iterable[Span], tools: Mapping[str, str] | None = None, expected: Iterable[Span] = ()) -> Rework:
    """`tools` maps more tool names to search, read, write or other. `expected` spans are known to exist."""
    kinds = {**TOOLS, **(tools or {})}
    found = traces(spans)
    calls = list(_judge(found, kinds))
    why = [*gaps(found, traces(expected)), *_unreadable(found, calls, kinds)]
    repeated = [call for call in calls if call.repeats]
    by_kind = Counter(call.kind for call in repeated)
    unmetered = any(it.kind == "model" and it.verdict == "repeated" and not it.span.usage for it in repeated)
    figures = (
        *(by_kind[kind] for kind in ("search", "read", "write", "model")),
        None if unmetered else sum(call.tokens for call in repeated),
        sum(call.verdict != "reused" for call in repeated),
        sum(call.verdict == "interrupted" for call in calls),
    )
    return Rework(found, calls, why, *(None if why and not figure else figure for figure in figures))


def _judge(found: list[Trace], kinds: Mapping[str, str]) -> Iterator[TracedCall]:
    finished: dict[str, list[tuple[int, str]]] = defaultdict(list)  # identity: the attempts and sections that did it
    for attempt, trace in enumerate(found, 1):
        for span in trace.calls:
            kind = "model" if span.type == "GENERATION" else kinds.get(span.name, "other")
            section = str(span.metadata.get("section") or "") if trace.ours else ""
            cut_off = span.metadata.get("interrupted") is True if trace.ours else span.end is None
            failed = not cut_off and _failed(span)
            identities = [] if failed and kind == "write" else _identities(span, kind, section, trace.ours)
            earlier = (
                then
                for identity in identities
                for then, there in finished[identity]
                if then < attempt and not _siblings(section, there)
            )
            repeats = min(earlier, default=None)
            if not cut_off and not failed:
                for identity in identities:
                    finished[identity].append((attempt, section))
            reused = trace.ours and span.metadata.get("reused") is True
            verdict: Novelty = "interrupted" if cut_off else "reused" if reused else "repeated" if repeats else "new"
            tokens = (span.usage or {}).get("total", 0) if kind == "model" and not reused else 0
            yield TracedCall(span, attempt, kind, _item(span, kind, trace.section(span)), verdict, repeats, tokens)


def _failed(span: Span) -> bool:
    return span.level == "ERROR" or (isinstance(span.output, dict) and span.output.get("status") == "error")


def _siblings(section: str, other: str) -> bool:
    """Two sections of one plan each do their own research. Ids are "<attempt that planned>-<number>"."""
    return section != other and section.partition("-")[0] == other.partition("-")[0]


def _identities(span: Span, kind: str, section: str, ours: bool) -> list[str]:
    """A call repeats another if they share one of these."""
    if kind == "model" and ours and span.metadata.get("key"):
        return [str(span.metadata["key"])]
    if span.input is None:
        return []
    if kind == "write":
        return [digest(kind, _plain(_title(span.input), fold=True)), *([digest(kind, section)] if section else [])]
    asked = span.input
    if kind == "model":
        return [digest(kind, _without_ids(asked))]
    if isinstance(asked, dict):
        asked = {name: value for name, value in asked.items() if value is not None and (name, value) != ("part", 1)}
        asked = next(iter(asked.values())) if len(asked) == 1 else asked  # a tool can be called with a bare string
    return [digest(span.name, _plain(asked, fold=kind == "search"))]


def _plain(value: Any, fold: bool) -> Any:
    if isinstance(value, str):
        return one_line(value.casefold() if fold else value)
    if isinstance(value, dict):
        return {name: _plain(item, fold) for name, item in value.items()}
    return [_plain(item, fold) for item in value] if isinstance(value, list) else value


def _without_ids(prompt: Any) -> Any:
    """The same conversation gets other message ids each time."""
    if isinstance(prompt, dict):
        return {
            name: item if name == "args" else _without_ids(item) for name, item in prompt.items() if name not in _RANDOM
        }
    return [_without_ids(item) for item in prompt] if isinstance(prompt, list) else prompt


def _title(arguments: Any) -> Any:
    """What names a section, whose wording may change: its title, or else all but the longest argument."""
    if not isinstance(arguments, dict):
        return arguments
    if title := next((arguments[name] for name in _TITLES if arguments.get(name)), None):
        return title
    body = max(arguments, key=lambda name: len(str(arguments[name])), default=None)
    return {name: value for name, value in arguments.items() if name != body} or arguments


def _item(span: Span, kind: str, section: str) -> str:
    asked = _title(span.input) if kind == "write" else span.input
    if kind == "model" or asked is None:
        asked = ": ".join(filter(None, (span.name, section)))
    elif isinstance(asked, dict):
        asked = ", ".join(value if isinstance(value, str) else f"{name} {value}" for name, value in asked.items())
    if kind == "read" and isinstance(span.output, dict) and span.output.get("title"):
        asked = f"{span.output['title']} ({asked})"
    return clip(one_line(clean(asked if isinstance(asked, str) else to_json(asked))), 200)


def _unreadable(found: list[Trace], calls: list[TracedCall], kinds: Mapping[str, str]) -> Iterator[str]:
    """Why calls that did arrive cannot be compared."""
    blank = [
        call
        for call in calls
        if call.span.input is None and not (call.kind == "model" and call.span.metadata.get("key"))
    ]
    if blank:
        yield (
            f"The input of {counted(len(blank), 'call')} is missing. Langfuse leaves inputs out of large trace "
            "downloads: use a batch export of the observations."
        )
    if nameless := sum(not call.span.name for call in calls if call.kind != "model"):
        yield f"The name of {counted(nameless, 'tool call')} is missing. Export the name column too."
    if all(trace.ours for trace in found):
        return
    unknown = sorted({call.span.name for call in calls if call.kind == "other"} - {"", *kinds})
    unseen = [kind for kind in TOOLS.values() if all(call.kind != kind for call in calls)]
    if unknown and unseen:
        yield (
            f"No call is known as a {' or '.join(unseen)}, and these tools have no role: {', '.join(unknown)}. "
            "Give each one the role search, read, write or other."
        )
    elif all(call.kind == "model" for call in calls):
        yield "The traces hold no tool calls."
