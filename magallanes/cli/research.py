"""The commands that set a run to work in this process: `run`, `resume`, `refresh`, `approve` and `reject`."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, open_service, print_json
from magallanes.cli.options import AssignmentOptions, KillOptions, LimitOptions, Sources, duration, read_text, spelled
from magallanes.cli.runs import next_command, reason_of, run_json, warn_of_no_worker
from magallanes.cli.signals import RESUMABLE, stop_on_signal
from magallanes.text import clean, counted

if TYPE_CHECKING:
    from magallanes.service.research import ResearchOperations
    from magallanes.service.run_requests import ScheduleRequest
    from magallanes.service.runs import RunView


def run(assignment: AssignmentOptions, limits: LimitOptions, kill: KillOptions, as_json: AsJson = False) -> None:
    """Research a brief and write a cited report. The same command continues a stopped run."""
    request = assignment.request(limits, kill)
    _work(lambda research: research.run(request), as_json)


def resume(
    thread_id: ThreadId, *, source: Sources = None, limits: LimitOptions, kill: KillOptions, as_json: AsJson = False
) -> None:
    """Continue a run where it stopped. With --source, the work that is left uses those sources instead."""
    from magallanes.service.run_requests import ResumeRequest

    request = ResumeRequest(thread_id=thread_id, sources=source or None, limits=limits.limits(), kill=kill.kill())
    _work(lambda research: research.resume(request), as_json)


def refresh(
    thread_id: ThreadId,
    *,
    every: Annotated[
        str | None, typer.Option(metavar="D", help="Have the workers do it, now and then this often. `off` ends that.")
    ] = None,
    limits: LimitOptions,
    kill: KillOptions,
    as_json: AsJson = False,
) -> None:
    """Bring a report up to date with its sources, and show which claims changed."""
    from magallanes.service.run_requests import RefreshRequest, ScheduleRequest

    request = RefreshRequest(thread_id=thread_id, limits=limits.limits(), kill=kill.kill())
    if every is None:
        _work(lambda research: research.refresh(request), as_json)
    else:
        seconds = None if every.lower() == "off" else duration(every, "--every")
        _keep_current(ScheduleRequest(**dict(request), every=seconds), as_json)


def approve(
    thread_id: ThreadId,
    *,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Approve this edited plan instead.")] = None,
    limits: LimitOptions,
    as_json: AsJson = False,
) -> None:
    """Approve the plan or the report that a run waits with, and continue the run."""
    from magallanes.service.run_requests import ApproveRequest

    edited = read_text(plan, "the plan", "Check --plan.") if plan else None
    request = ApproveRequest(thread_id=thread_id, plan=edited, limits=limits.limits())
    _work(lambda research: research.approve(request), as_json)


def reject(
    thread_id: ThreadId,
    feedback: Annotated[str, typer.Option(metavar="TEXT", help="What to change, add or drop.")],
    as_json: AsJson = False,
) -> None:
    """Send a plan or a report back. The run redoes what the feedback touches, and waits again."""
    from magallanes.service.run_requests import RejectRequest

    request = RejectRequest(thread_id=thread_id, feedback=feedback)
    _work(lambda research: research.reject(request), as_json)


def _work(operation: Callable[["ResearchOperations"], "RunView"], as_json: bool) -> None:
    """Work until the run rests, say where it stands, and exit with the matching code."""
    with open_service(for_approval=sys.stderr if as_json else sys.stdout) as service:
        research = service.research  # a signal during its imports ends the command at once
        stop_on_signal(service)
        rested = operation(research)
    print(_standing(rested), file=sys.stderr)
    if as_json:
        print_json(run_json(rested))
    elif rested.report and rested.status not in ("waiting", "queued"):
        print(rested.report)
    if rested.status not in ("done", "queued"):
        raise typer.Exit(1 if rested.status == "cancelled" else RESUMABLE)


def _keep_current(request: "ScheduleRequest", as_json: bool) -> None:
    with open_service() as service:
        run = service.research.keep_current(request)
        if run.schedule:
            print(f"Workers refresh {run.thread_id} now, then every {spelled(run.schedule.every)}.", file=sys.stderr)
            print(f"See what changed with: magallanes status {shlex.quote(run.thread_id)}", file=sys.stderr)
        else:
            print(f"Workers no longer refresh {run.thread_id}.", file=sys.stderr)
        warn_of_no_worker(service, [run])
    if as_json:
        print_json(run_json(run))


def _standing(rested: "RunView") -> str:
    """Say where a run stands, and which command continues it."""
    thread = shlex.quote(rested.thread_id)
    match rested.status:
        case "done":
            usage = f"{counted(rested.turns, 'turn')} and {counted(rested.tokens, 'token')}"
            return f"Done in {usage}, with the {clean(rested.model)} model."
        case "queued":
            return f"{rested.reason} The run is queued for a worker.".strip()
        case "waiting":
            until = f" Decide by {rested.deadline:%Y-%m-%d %H:%M %Z}." if rested.deadline else ""
            return (
                f"The run is waiting. {rested.reason}{until}\n"
                f"Continue with: {next_command(rested)}\n"
                f"Or send it back: magallanes reject {thread} --feedback TEXT"
            )
        case "cancelled":
            return "The run is cancelled. To start over, use `magallanes run` with --fresh."
        case _:
            return f"The run is {rested.status}. {reason_of(rested)}\nContinue with: {next_command(rested)}"
