"""Reads a session's spans from Langfuse, and posts its scores."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import httpx
from langfuse.api import CreateScoreBatchResults, CreateScoreRequest, LangfuseAPI, ObservationV2, ScoreDataType
from langfuse.api.core import ApiError, RequestOptions

from magallanes.errors import AccessError, ServiceError
from magallanes.text import clean, clean_json, clip, digest, one_line
from magallanes.tracing.attempts import gaps, traces
from magallanes.tracing.spans import Span

WAIT = 10.0  # seconds

_PAGE = 100  # rows hold whole prompts, and Langfuse Cloud caps a reply at 5 MB
_MOST_DELETIONS = 1000  # traces in a request
_FIELDS = "core,basic,io,metadata,model,usage"
_RETRIES: RequestOptions = {"max_retries": 3}  # the SDK retries 429 and 5xx, and honours Retry-After
_ADDRESS = "Check LANGFUSE_BASE_URL"


def fetch(api: LangfuseAPI, session: str, expected: Iterable[Span] = (), wait: float = WAIT) -> list[Span]:
    """The session's spans, oldest first, copies included.

    Langfuse shows a span some time after accepting it. So while any seem to be missing, by their own
    evidence or beside the `expected` ones, the session is read again, for up to `wait` seconds.
    """
    known, deadline, pause = traces(expected), time.monotonic() + wait, 0.5
    while True:
        with _explained():
            spans = sorted(map(_span, _observations(api, session)), key=lambda span: (span.start, span.id))
        if not any(gaps(traces(spans), known)) or (left := deadline - time.monotonic()) <= 0:
            return spans
        time.sleep(min(pause, left))
        pause *= 2


def post_scores(api: LangfuseAPI, session: str, counts: Mapping[str, int], when: datetime) -> None:
    """Langfuse replaces a score only if its id, name and date all match, so give a session one `when` for ever."""
    scores = [
        CreateScoreRequest(
            id=digest(session, name),
            session_id=session,
            name=name,
            value=float(value),
            data_type=ScoreDataType("NUMERIC"),
            timestamp=when,
        )
        for name, value in counts.items()
    ]
    if not scores:
        return
    with _explained():
        reply = api.scores.create(request=scores, request_options=_RETRIES)
    if isinstance(reply, CreateScoreBatchResults) and reply.rejected:
        why = _brief("; ".join(error.message for error in reply.errors))
        raise ServiceError(f"Langfuse rejected {reply.rejected} of {len(scores)} scores ({why}). Post them again.")


def traces_before(api: LangfuseAPI, session: str, when: datetime) -> set[str]:
    with _explained():
        return {row.trace_id for row in _observations(api, session, "core") if row.trace_id and row.start_time < when}


def delete_traces(api: LangfuseAPI, ids: list[str]) -> None:
    with _explained():
        for start in range(0, len(ids), _MOST_DELETIONS):
            api.trace.delete_multiple(trace_ids=ids[start : start + _MOST_DELETIONS], request_options=_RETRIES)


def _observations(api: LangfuseAPI, session: str, fields: str = _FIELDS) -> Iterator[ObservationV2]:
    """A page may be empty and still have a next one."""
    cursor, limit, seen = None, _PAGE, set[str]()
    while True:
        try:
            page = api.observations.get_many(
                session_id=session,
                fields=fields,
                expand_metadata="thread_id",
                limit=limit,
                cursor=cursor,
                request_options=_RETRIES,
            )
        except ApiError as error:
            if error.status_code != httpx.codes.REQUEST_ENTITY_TOO_LARGE or limit == 1:
                raise
            limit = max(limit // 4, 1)
            continue
        yield from page.data
        if not (cursor := page.meta.cursor):
            return
        if cursor in seen:
            raise ServiceError("Langfuse sent the same page twice. Check any cache or proxy in front of it.")
        seen.add(cursor)


def _span(row: ObservationV2) -> Span:
    return Span(
        id=row.id,
        trace_id=row.trace_id or "",
        parent_id=row.parent_observation_id or None,
        session=row.session_id,
        type=row.type,
        name=clean(row.name or ""),
        start=row.start_time,
        end=row.end_time,
        input=_parsed(row.input),
        output=_parsed(row.output),
        level=str(row.level or "DEFAULT"),
        status_message=clean(row.status_message or "") or None,
        model=row.model or None,
        usage=row.usage_details or None,
        metadata=clean_json(row.metadata or {}),
    )


def _parsed(text: Any) -> Any:
    try:
        return clean_json(json.loads(text))
    except (ValueError, TypeError):
        return clean_json(text or None)


def _brief(text: object) -> str:
    return clip(one_line(clean(str(text))), 200)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        status = error.status_code or 0
        if status in (401, 403):
            raise AccessError(
                f"Langfuse refused the keys. {_ADDRESS}, LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY."
            ) from None
        if status == 429:
            raise ServiceError("Langfuse is limiting requests (429). Try again in a minute.") from None
        if status >= 500:
            raise ServiceError(f"Langfuse failed with status {status}. Try again once it is back.") from None
        raise ServiceError(
            f"Langfuse gave an unexpected reply (status {status}). {_ADDRESS}: the server must be 4.59 or later."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ServiceError(f"Cannot reach Langfuse ({_brief(error)}). {_ADDRESS}, and that the server is up.") from None
    except (ValueError, TypeError, AttributeError):  # the SDK's parser, given some other service's JSON
        raise ServiceError(f"The reply was not Langfuse's. {_ADDRESS}.") from None
