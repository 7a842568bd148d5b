"""arXiv. Its terms allow a program one request in 3 seconds, PDFs included, and only at export.arxiv.org."""

import re
from dataclasses import replace
from urllib.parse import urlsplit
from xml.etree import ElementTree

from magallanes.errors import ToolError
from magallanes.search.passages import Document
from magallanes.sources.papers import ARXIV_ID, Record, id_in, ids_in, value_of
from magallanes.sources.readers import UnreadableError, read
from magallanes.sources.services.catalogue import Catalogue
from magallanes.sources.services.queries import joined, keywords, quoted
from magallanes.sources.services.service import RESULTS
from magallanes.sources.source import Page
from magallanes.text import one_line

_ATOM = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}
_PATH = re.compile(rf"/(?P<form>abs|pdf|html)/(?P<version>(?P<id>{ARXIV_ID})(?:v\d+)?)(?:\.pdf)?/?", re.I)
_WITHDRAWN = re.compile(r"\W*(withdrawn|th(is|e) \w+ (has been|is|was) (withdrawn|retracted))\b", re.I)


class Arxiv(Catalogue):
    pause = 3.0
    address_setting = "arxiv_url"
    schemes = ("arxiv", "doi")

    def find(self, query: str) -> list[Page]:
        wanted = joined([f"all:{quoted(word)}" for word in keywords(query)], " OR ")
        return self._query(search_query=wanted, sortBy="relevance") if wanted else []

    def look_up(self, ids: list[str]) -> list[Record]:
        """Ask for arXiv's ids, and search for DOIs in all fields, since the API has none for them."""
        own = [value_of(name) for name in ids if name.startswith("arxiv:")]
        dois = [f'all:"{value_of(name)}"' for name in ids if name.startswith("doi:") and '"' not in name]
        found = self._query(id_list=",".join(own)) if own else []
        found += self._query(search_query=" OR ".join(dois)) if dois else []
        return [record for record in found if isinstance(record, Record) and set(record.ids) & set(ids)]

    def serves(self, url: str) -> bool:
        parts = urlsplit(url)
        is_here = id_in(url).startswith("arxiv:") or url.startswith(f"{self.address}/")
        return is_here and bool(_PATH.fullmatch(parts.path))

    def read(self, url: str) -> Document:
        path = _PATH.fullmatch(urlsplit(url).path)
        assert path
        return self.read_abstract(f"arxiv:{path['id'].lower()}") if path["form"] == "abs" else self.download(url)

    def download(self, url: str) -> Document:
        """A paper's PDF, its HTML or its abstract's page."""
        path = _PATH.fullmatch(urlsplit(url).path)
        assert path
        body = self.copy_at(f"{self.address}/{path['form']}/{path['version']}")
        if path["form"] == "pdf" and b"%PDF-" not in body[:1024]:
            raise UnreadableError("arxiv gave a page in place of the PDF")
        return read(path["id"] + (".pdf" if path["form"] == "pdf" else ".html"), body)

    def _query(self, **params: str) -> list[Page]:
        body = self.request("GET", f"{self.address}/api/query", params=params | {"max_results": RESULTS})
        feed = ElementTree.fromstring(body)
        if not feed.tag.endswith("}feed"):
            raise ValueError("the reply is not a feed")
        return [_paper(entry) for entry in feed.findall("entry", _ATOM)]


def _paper(entry: ElementTree.Element) -> Page:
    def field(name: str) -> str:
        return one_line(entry.findtext(name, "", _ATOM))

    url, abstract = field("id"), field("summary")
    if "/api/errors" in url:
        raise ToolError(f"arxiv refused the query: {abstract[:160]}. Try a simpler one.")
    pdfs = tuple(link.get("href", url) for link in entry.findall("link[@title='pdf']", _ATOM))
    path = _PATH.fullmatch(urlsplit(url).path)
    if not path:  # a mirror with ids of its own
        page = Page(url, field("title"), abstract)
        return replace(page, url=pdfs[0]) if pdfs else replace(page, text=abstract)
    return Record(
        url,
        field("title"),
        abstract,
        service="arxiv",
        ids=ids_in([f"arxiv:{path['id']}", *field("arxiv:doi").replace(", ", " ").split()[:1]]),
        authors=tuple(one_line(name.text or "") for name in entry.findall("author/name", _ATOM)),
        date=field("published")[:10],
        abstract=abstract,
        pdfs=pdfs,
        retracted=bool(_WITHDRAWN.match(field("arxiv:comment")) or _WITHDRAWN.match(abstract)),
    )
