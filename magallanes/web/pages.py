"""The page. Its forms go through the API's own functions, so the two cannot drift apart."""

from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Request, Response
from pydantic import BeforeValidator

from magallanes.events import Status
from magallanes.service.base import RunRef
from magallanes.service.memory import ListMemoriesRequest
from magallanes.service.reading import Citation, CitationRequest, key_of
from magallanes.service.reports import MEDIA_TYPES
from magallanes.service.runs import ListRequest
from magallanes.service.traces import ReworkRequest
from magallanes.text import clean
from magallanes.web import api
from magallanes.web.rendering import address_of, page, redirect
from magallanes.web.schemas import Approval, Budget, Guidance, Name, NewRun, Question, Rejection
from magallanes.web.visits import QUESTION, Said, Service, TheSite

_LISTED = 50  # runs, or memories

router = APIRouter(include_in_schema=False)


def _lines(fields: list[str]) -> list[str]:
    return [line.strip() for field in fields for line in field.splitlines() if line.strip()]


class NewRunForm(NewRun):
    sources: Annotated[list[Name], BeforeValidator(_lines)] = []  # noqa: RUF012 (pydantic copies it)


@router.get("/")
def home(
    request: Request, service: Service, site: TheSite, search: str = "", state: Status | Literal[""] = ""
) -> Response:
    runs = service.runs.all(ListRequest(state=state or None, search=search, limit=_LISTED + 1))[::-1]
    found = {"runs": runs[:_LISTED], "has_more": len(runs) > _LISTED, "search": search, "state": state}
    choices = {"offer": service.sources.on_offer(), "root": site.root, "model": site.settings.default_model}
    return page(request, "home.html", found | choices | {"states": get_args(Status)})


@router.post("/runs")
def start(new: Annotated[NewRunForm, Form()], service: Service, said: Said) -> Response:
    return _back_to(api.start_run(new, service, said).thread_id, said)


@router.get("/runs/{thread_id}")
def report(request: Request, thread_id: str, service: Service) -> Response:
    article = service.reading.article(RunRef(thread_id=thread_id), partial(_address_of_citation, thread_id))
    return _tab(request, "report.html", thread_id, service, article=article)


@router.get("/runs/{thread_id}/questions")
def questions(request: Request, thread_id: str, service: Service) -> Response:
    answers, link = service.reading.answers(RunRef(thread_id=thread_id)), partial(_address_of_citation, thread_id)
    return _tab(request, "questions.html", thread_id, service, answers=answers, link=link)


@router.get("/runs/{thread_id}/timeline")
def timeline(request: Request, thread_id: str, service: Service) -> Response:
    counted = service.traces.rework(ReworkRequest(name=thread_id))
    return _tab(request, "timeline.html", thread_id, service, counted=counted, rework=counted.rework)


@router.get("/runs/{thread_id}/citations/{key}")
def citation(request: Request, thread_id: str, key: str, service: Service, around: int | None = None) -> Response:
    excerpt = service.reading.excerpt(CitationRequest(thread_id=thread_id, key=key, around=around))
    return page(request, "citation.html", {"thread_id": thread_id, "key": key, "excerpt": excerpt})


@router.post("/runs/{thread_id}/steer")
def steer(thread_id: str, form: Annotated[Guidance, Form()], service: Service, said: Said) -> Response:
    api.steer_run(thread_id, form, service, said)
    return _back_to(thread_id, said, "The guidance is noted.")


@router.post("/runs/{thread_id}/approve")
def approve(thread_id: str, form: Annotated[Approval, Form()], service: Service, said: Said) -> Response:
    shown = service.runs.status(RunRef(thread_id=thread_id)).awaiting or ""
    is_edited = clean(form.plan or "").strip() != shown.strip()
    api.approve_run(thread_id, service, said, form if is_edited else None)
    return _back_to(thread_id, said, "Approved.")


@router.post("/runs/{thread_id}/reject")
def reject(thread_id: str, form: Annotated[Rejection, Form()], service: Service, said: Said) -> Response:
    api.reject_run(thread_id, form, service, said)
    return _back_to(thread_id, said, "Sent back. It will ask again.")


@router.post("/runs/{thread_id}/resume")
def resume(thread_id: str, form: Annotated[Budget, Form()], service: Service, said: Said) -> Response:
    api.resume_run(thread_id, service, said, form)
    return _back_to(thread_id, said)


@router.post("/runs/{thread_id}/cancel")
def cancel(thread_id: str, service: Service, said: Said) -> Response:
    return redirect(address_of(api.cancel_run(thread_id, service, said).thread_id))


@router.post("/runs/{thread_id}/ask", dependencies=[QUESTION])
def ask(thread_id: str, form: Annotated[Question, Form()], service: Service) -> Response:
    api.ask_run(thread_id, form, service)
    return redirect(f"{address_of(thread_id)}/questions")


@router.get("/memory")
def memory(request: Request, service: Service) -> Response:
    waiting, in_use = service.memory.waiting()[::-1], service.memory.in_force(ListMemoriesRequest())[::-1]
    return page(request, "memory.html", {"waiting": waiting, "in_use": in_use, "listed": _LISTED})


@router.post("/memory/confirm")
def confirm(id: Annotated[str, Form()], service: Service) -> Response:
    api.confirm_memory(id, service)
    return redirect("/memory", "Confirmed. Later runs may use it.")


@router.post("/memory/revoke")
def revoke(id: Annotated[str, Form()], service: Service) -> Response:
    api.revoke_memory(id, service)
    return redirect("/memory", "Revoked. No later run will use it.")


def _tab(request: Request, template: str, thread_id: str, service: Service, **values: object) -> Response:
    overview = service.watching.overview(RunRef(thread_id=thread_id))
    return page(request, template, values | {"overview": overview, "run": overview.run, "formats": MEDIA_TYPES})


def _back_to(thread_id: str, said: Said, otherwise: str = "") -> Response:
    return redirect(address_of(thread_id), " ".join(said.texts) or otherwise)


def _address_of_citation(thread_id: str, cited: Citation) -> str:
    return f"{address_of(thread_id)}/citations/{key_of(cited)}#cited"
