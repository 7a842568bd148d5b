"""`submit`, `worker` and `retry`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.cli.options import AssignmentOptions, KillOptions, LimitOptions
from magallanes.cli.runs import run_json, warn_of_no_worker
from magallanes.cli.signals import stop_on_signal

if TYPE_CHECKING:
    from magallanes.service.runs import RunView


def submit(assignment: AssignmentOptions, limits: LimitOptions, kill: KillOptions, as_json: AsJson = False) -> None:
    """Index the sources and queue a run for the workers. Prints its thread id."""
    request = assignment.request(limits, kill)
    with open_service() as service:
        run = service.research.submit(request)
        warn_of_no_worker(service, [run])
    _announce(run, as_json)


def worker(
    until_empty: Annotated[
        bool,
        typer.Option("--until-empty", help="Exit once no run is queued, taken or due a refresh."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Execute queued runs, and take over those of dead workers. SIGTERM puts the present run back.

    With --json, it prints a line for each run that it brings to rest.
    """
    with open_service() as service:
        stop_on_signal(service)
        service.research.work(until_empty, lambda run: print_json(run_json(run)) if as_json else None)


def retry(thread_id: ThreadId, limits: LimitOptions, as_json: AsJson = False) -> None:
    """Put a dead, paused or interrupted run on the queue. It keeps the work that it has done."""
    from magallanes.service.run_requests import RetryRequest

    request = RetryRequest(thread_id=thread_id, limits=limits.limits())
    with open_service() as service:
        run = service.research.retry(request)
        warn_of_no_worker(service, [run])
    _announce(run, as_json)


def _announce(run: "RunView", as_json: bool) -> None:
    print(f"The run is {run.status}. Follow it with: magallanes status {shlex.quote(run.thread_id)}", file=sys.stderr)
    if as_json:
        print_json(run_json(run))
    else:
        print(run.thread_id)
