"""The graph's state. It holds references and outcomes, and never a text that grows."""

import operator
from typing import Annotated, TypedDict

from magallanes.errors import Code


class SectionFailure(TypedDict):
    """Why a section could not be written in one attempt. The next attempt tries it again."""

    attempt: int
    code: Code
    message: str


class State(TypedDict, total=False):
    plan: str | None  # artifact
    failures: Annotated[dict[str, SectionFailure], operator.or_]  # by section: its latest
    report: str  # artifact
