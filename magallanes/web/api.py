"""The HTTP API. Its routes are public, and its docstrings are the schema's descriptions."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Header, Path, Query, Response, Security
from fastapi.security import APIKeyQuery, HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from magallanes.errors import MagallanesError
from magallanes.events import Status
from magallanes.progress import Progress
from magallanes.service.base import RunRef
from magallanes.service.memory import MemoryRef
from magallanes.service.reports import MEDIA_TYPES, DownloadRequest, Format
from magallanes.service.run_requests import ApproveRequest, AskRequest, Limits, RejectRequest, RetryRequest, RunRequest
from magallanes.service.runs import ListRequest, SteerRequest
from magallanes.service.watching import Feed, Overview
from magallanes.web import schemas
from magallanes.web.problems import Problem
from magallanes.web.schemas import Approval, Budget, Guidance, NewRun, Question, Rejection, Run
from magallanes.web.visits import QUESTION, STREAM, Said, Service, TheSite

_LOOK = 0.25  # seconds between looks for new events
_LAST_ID = 2**63 - 1
_BYTES = {"schema": {"type": "string", "format": "binary"}}

ThreadId = Annotated[str, Path(description="A run's `thread_id`, or a unique prefix of it.")]

router = APIRouter(
    prefix="/api",
    # These only describe the token. The guard has checked it.
    dependencies=[Security(HTTPBearer(auto_error=False)), Security(APIKeyQuery(name="token", auto_error=False))],
    responses={"default": {"model": Problem, "description": "What went wrong, and the next step."}},
    generate_unique_id_function=lambda route: route.name,
)


@router.post("/runs", status_code=202)
def start_run(new: NewRun, service: Service, said: Said) -> Run:
    """Queue a run, and return at once. The same request again names the same run, and continues it if it stopped."""
    limits = Limits(**new.model_dump(include=set(Limits.model_fields)))
    request = RunRequest(**new.model_dump(include=set(RunRequest.model_fields)), limits=limits)
    return get_run(service.research.submit(request).thread_id, service, said)


@router.get("/runs")
def list_runs(
    service: Service,
    state: Status | None = None,
    search: Annotated[str, Query(description="Words in the id, title, brief or sources, or else in the report.")] = "",
    limit: Annotated[int, Query(ge=1)] = 100,
) -> list[schemas.ListedRun]:
    """The runs, newest first, also those that were started from the command line."""
    runs = service.runs.all(ListRequest(state=state, search=search, limit=limit))
    return [schemas.ListedRun.of(run) for run in reversed(runs)]


@router.get("/runs/{thread_id}")
def get_run(thread_id: ThreadId, service: Service, said: Said) -> Run:
    """Where a run stands, with its plan's sections and what waits for approval."""
    return Run.at(service.watching.overview(RunRef(thread_id=thread_id)), said.texts)


def _feed(
    thread_id: ThreadId,
    site: TheSite,
    after: Annotated[int, Query(ge=0, le=_LAST_ID, description="Begin after the event with this id.")] = 0,
    last_event_id: Annotated[str, Header(pattern="^[0-9]{0,18}$", description="The same. It wins.")] = "",
) -> Iterator[Feed]:
    """Opened before the stream begins, so that an unknown run is an ordinary error."""
    with site.service(Progress()) as service:
        request = RunRef(thread_id=thread_id)
        with service.watching.feed(request, int(last_event_id or after)) as feed:
            yield feed


@router.get(
    "/runs/{thread_id}/events",
    response_class=EventSourceResponse,
    responses={200: {"model": schemas.Event, "description": "The data of each event but `end`."}},
    dependencies=[STREAM],
)
async def watch_run(feed: Annotated[Feed, Depends(_feed)], site: TheSite) -> AsyncIterator[ServerSentEvent]:
    """The run's log as server-sent events, from its start and then as it grows.

    The kinds and their data are those of `magallanes log`, such as `state`, `plan`, `section` and `call`, without
    a call's `input` and `output`. After a dropped connection or a restart, send the last id as `Last-Event-ID`.

    Once the run is at rest, also to wait for approval, an event named `end` holds the run, and the stream closes.
    """
    while not site.closing.is_set():
        try:
            news = await run_in_threadpool(feed.more)
        except MagallanesError:  # too late for a status. The client connects again, and is told then.
            return
        if isinstance(news, Overview):
            yield ServerSentEvent(event="end", data=Run.at(news, []))
            return
        for event in news:
            yield ServerSentEvent(id=str(event.id), data=schemas.Event.model_validate(event))
        await asyncio.sleep(0 if news else _LOOK)


