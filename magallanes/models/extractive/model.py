"""A model that needs no key and invents nothing: it searches, reads and quotes.

It is a pure function of its prompt. Hidden state would make the rework figures meaningless.
"""

from dataclasses import dataclass

from pydantic import BaseModel

from magallanes.models.extractive.material import Material
from magallanes.models.extractive.opening import opening
from magallanes.models.extractive.plan import propose_plan
from magallanes.models.extractive.research import next_calls
from magallanes.models.extractive.revise import revise
from magallanes.models.extractive.work import work_so_far
from magallanes.models.extractive.writing import write
from magallanes.models.forms import Summary
from magallanes.models.messages import Prompt, Reply, ToolCall
from magallanes.models.tasks import PlanTask, RevisionTask, SectionTask, SummaryTask
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE


@dataclass(frozen=True)
class ExtractiveModel:
    ranker: Ranker
    name: str = EXTRACTIVE

    def reply(self, prompt: Prompt) -> Reply:
        return Reply.to(prompt, "", self.decide(prompt))

    def decide(self, prompt: Prompt) -> list[ToolCall]:
        """Choose the calls that answer a prompt. The tools on offer tell which job it is."""
        offered = {tool.name for tool in prompt.tools}
        if "submit_plan" in offered:
            return [_submit(propose_plan(PlanTask(**prompt.task)))]
        if "submit_revision" in offered:
            return [_submit(revise(RevisionTask(**prompt.task)))]
        if "submit_summary" in offered:
            return [_submit(Summary(summary=opening(SummaryTask(**prompt.task), self.ranker)))]
        task = SectionTask(**prompt.task)
        material = Material(task, work_so_far(task, prompt.turns), self.ranker)
        if calls := next_calls(material):
            return calls
        return [
            ToolCall(name="escribir_seccion", args={"titulo": task.your_section.title, "contenido": write(material)})
        ]


def _submit(form: BaseModel) -> ToolCall:
    return ToolCall(name=str(form.model_config["title"]), args=form.model_dump(exclude_unset=True))
