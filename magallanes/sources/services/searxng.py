"""A SearXNG instance."""

import json

from magallanes.errors import TransientError
from magallanes.sources.services.service import Service
from magallanes.sources.source import Page


class Searxng(Service):
    advice = "Check its address, and that `json` is listed under search.formats in its settings.yml."

    def search(self, query: str) -> list[Page]:
        words = " ".join(word.lstrip("!:<") for word in query.split())  # these prefixes are commands to SearXNG
        reply = json.loads(self.request("GET", f"{self.option}/search", params={"q": words, "format": "json"}))
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise TransientError(f"The engines behind {self.name} do not answer.")
        return [Page(it["url"], it.get("title") or "", it.get("content") or "") for it in reply["results"]]
