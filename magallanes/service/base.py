"""What all requests, and all groups of operations, have in common."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from magallanes.errors import InputError
from magallanes.runs.naming import Match, run_named
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import Database
from magallanes.storage.runs import Run
from magallanes.text import clean

_LONGEST_FEEDBACK = 2000  # characters


class Request(BaseModel):
    """Is checked as it is made. A field's description says what it takes, and becomes the message if it is wrong."""

    # A command makes one or two kinds of request, so each kind's validator is built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problem = error.errors()[0]
            option = str(problem["loc"][0])
            field = type(self).model_fields.get(option)
            message = (field and field.description) or f"{problem['msg']}."
            raise InputError(message, code="bad_option", option=option) from None


class RunRef(Request):
    """Names a run: by its id, a unique prefix of that, or the path of a file of its report."""

    thread_id: str


def _checked_query(query: str) -> str:
    if query := clean(query).strip():
        return query
    raise InputError("The query is empty. Give a question or a few keywords.")


def _checked_feedback(feedback: str) -> str:
    feedback = clean(feedback).strip()
    if not 0 < len(feedback) <= _LONGEST_FEEDBACK:
        raise ValueError
    return feedback


Feedback = Annotated[
    str,
    AfterValidator(_checked_feedback),
    Field(description=f"Say what to change, in up to {_LONGEST_FEEDBACK:,} characters."),
]
Queries = Annotated[list[Annotated[str, AfterValidator(_checked_query)]], Field(min_length=1)]
Limit = Annotated[int, Field(ge=1, le=1000, description="The number of hits is from 1 to 1,000.")]


@dataclass(frozen=True)
class Operations:
    workspace: Workspace

    def _match(self, db: Database, name: str) -> Match:
        """The run that a request names. Every operation on a run finds it through this."""
        return run_named(db, name, self.workspace.folder, self.workspace.root)

    def _run(self, db: Database, name: str) -> Run:
        return self._match(db, name).run

    def _thread_id(self, name: str) -> str:
        with self.workspace.connect() as db:
            return self._run(db, name).thread_id
