"""A strict stand-in for Langfuse's public API, on loopback.

It keeps the real server's awkward habits: a span sent twice is stored twice, reads come newest first and
hold only the fields asked for, and long metadata is cut short.

    with LangfuseServer() as server:
        subprocess.run(command, env=os.environ | server.env)
        print(server.observations)
"""

import base64
import gzip
import json
import sys
import threading
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from google.protobuf.json_format import ParseError
from google.protobuf.message import DecodeError

from labs.stand_ins.otlp import PROJECT, Json, decode

MAX_BYTES = 5_000_000
TRACES = "/api/public/traces"
FIELDS = {
    "core": ("id", "traceId", "startTime", "endTime", "projectId", "parentObservationId", "type"),
    "basic": ("name", "level", "statusMessage", "environment", "userId", "sessionId"),
    "io": ("input", "output"),
    "metadata": ("metadata",),
    "model": ("model",),
    "usage": ("usageDetails", "costDetails"),
    "trace_context": ("tags", "traceName"),
}
FILTERS = {"sessionId", "traceId", "type", "name", "environment", "userId", "level"}


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes = field(repr=False)
    status: int | None = None


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


@dataclass
class LangfuseServer:
    """Serves inside a `with` block. Its attributes may be changed while it runs."""

    public_key: str = "pk-lf-loopback"
    secret_key: str = "sk-lf-loopback-0123456789"

    duplicates: int = 0  # extra copies stored of each span
    delay: float = 0.0  # seconds before a span that was accepted can be read
    page_size: int = 1000  # most rows in a page, whatever the client asks for
    empty_pages: int = 0  # pages without rows before each page with some
    rate_limited: int = 0  # this many of the next requests get 429
    retry_after: int = 1
    outage: int | None = None  # every request gets this status
    plan_spent: bool = False  # spans are refused, and all else is served
    most_rows: int = 1000  # a query for more runs out of memory
    hang: bool = False  # requests are read, then neither served nor answered
    max_bytes: int = MAX_BYTES  # of a request and of a reply

    observations: list[Json] = field(default_factory=list)  # rows of the v2 API, in order of arrival
    scores: list[Json] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)  # trace ids
    requests: list[Request] = field(default_factory=list)

    def __enter__(self) -> Self:
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._readable: dict[str, float] = {}
        self._http = _HttpServer(("127.0.0.1", 0), _Handler)
        self._http.langfuse = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._http.server_port}"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a client at this server."""
        return {
            "LANGFUSE_BASE_URL": self.url,
            "LANGFUSE_PUBLIC_KEY": self.public_key,
            "LANGFUSE_SECRET_KEY": self.secret_key,
        }

    def _reply(self, request: Request) -> tuple[int, Json]:
        try:
            with self._lock:
                self._admit(request)
                return self._route(request)
        except Refusal as refusal:
            return refusal.status, {"message": refusal.message}
        except (ValueError, KeyError, TypeError, OSError, DecodeError, ParseError) as error:
            return 400, {"message": f"Invalid request data: {error!r}"}

    def _admit(self, request: Request) -> None:
        if self.outage:
            raise Refusal(self.outage, "Service unavailable")
        credentials = base64.b64encode(f"{self.public_key}:{self.secret_key}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {credentials}":
            raise Refusal(401, "Invalid credentials")
        if self.rate_limited:
            self.rate_limited -= 1
            raise Refusal(429, "Rate limit exceeded")
        if request.headers.get("content-encoding") == "gzip":
            request.body = gzip.decompress(request.body)
        if len(request.body) > self.max_bytes:
            raise Refusal(413, "Request too large")

    def _route(self, request: Request) -> tuple[int, Json]:
        match request.method, request.path:
            case "POST", "/api/public/otel/v1/traces":
                return 200, self._ingest(request)
            case "GET", "/api/public/v2/observations":
                return 200, self._page(request.query)
            case "POST", "/api/public/scores":
                return self._score(json.loads(request.body))
            case "GET", "/api/public/projects":
                organization = {"id": "loopback", "name": "Loopback"}
                return 200, {"data": [{"id": PROJECT, "name": PROJECT, "organization": organization, "metadata": {}}]}
            case "DELETE", "/api/public/traces":
                return 200, self._delete(json.loads(request.body)["traceIds"])
            case "DELETE", path if path.startswith(f"{TRACES}/"):
                return 200, self._delete([path.removeprefix(f"{TRACES}/")])
        raise Refusal(404, "Not found")

    def _ingest(self, request: Request) -> Json:
        if self.plan_spent:
            raise Refusal(403, "Ingestion suspended: Usage threshold exceeded. Please upgrade your plan.")
        rows = decode(request.body, request.headers.get("content-type", ""))
        delay = self.delay if request.headers.get("x-langfuse-ingestion-version") == "4" else 900
        for row in rows:
            self._readable.setdefault(row["id"], time.monotonic() + delay)
        self.observations += [dict(row) for row in rows for _ in range(1 + self.duplicates)]
        return {}

    def _page(self, query: dict[str, str]) -> Json:
        if unknown := query.keys() - FILTERS - {"fields", "limit", "cursor", "expandMetadata"}:
            raise Refusal(400, f"Not supported: {sorted(unknown)}")
        limit = int(query.get("limit", 50))
        if not 1 <= limit <= 1000:
            raise Refusal(400, "limit must be from 1 to 1000")
        if limit > self.most_rows:
            raise Refusal(422, "The query needs too much memory")
        names = [name for group in ["core", *query.get("fields", "basic").split(",")] for name in FIELDS[group]]
        after, skipped = json.loads(base64.b64decode(query["cursor"])) if "cursor" in query else (None, 0)
        if skipped < self.empty_pages:
            return {"data": [], "meta": {"cursor": _cursor(after, skipped + 1)}}
        rows = [
            row
            for row in self.observations
            if self._readable.get(row["id"], 0) <= time.monotonic()
            and all(row.get(name) == query[name] for name in FILTERS & query.keys())
            and (after is None or _position(row) < after)
        ]
        page = sorted(rows, key=_position, reverse=True)[: min(limit, self.page_size)]
        data = [_select(row, names, query.get("expandMetadata", "").split(",")) for row in page]
        if len(json.dumps(data)) > self.max_bytes:
            raise Refusal(413, "Response too large")
        return {"data": data, "meta": {"cursor": _cursor(_position(page[-1]), 0)} if len(page) < len(rows) else {}}

    def _score(self, body: Json | list[Json]) -> tuple[int, Json]:
        defaults = {"timestamp": datetime.now(UTC).isoformat()}
        batch = body if isinstance(body, list) else [body]
        valid = [defaults | {"id": str(uuid.uuid4())} | score for score in batch if _valid(score)]
        for score in valid:
            self.scores[:] = [*(old for old in self.scores if _identity(old) != _identity(score)), score]
        if errors := [{"message": "Invalid score"}] * (len(batch) - len(valid)):
            return 207 if batch is body else 400, {"accepted": len(valid), "rejected": len(errors), "errors": errors}
        return (202, {"message": "Accepted"}) if batch is body else (200, {"id": valid[0]["id"]})

    def _delete(self, traces: list[str]) -> Json:
        if not 1 <= len(traces) <= 1000:
            raise Refusal(400, "traceIds must hold from 1 to 1000 ids")
        self.deleted += traces
        self.observations[:] = [row for row in self.observations if row["traceId"] not in traces]
        return {"message": "Traces deleted successfully"}


def _position(row: Json) -> list[str]:
    return [row["startTime"], row["traceId"], row["id"]]


def _cursor(after: list[str] | None, skipped: int) -> str:
    return base64.b64encode(json.dumps([after, skipped]).encode()).decode()


def _select(row: Json, names: list[str], expanded: list[str]) -> Json:
    selected = {name: row.get(name) for name in names}
    if metadata := selected.get("metadata"):
        selected["metadata"] = {key: value if key in expanded else _cut(value) for key, value in metadata.items()}
    return selected


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value)
    return text[:200] if len(text) > 200 else value


def _valid(score: Json) -> bool:
    one_subject = bool(score.get("traceId")) != bool(score.get("sessionId"))
    typed = score.get("dataType") != "NUMERIC" or isinstance(score.get("value"), int | float)
    return bool(score.get("name")) and score.get("value") is not None and one_subject and typed


def _identity(score: Json) -> tuple[str, str, str]:
    return score["id"], score["name"], score["timestamp"][:10]


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 256
    langfuse: LangfuseServer

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # clients get killed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _HttpServer

    def serve(self) -> None:
        langfuse, url = self.server.langfuse, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, body)
        langfuse.requests.append(request)
        if langfuse.hang:
            langfuse._closing.wait()
            return
        request.status, reply = langfuse._reply(request)
        payload = json.dumps(reply).encode()
        self.send_response(request.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        if request.status == 429:
            self.send_header("Retry-After", str(langfuse.retry_after))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, format: str, *args: Any) -> None:
        pass
