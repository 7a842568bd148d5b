"""Wikipedia, in one language."""

import json
import re
from urllib.parse import quote, unquote

from magallanes.errors import TransientError
from magallanes.sources.readers import UnreadableError
from magallanes.sources.services.service import RESULTS, SearchService, plain
from magallanes.sources.source import Page
from magallanes.text import Json

_HEADING = re.compile(r"^=+ *(.+?) *=+$")


class Wikipedia(SearchService):
    pause = 0.3
    advice = "Check the language, and set MAGALLANES_CONTACT to your e-mail address."

    @property
    def site(self) -> str:
        return self.settings.wikipedia_url.replace("{lang}", self.option).rstrip("/")

    def search(self, query: str) -> list[Page]:
        """Search for all the words and, if that finds nothing, for any. A question seldom matches in every word."""
        words = re.findall(r"\w+", query.lower())
        found: list[Json] = []
        for wanted in dict.fromkeys([" ".join(words), " OR ".join(words)]):
            if wanted and not found:
                found = self._query(list="search", srsearch=wanted[:300], srlimit=RESULTS)["search"]
        return [Page(self._url(hit["title"]), hit["title"], plain(hit.get("snippet"))) for hit in found]

    def read(self, url: str) -> str:
        """An article's whole text, with its headings as Markdown."""
        title = unquote(url.partition("/wiki/")[2]).replace("_", " ")
        [page] = self._query(prop="extracts", explaintext=1, redirects=1, titles=title)["pages"]
        if not page.get("extract"):
            raise UnreadableError("the article is gone")
        return "\n\n".join(_HEADING.sub(r"## \1", line.strip()) for line in page["extract"].splitlines())

    def _url(self, title: str) -> str:
        return f"{self.site}/wiki/{quote(title.replace(' ', '_'), safe='/:,()')}"

    def _query(self, **params: str | int) -> Json:
        params |= {"action": "query", "format": "json", "formatversion": 2}
        reply: dict[str, Json] = json.loads(self.request("GET", f"{self.site}/w/api.php", params=params))
        if "error" in reply:
            raise TransientError(f"{self.name} answered: {str(reply['error'].get('info'))[:160]}")
        return reply["query"]
