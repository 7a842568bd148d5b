"""`search` and `index`."""

import shutil
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, print_json, workspace
from magallanes.cli.options import Sources, decoded
from magallanes.errors import InputError
from magallanes.progress import Progress
from magallanes.text import Json, clean, counted, one_line

if TYPE_CHECKING:
    from magallanes.sources.library import Found, Library

Query = Annotated[str | None, typer.Argument(metavar="QUERY", help="A question or a few keywords.")]
Queries = Annotated[Path | None, typer.Option(metavar="FILE", help="Read queries from a file, one a line.")]
Limit = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Hits for each query.")]


def search(
    query: Query = None, queries: Queries = None, source: Sources = None, limit: Limit = 5, as_json: AsJson = False
) -> None:
    """Show what the agent would find: the best passage of each of the best documents."""
    asked = read_queries(query, queries)
    with _library(source) as (library, progress):
        library.sync(progress)
        for text in asked:
            hits = [_describe(found) for found in library.search(text, limit)]
            if as_json:
                print_json({"query": text, "hits": hits})
            else:
                _print_hits(text if queries else None, hits)


def index(source: Sources = None, as_json: AsJson = False) -> None:
    """Index and embed folders ahead of a run. The same command continues if it was stopped."""
    with _library(source) as (library, progress):
        if library.selection.urls or library.selection.services:
            raise InputError("Only folders and files can be indexed ahead. Leave out the sources on the web.")
        outcomes = [folder.sync(library.index, progress) for folder in library.folders]
        for outcome in outcomes:
            for notice in outcome.notices():
                progress.notice(notice)
        embedded = library.index.embed_all(library.collections, progress)
    problems = {path: cause for outcome in outcomes for path, cause in outcome.skipped.items()}
    counts = {name: sum(getattr(it, name) for it in outcomes) for name in ("indexed", "unchanged", "removed")}
    counts |= {"skipped": len(problems), "embedded": embedded}
    if as_json:
        print_json(counts | {"problems": problems})
    else:
        rest = ", ".join(f"{counts[name]:,} {name}" for name in ("unchanged", "removed", "skipped"))
        print(f"{counted(counts['indexed'], 'document')} indexed, {rest}. {counted(embedded, 'passage')} embedded.")


def read_queries(query: str | None, file: Path | None) -> list[str]:
    if (query is None) == (file is None):
        raise InputError("Give either a query or --queries FILE.")
    lines = [query or ""]
    if file:
        lines = decoded(file.read_bytes, f"the queries in {file}", "Check --queries.").split("\n")
    if asked := [text for line in lines if (text := clean(line).strip())]:
        return asked
    raise InputError(f"{file or 'The query'} is empty. Give a question or a few keywords.")


@contextmanager
def _library(sources: list[str] | None) -> Iterator[tuple["Library", Progress]]:
    if not sources:
        raise InputError("No source was given. Name one with --source, for example --source ./docs.")
    from magallanes.search.index import Index
    from magallanes.sources.library import Library
    from magallanes.sources.selection import Selection

    with workspace() as opened, opened.connect() as db:
        yield (
            Library(
                Index.open(db, opened.settings, opened.progress), Selection.parse(sources, Path.cwd()), opened.settings
            ),
            opened.progress,
        )


def _describe(found: "Found") -> Json:
    return {
        "doc_id": found.doc_id,
        "path": found.location,
        "title": found.title,
        "page": found.passage.page,
        "relevance": round(found.relevance, 2),
        "text": found.passage.text,
    }


def _print_hits(query: str | None, hits: list[Json]) -> None:
    if query:
        print(f"# {query}\n")
    width = min(shutil.get_terminal_size().columns, 100)
    for rank, hit in enumerate(hits, 1):
        page = f", page {hit['page']}" if hit["page"] else ""
        print(f"{rank}. {one_line(clean(hit['path']))}{page} (relevance {hit['relevance']:.2f})")
        print(textwrap.fill(hit["text"], width, initial_indent="   ", subsequent_indent="   "), end="\n\n")
    if not hits:
        print("Nothing found. Try other words.\n")
