"""A SearXNG instance."""

import json

import httpx

from magallanes.calls.http import Reply
from magallanes.calls.paid import Sender
from magallanes.errors import AccessError, TransientError
from magallanes.sources.fetch import get_public
from magallanes.sources.readers import UnreadableError
from magallanes.sources.served import UnavailableError
from magallanes.sources.services.service import SearchService
from magallanes.sources.source import Page
from magallanes.text import clip_message


class Searxng(SearchService):
    advice = "Check its address, and that `json` is listed under search.formats in its settings.yml."

    def search(self, query: str) -> list[Page]:
        words = " ".join(word.lstrip("!:<") for word in query.split())  # these prefixes are commands to SearXNG
        reply = json.loads(self.request("GET", f"{self.option}/search", params={"q": words, "format": "json"}))
        failures = {engine: reason for engine, reason, *_ in reply.get("unresponsive_engines") or []}
        if not reply["results"] and failures and not self._others_answered(failures):
            causes = clip_message(", ".join(f"{engine}: {reason}" for engine, reason in failures.items()), 160)
            raise TransientError(f"The engines behind {self.name} do not answer ({causes}).")
        return [Page(hit["url"], hit.get("title") or "", hit.get("content") or "") for hit in reply["results"]]

    def _others_answered(self, failures: dict[str, str]) -> bool:
        """Whether the instance searches the web with an engine that did not fail. A reply names only those that did.

        An engine without paging, such as a currency converter, searches nothing.
        """
        try:
            engines = json.loads(self.request("GET", f"{self.option}/config"))["engines"]
        except AccessError:  # The list is hidden. A suspension lasts for days, so it is not waited out.
            return all(reason.startswith("Suspended") for reason in failures.values())
        general = [engine for engine in engines if engine["enabled"] and "general" in engine["categories"]]
        searching = [engine for engine in general if engine.get("paging")] or general
        return any(engine["name"] not in failures for engine in searching)


class PublicSearxng(Searxng):
    """An instance that a confined caller named. Its address is checked at each request, as a page's is."""

    def _send_in_turn(self, sender: Sender, request: httpx.Request, part: str = "") -> Reply:
        try:
            with self._lock:
                return get_public(request)
        except UnavailableError as error:
            raise TransientError(f"Cannot reach {self.name}: {error}.") from None
        except UnreadableError as error:
            raise AccessError(f"Cannot use {self.name}: {error}.") from None
