"""What the adapters share: one request at a time, at the service's pace, and failures sorted by who must act."""

import html
import re
import threading
import time
from abc import ABC, abstractmethod
from typing import Any

import httpx
from pydantic import SecretStr

from magallanes.calls.http import NoReplyError, Reply
from magallanes.calls.paid import Sender, current_sender
from magallanes.errors import AccessError, InputError, MagallanesError, ToolError, TransientError
from magallanes.settings import Settings, variable
from magallanes.sources.fetch import SECONDS, user_agent
from magallanes.sources.selection import is_paid
from magallanes.sources.source import Page
from magallanes.text import clip_message, digest

RESULTS = 10


class SearchService(ABC):
    """A search service's adapter. A subclass writes `search`, and makes its calls through `request`."""

    pause = 0.0  # seconds between requests
    key_setting = ""  # the field of Settings that holds its key, if it needs one
    advice = "Check its address."  # when it refuses

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.option, self.settings = name, name.partition(":")[2], settings
        self._lock, self._not_before = threading.Lock(), 0.0
        if self.key_setting:
            key: SecretStr | None = getattr(settings, self.key_setting)
            self.key = key.get_secret_value().strip() if key else ""
            if not re.fullmatch(r"[!-~]+", self.key):
                raise InputError(f"The source {name} needs a key. Set {variable(self.key_setting)}.")
            self.advice = f"Check {variable(self.key_setting)} and its quota."

    @abstractmethod
    def search(self, query: str) -> list[Page]:
        """Return the best pages first."""

    def read(self, url: str) -> str | None:
        """A page's text as Markdown, if the service has a better way to it than a fetch."""
        return None

    def retry_after(self, reply: Reply) -> str:
        """How long a reply asks to wait, in the form of a Retry-After header."""
        return str(reply.headers.get("retry-after", ""))

    def request(self, method: str, url: str, headers: dict[str, str] | None = None, **content: Any) -> bytes:
        """Make a request and return the body of its reply. `content` goes to `httpx.Request`."""
        try:
            agent = {b"User-Agent": user_agent(self.settings.contact).encode()}
            request = httpx.Request(method, url, headers=agent, **content)
        except httpx.InvalidURL:
            raise AccessError(f"The address of {self.name} is malformed. Mend it.") from None
        request.headers.update(headers or {})
        sender = current_sender() if is_paid(self.name) else Sender()
        part = digest(str(request.url), request.content.hex())
        reply = sender.collect(part) or self._send_in_turn(sender, request, part)
        if reply.status != 200:
            raise self._failure(reply)
        return reply.body

    def _send_in_turn(self, sender: Sender, request: httpx.Request, part: str) -> Reply:
        with self._lock:
            time.sleep(max(self._not_before - time.monotonic(), 0))
            try:
                return sender.send(request, SECONDS, part)
            except NoReplyError as error:
                raise TransientError(f"Cannot search {self.name}: {error}.") from None
            finally:
                self._not_before = time.monotonic() + self.pause

    def _failure(self, reply: Reply) -> MagallanesError:
        """The error for a reply that is not a success, chosen by who must act."""
        body = plain(reply.body[:2000].decode(errors="replace"))
        detail = clip_message(body, 160)
        message = f"{self.name} answered {reply.status}" + (f" ({detail})." if detail else ".")
        if reply.is_transient_failure:
            return TransientError(message, self.retry_after(reply))
        if reply.status in (400, 414):
            return ToolError(f"{message} Try a simpler query.")
        return AccessError(f"{message} {self.advice}")


def plain(markup: str | None) -> str:
    """A snippet without its HTML tags and entities."""
    return html.unescape(re.sub(r"</?[a-zA-Z!][^<>]*>", "", markup or ""))
