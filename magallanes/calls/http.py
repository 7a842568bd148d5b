"""One HTTP request, within limits of time and size, by the way that the environment sets."""

import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import socksio

from magallanes.network.certificates import UNTRUSTED, tls_context
from magallanes.network.proxies import Proxy, proxy_for
from magallanes.text import clip_message

MOST_BYTES = 50_000_000

_CONNECTING = 20.0  # seconds to connect, and as many again for the handshakes of a proxy and of TLS
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip"}
_LOGIN_REFUSED = ("401", "407", "Invalid username", "Requested ")  # how the errors of httpx begin
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)  # OpenSSL's codes
_UNUSED_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # without one, httpx loads its certificates for plain HTTP too
# A model may think in silence for longer than a router remembers an idle connection.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 30)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
    if hasattr(socket, name)
]


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)  # by name in lower case
    charset: str | None = None
    cookies: tuple[str, ...] = ()  # each Set-Cookie header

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


@dataclass(frozen=True)
class Route:
    """The way to a URL."""

    proxy: Proxy | None
    tls: ssl.SSLContext

    @staticmethod
    def to(url: httpx.URL) -> "Route":
        """Raises AccessError if a variable that this URL depends on is wrong."""
        proxy = proxy_for(f"{url.scheme}://{url.netloc.decode()}")
        needs_tls = url.scheme == "https" or (proxy and proxy.url.startswith("https"))
        return Route(proxy, tls_context() if needs_tls else _UNUSED_TLS)

    def transport(self) -> httpx.HTTPTransport:
        url = self.proxy.url if self.proxy else ""
        proxy = httpx.Proxy(url, ssl_context=self.tls if url.startswith("https") else None) if url else None
        return httpx.HTTPTransport(verify=self.tls, proxy=proxy)


def send(request: httpx.Request, seconds: float, route: Route, silence: float | None = None) -> Reply:
    """Make one request that takes at most `seconds`, with pauses of at most `silence`. No redirect is followed."""
    request.headers.update({name: value for name, value in _HEADERS.items() if name not in request.headers})
    seconds = max(seconds, 0.01)
    watch = _Watch(time.monotonic() + seconds)
    request.extensions["timeout"] = httpx.Timeout(silence, connect=min(_CONNECTING, seconds)).as_dict()
    request.extensions["trace"] = watch.see
    try:
        with watch, route.transport() as transport:
            response = transport.handle_request(request)
            if route.proxy and response.status_code == 407:
                raise httpx.ProxyError("407")
            body = _body(response)
        if watch.has_cut:  # a body of no stated length seems whole
            raise httpx.ReadTimeout("")
    except httpx.LocalProtocolError:  # its message would repeat the header
        raise NoReplyError("a header holds a character that cannot be sent", was_sent=False) from None
    except (httpx.HTTPError, socksio.SOCKSError) as error:
        if watch.has_cut and watch.has_sent:
            raise LateError("it did not answer in time") from None
        was_sent = watch.has_sent and not isinstance(error, httpx.ProxyError)
        raise NoReplyError(_cause(error, route.proxy, watch), was_sent) from None
    cookies = tuple(response.headers.get_list("set-cookie"))
    return Reply(response.status_code, body, dict(response.headers), response.charset_encoding, cookies)


def send_to_service(request: httpx.Request, seconds: float) -> Reply:
    """Make a request at an address that the person set. It may be moved once, within its host, as to add a slash."""

    def send_to(url: httpx.URL) -> Reply:
        headers = [(name, value) for name, value in request.headers.raw if name.lower() != b"host"]
        return send(
            httpx.Request(request.method, url, headers=headers, content=request.content), seconds, Route.to(url)
        )

    reply = send_to(request.url)
    if reply.status in (307, 308):
        moved = request.url.join(reply.headers.get("location", ""))
        if moved.host == request.url.host and moved.scheme in ("https", request.url.scheme):
            return send_to(moved)
    return reply


class Transport(httpx.BaseTransport):
    """Has another library's httpx client make its requests with `send`."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        silence = request.extensions.get("timeout", {}).get("read")
        request.headers["Accept-Encoding"] = _HEADERS["Accept-Encoding"]
        try:
            reply = send(request, float("inf"), Route.to(request.url), silence)
        except NoReplyError as error:
            raise httpx.TransportError(str(error)) from None
        headers = {name: value for name, value in reply.headers.items() if name != "content-encoding"}
        return httpx.Response(reply.status, headers=headers, content=reply.body)


def _body(response: httpx.Response) -> bytes:
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise UnacceptableError("it is compressed in a way that was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MOST_BYTES:
            raise UnacceptableError(f"it is over {MOST_BYTES / 1e6:g} MB")
    return bytes(body)


class _Watch(ExitStack):
    """Follows a request, and shuts its socket when the time is up.

    A timeout alone ends neither a reply that comes drop by drop, nor the handshake with a SOCKS proxy.
    """

    def __init__(self, deadline: float) -> None:
        super().__init__()
        self._deadline = self._due = deadline
        self.has_connected = self.has_sent = self.has_cut = False

    def see(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            self.has_connected = True
            self._socket = self.enter_context(info["return_value"].get_extra_info("socket").dup())
            with suppress(OSError):
                for option in _KEEP_ALIVE:
                    self._socket.setsockopt(*option)
            self._due = min(self._deadline, time.monotonic() + _CONNECTING)
            is_over = threading.Event()
            self.callback(is_over.set)
            threading.Thread(target=self._cut_when_due, args=[is_over], daemon=True).start()
        elif event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
            self.has_sent, self._due = True, self._deadline

    def _cut_when_due(self, is_over: threading.Event) -> None:
        while (left := self._due - time.monotonic()) > 0:
            if is_over.wait(min(left, threading.TIMEOUT_MAX)):
                return
        self.has_cut = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def _cause(error: Exception, proxy: Proxy | None, watch: _Watch) -> str:
    """Why a request failed, and which variable to look at."""
    detail = "timed out" if watch.has_cut else clip_message(str(error), 160) or type(error).__name__
    if refusal := _certificate_error(error):
        is_unknown = refusal.verify_code in _UNKNOWN_AUTHORITY
        return UNTRUSTED if is_unknown else f"its certificate is not valid ({refusal.verify_message.rstrip('.')})"
    if not proxy:
        return f"the connection failed ({detail})"
    if not watch.has_connected:
        return f"{proxy} cannot be reached ({detail})"
    if isinstance(error, httpx.ProxyError) and detail.startswith(_LOGIN_REFUSED):
        return f"{proxy} refused the login; give the right USER:PASSWORD@ before its host"
    if watch.has_sent:
        return f"the connection through {proxy} failed ({detail})"
    return f"{proxy} made no connection ({detail}); check its kind and address, or list the host in NO_PROXY"


def _certificate_error(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    if error is None or isinstance(error, ssl.SSLCertVerificationError):
        return error
    return _certificate_error(error.__cause__ or error.__context__)
