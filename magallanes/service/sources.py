"""Searching and indexing sources outside any run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from magallanes.errors import InputError
from magallanes.search.index import Index
from magallanes.service.base import Limit, Operations, Queries, Request
from magallanes.sources import indexing, unread
from magallanes.sources.folder import Folder
from magallanes.sources.library import Found, Library
from magallanes.sources.ocr.reading import Ocr
from magallanes.sources.selection import Selection
from magallanes.storage.runs import Runs

_OFFERED = 12  # folders and files


class IndexRequest(Request):
    sources: list[str]


class SearchRequest(Request):
    queries: Queries
    sources: list[str]
    limit: Limit = 5
    per_document: Limit = 1


@dataclass(frozen=True)
class HitView:
    doc_id: str
    path: str
    title: str
    heading: str | None
    page: int | None
    relevance: float
    text: str
    place: str | None
    kind: str
    ocr: bool
    authors: list[str]
    date: str | None
    doi: str | None
    abstract_only: bool
    retracted: bool


@dataclass(frozen=True)
class SearchView:
    query: str
    hits: list[HitView]


@dataclass(frozen=True)
class IndexView:
    """Counts of files, but for `embedded`, which counts passages."""

    indexed: int
    unchanged: int
    removed: int
    skipped: int
    embedded: int
    problems: dict[str, str]  # why each file was skipped, by its path


@dataclass(frozen=True)
class Offer:
    """Sources that a person can choose from, each under the name to show."""

    local: dict[str, str]
    services: dict[str, str]


class SourceOperations(Operations):
    def on_offer(self) -> Offer:
        """The working folder with the first of its folders and documents, and the services that are ready for use."""
        folder, settings = self.workspace.folder, self.workspace.settings
        with self.workspace.connect() as db:
            names = list(islice(_without_reports(folder, Runs(db)), _OFFERED))
        local = {"Everything": "."} | {name: f"./{name}" for name in names} if names else {}
        keyless = {"Wikipedia": "wikipedia", "arXiv": "arxiv", "OpenAlex": "openalex", "PubMed": "pubmed"}
        keys = {"tavily": settings.tavily_api_key, "brave": settings.brave_api_key}
        return Offer(local, keyless | {name.title(): name for name, key in keys.items() if key})

    def search(self, request: SearchRequest) -> Iterator[SearchView]:
        """Yield what the agent would find for each query: the best passages of each of the best documents."""
        with self._library(request.sources) as library:
            library.sync(self.workspace.progress)
            for query in request.queries:
                hits = library.search(query, request.limit, request.per_document)
                for name, cause in library.unanswered(query).items():
                    self.workspace.progress.notice(f"Searched without {name}: {cause}.")
                yield SearchView(query, [_hit_view(found) for found in hits])

    def index(self, request: IndexRequest) -> IndexView:
        """Index and embed folders ahead of a run."""
        progress = self.workspace.progress
        with self._library(request.sources) as library:
            if library.selection.urls or library.selection.services:
                raise InputError("Only folders and files can be indexed ahead. Leave out the sources on the web.")
            outcomes = [indexing.sync(folder, library.index, progress, library.ocr) for folder in library.folders]
            for outcome in outcomes:
                for notice in unread.notices(outcome.skipped):
                    progress.notice(notice)
            library.snapshots()  # what no file holds any more is not embedded
            embedded = library.index.embed_all(library.collections, progress)
        problems = {path: cause for outcome in outcomes for path, cause in outcome.skipped.items()}
        return IndexView(
            indexed=sum(outcome.indexed for outcome in outcomes),
            unchanged=sum(outcome.unchanged for outcome in outcomes),
            removed=sum(outcome.removed for outcome in outcomes),
            skipped=len(problems),
            embedded=embedded,
            problems=problems,
        )

    @contextmanager
    def _library(self, sources: list[str]) -> Iterator[Library]:
        selection = Selection.parse(sources, self.workspace.folder, self.workspace.root)
        settings = self.workspace.settings
        with self.workspace.connect() as db:
            progress = self.workspace.progress
            yield Library(Index.open(db, settings, progress), selection, settings, ocr=Ocr(settings, progress))


def _without_reports(folder: Path, runs: Runs) -> Iterator[str]:
    """A folder's contents, but for the reports that runs have published or exported there."""
    published = {run.report for run in runs.all()}  # there may be hundreds, which need no query each
    for name in Folder(".", folder).contents():
        path = str(folder / name)
        if path not in published and not runs.writings(path, sha256=None):
            yield name


def _hit_view(found: Found) -> HitView:
    passage, details = found.passage, found.details
    return HitView(
        doc_id=found.doc_id,
        path=found.location,
        title=found.title,
        heading=passage.heading or None,
        page=passage.page,
        relevance=round(found.relevance, 2),
        text=passage.text,
        place=passage.place or None,
        kind=passage.kind,
        ocr=passage.ocr,
        authors=list(details.authors),
        date=details.date or None,
        doi=details.doi or None,
        abstract_only=details.abstract_only,
        retracted=details.retracted,
    )
