"""The URLs that an assignment may open, and what came of opening each: a page, a problem or an outage."""

from dataclasses import asdict, dataclass
from datetime import UTC
from typing import Self

from pydantic import TypeAdapter

from magallanes.search.passages import Document
from magallanes.sources.source import Page
from magallanes.storage.database import Database
from magallanes.text import digest, to_json

_SELECT = "SELECT doc, source, url, title, text, page, problem, outage FROM leads WHERE assignment = %s"


@dataclass(frozen=True)
class Copy:
    """A page as it was read, and when."""

    url: str
    document: Document
    retrieved: str


@dataclass(frozen=True)
class Lead:
    doc: str
    source: str  # the service that found it; empty if the person named it
    url: str
    title: str
    text: str  # what the service gave with its result, until the page is stored
    page: int | None  # its row in `pages`, once it is read
    problem: str | None  # why it cannot be read
    outage: str | None  # why it could not be had when it was last asked for

    @classmethod
    def named(cls, url: str) -> Self:
        return cls(page_id(url), "", url, "", "", None, None, None)


def page_id(url: str) -> str:
    """The doc_id of a search result. It comes from the URL, because the content is not known yet."""
    return digest("url", url, length=12)


class Leads:
    """One assignment's rows in `leads` and `pages`."""

    def __init__(self, db: Database, assignment: str) -> None:
        self.db, self.assignment = db, assignment

    def add(self, source: str, pages: list[Page]) -> None:
        for page in pages:
            self.db.execute(
                """INSERT INTO leads (assignment, doc, source, url, title, text) VALUES (%s, %s, %s, %s, %s, %s)
                   ON CONFLICT (owner, assignment, doc) DO UPDATE SET text = excluded.text WHERE leads.text = ''""",
                *(self.assignment, page_id(page.url), source, page.url, page.title, page.text),
            )

    def find(self, doc_id: str) -> Lead | None:
        rows = self.db.rows(f"{_SELECT} AND doc = %s", self.assignment, doc_id)
        return Lead(**rows[0]) if rows else None

    def opened(self) -> list[Lead]:
        """Those that were asked for, with success or not, in the order of their URLs."""
        sql = f'{_SELECT} AND num_nonnulls(page, problem, outage) > 0 ORDER BY url COLLATE "C"'
        return [Lead(**row) for row in self.db.rows(sql, self.assignment)]

    def hashes(self) -> dict[str, str | None]:
        """By doc_id, the hash of each page that was opened, or None if it was not read."""
        sql = """SELECT doc, sha256 FROM leads LEFT JOIN pages ON pages.id = page
                 WHERE leads.assignment = %s AND num_nonnulls(page, problem, outage) > 0"""
        return {row["doc"]: row["sha256"] for row in self.db.rows(sql, self.assignment)}

    def read_in_part(self) -> dict[str, str]:
        """By URL, why a page's text is not whole."""
        sql = """SELECT leads.url, document->>'unread' AS cause FROM leads JOIN pages ON pages.id = page
                 WHERE leads.assignment = %s ORDER BY leads.url COLLATE "C" """
        return {row["url"]: row["cause"] for row in self.db.rows(sql, self.assignment) if row["cause"]}

    def forget_texts(self) -> None:
        """Drop the texts that came with results, so that the next searches bring them anew."""
        self.db.execute("UPDATE leads SET text = '' WHERE assignment = %s", self.assignment)

    def keep_page(self, lead: Lead, document: Document) -> int:
        """Store what was read as the lead's page, and return that page's id."""
        with self.db.transaction():
            page: int = self.db.value(
                "INSERT INTO pages (assignment, url, sha256, document) VALUES (%s, %s, %s, %s) RETURNING id",
                *(self.assignment, lead.url, document.doc, to_json(asdict(document))),
            )
            sql = """UPDATE leads SET page = %s, text = '', problem = NULL, outage = NULL
                     WHERE assignment = %s AND doc = %s"""
            self.db.execute(sql, page, self.assignment, lead.doc)
        return page

    def keep_failure(self, lead: Lead, problem: str | None = None, outage: str | None = None) -> None:
        sql = "UPDATE leads SET page = NULL, problem = %s, outage = %s WHERE assignment = %s AND doc = %s"
        self.db.execute(sql, problem, outage, self.assignment, lead.doc)

    def copy_at(self, url: str, sha256: str) -> Copy | None:
        """A page as it was when it had this hash, also if it has been read again since."""
        sql = "SELECT max(id) FROM pages WHERE assignment = %s AND url = %s AND sha256 = %s"
        page = self.db.value(sql, self.assignment, url, sha256)
        return self.copy(page) if page else None

    def copy(self, page: int) -> Copy:
        [row] = self.db.rows("SELECT url, retrieved, document FROM pages WHERE id = %s", page)
        document = TypeAdapter(Document).validate_python(row["document"])
        return Copy(row["url"], document, row["retrieved"].astimezone(UTC).isoformat(timespec="seconds"))
