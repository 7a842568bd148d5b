"""The graph's state. It holds references and outcomes, and never a text that grows."""

import operator
from typing import Annotated, TypedDict

from magallanes.errors import Code

# Raise this when a node or a channel is added, removed or renamed. A run that was saved under another version
# drops its checkpoints and continues from its notes.
GRAPH_VERSION = 7


class SectionFailure(TypedDict):
    """Why a section could not be written in one attempt. The next attempt tries it again."""

    attempt: int
    code: Code
    message: str


class State(TypedDict, total=False):
    plan: str | None  # artifact
    failures: Annotated[dict[str, SectionFailure], operator.or_]  # by section: its latest
    report: str  # artifact
