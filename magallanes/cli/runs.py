"""`log`, `steer` and `cancel`."""

import shlex
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.cli.remedies import with_remedy
from magallanes.errors import Code
from magallanes.text import Json, clean, clip, one_line, to_json

if TYPE_CHECKING:
    from magallanes.service.app import Magallanes
    from magallanes.service.runs import RunView

_FLAG_TO_RAISE: dict[Code | None, str] = {
    "token_limit": " --max-tokens N",
    "cost_limit": " --max-cost USD",
    "time_limit": " --timeout D",
}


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


def next_command(run: "RunView") -> str:
    """The command that continues a run which has stopped."""
    verb = {"waiting": "approve", "dead": "retry"}.get(run.status, "resume")
    return f"magallanes {verb} {shlex.quote(run.thread_id)}{_FLAG_TO_RAISE.get(run.code, '')}"


def run_json(run: "RunView") -> Json:
    deadline = run.deadline.isoformat() if run.deadline else None
    return run.model_dump(mode="json", exclude={"awaiting"}) | {"reason": reason_of(run), "deadline": deadline}


def warn_of_no_worker(service: "Magallanes", runs: list["RunView"]) -> None:
    if any(run.status == "queued" or run.schedule for run in runs) and not service.runs.have_workers():
        print("Warning: no worker is running. Start one with: magallanes worker", file=sys.stderr)


def _gist(data: Json) -> str:
    shown = {name: value for name, value in data.items() if name != "key" and value not in (None, "")}
    return " ".join(f"{name}={clip(one_line(clean(to_json(value))), 100)}" for name, value in shown.items())
