"""What the adapters share: one request at a time, at the service's pace, and failures sorted by who must act."""

import html
import re
import threading
import time
from abc import ABC, abstractmethod
from typing import Any

import httpx
from pydantic import SecretStr

from magallanes.errors import AccessError, InputError, ToolError, TransientError
from magallanes.settings import Settings, variable
from magallanes.sources.fetch import Reply, proxy_for, send, user_agent
from magallanes.sources.readers import UnreadableError
from magallanes.sources.source import Page
from magallanes.text import clean, clip, one_line

RESULTS = 10


class Service(ABC):
    pause = 0.0  # seconds between requests
    key_setting = ""
    advice = "Check its address."  # when it refuses

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.option, self.settings = name, name.partition(":")[2], settings
        self._turn, self._not_before = threading.Lock(), 0.0
        if self.key_setting:
            key: SecretStr | None = getattr(settings, self.key_setting)
            self.key = key.get_secret_value().strip() if key else ""
            if not re.fullmatch(r"[!-~]+", self.key):
                raise InputError(f"The source {name} needs a key. Set {variable(self.key_setting)}.")
            self.advice = f"Check {variable(self.key_setting)} and its quota."

    @abstractmethod
    def search(self, query: str) -> list[Page]: ...

    def read(self, url: str) -> str | None:
        """A page's text as Markdown, if the service has a better way to it than a fetch."""
        return None

    def retry_after(self, reply: Reply) -> str:
        return str(reply.headers.get("retry-after", ""))

    def request(self, method: str, url: str, headers: dict[str, str] | None = None, **content: Any) -> bytes:
        try:
            agent = {b"User-Agent": user_agent(self.settings.contact).encode()}
            request = httpx.Request(method, url, headers=agent, **content)
        except httpx.InvalidURL:
            raise AccessError(f"The address of {self.name} is malformed. Mend it.") from None
        request.headers.update(headers or {})
        with self._turn:
            time.sleep(max(self._not_before - time.monotonic(), 0))
            try:
                reply = send(request, proxy=proxy_for(request.url))
            except UnreadableError as error:
                raise TransientError(f"Cannot search {self.name}: {error}.") from None
            finally:
                self._not_before = time.monotonic() + self.pause
        if reply.status == 200:
            return reply.body
        detail = clip(one_line(clean(plain(reply.body[:2000].decode(errors="replace")))), 160)
        said = f"{self.name} answered {reply.status}{f' ({detail})' if detail else ''}."
        if reply.status >= 500 or reply.status in (408, 429):
            raise TransientError(said, self.retry_after(reply))
        if reply.status in (400, 414):
            raise ToolError(f"{said} Try a simpler query.")
        raise AccessError(f"{said} {self.advice}")


def plain(markup: str | None) -> str:
    return html.unescape(re.sub(r"</?[a-zA-Z!][^<>]*>", "", markup or ""))
