"""Sorts the failures of an OpenAI-compatible service by what can be done about them."""

import re

import openai

from magallanes.errors import AccessError, ServiceError, TransientError
from magallanes.models.base import TooLongError
from magallanes.text import clip, one_line

_TOO_LONG = re.compile(
    r"context.{0,12}(length|size|window|too long)|(request|prompt|input) (is )?too (large|long)|input tokens exceed",
    re.I,
)
_NO_QUOTA = re.compile(r"insufficient.(quota|credit|balance)|exceeded your current quota|billing_", re.I)


def explain(error: openai.APIError, url: str) -> ServiceError:
    """The error to raise for a request that failed."""
    service = f"The model's service at {_host(url)}"
    if isinstance(error, openai.APITimeoutError):
        return TransientError(f"{service} did not answer in time. MAGALLANES_CALL_TIMEOUT sets the wait.")
    if not isinstance(error, openai.APIStatusError):
        return TransientError(f"{service} cannot be reached. Check the network and OPENAI_BASE_URL.")
    status, everything = error.status_code, f"{error} {error.body}"
    message = error.body.get("message", error.message) if isinstance(error.body, dict) else error.message
    said = f"({status}: {clip(one_line(str(message)), 300)})"
    if status == 413 or _TOO_LONG.search(everything):
        return TooLongError(f"{service} finds even a shortened prompt too long {said}. Give it a larger context.")
    if status == 402 or _NO_QUOTA.search(everything):
        return _quota_spent(url, said)
    if status in (401, 403):
        return AccessError(f"{service} refused the key {said}. Set a valid OPENAI_API_KEY.")
    if status == 404:
        return AccessError(f"{service} does not know the model {said}. Check OPENAI_BASE_URL.", code="unknown_model")
    if status in (408, 409, 429) or status >= 500:
        return TransientError(f"{service} is busy or down {said}.", error.response.headers.get("retry-after"))
    return ServiceError(f"{service} refused the request {said}.", code="request_refused")


def explain_odd_reply(answer: object, url: str) -> ServiceError:
    """The error to raise for an answer that came with status 200 and is no reply, as some gateways send errors."""
    if isinstance(answer, dict):
        answer = answer.get("error") or answer
    said = f"({clip(one_line(str(answer)), 200)})"
    if _NO_QUOTA.search(said):
        return _quota_spent(url, said)
    return TransientError(f"{_host(url)} did not answer like a chat service {said}. Check OPENAI_BASE_URL.")


def _quota_spent(url: str, said: str) -> AccessError:
    return AccessError(
        f"The model's service at {_host(url)} says that the quota is spent {said}. "
        "Add credit, or set another OPENAI_API_KEY."
    )


def _host(url: str) -> str:
    """A URL's host and port, without the password or the query, which may hold a key."""
    return re.split(r"[/?#]", url.split("://")[-1])[0].rpartition("@")[2]
