"""Wikipedia, in one language."""

import json
import re
from urllib.parse import quote, unquote

from magallanes.errors import TransientError
from magallanes.search.passages import Document
from magallanes.settings import Settings
from magallanes.sources.formats import wiki
from magallanes.sources.readers import UnreadableError, content_id, read_markdown
from magallanes.sources.services.queries import all_or_any, words
from magallanes.sources.services.service import RESULTS, SearchService, plain
from magallanes.sources.source import Page
from magallanes.text import Json

_CONTACT = re.compile(r"\w@[\w-]+\.\w|https?://\w")  # what Wikimedia takes for a way to reach the operator
_HEADING = re.compile(r"^=+ *(.+?) *=+$")


class Wikipedia(SearchService):
    pause = 0.3  # 200 requests a minute, in all languages together
    address_setting = "wikipedia_url"
    advice = "Check the language, and set MAGALLANES_CONTACT to your e-mail address."

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        self.site = self.address.replace("{lang}", self.option)
        self._has_contact = bool(_CONTACT.search(settings.contact or ""))
        if not self._has_contact:
            self.pause *= 20  # 10 requests a minute

    @property
    def caveat(self) -> str:
        advice = "It allows 10 requests a minute, and 200 once MAGALLANES_CONTACT is your e-mail address."
        return "" if self._has_contact else advice

    def search(self, query: str) -> list[Page]:
        found = all_or_any(words(query), self._hits)
        return [Page(self._url(hit["title"]), hit["title"], plain(hit.get("snippet"))) for hit in found]

    def serves(self, url: str) -> bool:
        return url.startswith(f"{self.site}/wiki/")

    def read(self, url: str) -> Document:
        """The whole article. Its hash is that of its text, since its markup holds the time of rendering."""
        reply = self._ask(action="parse", page=_title_in(url), prop="text", redirects=1, disablelimitreport=1)["parse"]
        paragraphs = list(wiki.parse(reply["text"]).paragraphs)
        if not paragraphs:
            raise UnreadableError("it holds no text")
        text = "\n".join(paragraph.text for paragraph in paragraphs)
        return Document.of(content_id(text.encode(errors="replace")), reply["title"], paragraphs)

    def read_extract(self, url: str) -> Document:
        """An article as plain text, without tables. Earlier reports quote this, and it differs in small ways."""
        [page] = self._query(prop="extracts", explaintext=1, redirects=1, titles=_title_in(url))["pages"]
        if not page.get("extract"):
            raise UnreadableError("the article is gone")
        return read_markdown("\n\n".join(_HEADING.sub(r"## \1", line.strip()) for line in page["extract"].splitlines()))

    def _hits(self, query: str) -> list[Json]:
        return list(self._query(list="search", srsearch=query, srlimit=RESULTS)["search"])

    def _url(self, title: str) -> str:
        return f"{self.site}/wiki/{quote(title.replace(' ', '_'), safe='/:,()')}"

    def _query(self, **params: str | int) -> Json:
        return self._ask(action="query", **params)["query"]

    def _ask(self, **params: str | int) -> dict[str, Json]:
        """The API's reply. Its errors come with the status 200."""
        params |= {"format": "json", "formatversion": 2}
        reply: dict[str, Json] = json.loads(self.request("GET", f"{self.site}/w/api.php", params=params))
        if "error" not in reply:
            return reply
        if reply["error"].get("code") in ("missingtitle", "invalidtitle", "pagecannotexist"):
            raise UnreadableError("the article is gone")
        raise TransientError(f"{self.name} answered: {str(reply['error'].get('info'))[:160]}")


def _title_in(url: str) -> str:
    return unquote(re.split("[?#]", url.partition("/wiki/")[2])[0]).replace("_", " ")
