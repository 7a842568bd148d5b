"""Spans as OpenTelemetry JSON, with the attributes that Langfuse reads."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from magallanes.text import Json, clip, fit, to_json
from magallanes.tracing.spans import Span

# Langfuse Cloud refuses requests over 5 MB. Small ones also end soon, which matters at exit.
_BATCH_BYTES = 1_000_000
_FIELD_TOKENS = 150_000  # 450 kB, or three times that once escaped
_INTERNAL, _ERROR = 1, 2


def batches(spans: Iterable[Span], user: str) -> Iterator[tuple[list[Span], Json]]:
    """Group spans, in order, each group with the body of its request."""
    group: list[Span] = []
    encoded: list[Json] = []
    total = 0
    for span in spans:
        size = len(json.dumps(one := _encode(span, user)))
        if group and total + size > _BATCH_BYTES:
            yield group, _request(encoded)
            group, encoded, total = [], [], 0
        group.append(span)
        encoded.append(one)
        total += size
    if group:
        yield group, _request(encoded)


def _request(spans: list[Json]) -> Json:
    resource = {"attributes": _attributes({"service.name": "magallanes"})}
    return {
        "resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "magallanes"}, "spans": spans}]}]
    }


def _encode(span: Span, user: str) -> Json:
    values = {"input": span.input, "output": span.output, "usage_details": span.usage}
    values |= {f"metadata.{key}": value for key, value in span.metadata.items()}
    observation = {
        "type": span.type.lower(),
        "level": span.level,
        "status_message": clip(span.status_message or "", 2000),
        "model.name": span.model,
        **{key: to_json(fit(value, _FIELD_TOKENS)) for key, value in values.items() if value is not None},
    }
    trace = {
        "session.id": span.session,
        "user.id": user,
        "langfuse.trace.name": f"{span.metadata['thread_id']}, attempt {span.metadata['attempt']}",
    }
    return {
        "traceId": span.trace_id,
        "spanId": span.id,
        **({"parentSpanId": span.parent_id} if span.parent_id else {}),
        "name": span.name,
        "kind": _INTERNAL,
        "startTimeUnixNano": _nanoseconds(span.start),
        "endTimeUnixNano": _nanoseconds(span.end or span.start),
        "attributes": _attributes(trace | {f"langfuse.observation.{key}": it for key, it in observation.items()}),
        "status": {"code": _ERROR} if span.level == "ERROR" else {},
    }


def _attributes(values: Json) -> list[Json]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items() if value]


def _nanoseconds(moment: datetime) -> str:
    return str(round(moment.timestamp() * 1_000_000) * 1000)
