"""A strict stand-in for OpenAI's chat completions, on loopback.

A lenient fake lets through conversations that the real service refuses. This one refuses them too,
with the same statuses and error bodies, and leaves the replies to a `brain`:

    with ModelServer(lambda body: {"content": "Hello"}) as server:
        OpenAI(base_url=server.url, api_key="any").chat.completions.create(model="m", messages=[...])
"""

import hashlib
import json
import math
import socket
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Final, Self

from labs.stand_ins.model_rules import Fault, Json, objections


class Hang(Enum):
    HANG = "never answer"


HANG: Final = Hang.HANG
Brain = Callable[[Json], Json | Fault | Hang]


@dataclass
class Request:
    """One request. `status` is set just before its reply is written and `answered` just after."""

    body: Json
    key: str
    prompt_tokens: int
    received: float
    answered: float | None = None
    status: int | None = None


class ModelServer:
    """Serves `brain` inside a `with` block. Its attributes may be changed while it runs."""

    def __init__(
        self, brain: Brain, latency: float = 0.0, context_tokens: int = 128_000, api_key: str | None = None
    ) -> None:
        self.brain = brain
        self.latency = latency
        self.context_tokens = context_tokens
        self.api_key = api_key
        self.requests: list[Request] = []
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        self._closing.clear()
        self._http = _HttpServer(self)
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._http.close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._http.server_port}/v1"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a client in another process at this server."""
        return {"OPENAI_BASE_URL": self.url} | ({"OPENAI_API_KEY": self.api_key} if self.api_key else {})

    def _record(self, body: Json, received: float) -> Request:
        prompt = [body.get("messages"), body.get("tools")]
        key = hashlib.sha256(json.dumps(prompt, sort_keys=True).encode()).hexdigest()
        request = Request(body, key, _tokens(prompt), received)
        self.requests.append(request)
        return request

    def _reply(self, request: Request, authorization: str | None) -> Json | Fault | Hang:
        if self.api_key and authorization != f"Bearer {self.api_key}":
            return Fault(401, "Incorrect API key provided.", "invalid_api_key")
        if fault := next(objections(request.body, request.prompt_tokens, self.context_tokens), None):
            return fault
        try:
            reply = self.brain(request.body)
        except Exception as error:
            traceback.print_exc()
            return Fault(500, f"The brain raised {error!r}.")
        if self._closing.wait(None if reply is HANG else self.latency):
            return HANG
        return reply if isinstance(reply, Fault | Hang) else _completion(request, reply)


def serve(brain: Brain) -> None:
    """Print the base URL of a new server as the first line of stdout, and serve until Ctrl-C."""
    with ModelServer(brain, context_tokens=sys.maxsize) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        threading.Event().wait()


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 256  # with the default of 5, parallel clients stall for a second on connect

    def __init__(self, model: ModelServer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.connections: set[socket.socket] = set()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # killed clients are routine here
            super().handle_error(request, client_address)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():  # kept-alive ones would outlive the listener
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _HttpServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        payload = self.rfile.read(length)
        received = time.time()  # parsing a long prompt is the server's time, not the client's
        if len(payload) < length:
            self.close_connection = True
        elif self.path != "/v1/chat/completions":
            self._send(Fault(404, f"Invalid URL (POST {self.path})"))
        elif (body := _parse(payload)) is None:
            self._send(Fault(400, "We could not parse the JSON body of your request."))
        else:
            self._answer(self.server.model._record(body, received))

    def _answer(self, request: Request) -> None:
        reply = self.server.model._reply(request, self.headers.get("Authorization"))
        # Writing to a dead client succeeds the first time, which would count as an answer.
        if reply is HANG or self._client_is_gone():
            self.close_connection = True
            return
        request.status = reply.status if isinstance(reply, Fault) else 200
        sending = time.time()
        self._send(reply)
        request.answered = sending

    def _client_is_gone(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False

    def _send(self, reply: Json | Fault) -> None:
        status, body = (reply.status, reply.body()) if isinstance(reply, Fault) else (200, reply)
        payload = _encoded(body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        if isinstance(reply, Fault) and reply.retry_after is not None:
            self.send_header("Retry-After", f"{reply.retry_after:g}")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _encoded(body: Json) -> bytes:
    return json.dumps(body).encode()


def _parse(payload: bytes) -> Json | None:
    try:
        body = json.loads(payload)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def _tokens(value: object) -> int:
    return math.ceil(len(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) / 4)


def _completion(request: Request, reply: Json) -> Json:
    message: Json = {"role": "assistant", "content": None, **reply}
    finish_reason = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
    completion_tokens = _tokens(message)
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(request.received),
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": None}],
        "usage": {
            "prompt_tokens": request.prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": request.prompt_tokens + completion_tokens,
        },
    }
