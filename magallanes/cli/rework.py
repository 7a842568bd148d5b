"""`rework`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, database, print_json
from magallanes.errors import InputError
from magallanes.text import clean, counted, one_line

if TYPE_CHECKING:
    from langfuse.api import LangfuseAPI

    from magallanes.tracing.rework import Rework
    from magallanes.tracing.spans import Span

_ROLES = ("search", "read", "write", "other")


def rework(
    name: Annotated[str, typer.Argument(metavar="ID", help="A run's thread id, or a Langfuse session id.")],
    origin: Annotated[
        str, typer.Option("--from", metavar="WHERE", help="`journal`, `langfuse`, or a file exported from Langfuse.")
    ] = "journal",
    tool: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ROLE", help="Another agent's tool is a search, read, write or other. Repeats."),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the timeline in this file.")] = None,
    post_scores: Annotated[bool, typer.Option("--post-scores", help="Post the counts to Langfuse.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count the work that was done again after each restart."""
    from magallanes.settings import load_settings
    from magallanes.tracing.client import connect
    from magallanes.tracing.rework import count

    name, tools, settings = clean(name), _roles(tool or []), load_settings()
    api = connect(settings) if post_scores or origin == "langfuse" else None
    spans, expected = _load(name, origin, api)
    result = count(spans, tools, expected)
    if html:
        _draw(result, name, html)
    if as_json:
        print_json(result.to_json())
    else:
        _print(result)
    if api and post_scores:
        _post(api, result, spans, settings.langfuse_tracing_environment)


def _roles(options: list[str]) -> dict[str, str]:
    pairs = [option.rpartition("=") for option in options]
    for option, (name, _, role) in zip(options, pairs, strict=True):
        if not name or role not in _ROLES:
            raise InputError(f"Cannot read --tool {option!r}. Write NAME={'|'.join(_ROLES)}, as in web_search=search.")
    return {name: role for name, _, role in pairs}


def _load(name: str, origin: str, api: "LangfuseAPI | None") -> tuple[list["Span"], list["Span"]]:
    """The spans to count, and those that the journal says there should be."""
    if origin not in ("journal", "langfuse"):
        from magallanes.tracing import files

        return files.select(files.read(Path(origin)), name), []

    from magallanes.storage.runs import Runs
    from magallanes.tracing import journal

    with database() as db:
        run = Runs(db).get(name) if origin == "journal" else Runs(db).find(name)
        known = journal.spans(db, run) if run else []
    if origin == "journal":
        return known, known

    from magallanes.tracing.remote import fetch

    assert api
    return fetch(api, run.assignment if run else name, known), known


def _draw(result: "Rework", name: str, path: Path) -> None:
    from magallanes.tracing.timeline import render

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(render(result, name), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --html.") from None
    print(f"The timeline is in {clean(str(path))}.", file=sys.stderr)


def _print(result: "Rework") -> None:
    from magallanes.tracing.rework import LABELS

    print(f"{counted(result.attempts, 'attempt')}. The count is {'complete' if result.complete else 'incomplete'}.")
    for why in result.why_incomplete:
        print(f"- {one_line(clean(why))}")
    print()
    for figure, label in LABELS.items():
        print(f"{label:<22}{result.shown(figure):>10}")
    if result.repeated:
        print(f"\n{'ATTEMPT':<9}{'FIRST':<7}{'CALL':<8}{'OUTCOME':<13}ITEM")
    for call in result.repeated:
        print(f"{call.attempt:<9}{call.repeats:<7}{call.kind:<8}{call.verdict:<13}{call.item}")


def _post(api: "LangfuseAPI", result: "Rework", spans: list["Span"], environment: str | None) -> None:
    from magallanes.tracing.remote import post_scores

    session = next((span.session for span in spans if span.session), None)
    if session is None:
        raise InputError("No span names a session, so no score was posted. Check the id and --from.")
    known = {figure: value for figure, value in result.figures.items() if value is not None}
    # Langfuse overwrites a score only on the same date, so they carry the session's first moment.
    began = min(span.start for span in spans)
    post_scores(api, session, known | {"complete": int(result.complete)}, began, environment)
    print(f"Posted {counted(len(known) + 1, 'score')}.", file=sys.stderr)
