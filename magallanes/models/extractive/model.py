"""A model that needs no key and invents nothing: it searches, reads and quotes.

It is a pure function of its prompt. Hidden state would make the rework figures meaningless.
"""

from pydantic import BaseModel

from magallanes.models.extractive.material import Material
from magallanes.models.extractive.opening import opening
from magallanes.models.extractive.plan import propose_plan
from magallanes.models.extractive.research import next_calls
from magallanes.models.extractive.revise import revise
from magallanes.models.extractive.work import work_so_far
from magallanes.models.extractive.writing import write
from magallanes.models.forms import Summary
from magallanes.models.messages import Prompt, ToolCall
from magallanes.models.tasks import PlanTask, RevisionTask, SectionTask, SummaryTask
from magallanes.search.ranking import Ranker


def decide(prompt: Prompt, ranker: Ranker) -> list[ToolCall]:
    """Choose the calls that answer a prompt. The tools on offer tell which job it is."""
    offered = {tool.name for tool in prompt.tools}
    if "submit_plan" in offered:
        return [_submit(propose_plan(PlanTask(**prompt.task)))]
    if "submit_revision" in offered:
        return [_submit(revise(RevisionTask(**prompt.task)))]
    if "submit_summary" in offered:
        return [_submit(Summary(summary=opening(SummaryTask(**prompt.task), ranker)))]
    task = SectionTask(**prompt.task)
    material = Material(task, work_so_far(task, prompt.turns), ranker)
    return next_calls(material) or [_hand_in(material)]


def _hand_in(material: Material) -> ToolCall:
    title = material.task.your_section.title
    return ToolCall(name="escribir_seccion", args={"titulo": title, "contenido": write(material)})


def _submit(form: BaseModel) -> ToolCall:
    return ToolCall(name=str(form.model_config["title"]), args=form.model_dump(exclude_unset=True))
