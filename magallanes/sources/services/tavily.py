"""Tavily, which returns the text of its pages with the results."""

import json

from magallanes.sources.services.service import RESULTS, Service
from magallanes.sources.source import Page


class Tavily(Service):
    pause = 0.6
    key_setting = "tavily_api_key"

    def search(self, query: str) -> list[Page]:
        body = {"query": query[:400], "max_results": RESULTS, "search_depth": "basic", "include_raw_content": True}
        url = f"{self.settings.tavily_url.rstrip('/')}/search"
        reply = json.loads(self.request("POST", url, {"Authorization": f"Bearer {self.key}"}, json=body))
        return [
            Page(it["url"], it.get("title") or "", it.get("content") or "", it.get("raw_content") or "")
            for it in reply["results"]
        ]
