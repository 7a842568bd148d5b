"""Decides of each call in a session whether it repeats one that an earlier attempt finished."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from magallanes.text import clean, clip, digest, one_line, to_json
from magallanes.tracing.attempts import Trace
from magallanes.tracing.spans import Span

Novelty = Literal["new", "reused", "recovered", "repeated", "interrupted"]

_TITLE_ARGUMENTS = ("titulo", "title", "heading", "section", "section_title", "name", "path", "file_path", "filename")
_VOLATILE_FIELDS = ("id", "tool_call_id", "additional_kwargs", "response_metadata", "usage_metadata")
_LONGEST_ITEM = 200  # characters


@dataclass(frozen=True)
class TracedCall:
    """A call to a tool or a model, as the count sees it."""

    span: Span
    attempt: int  # its attempt's place in the count, from 1
    kind: str  # search, read, write, model or other
    item: str  # what was asked for, for a person to read
    novelty: Novelty
    repeats: int | None  # the earlier attempt that had finished the same call
    tokens: int  # spent on it


@dataclass(frozen=True)
class _Place:
    """Where a call was made."""

    attempt: int
    section: str  # its id, or "" outside a section and in another agent's trace


def classify_calls(attempts: list[Trace], tool_kinds: Mapping[str, str]) -> list[TracedCall]:
    """Every call of these attempts, in order, each compared with those that were finished before it."""
    finished: dict[str, list[_Place]] = defaultdict(list)  # by identity
    calls = []
    for attempt, trace in enumerate(attempts, 1):
        for span in trace.calls:
            kind = "model" if span.type == "GENERATION" else tool_kinds.get(span.name, "other")
            place = _Place(attempt, trace.section_id(span))
            interrupted, reused = trace.was_interrupted(span), trace.was_reused(span)
            failed = not interrupted and _failed(span)
            identities = [] if failed and kind == "write" else _identities(span, kind, place.section, trace.ours)
            repeats = _first_finished_in(finished, identities, place)
            if not interrupted and not failed:
                for identity in identities:
                    finished[identity].append(place)
            item = _describe(span, kind, trace.section(span))
            tokens = (span.usage or {}).get("total", 0) if kind == "model" and not reused else 0
            calls.append(TracedCall(span, attempt, kind, item, _novelty(trace, span, repeats), repeats, tokens))
    return calls


def _failed(span: Span) -> bool:
    return span.level == "ERROR" or (isinstance(span.output, dict) and span.output.get("status") == "error")


def _novelty(trace: Trace, span: Span, repeats: int | None) -> Novelty:
    if trace.was_interrupted(span):
        return "interrupted"
    if trace.was_reused(span):
        return "reused"
    if trace.was_recovered(span):
        return "recovered"
    return "repeated" if repeats else "new"


def _first_finished_in(finished: Mapping[str, list[_Place]], identities: list[str], place: _Place) -> int | None:
    """The first earlier attempt that finished a call with one of these identities, if any did."""
    attempts = []
    for identity in identities:
        for earlier in finished.get(identity, []):
            if earlier.attempt < place.attempt and not _in_one_plan(place.section, earlier.section):
                attempts.append(earlier.attempt)
    return min(attempts, default=None)


def _in_one_plan(section: str, other: str) -> bool:
    """Whether these are two different sections of one plan, which each do their own research.

    A section's id is "<attempt that planned>-<number>".
    """
    return section != other and section.partition("-")[0] == other.partition("-")[0]


def _identities(span: Span, kind: str, section: str, ours: bool) -> list[str]:
    """Hashes of what a call asked for. It repeats another call if they share one."""
    if kind == "model" and ours and span.metadata.get("key"):
        return [str(span.metadata["key"])]
    if span.input is None:
        return []
    if kind == "model":
        return [digest(kind, _without_volatile_fields(span.input))]
    if kind == "write":
        by_title = digest(kind, _normalised(_title(span.input), ignore_case=True))
        return [by_title, digest(kind, section)] if section else [by_title]
    return [digest(span.name, _normalised(_essential_arguments(span.input), ignore_case=kind == "search"))]


def _essential_arguments(arguments: Any) -> Any:
    """A tool's arguments without defaults. A lone one loses its name, as a tool can be called with a bare string."""
    if not isinstance(arguments, dict):
        return arguments
    given = {name: value for name, value in arguments.items() if value is not None and (name, value) != ("part", 1)}
    return next(iter(given.values())) if len(given) == 1 else given


def _normalised(value: Any, ignore_case: bool) -> Any:
    """JSON with the white space of every string collapsed."""
    if isinstance(value, str):
        return one_line(value.casefold() if ignore_case else value)
    if isinstance(value, dict):
        return {name: _normalised(item, ignore_case) for name, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item, ignore_case) for item in value]
    return value


def _without_volatile_fields(prompt: Any) -> Any:
    """A prompt without the ids and metadata that differ each time. A tool call's arguments are kept whole."""
    if isinstance(prompt, dict):
        return {
            name: item if name == "args" else _without_volatile_fields(item)
            for name, item in prompt.items()
            if name not in _VOLATILE_FIELDS
        }
    if isinstance(prompt, list):
        return [_without_volatile_fields(item) for item in prompt]
    return prompt


def _title(arguments: Any) -> Any:
    """What names a section, whose wording may change: its title, or else all but the longest argument."""
    if not isinstance(arguments, dict):
        return arguments
    for name in _TITLE_ARGUMENTS:
        if arguments.get(name):
            return arguments[name]
    longest = max(arguments, key=lambda name: len(str(arguments[name])), default=None)
    others = {name: value for name, value in arguments.items() if name != longest}
    return others or arguments


def _describe(span: Span, kind: str, section_title: str) -> str:
    """What a call asked for, in one line for a person to read."""
    asked = _title(span.input) if kind == "write" else span.input
    if kind == "model" or asked is None:
        asked = ": ".join(filter(None, (span.name, section_title)))
    elif isinstance(asked, dict):
        asked = ", ".join(value if isinstance(value, str) else f"{name} {value}" for name, value in asked.items())
    if kind == "read" and isinstance(span.output, dict) and span.output.get("title"):
        asked = f"{span.output['title']} ({asked})"
    text = asked if isinstance(asked, str) else to_json(asked)
    return clip(one_line(clean(text)), _LONGEST_ITEM)
