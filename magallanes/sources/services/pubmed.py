"""PubMed and PubMed Central, through NCBI's E-utilities. PMC's terms forbid a program to read its web pages."""

import json
import re
from typing import Any

from lxml import etree

from magallanes.calls.http import Reply
from magallanes.errors import AccessError, MagallanesError, TransientError
from magallanes.search.passages import Document
from magallanes.settings import Settings
from magallanes.sources.formats.jats import simplified, text_of
from magallanes.sources.papers import Record, address_of, id_in, ids_in, value_of
from magallanes.sources.readers import UnreadableError, read
from magallanes.sources.services.catalogue import Catalogue
from magallanes.sources.services.queries import all_or_any, keywords
from magallanes.sources.services.service import RESULTS
from magallanes.text import clip_message, one_line

_TERMS = {"doi": '"{}"[aid]', "pmcid": "PMC{}"}
_MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_MONTHS = {name: str(number) for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_RETRACTED = (
    ".//PublicationType[. = 'Retracted Publication']"
    " | .//CommentsCorrections[@RefType = 'RetractionIn' or @RefType = 'RetractedandRepublishedIn']"
)


class Pubmed(Catalogue):
    pause = 0.34  # 3 requests a second
    address_setting = "pubmed_url"
    key_setting = "ncbi_api_key"
    needs_key = False
    schemes = ("pmid", "doi", "pmcid")

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        if self.key:
            self.pause *= 0.3  # 10 a second

    def find(self, query: str) -> list[Record]:
        return self._records(all_or_any(keywords(query), self._search))

    def look_up(self, ids: list[str]) -> list[Record]:
        pmids = [value_of(name) for name in ids if name.startswith("pmid:")]
        others = (name.partition(":") for name in ids if not name.startswith("pmid:") and '"' not in name)
        terms = " OR ".join(_TERMS[scheme].format(value) for scheme, _, value in others)
        if terms:
            pmids += self._search(terms)
        return [record for record in self._records(pmids) if set(record.ids) & set(ids)]

    def serves(self, url: str) -> bool:
        return id_in(url).startswith(("pmid:", "pmcid:"))

    def read(self, url: str) -> Document:
        """An abstract from PubMed, or an article from PMC. Some publishers let PMC give out only the front matter."""
        if id_in(url).startswith("pmid:"):
            return self.read_abstract(id_in(url))
        body = self.copy_at(f"{self.address}/efetch.fcgi", params=self._params("pmc", id=value_of(id_in(url))))
        if not _tree(body).xpath("//article/body//p"):
            raise UnreadableError("PubMed Central does not give out its text")
        return read("article.nxml", body)

    def failure(self, reply: Reply) -> MagallanesError:
        """A bad key gets 400, as a bad query does."""
        if reply.status == 400 and b"API key" in reply.body:
            return AccessError(f"{self.said(reply)} Mend or unset NCBI_API_KEY.")
        return super().failure(reply)

    def _search(self, term: str) -> list[str]:
        """The PMIDs that match. A failure of the search engine comes with the status 200."""
        params = self._params("pubmed", term=term, sort="relevance", retmax=str(RESULTS), retmode="json")
        result = json.loads(self.request("GET", f"{self.address}/esearch.fcgi", params=params), strict=False)
        error = result.get("error") or result["esearchresult"].get("ERROR")
        if error:
            raise TransientError(f"{self.name} answered: {clip_message(error, 160)}")
        return list(result["esearchresult"]["idlist"])

    def _records(self, pmids: list[str]) -> list[Record]:
        """The records of these PMIDs, in their order."""
        if not pmids:
            return []
        params = self._params("pubmed", id=",".join(pmids))
        root = _tree(self.request("GET", f"{self.address}/efetch.fcgi", params=params))
        if root.tag != "PubmedArticleSet":
            raise TransientError(f"{self.name} answered: {clip_message(text_of(root), 160)}")
        found = {entry.findtext("*/PMID"): entry for entry in root.iterchildren("PubmedArticle", "PubmedBookArticle")}
        return [_record(pmid, found[pmid]) for pmid in dict.fromkeys(pmids) if pmid in found]

    def _params(self, database: str, **params: str) -> dict[str, str]:
        sender = {"tool": "magallanes", "email": self.settings.contact, "api_key": self.key}
        return {"db": database, "retmode": "xml"} | params | {name: value for name, value in sender.items() if value}


def _tree(xml: bytes) -> Any:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return simplified(etree.fromstring(xml, parser))


def _record(pmid: str, entry: Any) -> Record:
    """An article, or a chapter of a book. The ids in its list of references are those of other papers."""
    article = entry.xpath("MedlineCitation/Article | BookDocument")[0]
    dois = entry.xpath("*/ArticleIdList/ArticleId[@IdType='doi']") + article.xpath("ELocationID[@EIdType='doi']")
    pmcids = entry.xpath("*/ArticleIdList/ArticleId[@IdType='pmc']")
    titles = article.xpath("ArticleTitle") + article.xpath("VernacularTitle | Book/BookTitle")
    abstract = "\n".join(filter(None, map(_paragraph, article.xpath("Abstract/AbstractText"))))
    return Record(
        address_of(f"pmid:{pmid}"),
        next(filter(None, map(text_of, titles)), "").removesuffix("."),
        abstract,
        service="pubmed",
        ids=ids_in([f"pmid:{pmid}", *(element.text for element in dois[:1] + pmcids)]),
        authors=tuple(filter(None, map(_author, article.xpath("AuthorList[not(@Type='editors')]/Author")))),
        date=_date(article.xpath("ArticleDate") + article.xpath("Journal/JournalIssue/PubDate | Book/PubDate")),
        abstract=abstract,
        retracted=bool(entry.xpath(_RETRACTED)),
    )


def _paragraph(part: Any) -> str:
    """A part of an abstract, after its label, such as "Results"."""
    text, label = text_of(part), part.get("Label", "UNLABELLED")
    return f"{label.capitalize()}: {text}" if text and label != "UNLABELLED" else text


def _author(author: Any) -> str:
    return one_line(" ".join(text_of(author.find(part)) for part in ("ForeName", "LastName", "CollectiveName")))


def _date(dates: list[Any]) -> str:
    """The first of these dates, which may be "2019 03 05", "2019 Mar" or "1998 Dec-1999 Jan"."""
    written = " ".join(part.text or "" for date in dates[:1] for part in date)
    date = re.search(r"(\d{4})(?: (\d\d?|[A-Z][a-z]{2})\b(?: (\d\d?)\b)?)?", written)
    if not date:
        return ""
    year, month, day = date.groups("")
    month = month if month.isdecimal() else _MONTHS.get(month, "")
    return "-".join(part.zfill(2) for part in (year, month, month and day) if part)