@router.post("/runs/{thread_id}/steer")
def steer_run(thread_id: ThreadId, body: Guidance, service: Service, said: Said) -> Run:
    """Guide an unfinished run. Sections that start from now on follow it, and a review sees to the rest."""
    run = service.runs.steer(SteerRequest(thread_id=thread_id, guidance=body.guidance))
    return get_run(run.thread_id, service, said)


@router.post("/runs/{thread_id}/approve")
def approve_run(thread_id: ThreadId, service: Service, said: Said, body: Approval | None = None) -> Run:
    """Approve what a run waits with, or an edited plan, and queue it."""
    run = service.research.approve(ApproveRequest(thread_id=thread_id, plan=body.plan if body else None))
    return get_run(run.thread_id, service, said)


@router.post("/runs/{thread_id}/reject")
def reject_run(thread_id: ThreadId, body: Rejection, service: Service, said: Said) -> Run:
    """Send back what a run waits with. It redoes what the feedback touches, and waits again."""
    run = service.research.reject(RejectRequest(thread_id=thread_id, feedback=body.feedback))
    return get_run(run.thread_id, service, said)


@router.post("/runs/{thread_id}/resume")
def resume_run(thread_id: ThreadId, service: Service, said: Said, body: Budget | None = None) -> Run:
    """Queue a paused, interrupted or dead run, with new limits if any are given. It keeps its work."""
    run = service.research.retry(RetryRequest(thread_id=thread_id, limits=Limits(**dict(body or {}))))
    return get_run(run.thread_id, service, said)


@router.post("/runs/{thread_id}/cancel")
def cancel_run(thread_id: ThreadId, service: Service, said: Said) -> Run:
    """Stop a run for good, and undo its report file and its memory writes. That goes for a finished run too."""
    return get_run(service.runs.cancel(RunRef(thread_id=thread_id)).thread_id, service, said)


@router.post("/runs/{thread_id}/ask", dependencies=[QUESTION])
def ask_run(thread_id: ThreadId, body: Question, service: Service) -> schemas.Answer:
    """Answer a question about a finished report from its sources. This takes as long as one section does."""
    answer = service.research.ask(AskRequest(thread_id=thread_id, question=body.question))
    return schemas.Answer(answer=answer.text, citations=list(map(schemas.Citation.model_validate, answer.citations)))


@router.get(
    "/runs/{thread_id}/report",
    response_class=Response,
    responses={200: {"content": {media_type.partition(";")[0]: _BYTES for media_type in MEDIA_TYPES.values()}}},
)
def export_report(
    thread_id: ThreadId,
    service: Service,
    format: Format = "md",
    version: Annotated[int | None, Query(description="From 1. Default: the latest.")] = None,
) -> Response:
    """The report as a file. A paused run may have a partial one."""
    file = service.reports.download(DownloadRequest(thread_id=thread_id, format=format, version=version))
    name = f'filename="{file.name}"' if file.name.isascii() else f"filename*=UTF-8''{quote(file.name)}"
    return Response(file.content, media_type=file.media_type, headers={"Content-Disposition": f"attachment; {name}"})


@router.get("/memory/waiting")
def list_waiting_memories(service: Service) -> list[schemas.Memory]:
    """The claims that runs have proposed for memory. None is used until it is confirmed."""
    return list(map(schemas.Memory.model_validate, service.memory.waiting()))


@router.post("/memory/{memory_id:path}/confirm")
def confirm_memory(memory_id: str, service: Service) -> schemas.Memory:
    """Vouch for a memory, so that later runs may use it."""
    return schemas.Memory.model_validate(service.memory.confirm(MemoryRef(id=memory_id)))


@router.post("/memory/{memory_id:path}/revoke")
def revoke_memory(memory_id: str, service: Service) -> schemas.Memory:
    """Keep a memory from every later run, whoever proposes it again."""
    return schemas.Memory.model_validate(service.memory.revoke(MemoryRef(id=memory_id)).memory)
