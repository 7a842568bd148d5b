"""arXiv. A search gives abstracts, and reading a paper fetches its PDF."""

import re
from xml.etree import ElementTree

from magallanes.errors import ToolError
from magallanes.search.language import STOPWORDS
from magallanes.sources.services.service import RESULTS, SearchService
from magallanes.sources.source import Page

_ATOM = {"": "http://www.w3.org/2005/Atom"}


class Arxiv(SearchService):
    pause = 3.0

    def search(self, query: str) -> list[Page]:
        words = [word for word in re.findall(r"\w+", query.lower()) if word not in STOPWORDS["en"]]
        if not words:
            return []
        wanted = " OR ".join(f"all:{word}" for word in dict.fromkeys(words))
        params = {"search_query": wanted, "max_results": RESULTS, "sortBy": "relevance"}
        url = f"{self.settings.arxiv_url.rstrip('/')}/api/query"
        feed = ElementTree.fromstring(self.request("GET", url, params=params))
        if not feed.tag.endswith("}feed"):
            raise ValueError("the reply is not a feed")
        return [_paper(entry) for entry in feed.findall("entry", _ATOM)]


def _paper(entry: ElementTree.Element) -> Page:
    url, title, summary = (entry.findtext(name, "", _ATOM).strip() for name in ("id", "title", "summary"))
    if "/api/errors" in url:
        raise ToolError(f"arxiv refused the query: {summary[:160]}. Try a simpler one.")
    pdf = entry.find("link[@title='pdf']", _ATOM)
    if pdf is None:
        return Page(url, title, summary, text=summary)
    return Page(pdf.get("href", url), title, summary)
