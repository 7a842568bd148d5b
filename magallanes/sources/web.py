"""One assignment's view of the web. A page is read once and stored. One that was out of reach is asked for again."""

import threading
from collections.abc import Mapping
from dataclasses import replace

from magallanes.calls.paid import current_sender
from magallanes.calls.retry import with_brief_retries
from magallanes.errors import DeadLeadError, InputError, OutOfReachError, TransientError
from magallanes.progress import Progress
from magallanes.search.passages import Document
from magallanes.settings import Settings
from magallanes.sources.fetch import fetch, user_agent
from magallanes.sources.leads import Copy, Lead, Leads, page_id
from magallanes.sources.literature import Literature
from magallanes.sources.ocr.reading import Ocr, Reading
from magallanes.sources.ocr.store import PageStore
from magallanes.sources.readers import UnreadableError, read_markdown
from magallanes.sources.robots import Robots
from magallanes.sources.searches import Searches, as_outage
from magallanes.sources.selection import OWN, Selection
from magallanes.sources.served import UnavailableError
from magallanes.sources.services import connect
from magallanes.sources.services.service import SearchService
from magallanes.sources.source import Page, Source
from magallanes.sources.unread import may_pass
from magallanes.sources.walls import WALL, is_wall
from magallanes.storage.database import Database
from magallanes.text import clean, one_line

_CUT_OFF = 6  # pages
_MOST_SCANNED = 30  # pages that OCR reads of what a search found, while a tool call waits


