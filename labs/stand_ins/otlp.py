"""Turns an OpenTelemetry export request into rows of Langfuse's observations API."""

import base64
import json
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

Json = dict[str, Any]

PROJECT = "loopback-project"
OBSERVATION = "langfuse.observation."
METADATA = ("langfuse.trace.metadata.", f"{OBSERVATION}metadata.")


def decode(body: bytes, content_type: str) -> list[Json]:
    request = ExportTraceServiceRequest()
    if content_type.startswith("application/x-protobuf"):
        request.ParseFromString(body)
    elif content_type.startswith("application/json"):
        ParseDict(json.loads(body, object_hook=_binary_ids), request)
    else:
        raise ValueError(f"unknown content type {content_type}")
    return [_row(span) for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans]


def _binary_ids(item: Json) -> Json:
    """OTLP's JSON writes ids in hex, where protobuf's expects base64."""
    ids = item.keys() & {"traceId", "spanId", "parentSpanId"}
    return item | {key: base64.b64encode(bytes.fromhex(item[key] or "")).decode() for key in ids}


def _row(span: Span) -> Json:
    if len(span.trace_id) != 16 or len(span.span_id) != 8 or len(span.parent_span_id) not in (0, 8):
        raise ValueError("a trace id has 16 bytes and a span id 8")
    if not 0 < span.start_time_unix_nano <= span.end_time_unix_nano:
        raise ValueError("a span needs a start, and an end that is not before it")
    attributes = {pair.key: _value(pair.value) for pair in span.attributes}
    failed = span.status.code == span.status.STATUS_CODE_ERROR
    return {
        "id": span.span_id.hex(),
        "traceId": span.trace_id.hex(),
        "parentObservationId": span.parent_span_id.hex() or None,
        "projectId": PROJECT,
        "type": attributes.get(f"{OBSERVATION}type", "span").upper(),
        "name": span.name,
        "startTime": _time(span.start_time_unix_nano),
        "endTime": _time(span.end_time_unix_nano),
        "level": attributes.get(f"{OBSERVATION}level", "ERROR" if failed else "DEFAULT"),
        "statusMessage": attributes.get(f"{OBSERVATION}status_message"),
        "input": attributes.get(f"{OBSERVATION}input"),
        "output": attributes.get(f"{OBSERVATION}output"),
        "model": attributes.get(f"{OBSERVATION}model.name"),
        "costDetails": json.loads(attributes.get(f"{OBSERVATION}cost_details", "{}")),
        "usageDetails": json.loads(attributes.get(f"{OBSERVATION}usage_details", "{}")),
        "metadata": {
            key.removeprefix(prefix): _parsed(value)
            for prefix in METADATA
            for key, value in attributes.items()
            if key.startswith(prefix)
        },
        "sessionId": attributes.get("session.id"),
        "userId": attributes.get("user.id"),
        "environment": attributes.get("langfuse.environment", "default"),
        "traceName": attributes.get("langfuse.trace.name"),
        "tags": attributes.get("langfuse.trace.tags", []),
    }


def _value(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    return getattr(value, kind) if kind else None


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value)
    except (ValueError, TypeError):
        return value


def _time(nanoseconds: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=nanoseconds // 1_000_000)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
