"""Fetches a page within limits of time, size, redirects and address."""

import socket
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib.metadata import version

import httpx

from magallanes.calls.http import LateError, NoReplyError, Reply, Route, UnacceptableError, send
from magallanes.calls.stop import StopSignal
from magallanes.search.passages import Document
from magallanes.sources.addresses import RefusedError, check, check_for_proxy, host_of
from magallanes.sources.readers import UnreadableError
from magallanes.sources.served import Served, UnavailableError

SECONDS = 60.0
MOST_REDIRECTS = 20

_SILENCE = 20.0  # seconds
_LOOKUP_BEHIND_A_PROXY = 2.0  # seconds; an office's name server may never answer for the outside

Permit = Callable[[httpx.URL], None]  # raises UnreadableError for a URL that may not be asked for


def user_agent(contact: str | None) -> str:
    """The User-Agent header, with a way to reach the operator if one is set."""
    operator = f"({contact}) " if contact else ""
    return f"Magallanes/{version('magallanes')} {operator}httpx/{httpx.__version__}"


def fetch(url: str, named: Collection[str], agent: str, permit: Permit | None = None) -> Document:
    """Read a page. Of private hosts, only the `named` may be reached."""
    return download(url, named, agent, permit).document()


def download(url: str, named: Collection[str], agent: str, permit: Permit | None = None) -> Served:
    """Follow a URL to its end. Every hop is checked, and cookies last from one to the next."""
    deadline, cookies = time.monotonic() + SECONDS, httpx.Cookies()
    try:
        for _ in range(MOST_REDIRECTS + 1):
            is_named = host_of(url) in named
            request = httpx.Request("GET", url, headers={b"User-Agent": agent.encode()}, cookies=cookies)
            if permit:
                permit(request.url)
            served = Served(request.url, _get(request, is_named, deadline))
            headers = [(b"set-cookie", cookie.encode()) for cookie in served.reply.cookies]
            cookies.extract_cookies(httpx.Response(200, headers=headers, request=request))
            following = _next_url(served, has_new_cookie=bool(headers) and "cookie" not in request.headers)
            if not following:
                return served
            url = following
    except RefusedError as error:
        raise UnreadableError(str(error)) from None
    except (httpx.InvalidURL, ValueError):
        raise UnreadableError("its address is malformed") from None
    raise UnreadableError(f"it redirects more than {MOST_REDIRECTS} times")


def get_public(request: httpx.Request) -> Reply:
    """Make one GET request, which may reach only a public address."""
    try:
        return _get(request, is_named=False, deadline=time.monotonic() + SECONDS)
    except RefusedError:
        raise UnreadableError(f"{request.url.host} is a private or local address") from None


def _next_url(served: Served, has_new_cookie: bool) -> str | None:
    """Where a reply leads. A page that reloads itself is read as it is, unless it waits to see its cookie."""
    if (location := served.redirect()) is not None:
        return str(served.url.join(location))
    if (refresh := served.refresh()) is None:
        return None
    target = served.url.join(refresh)
    is_reload = target.copy_with(fragment=None) == served.url.copy_with(fragment=None)
    return str(target) if target.scheme in ("http", "https") and (has_new_cookie or not is_reload) else None


def _send(request: httpx.Request, deadline: float, route: Route) -> Reply:
    try:
        return send(request, deadline - time.monotonic(), route, _SILENCE)
    except UnacceptableError as error:
        raise UnreadableError(str(error)) from None
    except LateError:
        raise UnavailableError(f"it took over {SECONDS:g} seconds") from None
    except NoReplyError as error:
        raise UnavailableError(str(error)) from None


def _resolve(url: httpx.URL) -> list[str]:
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise UnavailableError(f"the host {url.host} was not found") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _get(request: httpx.Request, is_named: bool, deadline: float) -> Reply:
    """Ask the proxy if there is one, or else the very addresses that were checked, in turn until one answers."""
    url, headers = request.url, request.headers
    host, route = url.raw_host.decode(), Route.to(url)
    if route.proxy:
        if not is_named:
            check_for_proxy(host, lambda: _resolve_if_possible(url))
        return _send(request, deadline, route)
    addresses = _resolve(url)
    if not is_named:
        check(host, addresses)
    requests = [
        httpx.Request("GET", url.copy_with(host=address), headers=headers, extensions={"sni_hostname": host})
        for address in addresses
    ]
    for pinned in requests[:-1]:
        with suppress(UnavailableError):
            return _send(pinned, deadline, route)
    return _send(requests[-1], deadline, route)


def _resolve_if_possible(url: httpx.URL) -> list[str]:
    try:
        return StopSignal().wait_for(lambda: _resolve(url), _LOOKUP_BEHIND_A_PROXY)
    except (UnavailableError, TimeoutError):
        return []
