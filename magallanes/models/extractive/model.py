"""A model that needs no key and invents nothing: it searches, reads and quotes.

It is a pure function of its prompt. Hidden state would make the rework figures meaningless.
"""

from dataclasses import dataclass

from pydantic import BaseModel

from magallanes.models.extractive.plan import ON_TOPIC, WITHIN, propose_plan
from magallanes.models.extractive.quote import TitledPassage, answer, overview
from magallanes.models.extractive.revise import revise
from magallanes.models.forms import Summary
from magallanes.models.messages import Prompt, Reply, ToolCall
from magallanes.models.tasks import PlanTask, RevisionTask, SectionTask, ShownNotes
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE
from magallanes.sources.results import Hit, Hits, Reading
from magallanes.text import Json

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
        section = task.your_section
        if "buscar" in offered and not task.notes.searches:
            return ToolCall(name="buscar", args={"query": section.goal})
        if "leer" in offered and (lead := _next_lead(section.goal, task.notes, prompt)):
            return ToolCall(name="leer", args={"doc_id": lead.doc_id})
        draft = self._draft(task, _passages(task.notes, prompt))
        return ToolCall(name="escribir_seccion", args={"titulo": section.title, "contenido": draft})

    def _draft(self, task: SectionTask, passages: list[TitledPassage]) -> str:
        """Give an overview if the goal names a document or one of its headings, and otherwise answer it."""
        goal = task.your_section.goal
        named = [
            passage for passage in passages if goal in (passage.title, f"{passage.title}{WITHIN}{passage.heading}")
        ]
        if named:
            return overview(task.brief, named, self.ranker)
        neighbours = task.other_sections if len(task.other_sections) <= _MOST_NEIGHBOURS else []
        return answer(goal, neighbours, passages, self.ranker)


def _submit(form: BaseModel) -> ToolCall:
    return ToolCall(name=str(form.model_config["title"]), args=form.model_dump(exclude_unset=True))


def _next_lead(goal: str, notes: ShownNotes, prompt: Prompt) -> Hit | None:
    """The document to read next: the one that the goal names, or else those that the search found best."""
    named = goal.partition(WITHIN)[0]
    if any(reading.title == named for reading in notes.documents_read):
        return None
    for lead in notes.unread_leads:
        if lead.title == named:
            return lead
    best = max((search.best_relevance for search in notes.searches), default=0)
    is_question = len(goal.split()) > _SUBJECT_WORDS or goal.endswith(("?", "？", "؟"))
    reads_left = _MOST_READS - len(notes.documents_read)
    if best < (_WORTH_READING if is_question else ON_TOPIC) or reads_left <= 0:
        return None
    top = _top_hit(prompt)
    leads = sorted(notes.unread_leads, key=lambda lead: lead.doc_id != top)
    wanted = [lead for lead in leads if lead.doc_id == top or lead.relevance >= best * _CLOSE]
    affordable = wanted[: min(reads_left, notes.turns_left)]
    return affordable[-1] if affordable else None  # the best goes last: the earliest readings leave the window first


def _top_hit(prompt: Prompt) -> str | None:
    """The first document of the latest search that found any. The search's own order knows more than relevance."""
    searches = [Hits(**result) for result in _results(prompt, "buscar")]
    return next((search.hits[0].doc_id for search in reversed(searches) if search.hits), None)


def _passages(notes: ShownNotes, prompt: Prompt) -> list[TitledPassage]:
    """What was read: in full while it is in the window, and after that as the notes keep it."""
    titles = {reading.doc_id: reading.title for reading in notes.documents_read}
    in_window = [passage for result in _results(prompt, "leer") for passage in Reading(**result).passages]
    by_id = {passage.id: passage for passage in notes.findings + in_window}
    return [
        TitledPassage(passage.id, titles.get(passage.doc_id, ""), passage.text, passage.heading or "")
        for passage in by_id.values()
    ]


def _results(prompt: Prompt, tool: str) -> list[Json]:
    """What the window shows of this tool's calls that worked."""
    results = [call.result for turn in prompt.turns for call in turn.calls if call.name == tool]
    return [result for result in results if result and "error" not in result]