class Web:
    """Searches and reads for one attempt. Without an assignment, as outside any run, nothing is stored."""

    def __init__(
        self,
        db: Database,
        assignment: str,
        selection: Selection,
        settings: Settings,
        own: Mapping[str, Source],
        ocr: Ocr | None = None,
    ) -> None:
        self.db, self.assignment = db, assignment
        self._named, self._hosts, self._agent = selection.urls, selection.hosts(), user_agent(settings.contact)
        self._robots = Robots(self._hosts, self._agent)
        self._ocr = ocr or Ocr.off()
        self._locks: dict[str, threading.Lock] = {}
        self._missed: set[str] = set()  # doc_ids that were out of reach in this attempt; all its sections go without
        self._new_outages = 0  # of those, the ones that no earlier attempt had missed
        if missing := [name for name in selection.services if name.startswith(OWN) and name not in own]:
            raise InputError(
                f"This run uses {missing[0].removeprefix(OWN)!r}, a source written in Python.",
                code="custom_source_missing",
            )
        self._sources = {
            name: own[name] if name in own else connect(name, settings, bool(selection.root))
            for name in selection.services
        }
        self._leads = Leads(db, assignment)
        self.searches = Searches(self._leads, self._sources)
        self.literature = Literature(self.searches, self._leads, self._sources, self._read_copy)
        self._archives = {name: connect(name, settings) for name in ("arxiv", "pubmed")}

    def visit(self, url: str) -> Copy:
        """Read a URL that the person named. After any failure, the next attempt tries again."""
        if not self.assignment:
            return Copy(url, self._read(Lead.named(url)), "")
        self._leads.add("", [Page(url)])
        lead = self._leads.find(page_id(url))
        assert lead
        try:
            return self._leads.copy(lead.page or self._leads.keep_page(lead, self._read(Lead.named(url))))
        except UnreadableError as error:
            self._keep_failure(lead, error)
            raise

    def open(self, doc_id: str) -> Copy | None:
        """Read a page, if a search returned it. It is asked for once, or once in each attempt while it is down."""
        with self._locks.setdefault(doc_id, threading.Lock()):
            lead = self._leads.find(doc_id)
            if lead and not (lead.page or lead.problem or doc_id in self._missed):
                self._try(lead)
                lead = self._leads.find(doc_id)
        if not lead:
            return None
        if lead.page:
            return self._leads.copy(lead.page)
        if lead.problem:
            raise DeadLeadError(f"{lead.url} cannot be read: {lead.problem}. Read another document.")
        # Without the cause, which varies, a repeated section builds the prompts that the ledger knows.
        raise OutOfReachError(f"{lead.url} cannot be reached now. Read another document.")

    def unread(self) -> dict[str, str]:
        """Why each page that was wanted, by URL, and each service, by name, is missing. All of it is stored state."""
        failed = [lead for lead in self._opened() if not lead.page]
        causes = {lead.url: str(lead.problem or lead.outage) for lead in failed}
        return causes | self._leads.read_in_part() | self.searches.outages()

    def seems_cut_off(self) -> bool:
        """Whether page after page is out of reach, and none was ever read. Known outages never bar the next attempt."""
        return self._new_outages >= _CUT_OFF and not any(self.hashes().values())

    def has_untried_outages(self) -> bool:
        """Whether an earlier attempt went without a page or a service that this one has yet to ask for."""
        return bool(self._untried()) or self.searches.has_untried_outages()

    def retry_outages(self, progress: Progress) -> None:
        self.searches.retry_outages()
        self._try_all(self._untried(), progress)

    def reread(self, queries: list[str], progress: Progress) -> None:
        """Make these searches again, and ask again for every page that was opened."""
        self._leads.forget_texts()
        self.searches.repeat(queries)
        down = self.searches.outages()  # their pages' texts did not come, and a fetch would give others
        leads = [lead for lead in self._opened() if not (lead.page and lead.source.removeprefix(OWN) in down)]
        self._try_all([lead for lead in leads if lead.page or lead.source], progress)  # `visit` asks for the rest

    def hashes(self) -> dict[str, str | None]:
        """By doc_id, the hash of each page that was opened, or None if it was not read."""
        return self._leads.hashes()

    def _opened(self) -> list[Lead]:
        """The leads that were asked for, without those of sources that the run no longer has."""
        leads = self._leads.opened()
        return [lead for lead in leads if lead.page or lead.source in self._sources or lead.url in self._named]

    def _untried(self) -> list[Lead]:
        found = [lead for lead in self._opened() if lead.url not in self._named]
        return [lead for lead in found if lead.outage and lead.doc not in self._missed]

    def _try_all(self, leads: list[Lead], progress: Progress) -> None:
        for done, lead in enumerate(leads, 1):
            if isinstance(error := self._try(lead), UnavailableError) and lead.page:
                progress.notice(f"Cannot read {lead.url} now: {error}. Its earlier copy is used.")
            progress.advance("Reading pages again", done, len(leads))

    def _try(self, lead: Lead) -> UnreadableError | None:
        """Read a lead and store what came of that. Returns the error, if there was one."""
        try:
            earlier = self._leads.copy(lead.page) if lead.page else None
            url, document = self.literature.read(lead.url, earlier) or (lead.url, self._read(lead))
        except UnreadableError as error:
            self._keep_failure(lead, error)
            return error
        if not earlier or (document.passages, document.details) != (
            earlier.document.passages,
            earlier.document.details,
        ):
            self._leads.keep_page(replace(lead, url=url), document)
        return None

    def _keep_failure(self, lead: Lead, error: UnreadableError) -> None:
        cause = self.db.mask(one_line(clean(str(error))))
        if not (isinstance(error, UnavailableError) or may_pass(cause)):
            self._leads.keep_failure(lead, problem=cause)
        elif not lead.page:
            self._missed.add(lead.doc)
            self._new_outages += not lead.outage
            self._leads.keep_failure(lead, outage=cause)

    def _read(self, lead: Lead) -> Document:
        store = PageStore(self.db, assignment=self.assignment) if self.assignment else None
        reading = Reading(store, may_ask=False, pages_left=_MOST_SCANNED) if lead.source else Reading(store)
        try:
            with self._ocr.reading(reading):
                return with_brief_retries(lambda: self._read_once(lead), current_sender().sleep)
        except TransientError as error:
            raise UnavailableError(str(error).rstrip(".")) from None

    def _read_once(self, lead: Lead) -> Document:
        """Read a page from the text that came with its result, or else through its service, or else by fetching it."""
        if lead.text:
            document = read_markdown(lead.text)
            if not lead.source.startswith(OWN) and is_wall(replace(document, title=lead.title)):
                raise UnreadableError(WALL)  # the service met it in our place
        elif service := self._service_for(lead):
            with as_outage(service.name):
                document = service.read(lead.url)
        else:
            permit = None if lead.url in self._named else self._robots.check  # a person's own request is no robot's
            document = fetch(lead.url, self._hosts, self._agent, permit)
        return replace(document, title=lead.title or document.title)

    def _service_for(self, lead: Lead) -> SearchService | None:
        """The service that has a page: the one that found it, or arXiv, whose terms hold whoever did."""
        services = [self._archives.get(lead.source) or self._sources.get(lead.source), self._archives["arxiv"]]
        return next((one for one in services if isinstance(one, SearchService) and one.serves(lead.url)), None)

    def _read_copy(self, url: str) -> Document:
        """Read an open copy of a paper. PubMed Central's come through PubMed, even if that is not a source."""
        return self._read(replace(Lead.named(url), source="pubmed"))
