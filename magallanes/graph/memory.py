"""Where a run meets memory: what its prompts are served, and what it leaves behind."""

from collections.abc import Iterator
from functools import partial

from magallanes.events import MemoriesServed
from magallanes.graph.context import Context
from magallanes.graph.notes import Served
from magallanes.memory.consolidation import Use, consolidate, mark
from magallanes.memory.records import Kind, Provenance, key_of
from magallanes.memory.selection import select
from magallanes.models.tasks import ShownMemory
from magallanes.plan import SectionPlan
from magallanes.report.layout import prose
from magallanes.report.model import Claim, Section
from magallanes.report.retractions import flag_retracted
from magallanes.sources.results import LONGEST_QUERY, Reading
from magallanes.text import digest, one_line
from magallanes.tools.memory import as_shown
from magallanes.tools.notes import SectionNotes
from magallanes.tools.section_memory import SectionMemory, is_own

PLAN = "plan"  # a place that is served memories; the others are the sections' ids
_FOR_SECTIONS: tuple[Kind, ...] = ("fact", "preference", "procedure", "verdict")
_FOR_PLANS: tuple[Kind, ...] = ("fact", "preference", "procedure", "episode")
_MOST = 5
_SHARE = 16  # of a prompt, one part in this many


def memories_for(context: Context, place: str, query: str) -> list[ShownMemory] | None:
    """A prompt's memories. They are chosen once, so a resume sees the same ones, less any no longer in force."""
    if not context.uses_memory:
        return None
    served = context.notebook.served(place) or _choose(context, place, query)
    keys = [key_of(memory_id) for memory_id in served.shown]
    in_force = context.memory.servable(keys) if keys else {}
    return [as_shown(in_force[key]) for key in keys if key in in_force] or None


def section_memory(context: Context, section: SectionPlan) -> SectionMemory | None:
    """Memory as this section's tools may use it."""
    if not context.uses_memory:
        return None
    note_use = partial(_note_consulted, context, section.id)
    return SectionMemory(context.memory, _provenance(context), _goal_key(context, section), note_use)


def remember_run(context: Context) -> None:
    """Tell memory how each section used each document that it read."""
    if context.uses_memory:
        sections = context.notebook.sections()
        uses = [use for section, notes in sections for use in _uses(context, section, notes)]
        consolidate(context.memory, _provenance(context), context.brief, len(sections), uses)


def _choose(context: Context, place: str, query: str) -> Served:
    kinds = _FOR_PLANS if place == PLAN else _FOR_SECTIONS
    room = context.models.prompt_tokens // _SHARE
    found = select(context.memory, one_line(query)[:LONGEST_QUERY], limit=_MOST, tokens=room, kinds=kinds)
    served = Served(shown=[record.id for record in found if not is_own(record, _provenance(context))])
    _save(context, place, served, new=served.shown)
    return served


def _note_consulted(context: Context, place: str, memory_ids: list[str]) -> None:
    """Note the memories that a tool's result rests on, so that revoking one reopens the section."""
    if not memory_ids:
        return
    with context.db.transaction():  # a turn's calls run side by side
        served = context.notebook.served(place) or Served()
        if new := [memory_id for memory_id in memory_ids if memory_id not in served.ids]:
            _save(context, place, Served(shown=served.shown, consulted=served.consulted + new), new)


def _save(context: Context, place: str, served: Served, new: list[str]) -> None:
    with context.db.transaction():
        context.notebook.write_served(place, served)
        if new:
            context.log.append(MemoriesServed(ids=new, place=place))


def _uses(context: Context, section: SectionPlan, notes: SectionNotes) -> Iterator[Use]:
    written = Section(**context.artifacts.get_one(str(notes.written)))
    facts = [claim for claim in prose(written.claims) if claim.kind == "fact" and not claim.problem]
    flag_retracted(facts, context.library.is_retracted)
    facts = [claim for claim in facts if not claim.cites_retracted]  # memory would repeat them without the flag
    cited_ids = {citation.doc_id for citation in written.cited}
    used = cited_ids | {document.doc_id for document in notes.documents_read}
    read = {found.doc_id: found for found in context.artifacts.load(Reading, notes.readings) if found.doc_id in used}
    citing = {doc_id: [claim.text for claim in facts if _cites(claim, doc_id)] for doc_id in read}
    cited = [mark(reading.sha256) for doc_id, reading in read.items() if doc_id in cited_ids]
    offered = [doc_id for doc_id in (*notes.leads, *read) if doc_id in context.library.locations]
    passed_over = [mark(doc_id) for doc_id in offered if doc_id not in cited_ids]
    goal = _goal_key(context, section)
    for doc_id, reading in read.items():
        yield Use(reading.sha256, reading.source, reading.title, goal, citing[doc_id], cited, passed_over)


def _cites(claim: Claim, doc_id: str) -> bool:
    return any(citation.doc_id == doc_id for citation in claim.citations)


def _goal_key(context: Context, section: SectionPlan) -> str:
    """A hash of the goal and the model, since what one model could not use, another might."""
    return digest(context.models.chosen.name, section.goal.casefold(), length=12)


def _provenance(context: Context) -> Provenance:
    return Provenance(origin="run", assignment=context.log.assignment, thread_id=context.thread_id)
