"""One HTTP request, within limits of time and size."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

MOST_BYTES = 50_000_000

_CONNECTING = 20.0  # seconds
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip"}
_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)
# A model may think in silence for longer than a router remembers an idle connection.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 30)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
    if hasattr(socket, name)
]
_tls = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)  # by name in lower case
    charset: str | None = None

    @property
    def is_transient_failure(self) -> bool:
        return self.status >= 500 or self.status in (408, 429)


class NoReplyError(Exception):
    """A request got no whole reply. If it `was_sent`, the server may have done the work all the same."""

    def __init__(self, cause: str, was_sent: bool = True) -> None:
        super().__init__(cause)
        self.was_sent = was_sent


class LateError(NoReplyError):
    """The time was up."""


class UnacceptableError(NoReplyError):
    """The reply is too large, or compressed in an unknown way, and would be so again."""


def send(request: httpx.Request, seconds: float, proxy: str | None, silence: float | None = None) -> Reply:
    """Make one request that takes at most `seconds`, with pauses of at most `silence`. No redirect is followed."""
    request.headers.update({name: value for name, value in _HEADERS.items() if name not in request.headers})
    seconds = max(seconds, 0.01)
    request.extensions["timeout"] = httpx.Timeout(silence, connect=min(_CONNECTING, seconds)).as_dict()
    transport = httpx.HTTPTransport(verify=_tls(), proxy=proxy, socket_options=_KEEP_ALIVE)
    try:
        with _cut_off(request, time.monotonic() + seconds), transport:
            response = transport.handle_request(request)
            body = _body(response)
    except httpx.LocalProtocolError:  # its message would repeat the header
        raise NoReplyError("a header holds a character that cannot be sent", was_sent=False) from None
    except httpx.HTTPError as error:
        cause = f"the connection failed ({str(error) or type(error).__name__})"
        raise NoReplyError(cause, was_sent=not isinstance(error, _UNSENT)) from None
    return Reply(response.status_code, body, dict(response.headers), response.charset_encoding)


def send_to_service(request: httpx.Request, seconds: float) -> Reply:
    """Make a request at an address that the person set. It may be moved once, within its host, as to add a slash."""

    def send_to(url: httpx.URL) -> Reply:
        headers = [(name, value) for name, value in request.headers.raw if name.lower() != b"host"]
        return send(
            httpx.Request(request.method, url, headers=headers, content=request.content), seconds, proxy_for(url)
        )

    reply = send_to(request.url)
    if reply.status in (307, 308):
        moved = request.url.join(reply.headers.get("location", ""))
        if moved.host == request.url.host and moved.scheme in ("https", request.url.scheme):
            return send_to(moved)
    return reply


def proxy_for(url: httpx.URL) -> str | None:
    """The proxy that the environment names for this URL, if any."""
    proxies = getproxies()
    proxy = None if proxy_bypass(url.host) else proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _body(response: httpx.Response) -> bytes:
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise UnacceptableError("it is compressed in a way that was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MOST_BYTES:
            raise UnacceptableError(f"it is over {MOST_BYTES / 1e6:g} MB")
    return bytes(body)


@contextmanager
def _cut_off(request: httpx.Request, deadline: float) -> Iterator[None]:
    """Shut the socket at the deadline. A timeout alone never ends a reply that comes drop by drop."""
    was_cut = threading.Event()

    def shut(connection: socket.socket) -> None:
        was_cut.set()
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def watch(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            connection = stack.enter_context(info["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), shut, [connection])
            timer.daemon = True
            timer.start()
            stack.callback(timer.cancel)

    request.extensions["trace"] = watch
    with ExitStack() as stack:
        try:
            yield
        finally:
            if was_cut.is_set():
                raise LateError("it did not answer in time") from None
