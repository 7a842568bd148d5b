"""A SearXNG instance."""

import json

from magallanes.errors import TransientError
from magallanes.sources.services.service import SearchService
from magallanes.sources.source import Page


class Searxng(SearchService):
    advice = "Check its address, and that `json` is listed under search.formats in its settings.yml."

    def search(self, query: str) -> list[Page]:
        words = " ".join(word.lstrip("!:<") for word in query.split())  # these prefixes are commands to SearXNG
        reply = json.loads(self.request("GET", f"{self.option}/search", params={"q": words, "format": "json"}))
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise TransientError(f"The engines behind {self.name} do not answer.")
        return [Page(hit["url"], hit.get("title") or "", hit.get("content") or "") for hit in reply["results"]]
