"""One assignment's view of the web. A search is made once and a page is read once, and both are stored."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC
from itertools import islice

import tenacity

from magallanes.errors import DeadLeadError, InputError, MagallanesError, TransientError
from magallanes.progress import Progress
from magallanes.search.passages import Document, Passage
from magallanes.settings import Settings
from magallanes.sources.fetch import UnavailableError, fetch, user_agent
from magallanes.sources.readers import UnreadableError, read_markdown
from magallanes.sources.selection import OWN, Selection
from magallanes.sources.services import connect
from magallanes.sources.services.service import RESULTS, Service
from magallanes.sources.source import Page, Source
from magallanes.storage.database import Database
from magallanes.text import Json, clean, digest, one_line, to_json

_LONGEST_URL = 2000
_SNIPPET = 1000

_fetch = tenacity.retry(
    retry=tenacity.retry_if_exception_type(UnavailableError),
    stop=tenacity.stop_after_attempt(3) | tenacity.stop_after_delay(10),
    wait=tenacity.wait_exponential(multiplier=0.25),
    reraise=True,
)(fetch)


@dataclass(frozen=True)
class Copy:
    url: str
    document: Document
    retrieved: str


def page_id(url: str) -> str:
    return digest("url", url, length=12)


class Web:
    """Without an assignment, as in a search outside any run, nothing is stored."""

    def __init__(
        self, db: Database, assignment: str, selection: Selection, settings: Settings, own: Mapping[str, Source]
    ) -> None:
        self.db, self.assignment = db, assignment
        self._hosts, self._agent = selection.hosts(), user_agent(settings.contact)
        self._opening: dict[str, threading.Lock] = {}
        if missing := [name for name in selection.services if name.startswith(OWN) and name not in own]:
            raise InputError(
                f"This run uses {missing[0].removeprefix(OWN)!r}, a source written in Python.",
                code="custom_source_missing",
            )
        self._sources = {name: own[name] if name in own else connect(name, settings) for name in selection.services}

    def search(self, query: str) -> list[list[Page]]:
        """Each service's results, in its own order."""
        return [self._search(name, query) for name in self._sources]

    def visit(self, url: str) -> Copy:
        """Read a URL that the person named. A failure is not stored, so the next attempt tries again."""
        if not self.assignment:
            return Copy(url, _fetch(url, self._hosts, self._agent), "")
        self._admit("", [Page(url)])
        [lead] = self._lead(page_id(url))
        return self._copy(lead["page"] or self._keep(lead, _fetch(url, self._hosts, self._agent)))

    def open(self, doc_id: str) -> Copy | None:
        """Read a page, if a search returned it."""
        with self._opening.setdefault(doc_id, threading.Lock()):
            for lead in self._lead(doc_id):
                if not (problem := lead["problem"]):
                    try:
                        return self._copy(lead["page"] or self._keep(lead, self._read(lead)))
                    except UnreadableError as error:
                        problem = clean(str(error))
                        sql = "UPDATE leads SET problem = %s WHERE assignment = %s AND doc = %s"
                        self.db.execute(sql, problem, self.assignment, doc_id)
                raise DeadLeadError(f"{lead['url']} cannot be read: {problem}. Read another document.")
        return None

    def reread(self, queries: list[str], progress: Progress) -> None:
        """Make these searches again, and read again every page that was read."""
        with self.db.transaction():
            self.db.execute("DELETE FROM searches WHERE assignment = %s", self.assignment)
            self.db.execute("UPDATE leads SET text = '' WHERE assignment = %s", self.assignment)
        for query in queries:
            self.search(query)
        sql = "SELECT * FROM leads WHERE assignment = %s AND page IS NOT NULL ORDER BY url"
        for lead in self.db.rows(sql, self.assignment):
            try:
                if (document := self._read(lead)).passages != self._copy(lead["page"]).document.passages:
                    self._keep(lead, document)
            except UnavailableError as error:
                progress.notice(f"Cannot read {lead['url']} now: {error}. Its earlier copy is used.")
            except UnreadableError as error:
                sql = "UPDATE leads SET page = NULL, problem = %s WHERE assignment = %s AND doc = %s"
                self.db.execute(sql, clean(str(error)), self.assignment, lead["doc"])

    def hashes(self) -> dict[str, str | None]:
        """By doc_id, the hash of each page that was opened, or None if it cannot be read."""
        sql = """SELECT doc, sha256 FROM leads LEFT JOIN pages ON pages.id = page
                 WHERE leads.assignment = %s AND (page IS NOT NULL OR problem IS NOT NULL)"""
        return {row["doc"]: row["sha256"] for row in self.db.rows(sql, self.assignment)}

    def _search(self, name: str, query: str) -> list[Page]:
        key = digest(name, query)
        sql = "SELECT pages FROM searches WHERE assignment = %s AND key = %s"
        with self._opening.setdefault(key, threading.Lock()):
            if (stored := self.db.value(sql, self.assignment, key)) is None:
                with _blaming(name):
                    pages = [self._tidy(page) for page in islice(self._sources[name].search(query), RESULTS)]
                pages = [page for page in pages if 0 < len(page.url) <= _LONGEST_URL]
                if not self.assignment:
                    return pages
                stored = [asdict(replace(page, text="")) for page in pages]
                with self.db.transaction():
                    self._admit(name, pages)
                    sql = "INSERT INTO searches (assignment, key, pages) VALUES (%s, %s, %s)"
                    self.db.execute(sql, self.assignment, key, to_json(stored))
        return [Page(**page) for page in stored]

    def _tidy(self, page: Page) -> Page:
        url, title, snippet, text = (self.db.mask(clean(it)) for it in (page.url, page.title, page.snippet, page.text))
        return Page(one_line(url), one_line(title or url)[:200], one_line((snippet or text)[:_SNIPPET]), text)

    def _admit(self, source: str, pages: list[Page]) -> None:
        for page in pages:
            self.db.execute(
                """INSERT INTO leads (assignment, doc, source, url, title, text) VALUES (%s, %s, %s, %s, %s, %s)
                   ON CONFLICT (owner, assignment, doc) DO UPDATE SET text = excluded.text WHERE leads.text = ''""",
                *(self.assignment, page_id(page.url), source, page.url, page.title, page.text),
            )

    def _lead(self, doc_id: str) -> list[Json]:
        return self.db.rows("SELECT * FROM leads WHERE assignment = %s AND doc = %s", self.assignment, doc_id)

    def _read(self, lead: Json) -> Document:
        text, source = lead["text"], self._sources.get(lead["source"])
        if not text and isinstance(source, Service):
            with _blaming(source.name):
                text = source.read(lead["url"])
        document = read_markdown(text) if text else _fetch(lead["url"], self._hosts, self._agent)
        return replace(document, title=lead["title"] or document.title)

    def _keep(self, lead: Json, document: Document) -> int:
        with self.db.transaction():
            page: int = self.db.value(
                "INSERT INTO pages (assignment, url, sha256, document) VALUES (%s, %s, %s, %s) RETURNING id",
                *(self.assignment, lead["url"], document.doc, to_json(asdict(document))),
            )
            sql = "UPDATE leads SET page = %s, text = '' WHERE assignment = %s AND doc = %s"
            self.db.execute(sql, page, self.assignment, lead["doc"])
        return page

    def _copy(self, page: int) -> Copy:
        [row] = self.db.rows("SELECT url, retrieved, document FROM pages WHERE id = %s", page)
        document = row["document"] | {"passages": [Passage(**it) for it in row["document"]["passages"]]}
        return Copy(row["url"], Document(**document), row["retrieved"].astimezone(UTC).isoformat(timespec="seconds"))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """A reply of the wrong shape, or a fault in a person's own source, is an outage and never "no results"."""
    try:
        yield
    except (MagallanesError, UnreadableError):
        raise
    except Exception as error:
        cause = one_line(clean(f"{type(error).__name__}: {error}"))[:200]
        raise TransientError(f"{name.removeprefix(OWN)} gave no usable answer ({cause}).") from error
