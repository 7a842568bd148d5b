"""A scripted analyst: the extractive model, with a section that needs others and a review that reopens one.

It has no memory, so a kill cannot upset it, and it takes a run through every node of the graph.
"""

from labs.stand_ins.brain import extractive_brain, prompt_of, tool_call
from magallanes.models.extractive.plan import propose_plan
from magallanes.models.tasks import JudgeTask, PlanTask, SectionTask
from magallanes.plan import ProposedSection
from magallanes.report.drafts import parse
from magallanes.text import Json

TOGETHER = "Taken together"
CONCLUSION = "These findings belong to the same story."
REQUEST = "Say whether the sources give a second account."
SECOND_ACCOUNT = "A second account was not looked for."


def analyst_brain(body: Json) -> Json:
    prompt = prompt_of(body)
    match prompt.tools[0].name:
        case "submit_plan":
            plan = propose_plan(PlanTask(**prompt.task))
            plan.sections.append(
                ProposedSection(title=TOGETHER, goal="Put the first findings in a table.", needs=[1, 2])
            )
            return tool_call("submit_plan", plan.model_dump() | {"criteria": ["A table"]})
        case "submit_revision" if SECOND_ACCOUNT not in str(prompt.task):
            return tool_call("submit_revision", {"change": [{"number": 1, "request": REQUEST}]})
        case "submit_verdict":
            sentences = JudgeTask(**prompt.task).sentences
            rulings = [{"number": said.number, "verdict": "fact" if said.cites else "connective"} for said in sentences]
            return tool_call("submit_verdict", {"rulings": rulings})
    draft = _built_on_others(SectionTask(**prompt.task)) if "turns_left" in prompt.task else None
    return tool_call("escribir_seccion", {"contenido": draft}) if draft else extractive_brain(body)


def _built_on_others(task: SectionTask) -> str | None:
    """The draft of a section that has its own earlier text, or that of others, to go by."""
    if task.finished_sections:
        drafts = [parse(section.text) for section in task.finished_sections]
        cited = [[sentence for sentence in draft.sentences if sentence.cites] for draft in drafts]
        leads = [sentences[0] for sentences in cited if sentences]
        rows = [f"| {lead.text} [{lead.cites[0]}] |" for lead in leads]
        premises = ", ".join(lead.cites[0] for lead in leads)
        return "\n".join(["| Finding |", "|---|", *rows, "", f"{CONCLUSION} [inference, {premises}]"])
    if earlier := task.your_section.written_so_far:
        return f"{earlier}\n\nGAP: {SECOND_ACCOUNT}"
    return None
