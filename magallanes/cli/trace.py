"""`trace`."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.text import clean, clip, counted, one_line

if TYPE_CHECKING:
    from magallanes.service.traces import Span

_LABEL = 64  # columns


def trace(
    thread_id: ThreadId,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the spans to a JSON file instead.")] = None,
    send: Annotated[bool, typer.Option("--send", help="Send Langfuse the spans that it lacks instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run's attempts, sections and calls. Needs no server."""
    from magallanes.service.traces import TraceRequest

    with open_service() as service:
        traced = service.traces.trace(TraceRequest(thread_id=thread_id, out=out, send=send))
    if traced.sent:
        print(f"Sent {counted(traced.sent.spans, 'span')}. Traces: {traced.sent.link}", file=sys.stderr)
    if traced.file:
        print(f"Wrote {counted(len(traced.spans), 'span')} to {clean(str(traced.file))}", file=sys.stderr)
    if as_json:
        print_json([span.row() for span in traced.spans])
    elif not (send or out):
        nothing = (
            "This run's log was erased, so it has no trace." if traced.has_started else "This run has not started."
        )
        print("\n".join(_tree(traced.spans)) or nothing)


def _tree(spans: list["Span"]) -> Iterator[str]:
    children = defaultdict(list)
    for span in spans:
        children[span.parent_id].append(span)

    def branch(span: "Span", root: "Span", depth: int) -> Iterator[str]:
        place = _place(span)
        label = clip("  " * depth + one_line(clean(f"{span.name} {_subject(span)}")), _LABEL - len(place)) + place
        took = f"{(span.end - span.start).total_seconds():.2f}s" if span.end and span.type != "EVENT" else ""
        began = (span.start - root.start).total_seconds()
        yield f"{began:7.2f}s {label:<{_LABEL}} {took:>7}  {_outcome(span)}".rstrip()
        for child in children[span.id]:
            yield from branch(child, root, depth + 1)

    for root in children[None]:
        yield f"Run {root.metadata['thread_id']}, {root.start.astimezone():%Y-%m-%d %H:%M:%S}"
        yield from branch(root, root, 0)


def _subject(span: "Span") -> str:
    """What a span is about: a count of memories, the title that a tool returned, or else its first argument."""
    if span.type != "TOOL":
        return f"({len(span.input['ids'])})" if span.name == "memories served" else ""
    title = span.output.get("title") if span.output else None
    return str(title or next(iter(span.input.values()), ""))


def _place(span: "Span") -> str:
    """Where in its document a reading began, which tells several readings of one document apart."""
    if span.name != "leer" or not span.input:
        return ""
    places = {"start": "passage", "page": "page", "part": "part"}
    given = [f", {word} {span.input[name]}" for name, word in places.items() if isinstance(span.input.get(name), int)]
    return clip("".join(given), _LABEL // 2)


def _outcome(span: "Span") -> str:
    if ended := span.metadata.get("ended"):
        return f"{ended}, {counted(span.metadata['calls'], 'call')}"
    if span.end is None:
        return "under way"
    if span.metadata.get("reused"):
        return "reused"
    if span.usage:
        return counted(span.usage["total"], "token")
    message = clip(one_line(clean(span.status_message or "")), 80)
    return f"Failed: {message}" if span.level == "ERROR" else message
