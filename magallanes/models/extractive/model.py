"""A model that needs no key and invents nothing: it searches, reads and quotes.

It is a pure function of its prompt. Hidden state would make the rework figures meaningless.
"""

from dataclasses import dataclass

from pydantic import BaseModel

from magallanes.models.extractive.plan import ON_TOPIC, WITHIN, propose_plan
from magallanes.models.extractive.quote import TitledPassage, answer, overview
from magallanes.models.extractive.revise import revise
from magallanes.models.extractive.work import Work, work_so_far
from magallanes.models.forms import Summary
from magallanes.models.messages import Prompt, Reply, ToolCall
from magallanes.models.tasks import PlanTask, RevisionTask, SectionTask
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE
from magallanes.sources.results import Hit

_MOST_READS = 3
_WORTH_READING = 0.15  # low, because what is read must still pass as evidence
_SUBJECT_WORDS = 2
_MOST_NEIGHBOURS = 3  # a few questions tend to share a subject; a long list does not, and is slow to compare
_CLOSE = 0.6  # a second document is read if it is nearly as relevant as the best


@dataclass(frozen=True)
class ExtractiveModel:
    ranker: Ranker
    name: str = EXTRACTIVE

    def reply(self, prompt: Prompt) -> Reply:
        return Reply.to(prompt, "", [self.decide(prompt)])

    def decide(self, prompt: Prompt) -> ToolCall:
        """Choose the one call that answers a prompt. The tools on offer tell which job it is."""
        offered = {tool.name for tool in prompt.tools}
        if "submit_plan" in offered:
            return _submit(propose_plan(PlanTask(**prompt.task)))
        if "submit_revision" in offered:
            return _submit(revise(RevisionTask(**prompt.task)))
        if "submit_summary" in offered:
            return _submit(Summary(summary=""))  # quotations would only repeat the sections
        task = SectionTask(**prompt.task)
        section, work = task.your_section, work_so_far(task, prompt.turns)
        if work.turns_left and not work.has_searched:
            return ToolCall(name="buscar", args={"query": section.goal})
        if work.turns_left and (lead := _next_lead(section.goal, work)):
            return ToolCall(name="leer", args={"doc_id": lead.doc_id})
        draft = self._draft(task, work.passages)
        return ToolCall(name="escribir_seccion", args={"titulo": section.title, "contenido": draft})

    def _draft(self, task: SectionTask, passages: list[TitledPassage]) -> str:
        """Give an overview if the goal names a document or one of its headings, and otherwise answer it."""
        goal, words = task.your_section.goal, task.your_section.words
        named = [
            passage for passage in passages if goal in (passage.title, f"{passage.title}{WITHIN}{passage.heading}")
        ]
        if named:
            return overview(task.brief, named, self.ranker, words)
        neighbours = task.other_sections if len(task.other_sections) <= _MOST_NEIGHBOURS else []
        return answer(goal, neighbours, passages, self.ranker, words)


def _submit(form: BaseModel) -> ToolCall:
    return ToolCall(name=str(form.model_config["title"]), args=form.model_dump(exclude_unset=True))


def _next_lead(goal: str, work: Work) -> Hit | None:
    """The document to read next: the one that the goal names, or else those that the search found best."""
    named = goal.partition(WITHIN)[0]
    if named in work.titles_read.values():
        return None
    for lead in work.unread:
        if lead.title == named:
            return lead
    is_question = len(goal.split()) > _SUBJECT_WORDS or goal.endswith(("?", "？", "؟"))
    reads_left = _MOST_READS - len(work.titles_read)
    if work.best_relevance < (_WORTH_READING if is_question else ON_TOPIC) or reads_left <= 0:
        return None
    leads = sorted(work.unread, key=lambda lead: (lead.doc_id != work.top_hit, -lead.relevance))
    wanted = [lead for lead in leads if lead.doc_id == work.top_hit or lead.relevance >= work.best_relevance * _CLOSE]
    affordable = wanted[: min(reads_left, work.turns_left)]
    return affordable[-1] if affordable else None  # the best goes last: the latest turn is never compacted
