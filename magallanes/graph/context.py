"""What the nodes are given at run time. It does not change during an attempt: what happens is in the notes."""

from collections.abc import Callable
from dataclasses import dataclass

from magallanes.calls.ledger import Ledger
from magallanes.events import Stage
from magallanes.graph.model_calls import ModelCalls
from magallanes.graph.notes import Notebook
from magallanes.memory.memory import Memory
from magallanes.models.tasks import ConversationSoFar
from magallanes.progress import Progress
from magallanes.report.model import Report
from magallanes.sources.library import Library
from magallanes.storage.artifacts import Artifacts
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.tools.base import Toolbox


@dataclass(frozen=True)
class Context:
    thread_id: str
    brief: str
    attempt: int
    section_turns: int  # of research, before a section must be written
    approve: Stage | None  # where a person must approve
    uses_memory: bool

    db: Database
    log: EventLog
    progress: Progress
    ledger: Ledger
    notebook: Notebook
    library: Library
    memory: Memory
    models: ModelCalls

    tools: Callable[[], Toolbox]  # a caller may swap its own between turns
    prepare_sources: Callable[[], None]  # indexes what has changed, once in an attempt
    publish: Callable[[Report], None]

    conversation: ConversationSoFar | None = None  # when the one section answers a question about a report

    @property
    def artifacts(self) -> Artifacts:
        return self.log.artifacts
