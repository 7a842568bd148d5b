"""`submit`, `worker` and `retry`."""

import shlex
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, app, print_json, workspace
from magallanes.cli.options import (
    Approve,
    ApproveWithin,
    Brief,
    BriefFile,
    Concurrency,
    Fresh,
    KillAtTurn,
    KillCall,
    KillPoint,
    MaxCost,
    MaxTokens,
    ModelName,
    NewThreadId,
    NoMemory,
    Out,
    Sources,
    Timeout,
    changes,
    spec_of,
)
from magallanes.cli.research import aimed_kill
from magallanes.cli.signals import on_signal
from magallanes.cli.status import summary

if TYPE_CHECKING:
    from magallanes.storage.runs import RunRow


@app.command()
def submit(
    brief: Brief = None,
    brief_file: BriefFile = None,
    source: Sources = None,
    out: Out = None,
    model: ModelName = None,
    thread_id: NewThreadId = None,
    concurrency: Concurrency = None,
    fresh: Fresh = False,
    no_memory: NoMemory = False,
    approve: Approve = None,
    approve_within: ApproveWithin = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    timeout: Timeout = None,
    kill_at_turn: KillAtTurn = None,
    kill_point: KillPoint = None,
    kill_call: KillCall = None,
    as_json: AsJson = False,
) -> None:
    """Index the sources and queue a run for the workers. Prints its thread id."""
    from magallanes.runs import submission

    spec = spec_of(brief, brief_file, source, model)
    kill = aimed_kill(kill_at_turn, kill_point, kill_call)
    given = changes(
        out=out,
        concurrency=concurrency,
        no_memory=no_memory,
        approve=approve,
        approve_within=approve_within,
        max_tokens=max_tokens,
        max_cost=max_cost,
        timeout=timeout,
    )
    with workspace() as opened:
        _announce(submission.submit(opened, spec, thread_id, fresh, kill, **given), as_json)


@app.command()
def worker(
    until_empty: Annotated[bool, typer.Option("--until-empty", help="Exit once no run is queued or taken.")] = False,
) -> None:
    """Execute queued runs, and take over those of dead workers. SIGTERM puts the present run back."""
    from magallanes.runs.worker import Worker

    with workspace() as opened:
        working = Worker(opened)
        on_signal(lambda name: threading.Thread(target=working.stop, args=[f"Stopped by {name}."]).start())
        working.work(until_empty)


@app.command()
def retry(
    thread_id: ThreadId,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Put a dead, paused or interrupted run on the queue. It keeps the work that it has done."""
    from magallanes.runs import submission

    given = changes(max_tokens=max_tokens, max_cost=max_cost, timeout=timeout)
    with workspace() as opened:
        _announce(submission.retry(opened, thread_id, **given), as_json)


def _announce(run: "RunRow", as_json: bool) -> None:
    print(f"The run is {run.status}. Follow it with: magallanes status {shlex.quote(run.thread_id)}", file=sys.stderr)
    if as_json:
        print_json(summary(run))
    else:
        print(run.thread_id)
