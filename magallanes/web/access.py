"""Who is answered: the token, the Host and Origin checks, and the limits on size and rate."""

import hmac
import ipaddress
import math
import secrets
import socket
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from magallanes.errors import MagallanesError
from magallanes.settings import Settings
from magallanes.text import to_json
from magallanes.web.problems import Refusal, respond

LARGEST_BODY = 1_000_000  # bytes
REQUESTS_A_MINUTE, CHANGES_A_MINUTE = 1200, 120

_COOKIE_DAYS = 30
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with none at all, a browser sends its forms with the Origin `null`
    "X-Content-Type-Options": "nosniff",
}


def token_for(settings: Settings, root: Path) -> str:
    """The token of one owner's server on one root. It outlasts a restart, so that an open page catches up."""
    file = settings.home / ".serve-secret"
    try:
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=file.parent, prefix=".") as draft, suppress(FileExistsError):
                Path(draft.name).write_text(secrets.token_hex(32))  # only its owner can read a temporary file
                file.hardlink_to(draft.name)
        secret = file.read_bytes()
    except OSError as error:
        raise MagallanesError(f"Cannot use {file}: {error.strerror}. Set MAGALLANES_HOME to another folder.") from None
    scope = to_json([settings.tenant, settings.user, root.as_uri()])
    return hmac.new(secret, scope.encode(errors="replace"), "sha256").hexdigest()[:40]


class _Rate:
    """Counts the requests of the last minute."""

    def __init__(self, most: int, noun: str) -> None:
        self._most, self._noun, self._times = most, noun, deque[float](maxlen=most)

    def count(self) -> None:
        now = time.monotonic()
        if len(self._times) == self._most and self._times[0] > now - 60:
            wait = math.ceil(self._times[0] + 60 - now)
            message = f"The limit is {self._most:,} {self._noun} a minute. Try again in {wait} s."
            raise Refusal(429, "too_many_requests", message, {"Retry-After": str(wait)})
        self._times.append(now)


class Guard:
    """Middleware that every request passes before anything reads its body or the database."""

    def __init__(self, app: ASGIApp, token: str, host: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"magallanes-{port}"  # a browser shares a host's cookies among its ports
        self._names = {"localhost", host.lower()}
        self._is_on_every_address = host in ("0.0.0.0", "::")
        if self._is_on_every_address:
            self._names.add(socket.gethostname().lower())
        self._requests, self._changes = _Rate(REQUESTS_A_MINUTE, "requests"), _Rate(CHANGES_A_MINUTE, "changes")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, received = Request(scope), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)  # a body in chunks announces no length
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(request, MutableHeaders(scope=message))
            await send(message)

        try:
            self._admit(request)
        except Refusal as refusal:
            await respond(request, refusal)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)

    def _admit(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            raise Refusal(403, "bad_host", "This server does not go by that name. Use the address that it printed.")
        if _is_from_elsewhere(request, host):
            raise Refusal(
                403, "bad_origin", "Another site sent this request. Open the address that the server printed."
            )
        if request.scope["path"].startswith("/static/"):  # the page that asks for the token has a style too
            return
        if not self._is_token(self._token_in(request)):
            message = "This needs the token. Open the address that `magallanes serve` printed, or send its token as "
            raise Refusal(401, "bad_token", message + "`Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
        self._requests.count()  # after the token, so that a stranger cannot use up the owner's share
        if request.method == "POST":
            self._changes.count()
        _check_size(int(request.headers.get("content-length", 0)))

    def _is_ours(self, host: str) -> bool:
        """Whether a Host header names this server. Any port will do, since a tunnel may change it."""
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        try:
            address = ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            return name in self._names
        return address.is_loopback or self._is_on_every_address or str(address) in self._names

    def _token_in(self, request: Request) -> str:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return bearer.strip()
        return request.query_params.get("token", request.cookies.get(self._cookie, ""))

    def _is_token(self, given: str) -> bool:
        return given.isascii() and hmac.compare_digest(given, self._token)

    def _add_headers(self, request: Request, headers: MutableHeaders) -> None:
        headers.update(_HEADERS)
        headers.setdefault("Cache-Control", "no-cache" if "etag" in headers else "no-store")
        if self._is_token(request.query_params.get("token", "")):
            terms = f"Max-Age={_COOKIE_DAYS * 86_400}; Path=/; HttpOnly; SameSite=Lax"
            headers.append("Set-Cookie", f"{self._cookie}={self._token}; {terms}")


def _check_size(size: int) -> None:
    if size > LARGEST_BODY:
        raise Refusal(413, "too_large", f"A request is up to {LARGEST_BODY:,} bytes. Give long texts as sources.")


def _is_from_elsewhere(request: Request, host: str) -> bool:
    """Whether another site's page made the request. Only following a link from there is allowed."""
    origin = request.headers.get("origin")
    if origin is not None:
        return origin.lower() not in (f"http://{host}", f"https://{host}")
    is_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
