"""Brave Search."""

import json

from magallanes.calls.http import Reply
from magallanes.sources.services.service import RESULTS, SearchService, plain
from magallanes.sources.source import Page


class Brave(SearchService):
    pause = 1.0
    key_setting = "brave_api_key"

    def search(self, query: str) -> list[Page]:
        params = {"q": " ".join(query.split()[:50])[:400], "count": RESULTS, "text_decorations": False}
        headers = {"X-Subscription-Token": self.key, "Accept": "application/json"}
        url = f"{self.settings.brave_url.rstrip('/')}/res/v1/web/search"
        reply = json.loads(self.request("GET", url, headers, params=params))
        results = (reply.get("web") or {}).get("results", [])
        return [Page(hit["url"], plain(hit.get("title")), plain(hit.get("description"))) for hit in results]

    def retry_after(self, reply: Reply) -> str:
        """The seconds until the longest spent rate window starts again. A limit of 0 means no limit."""
        columns = (reply.headers.get(f"x-ratelimit-{name}", "").split(",") for name in ("limit", "remaining", "reset"))
        windows = [[value.strip() for value in window] for window in zip(*columns, strict=False)]
        spent = [reset for limit, remaining, reset in windows if remaining == "0" and limit != "0"]
        return spent[-1] if spent else super().retry_after(reply)
