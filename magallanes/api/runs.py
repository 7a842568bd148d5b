"""Starting, deciding on, listing and exporting runs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, cast

from langchain_core.language_models import BaseChatModel

from magallanes.api.process import open_service
from magallanes.api.remedies import with_remedy
from magallanes.depth import Depth
from magallanes.service.base import RunRef
from magallanes.service.reports import ExportRequest
from magallanes.service.research import Answer
from magallanes.service.run_requests import (
    ApproveRequest,
    AskRequest,
    Extensions,
    Limits,
    Named,
    RejectRequest,
    ResumeRequest,
    RunRequest,
    Tools,
    model_name,
)
from magallanes.service.runs import ListRequest, RunView, Status, SteerRequest

PathLike = str | os.PathLike[str]
RunName = PathLike  # a run's id, a unique prefix of it, or the path of its report
OwnModel = BaseChatModel | None


@dataclass(frozen=True)
class Result:
    """Where a run stands. Unless `status` is "done", `reason` says why, and the same call continues it."""

    thread_id: str
    status: str
    attempt: int
    report: Path | None
    reason: str
    code: str | None = None  # names the reason, for a program
    awaiting: str | None = None  # the plan or the report that waits for approval, as Markdown
    brief: str = ""
    title: str = ""
    sources: tuple[str, ...] = ()
    created: datetime | None = None


def research(
    brief: str,
    sources: Sequence[Named],
    *,
    out: PathLike | None = None,
    model: str | OwnModel = None,
    fast_model: str | OwnModel = None,
    depth: Depth = "standard",
    words: int | None = None,
    thread_id: str | None = None,
    concurrency: int | None = None,
    fresh: bool = False,
    memory: bool = True,
    tools: Tools = (),
    approve: Literal["plan", "report"] | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    timeout: float | None = None,
) -> Result:
    """Research a brief and write a cited report, as `magallanes run` does. Call it again to continue.

    A model is a name or a LangChain chat model. `max_cost` is in US dollars and `timeout` in seconds.
    """
    with open_service() as service:
        limits = Limits(
            out=_as_given(out or None),
            concurrency=concurrency,
            max_tokens=max_tokens,
            max_cost=max_cost,
            timeout=timeout,
        )
        request = RunRequest(
            brief=brief,
            sources=_listed(sources),
            model=model_name(model),
            fast_model=model_name(fast_model),
            models=_own(model, fast_model),
            depth=depth,
            words=words,
            thread_id=thread_id,
            fresh=bool(fresh),
            memory=bool(memory),
            approve=approve,
            limits=limits,
            tools=tools,
        )
        return _result(service.research.run(request))


def resume(
    thread_id: RunName,
    sources: Sequence[Named] | None = None,
    *,
    tools: Tools = (),
    model: OwnModel = None,
    fast_model: OwnModel = None,
) -> Result:
    """Continue a run, as `magallanes resume` does. `sources` replace the run's own for the work that is left."""
    with open_service() as service:
        named = None if sources is None else _listed(sources)
        request = ResumeRequest(thread_id=_name(thread_id), sources=named, tools=tools, models=_own(model, fast_model))
        return _result(service.research.resume(request))


def approve(
    thread_id: RunName,
    plan: str | None = None,
    *,
    sources: Sequence[Named] = (),
    tools: Tools = (),
    model: OwnModel = None,
    fast_model: OwnModel = None,
) -> Result:
    """Approve what a run waits with, or `plan`, an edit of `Result.awaiting`, and continue the run.

    `sources` are the run's own `Source` objects, if any, and the models its own LangChain ones.
    """
    with open_service() as service:
        request = ApproveRequest(
            thread_id=_name(thread_id), plan=plan, extensions=_extensions(sources, tools, model, fast_model)
        )
        return _result(service.research.approve(request))


def reject(
    thread_id: RunName,
    feedback: str,
    *,
    sources: Sequence[Named] = (),
    tools: Tools = (),
    model: OwnModel = None,
    fast_model: OwnModel = None,
) -> Result:
    """Send a plan or a report back. The run redoes what the feedback touches, and waits again."""
    with open_service() as service:
        request = RejectRequest(
            thread_id=_name(thread_id), feedback=feedback, extensions=_extensions(sources, tools, model, fast_model)
        )
        return _result(service.research.reject(request))


def steer(thread_id: RunName, guidance: str) -> Result:
    """Guide a run that is not finished, wherever it is working, as `magallanes steer` does."""
    with open_service() as service:
        return _result(service.runs.steer(SteerRequest(thread_id=_name(thread_id), guidance=guidance)))


def cancel(thread_id: RunName) -> Result:
    """Stop a run, wherever it is working, and undo its report file and its memory writes."""
    with open_service() as service:
        return _result(service.runs.cancel(RunRef(thread_id=_name(thread_id))))


def status(thread_id: RunName) -> Result:
    """Say where a run stands, without continuing it."""
    with open_service() as service:
        return _result(service.runs.status(RunRef(thread_id=_name(thread_id))))


def list_runs(state: Status | None = None, *, search: str = "") -> list[Result]:
    """List the runs, oldest first: all, or those in one state, or those with these words."""
    with open_service() as service:
        return [_result(run) for run in service.runs.all(ListRequest(state=state, search=search))]


def export(thread_id: RunName, out: PathLike, *, version: int | None = None) -> Path:
    """Write a run's report again, in the format of the file's suffix, and return its path. Versions count from 1."""
    with open_service() as service:
        return service.reports.export(
            ExportRequest(thread_id=_name(thread_id), out=_as_given(out), version=version)
        ).report


def ask(
    thread_id: RunName,
    question: str,
    *,
    sources: Sequence[Named] = (),
    tools: Tools = (),
    model: OwnModel = None,
    fast_model: OwnModel = None,
) -> Answer:
    """Ask about a finished report, as `magallanes ask` does. `sources` are the run's own `Source` objects, if any."""
    with open_service() as service:
        request = AskRequest(
            thread_id=_name(thread_id), question=question, extensions=_extensions(sources, tools, model, fast_model)
        )
        return service.research.ask(request)


def _result(run: RunView) -> Result:
    reason = with_remedy(run.reason, run.code, thread_id=run.thread_id)
    standing = (run.thread_id, run.status, run.attempt, run.report, reason, run.code, run.awaiting)
    return Result(*standing, run.brief, run.title, tuple(run.sources), run.created)


def _extensions(sources: Sequence[Named], tools: Tools, *models: OwnModel) -> Extensions:
    return Extensions(sources=_listed(sources), tools=tools, models=_own(*models))


def _own(*models: str | OwnModel) -> list[BaseChatModel]:
    return [model for model in models if model is not None and not isinstance(model, str)]


def _listed(sources: Named | Sequence[Named]) -> list[Named]:
    """Put a list around a source that came alone."""
    return list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]


def _as_given(path: PathLike | None) -> Path:
    """Leave a path to its request, which converts it or says what is wrong with it."""
    return cast(Path, os.fspath(path) if isinstance(path, os.PathLike) else path)


def _name(run: RunName) -> str:
    return os.fspath(run) if isinstance(run, os.PathLike) else run
