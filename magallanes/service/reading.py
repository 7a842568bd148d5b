"""Reading in a browser: a report as it stands, the answers about it, and each citation in its document."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field

from magallanes.errors import InputError
from magallanes.events import ApprovalStep
from magallanes.graph.drafted import sections_in
from magallanes.graph.notes import Notebook, notes_namespace
from magallanes.report import html
from magallanes.report.model import Citation, Report
from magallanes.runs import publishing
from magallanes.runs.conversation import Answered, latest_answers
from magallanes.search.index import Index
from magallanes.search.passages import Passage
from magallanes.service.base import Operations, RunRef
from magallanes.sources.folder import Folder
from magallanes.sources.leads import Leads
from magallanes.sources.selection import Selection
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Run
from magallanes.text import digest

_AROUND = 25  # passages shown on either side


class CitationRequest(RunRef):
    key: str
    around: int | None = Field(default=None, ge=1, description="Passages are numbered from 1.")  # default: the cited


@dataclass(frozen=True)
class Article:
    html: str  # in which every text of a document or a model is escaped
    titles: list[str]  # of its sections, in order
    language: str
    is_draft: bool


@dataclass(frozen=True)
class Excerpt:
    """A citation among the passages around it. It has none if its document is not to be had."""

    citation: Citation
    passages: dict[int, Passage]  # by number, from 1
    cited: int = 0
    total: int = 0
    is_outside: bool = False  # of the root


def key_of(citation: Citation) -> str:
    """A citation's name. Unlike its number, that stays the same while the report grows."""
    return digest(citation.passage, citation.quote, length=12)


class ReadingOperations(Operations):
    def article(self, request: RunRef, link: Callable[[Citation], str]) -> Article | None:
        """The finished report, or the one that waits for approval, or else the sections that are written so far."""
        with self.workspace.connect() as db:
            report = _as_it_stands(db, self._run(db, request.thread_id))
        if report is None:
            return None
        titles = [section.title for section in report.sections]
        return Article(html.article(report, link), titles, report.language, report.partial)

    def answers(self, request: RunRef) -> list[Answered]:
        """The latest questions about a report with their answers, newest first."""
        with self.workspace.connect() as db:
            return latest_answers(db, self._run(db, request.thread_id).thread_id)

    def excerpt(self, request: CitationRequest) -> Excerpt:
        with self.workspace.connect() as db:
            run = self._run(db, request.thread_id)
            citation = _citation(db, run, request.key)
            folders = Selection(folders=run.spec.folders).local()
            permitted = [folder for folder in folders if folder.root.is_relative_to(self.workspace.root or "/")]
            passages = dict(enumerate(_passages(db, run, permitted, citation), 1))
        named = int(citation.passage.partition("#")[2] or 0)
        holding = [number for number, passage in passages.items() if citation.quote in passage.text]
        if not holding:
            return Excerpt(citation, {}, is_outside=not passages and permitted != folders)
        cited = named if named in holding else holding[0]
        middle = min(request.around or cited, len(passages))
        shown = {number: passage for number, passage in passages.items() if abs(number - middle) <= _AROUND}
        return Excerpt(citation, shown, cited, len(passages))


def _passages(db: Database, run: Run, folders: list[Folder], citation: Citation) -> list[Passage]:
    """The stored text of a cited document. Nothing is read or fetched again."""
    if citation.retrieved:
        copy = Leads(db, run.assignment).copy_at(citation.source, citation.sha256)
        return copy.document.passages if copy else []
    documents = Index(db).documents([folder.collection for folder in folders], [citation.doc_id])
    return documents[0].passages if documents else []


def _citation(db: Database, run: Run, key: str) -> Citation:
    report = _as_it_stands(db, run)
    in_answers = [cited for answered in latest_answers(db, run.thread_id) for cited in answered.answer.citations]
    for citation in [*(report.footnotes() if report else []), *in_answers]:
        if key_of(citation) == key:
            return citation
    raise InputError("The report does not have that citation, or no longer has it.", code="unknown_citation")


def _as_it_stands(db: Database, run: Run) -> Report | None:
    log, published = EventLog(db, run.thread_id, run.assignment), publishing.latest(db, run.thread_id)
    if run.status == "waiting" and [step.stage for step in log.events(ApprovalStep)][-1:] == ["report"]:
        checkpoint = db.saver.get({"configurable": {"thread_id": run.global_id}})
        if checkpoint and (reference := checkpoint["channel_values"].get("report")):
            return Report(**log.artifacts.get_one(reference))
    elif published and not published.partial:
        return published
    notebook = Notebook(db.store, notes_namespace(run.assignment))
    written = [section for section in sections_in(notebook, log.artifacts) if section.written_by]
    if not written:
        return None
    plan, spec = notebook.plan(), run.spec
    return Report(
        title=plan.title, brief=spec.brief, language=plan.language, model=spec.model, sections=written, partial=True
    )
