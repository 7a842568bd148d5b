"""`rework`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, open_service, print_json
from magallanes.cli.completion import run_ids
from magallanes.errors import InputError
from magallanes.text import clean, counted, one_line

if TYPE_CHECKING:
    from magallanes.service.traces import ReworkView


def rework(
    name: Annotated[str, typer.Argument(metavar="ID", help="A run, or a Langfuse session id.", autocompletion=run_ids)],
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
    from magallanes.service.traces import ReworkRequest

    given = {"name": name, "origin": origin, "roles": _roles(tool or []), "html": html, "post_scores": post_scores}
    with open_service() as service:
        view = service.traces.rework(ReworkRequest.model_validate(given))
    if html:
        print(f"The timeline is in {clean(str(html))}.", file=sys.stderr)
    if as_json:
        print_json(view.rework.to_json())
    else:
        _print(view)
    if any(why.endswith("read, write or other.") for why in view.rework.why_incomplete):
        print("Name a tool's role with --tool NAME=ROLE.", file=sys.stderr)
    if post_scores:
        print(f"Posted {counted(view.scores_posted, 'score')}.", file=sys.stderr)


def _roles(options: list[str]) -> dict[str, str]:
    roles = {}
    for option in options:
        name, _, role = option.rpartition("=")
        if not name:
            raise InputError(f"Cannot read --tool {option!r}. Write NAME=ROLE, as in web_search=search.")
        roles[name] = role
    return roles


def _print(view: "ReworkView") -> None:
    rework = view.rework
    print(f"{counted(rework.attempts, 'attempt')}. The count is {'complete' if rework.complete else 'incomplete'}.")
    for caveat in view.caveats:
        print(f"- {one_line(clean(caveat))}")
    print()
    for figure, label in view.labels.items():
        print(f"{label:<22}{rework.shown(figure):>10}")
    if rework.repeated:
        print(f"\n{'ATTEMPT':<9}{'FIRST':<7}{'CALL':<8}{'OUTCOME':<13}ITEM")
    for call in rework.repeated:
        print(f"{call.attempt:<9}{call.repeats:<7}{call.kind:<8}{call.novelty:<13}{call.item}")
