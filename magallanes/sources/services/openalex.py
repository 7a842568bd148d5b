"""OpenAlex, a catalogue of all fields. It has abstracts, and knows where open copies are."""

import html
import json
import re
from urllib.parse import quote

from magallanes.calls.http import Reply
from magallanes.errors import MagallanesError, TransientError
from magallanes.search.passages import Document
from magallanes.sources.papers import Paper, Record, id_in, ids_in, value_of
from magallanes.sources.services.catalogue import Catalogue
from magallanes.sources.services.queries import all_or_any, keywords, quoted
from magallanes.sources.services.service import RESULTS, plain
from magallanes.text import Json, one_line

_FIELDS = (
    "id,doi,ids,display_name,publication_date,authorships,is_retracted,abstract_inverted_index,"
    "best_oa_location,locations"
)
_ARXIV_PAGES = ("http://arxiv.org/abs/{}", "https://arxiv.org/abs/{}", "https://doi.org/10.48550/arxiv.{}")
_SINGLE = {"doi": "doi:{}", "pmid": "pmid:{}", "pmcid": "pmcid:PMC{}", "openalex": "W{}"}
_MARKUP = re.compile(r"</?(?:\w+:\w+|i|b|em|strong|sub|sup|scp|italic|bold|p|h\d|span)(?: [^<>]*)?>")


class OpenAlex(Catalogue):
    pause = 0.02
    address_setting = "openalex_url"
    key_setting = "openalex_api_key"
    needs_key = False
    schemes = ("doi", "pmid", "arxiv", "pmcid", "openalex")
    advice = "Check its address, and set OPENALEX_API_KEY, which is free."

    @property
    def caveat(self) -> str:
        return "" if self.key else "Without OPENALEX_API_KEY, which is free, it allows few searches a day."

    def find(self, query: str) -> list[Record]:
        terms = [quoted(word) for word in keywords(query)]
        return all_or_any(terms, lambda wanted: self._works(search=wanted, per_page=RESULTS))

    def look_up(self, ids: list[str]) -> list[Record]:
        """Ask for each work alone, which costs nothing. An arXiv id is found as the address of a work's copy."""
        on_arxiv = [name for name in ids if name.startswith("arxiv:")]
        pages = "|".join(page.format(value_of(name)) for name in on_arxiv for page in _ARXIV_PAGES)
        found = self._works(filter=f"locations.landing_page_url:{pages}", per_page=50) if pages else []
        for name in ids:
            scheme, _, value = name.partition(":")
            if scheme in _SINGLE:
                url = f"{self.address}/works/{quote(_SINGLE[scheme].format(value), safe='/:')}"
                body = self.get(url, params=self._params())
                if body:
                    found.append(_record(json.loads(body), name))
        return found

    def id_to_ask_by(self, paper: Paper) -> str:
        """A preprint and its journal's version may be two works, and only the second has the DOI."""
        return super().id_to_ask_by(paper) or ("" if paper.id("doi") else paper.id("arxiv"))

    def serves(self, url: str) -> bool:
        return id_in(url).startswith("openalex:")

    def read(self, url: str) -> Document:
        return self.read_abstract(id_in(url))

    def failure(self, reply: Reply) -> MagallanesError:
        """403 means too fast. So does 429, unless the day's allowance is spent."""
        wait = _until_allowance(reply)
        if reply.status == 429 and wait:
            advice = "or add to its balance" if self.key else "or set OPENALEX_API_KEY, which is free"
            return TransientError(f"The day's allowance of openalex is spent. Wait for midnight UTC, {advice}.", wait)
        if reply.status == 403 and re.search(rb"(?i)rate.?limit|too (many|fast)|slow down", reply.body):
            return TransientError(self.said(reply), self.retry_after(reply))
        return super().failure(reply)

    def _works(self, **params: str | int) -> list[Record]:
        reply = json.loads(self.request("GET", f"{self.address}/works", params=params | self._params()))
        return [_record(work) for work in reply["results"]]

    def _params(self) -> dict[str, str]:
        return {"select": _FIELDS} | ({"api_key": self.key} if self.key else {})


def _until_allowance(reply: Reply) -> str:
    """The seconds until there is an allowance again, if too little of it is left for a search, which takes 10."""
    left, reset = (reply.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "reset"))
    return reset if left.isdecimal() and int(left) < 10 else ""


def _record(work: Json, asked_by: str = "") -> Record:
    """A work as a record. Any field but its id may be null, and if it was merged it lacks the id it was `asked_by`."""
    stated = work.get("ids") or {}
    locations = [place for place in [work.get("best_oa_location"), *(work.get("locations") or [])] if place]
    pdfs = [place["pdf_url"] for place in locations if place.get("pdf_url") and place.get("is_oa", True)]
    copies = ids_in([*(place.get("landing_page_url") for place in locations), *pdfs])
    archived = [name for name in copies if not name.startswith("doi:")]  # another DOI may be another paper's
    abstract = _abstract(work.get("abstract_inverted_index") or {})
    return Record(
        work["id"],
        one_line(plain(work.get("display_name"))),
        abstract,
        service="openalex",
        ids=ids_in([work.get("doi"), stated.get("pmid"), stated.get("pmcid"), *archived, work["id"], asked_by]),
        authors=tuple(filter(None, map(_author, work.get("authorships") or []))),
        date=work.get("publication_date") or "",
        abstract=abstract,
        pdfs=tuple(dict.fromkeys(url for url in pdfs if id_in(url) not in archived)),  # an archive has its own way in
        retracted=bool(work.get("is_retracted")),
    )


def _author(authorship: Json) -> str:
    return str((authorship.get("author") or {}).get("display_name") or authorship.get("raw_author_name") or "")


def _abstract(index: dict[str, list[int]]) -> str:
    """An abstract's text, from the positions of its words."""
    words = sorted((position, word) for word, positions in index.items() for position in positions)
    return one_line(html.unescape(_MARKUP.sub("", " ".join(word for _, word in words))))
