"""What the adapters share: one request at a time, at the service's pace, and failures sorted by who must act."""

import html
import re
import threading
from abc import ABC, abstractmethod
from typing import Any

import httpx
from pydantic import SecretStr

from magallanes.calls.http import NoReplyError, Reply
from magallanes.calls.paid import Sender, current_sender
from magallanes.errors import AccessError, InputError, MagallanesError, ToolError, TransientError
from magallanes.masking import Masker
from magallanes.search.passages import Document
from magallanes.settings import Settings, variable
from magallanes.sources.fetch import SECONDS, user_agent
from magallanes.sources.selection import is_paid
from magallanes.sources.services.pace import turn
from magallanes.sources.source import Page
from magallanes.text import clip_message, digest

RESULTS = 10

_MOST_MOVES = 3


class SearchService(ABC):
    """A search service's adapter. A subclass writes `search`, and makes its calls through `request`."""

    pause = 0.0  # seconds between requests
    address_setting = ""  # the field of Settings that holds its address, unless its name does
    key_setting = ""  # the field that holds its key, if it takes one
    needs_key = True  # if it takes one
    advice = "Check its address."  # when it refuses

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.option, self.settings = name, name.partition(":")[2], settings
        address: str = getattr(settings, self.address_setting) if self.address_setting else self.option
        self.address = address.rstrip("/")
        self._lock = threading.Lock()
        if self.key_setting:
            key: SecretStr | None = getattr(settings, self.key_setting)
            self.key = key.get_secret_value().strip() if key else ""
            if self.needs_key and not re.fullmatch(r"[!-~]+", self.key):
                raise InputError(f"The source {name} needs a key. Set {variable(self.key_setting)}.")
            if self.key:
                self.advice = f"Check {variable(self.key_setting)} and its quota."

    @property
    def caveat(self) -> str:
        """What `doctor` adds when the service works."""
        return ""

    @abstractmethod
    def search(self, query: str) -> list[Page]:
        """Return the best pages first."""

    def serves(self, url: str) -> bool:
        """Whether the page is the service's own, and `read` is a better way to it than a fetch."""
        return False

    def read(self, url: str) -> Document:
        """The document at an address that the service `serves`."""
        raise NotImplementedError

    def get(self, url: str, params: dict[str, str] | None = None) -> bytes | None:
        """Ask for one thing that costs nothing, also if it has moved within the site. Returns None if there is none."""
        request = self._request("GET", url, params=params)
        for _ in range(_MOST_MOVES):
            reply = self._send_in_turn(Sender(), request)
            moved = request.url.join(reply.headers.get("location", ""))
            is_same_site = (moved.scheme, moved.netloc) == (request.url.scheme, request.url.netloc)
            if reply.status not in (301, 302) or not is_same_site:
                break
            request = self._request("GET", str(moved), params=params)
        if reply.status not in (200, 404, 410):
            raise self.failure(reply)
        return reply.body if reply.status == 200 else None

    def request(self, method: str, url: str, headers: dict[str, str] | None = None, **content: Any) -> bytes:
        """Make a request and return the body of its reply. `content` goes to `httpx.Request`."""
        request = self._request(method, url, headers, **content)
        sender = current_sender() if is_paid(self.name) else Sender()
        part = digest(str(request.url), request.content.hex())
        reply = sender.collect(part) or self._send_in_turn(sender, request, part)
        if reply.status != 200:
            raise self.failure(reply)
        return reply.body

    def failure(self, reply: Reply) -> MagallanesError:
        """The error for a reply that is not a success, chosen by who must act."""
        if reply.is_transient_failure:
            return TransientError(self.said(reply), self.retry_after(reply))
        if reply.status in (400, 414):
            return ToolError(f"{self.said(reply)} Try a simpler query.")
        return AccessError(f"{self.said(reply)} {self.advice}")

    def retry_after(self, reply: Reply) -> str:
        """How long a reply asks to wait, in the form of a Retry-After header."""
        return str(reply.headers.get("retry-after", ""))

    def said(self, reply: Reply) -> str:
        """A sentence with a reply's status and the start of its body, where some services repeat the key."""
        body = Masker(self.settings.secrets)(plain(reply.body[:2000].decode(errors="replace")))
        detail = clip_message(body, 160)
        return f"{self.name} answered {reply.status}" + (f" ({detail})." if detail else ".")

    def _request(self, method: str, url: str, headers: dict[str, str] | None = None, **content: Any) -> httpx.Request:
        try:
            agent = {b"User-Agent": user_agent(self.settings.contact).encode()}
            request = httpx.Request(method, url, headers=agent, **content)
        except httpx.InvalidURL:
            raise AccessError(f"The address of {self.name} is malformed. Mend it.") from None
        request.headers.update(headers or {})
        return request

    def _send_in_turn(self, sender: Sender, request: httpx.Request, part: str = "") -> Reply:
        paced = f"{type(self).__name__} {self.address}"
        with turn(paced, self.pause, current_sender().sleep) if self.pause else self._lock:
            try:
                return sender.send(request, SECONDS, part)
            except NoReplyError as error:
                raise TransientError(f"Cannot reach {self.name}: {error}.") from None


def plain(markup: str | None) -> str:
    """A snippet without its HTML tags and entities."""
    return html.unescape(re.sub(r"</?[a-zA-Z!][^<>]*>", "", markup or ""))
