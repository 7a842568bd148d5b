"""HTTP within limits of time, size, redirects and address."""

import socket
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import PurePosixPath
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from magallanes.decoding import encoding_named
from magallanes.search.passages import Document
from magallanes.sources.addresses import RefusedError, check, host_of
from magallanes.sources.readers import FORMATS, UnreadableError, format_of, read

SECONDS = 60.0
MOST_BYTES = 50_000_000
MOST_REDIRECTS = 5

_SILENCE = 20.0  # seconds
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip"}
_tls = cache(httpx.create_ssl_context)


class UnavailableError(UnreadableError):
    """A page cannot be had now, but may be later."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes
    charset: str | None

    @property
    def is_transient_failure(self) -> bool:
        return self.status >= 500 or self.status in (408, 429)


def user_agent(contact: str | None) -> str:
    """The User-Agent header, with a way to reach the operator if one is set."""
    operator = f"({contact}) " if contact else ""
    return f"Magallanes/{version('magallanes')} {operator}httpx/{httpx.__version__}"


def fetch(url: str, named: Collection[str], agent: str) -> Document:
    """Read a page. Every hop is checked, and the connection goes to the very address that was checked."""
    deadline = time.monotonic() + SECONDS
    try:
        for _ in range(MOST_REDIRECTS + 1):
            host, target = host_of(url), httpx.URL(url)
            addresses = _resolve(target)
            check(host, addresses, named)
            reply = _get(target, addresses, agent, deadline)
            if not (httpx.codes.is_redirect(reply.status) and "location" in reply.headers):
                return _document(target, reply)
            url = str(target.join(reply.headers["location"]))
    except RefusedError as error:
        raise UnreadableError(str(error)) from None
    except (httpx.InvalidURL, UnicodeError):
        raise UnreadableError("its address is malformed") from None
    raise UnreadableError(f"it redirects more than {MOST_REDIRECTS} times")


def send(request: httpx.Request, deadline: float | None = None, proxy: str | None = None) -> Reply:
    """Make one request, within the limits of time and size. No redirect is followed."""
    deadline = deadline or time.monotonic() + SECONDS
    request.headers.update({name: value for name, value in _HEADERS.items() if name not in request.headers})
    seconds_left = max(deadline - time.monotonic(), 0.01)
    request.extensions["timeout"] = httpx.Timeout(min(_SILENCE, seconds_left)).as_dict()
    try:
        with _cut_off(request, deadline), httpx.HTTPTransport(verify=_tls(), proxy=proxy) as transport:
            response = transport.handle_request(request)
            body = _body(response)
    except httpx.HTTPError as error:
        raise UnavailableError(f"the connection failed ({error or type(error).__name__})") from None
    return Reply(response.status_code, response.headers, body, response.charset_encoding)


def proxy_for(url: httpx.URL) -> str | None:
    """The proxy that the environment names for this URL, if any."""
    proxies = getproxies()
    proxy = None if proxy_bypass(url.host) else proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _body(response: httpx.Response) -> bytes:
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise UnreadableError("it is compressed in a way that was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MOST_BYTES:
            raise UnreadableError(f"it is over {MOST_BYTES / 1e6:g} MB")
    return bytes(body)


@contextmanager
def _cut_off(request: httpx.Request, deadline: float) -> Iterator[None]:
    """Shut the socket at the deadline. A timeout alone never ends a reply that comes drop by drop."""

    def shut(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def watch(event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            connection = stack.enter_context(info["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(deadline - time.monotonic(), shut, [connection])
            timer.daemon = True
            timer.start()
            stack.callback(timer.cancel)

    request.extensions["trace"] = watch
    with ExitStack() as stack:
        try:
            yield
        finally:
            if time.monotonic() >= deadline:
                raise UnavailableError(f"it took over {SECONDS:g} seconds") from None


def _resolve(url: httpx.URL) -> list[str]:
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise UnavailableError(f"the host {url.host} was not found") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _get(url: httpx.URL, addresses: list[str], agent: str, deadline: float) -> Reply:
    """Ask each of a host's addresses in turn until one answers, or ask the proxy if there is one."""
    headers = {"Host": url.netloc.decode(), "User-Agent": agent}
    if proxy := proxy_for(url):
        return send(httpx.Request("GET", url, headers=headers), deadline, proxy)
    tls_name = {"sni_hostname": url.raw_host.decode()}
    requests = [
        httpx.Request("GET", url.copy_with(host=address), headers=headers, extensions=tls_name) for address in addresses
    ]
    for request in requests[:-1]:
        with suppress(UnavailableError):
            return send(request, deadline)
    return send(requests[-1], deadline)


def _document(url: httpx.URL, reply: Reply) -> Document:
    if reply.status != 200:
        error = UnavailableError if reply.is_transient_failure else UnreadableError
        raise error(f"its server answered {reply.status}")
    path = PurePosixPath(url.path)
    encoding = encoding_named(reply.charset) if reply.charset else None
    return read(f"{path.stem or url.host}{_suffix(path, reply)}", reply.body, encoding)


def _suffix(path: PurePosixPath, reply: Reply) -> str:
    """The suffix of a reply's format, told by its first bytes, its media type or its address, in that order."""
    if reply.body.startswith(b"%PDF-"):
        return ".pdf"
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    for file_format in FORMATS:
        if media_type in file_format.media_types:
            return file_format.suffixes[0]
    if format_of(path.name):
        return path.suffix
    if media_type not in ("", "text/plain"):
        raise UnreadableError(f"its type, {media_type[:60]}, is not supported")
    return ".txt" if media_type else ".html"
