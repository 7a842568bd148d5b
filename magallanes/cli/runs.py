"""`status`, `log`, `steer` and `cancel`."""

import shutil
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.cli.remedies import with_remedy
from magallanes.errors import InputError
from magallanes.text import Json, clean, clip, counted, omitting, one_line, to_json

if TYPE_CHECKING:
    from magallanes.service.runs import RunView


def status(
    thread_id: Annotated[str | None, typer.Argument(metavar="ID", help="A run. Without one, list all.")] = None,
    state: Annotated[str | None, typer.Option("--state", metavar="STATE", help="List only runs in this state.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where a run stands, or list the runs."""
    from magallanes.service.base import RunRef
    from magallanes.service.runs import ListRequest

    listing = ListRequest.model_validate({"state": state})
    if state and thread_id:
        raise InputError("--state filters the list of runs. Give either an id or --state.")
    with open_service() as service:
        runs = [service.runs.status(RunRef(thread_id=thread_id))] if thread_id else service.runs.all(listing)
        dead = service.runs.count_dead()
    if as_json:
        print_json(run_json(runs[0]) if thread_id else [run_json(run) for run in runs])
    elif thread_id:
        _print_fields(runs[0])
    elif runs:
        _print_table(runs, with_reasons=state == "dead")
    else:
        print(f"No run is {state}." if state else "No runs yet. Start one with `magallanes run`.")
    if dead and state != "dead":
        print(f"Warning: {counted(dead, 'dead run')}. See why with: magallanes status --state dead", file=sys.stderr)


def log(thread_id: ThreadId, as_json: AsJson = False) -> None:
    """Print a run's event log, oldest first. With --json, nothing is shortened."""
    from magallanes.service.base import RunRef

    with open_service() as service:
        events = service.runs.log(RunRef(thread_id=thread_id))
    if as_json:
        print_json([asdict(event) | {"at": event.at.isoformat()} for event in events])
        return
    for event in events:
        when = f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}"
        print(f"{event.id:>6}  {when}  #{event.attempt}  {event.kind:<8}  {_gist(event.data)}")


def steer(
    thread_id: ThreadId,
    guidance: Annotated[str, typer.Argument(metavar="TEXT", help="What to stress, add, drop or do differently.")],
    as_json: AsJson = False,
) -> None:
    """Guide a run that is at work. Sections that start from now on follow it, and a review sees to the rest."""
    from magallanes.service.runs import SteerRequest

    request = SteerRequest(thread_id=thread_id, guidance=guidance)
    with open_service() as service:
        run = service.runs.steer(request)
    when = "" if run.status == "running" else f" The run is {run.status}, and takes it in when it continues."
    print(f"The guidance is noted.{when}", file=sys.stderr)
    if as_json:
        print_json(run_json(run))


def cancel(thread_id: ThreadId, as_json: AsJson = False) -> None:
    """Stop a run, wherever it is working, and undo its report file and its memory writes."""
    from magallanes.service.base import RunRef

    with open_service() as service:
        run = service.runs.cancel(RunRef(thread_id=thread_id))
    print(f"The run is {run.status}.", file=sys.stderr)
    if as_json:
        print_json(run_json(run))


def reason_of(run: "RunView") -> str:
    """Why a run is not at work, with the next step."""
    return with_remedy(run.reason, run.code, thread_id=run.thread_id)


def run_json(run: "RunView") -> Json:
    deadline = run.deadline.isoformat() if run.deadline else None
    return run.model_dump(mode="json", exclude={"awaiting"}) | {"reason": reason_of(run), "deadline": deadline}


def _cost(run: "RunView") -> str:
    """Show no cost for a model with no known price, which is not the same as being free."""
    return f"${run.cost:.4f}" if run.cost else ""


def _cache(run: "RunView") -> str:
    saving = f", which saved ${run.cache_saving:.4f}" if run.cache_saving > 0 else ""
    return f"{counted(run.cached_tokens, 'token')} came from the provider's cache{saving}" if run.cached_tokens else ""


def _print_fields(run: "RunView") -> None:
    fields = omitting(run_json(run), "code", "cached_tokens", "cache_saving")
    for name, value in (fields | {"cost": _cost(run), "cache": _cache(run)}).items():
        if value not in (None, ""):
            print(f"{name:<10} {clip(one_line(str(value)), 400)}")


def _print_table(runs: list["RunView"], with_reasons: bool) -> None:
    width = max(len("ID"), *(len(run.thread_id) for run in runs))
    columns = max(shutil.get_terminal_size().columns, width + 72)
    row = f"{{:<{width}}}  {{:<11}}  {{:>7}}  {{:>5}}  {{:>9}}  {{:>8}}  {{}}".format
    print(row("ID", "STATUS", "ATTEMPT", "TURNS", "TOKENS", "COST", "REASON" if with_reasons else "BRIEF"))
    for run in runs:
        text = one_line(reason_of(run) if with_reasons else run.brief)
        print(clip(row(run.thread_id, run.status, run.attempt, run.turns, run.tokens, _cost(run), text), columns))


def _gist(data: Json) -> str:
    shown = {name: value for name, value in data.items() if name != "key" and value not in (None, "")}
    return " ".join(f"{name}={clip(one_line(clean(to_json(value))), 100)}" for name, value in shown.items())
