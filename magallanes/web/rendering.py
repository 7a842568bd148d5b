"""The templates, and the filters that they use. Every value is escaped."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from magallanes.text import clean, clip, counted, digest, one_line
from magallanes.web.remedies import with_remedy

_TOAST = "magallanes-toast"  # the cookie that carries a form's outcome to the next page
_LONGEST_TOAST = 300  # characters


def page(request: Request, template: str, values: Mapping[str, object]) -> Response:
    toast = unquote(request.cookies.get(_TOAST, ""))
    text = _TEMPLATES.get_template(template).render(path=request.scope["path"], toast=toast, **values)
    response = HTMLResponse(clean(text))
    if toast:
        response.delete_cookie(_TOAST)
    return response


def redirect(address: str, toast: str = "") -> Response:
    """Answer a form by sending the browser to a page, which says what came of it."""
    response = RedirectResponse(address, 303)
    if toast:
        response.set_cookie(_TOAST, quote(clip(toast, _LONGEST_TOAST), safe=""), max_age=10, httponly=True)
    return response


def address_of(thread_id: str) -> str:
    return f"/runs/{quote(thread_id, safe='')}"


def _when(moment: datetime) -> str:
    age = datetime.now(UTC) - moment
    if age < timedelta(minutes=1):
        return "just now"
    if age < timedelta(hours=1):
        return f"{counted(age.seconds // 60, 'minute')} ago"
    if age < timedelta(days=1):
        return f"{counted(age.seconds // 3600, 'hour')} ago"
    return f"{moment.astimezone():%-d %b %Y}"


def _dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {
    "address": address_of,
    "clip": clip,
    "counted": counted,
    "digest": digest,
    "dollars": _dollars,
    "one_line": one_line,
    "split_at_code": re.compile(r"`([^`\n]+)`").split,
    "split_at_marks": re.compile(r" ?\[([0-9]{1,4})\]").split,
    "when": _when,
    "with_remedy": with_remedy,
}
