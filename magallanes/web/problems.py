"""How an error is answered: as JSON to a program, and as a page to a browser."""

from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from magallanes.errors import BusyError, Code, InputError, MagallanesError, ServiceError
from magallanes.text import clean, clip
from magallanes.web.remedies import with_remedy
from magallanes.web.rendering import page

_NOT_FOUND: tuple[Code, ...] = ("unknown_run", "unknown_memory", "unknown_citation")
_NOT_NOW: tuple[Code, ...] = (
    *("wrong_state", "no_report", "report_waits", "approval_pending", "approval_expired"),
    *("thread_taken", "run_cancelled"),
)
_OF_ROUTING = {
    404: ("not_found", "There is nothing at this address. /openapi.json lists the API's."),
    405: ("bad_method", "This address does not take that method. /openapi.json lists those that it takes."),
}


class Problem(BaseModel):
    code: str = Field(description="Names the cause, such as `unknown_run`, `bad_source` or `wrong_state`.")
    message: str = Field(description="The cause and the next step, for a person.")


class Refusal(HTTPException):
    """A request that is turned down. FastAPI lets only this kind of error out of the reading of a body."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, clean(message), headers)
        self.code = code


def respond(request: Request, error: Exception) -> Response:
    refusal = refusal_for(error)
    if "text/html" in request.headers.get("accept", ""):
        response = page(request, "problem.html", {"refusal": refusal})
    else:
        response = JSONResponse(Problem(code=refusal.code, message=refusal.detail).model_dump())
    response.status_code = refusal.status_code
    response.headers.update(refusal.headers or {})
    return response


def refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case MagallanesError():
            return Refusal(_status_of(error), error.code, with_remedy(str(error), error.code, **error.details))
        case RequestValidationError():
            return Refusal(400, "bad_option", _wrong_field(error))
        case HTTPException():
            unreadable = ("bad_input", f"{error.detail.rstrip('.')}. Send JSON, in UTF-8.")
            return Refusal(error.status_code, *_OF_ROUTING.get(error.status_code, unreadable), error.headers)
    return Refusal(500, "failed", "The server failed. Its terminal shows why. The runs keep their work.")


def _status_of(error: MagallanesError) -> int:
    if error.code in _NOT_FOUND:
        return 404
    if error.code in _NOT_NOW or isinstance(error, BusyError):
        return 409
    if isinstance(error, InputError):
        return 400
    return 503 if isinstance(error, ServiceError) else 500


def _wrong_field(error: RequestValidationError) -> str:
    problem = error.errors()[0]
    fields = [str(step) for step in problem["loc"][1:]]
    if problem["type"] == "json_invalid" or not fields:
        return "Send a JSON object as the body, with Content-Type: application/json."
    return f"{problem['msg']}. Check `{clip('.'.join(fields), 80)}`."
