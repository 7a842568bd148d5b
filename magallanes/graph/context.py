"""What the nodes are given at run time. It does not change during an attempt: what happens is in the notes."""

from collections.abc import Callable
from dataclasses import dataclass

from magallanes.calls.ledger import Ledger
from magallanes.depth import Effort
from magallanes.events import Stage, Steered
from magallanes.graph.model_calls import ModelCalls
from magallanes.graph.notes import Notebook
from magallanes.memory.memory import Memory
from magallanes.models.prices import Price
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
    began: str  # the day on which the run was created
    effort: Effort
    price: Price | None  # of the chosen model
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
    with_origin: Callable[[Report], Report]
    publish: Callable[[Report], None]

    conversation: ConversationSoFar | None = None  # when the one section answers a question about a report

    @property
    def artifacts(self) -> Artifacts:
        return self.log.artifacts

    @property
    def today(self) -> str:
        """The day on which the work began. Were it the real one, a resume would find no prompt in the ledger."""
        plan = self.notebook.find_plan()
        return (plan and plan.date) or self.began

    def guidance(self) -> list[str]:
        """All that the person has said with `steer`, oldest first."""
        plan = self.notebook.find_plan()
        said = [steered.text for steered in self.log.events(Steered)]
        return list(dict.fromkeys((plan.guidance if plan else []) + said))

    def new_guidance(self) -> list[str]:
        """What of that neither the planner nor a review has seen."""
        return self.guidance()[len(self.notebook.plan().guidance) :]

    def background(self, guidance: list[str]) -> list[str]:
        """What an inference may take for granted beside its passages."""
        return [self.brief, *guidance, f"The year is {self.today[:4]}."]
