"""A strict stand-in for OpenAI's chat completions and Responses API, on loopback.

A lenient fake lets through conversations that the real service refuses. This one refuses them too,
with the same statuses and error bodies, and leaves the replies to a `brain`:

    with ModelServer(lambda body: {"content": "Hello"}) as server:
        OpenAI(base_url=server.url, api_key="any").chat.completions.create(model="m", messages=[...])

Whichever API is called, a brain gets a chat request. It gives an assistant message, which may hold a `finish_reason`
and a `usage`, or else a `Fault`, a `Raw` answer, or `HANG`.
"""

import json
import re
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Set
from contextlib import suppress
from enum import Enum
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Final, Self
from urllib.parse import urlsplit

from labs.stand_ins.model_replies import completion
from labs.stand_ins.model_requests import Request
from labs.stand_ins.model_rules import Fault, Json, Raw, chat_faults, first_objection, overflow, reply_cap
from labs.stand_ins.responses_output import finished, started
from labs.stand_ins.responses_rules import responses_faults
from labs.stand_ins.responses_store import ResponseStore


class Hang(Enum):
    HANG = "never answer"


HANG: Final = Hang.HANG
Answer = Json | Fault | Raw
Brain = Callable[[Json], Answer | Hang]

_ID_SHARE = 1 / 20  # of the latency, after which a background request gets its id
_CREATE = re.compile(r"/v1/(chat/completions|responses)")
_STORED = re.compile(r"/v1/responses/(?P<id>[^/]+)(?P<action>/cancel)?")


class ModelServer:
    """Serves `brain` inside a `with` block. Its attributes may be changed while it runs.

    Three of them let it play another provider. `screen` sees each request before OpenAI's rules do, and may refuse it.
    `extra_parameters` are accepted beside OpenAI's. Without `keeps_responses`, every response is made in the
    foreground and none is stored, whatever was asked.
    """

    def __init__(
        self, brain: Brain, latency: float = 0.0, context_tokens: int = 128_000, api_key: str | None = None
    ) -> None:
        self.brain = brain
        self.latency = latency
        self.context_tokens = context_tokens
        self.api_key = api_key
        self.screen: Callable[[Request], Fault | Raw | None] = lambda request: None
        self.extra_parameters: Set[str] = frozenset()
        self.keeps_responses = True
        self.requests: list[Request] = []  # those for a reply, so no poll, cancel or delete
        self._store = ResponseStore()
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

    @property
    def stored(self) -> dict[str, Json]:
        """The responses that are kept, by id. Remove one to let it expire."""
        return self._store.responses

    def _key_fault(self, authorization: str | None) -> Fault | None:
        if self.api_key and authorization != f"Bearer {self.api_key}":
            return Fault(401, "Incorrect API key provided.", "invalid_api_key")
        return None

    def _refusal(self, request: Request) -> Fault | Raw | None:
        if request.is_chat:
            faults = chat_faults(request.sent, self.extra_parameters)
        else:
            faults = responses_faults(request.sent, self.extra_parameters, self._store.has_item)
        return (
            self._key_fault(request.headers["Authorization"])
            or self.screen(request)
            or first_objection(faults)
            or overflow(request.prompt_tokens, reply_cap(request.body), self.context_tokens)
        )

    def _is_background(self, request: Request) -> bool:
        return self.keeps_responses and not request.is_chat and bool(request.sent.get("background"))

    def _think(self, request: Request) -> Answer | Hang:
        """The brain's answer after the latency, with a message made into a chat completion."""
        try:
            reply = self.brain(request.body)
        except Exception as error:
            traceback.print_exc()
            return Fault(500, f"The brain raised {error!r}.")
        if isinstance(reply, dict):
            reply = completion(request, reply)
            request.billed = reply["usage"]["total_tokens"]
        return HANG if self._closing.wait(None if reply is HANG else self.latency) else reply

    def _in_foreground(self, request: Request) -> Answer | Hang:
        reply = self._think(request)
        if request.is_chat or not isinstance(reply, dict):
            return reply
        response = finished(started(request), reply, request.key, is_encrypted=True)
        if self.keeps_responses and response["store"]:
            self.stored[response["id"]] = response
        return response

    def _in_background(self, request: Request) -> Json | Hang:
        def work() -> None:
            reply = self._think(request)
            if reply is not HANG:
                self._store.finish(response["id"], reply)

        response = started(request)
        self._store.begin(response, request)
        threading.Thread(target=work, daemon=True).start()
        return HANG if self._closing.wait(self.latency * _ID_SHARE) else response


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
        elif self.command != "POST" or not _CREATE.fullmatch(urlsplit(self.path).path):
            self._serve_stored()
        elif (sent := _parse(payload)) is None:
            self._send(Fault(400, "We could not parse the JSON body of your request."))
        else:
            self._create(Request.of(sent, self.path, self.headers, received))

    do_GET = do_DELETE = do_POST

    def _create(self, request: Request) -> None:
        model = self.server.model
        model.requests.append(request)
        if refusal := model._refusal(request):
            self._answer(refusal, request)
        elif model._is_background(request):
            self._answer(model._in_background(request))
        else:
            self._answer(model._in_foreground(request), request)

    def _serve_stored(self) -> None:
        model, url = self.server.model, urlsplit(self.path)
        route = _STORED.fullmatch(url.path)
        if not route or bool(route["action"]) != (self.command == "POST"):
            self._send(Fault(404, f"Invalid URL ({self.command} {url.path})"))
        elif fault := model._key_fault(self.headers["Authorization"]):
            self._send(fault)
        elif self.command == "POST":
            self._send(model._store.cancel(route["id"]))
        elif self.command == "DELETE":
            self._send(model._store.delete(route["id"]))
        else:
            self._answer(*model._store.retrieve(route["id"], url.query))

    def _answer(self, reply: Answer | Hang, request: Request | None = None, status: int | None = None) -> None:
        """Send a reply. If it is the outcome of a `request`, note that there, unless it was delivered before."""
        # Writing to a dead client succeeds the first time, which would count as an answer.
        if reply is HANG or self._client_is_gone():
            self.close_connection = True
        elif request is None or request.answered:
            self._send(reply)
        else:
            request.status = status or (200 if isinstance(reply, dict) else reply.status)
            sending = time.time()
            self._send(reply)
            request.answered = sending

    def _client_is_gone(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False

    def _send(self, reply: Answer) -> None:
        answer = Raw(200, reply) if isinstance(reply, dict) else reply
        payload = _encoded(answer.body())
        self.send_response(answer.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        if answer.retry_after is not None:
            self.send_header("Retry-After", f"{answer.retry_after:g}")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _encoded(body: object) -> bytes:
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def _parse(payload: bytes) -> Json | None:
    try:
        body = json.loads(payload)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
