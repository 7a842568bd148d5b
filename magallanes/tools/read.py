"""`leer`: read a document as citable passages."""

from pydantic import BaseModel, Field

from magallanes.calls.call import Call
from magallanes.errors import DeadLeadError, ToolError
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.search.vectors import labelled
from magallanes.sources.results import Reading, ReadPassage
from magallanes.text import Json, tokens
from magallanes.tools.base import Outcome, Tool, ToolContext
from magallanes.tools.notes import DocumentRead, SectionNotes

PART_TOKENS = 1300
_MOST_FINDINGS = 12


class ReadArguments(BaseModel, title="leer"):
    """Read a document as citable passages, those most relevant to your search first."""

    doc_id: str = Field(description="A doc_id that buscar returned.")
    part: int = Field(default=1, description="2, 3 and so on give the next passages of a long document.")


class Read(Tool[ReadArguments]):
    arguments = ReadArguments
    position = 2
    reads_sources = True

    def depends_on(self, args: ReadArguments, context: ToolContext) -> object:
        return context.section.goal, _query_that_found(args.doc_id, context), context.library.locations.get(args.doc_id)

    def run(self, args: ReadArguments, context: ToolContext) -> Json:
        location, document, retrieved = context.library.open(args.doc_id)
        query = _query_that_found(args.doc_id, context) or context.section.goal
        texts = [labelled(document.title, passage) for passage in document.passages]
        relevances = context.library.index.ranker.relevance(query, texts)
        best_first = sorted(range(len(texts)), key=lambda number: -relevances[number])
        passages = [
            ReadPassage(
                id=f"{args.doc_id}#{number + 1}",
                heading=document.passages[number].heading or None,
                page=document.passages[number].page or None,
                relevance=round(relevances[number], 2),
                text=document.passages[number].text,
            )
            for number in best_first
        ]
        parts = _in_parts(passages)
        if not 1 <= args.part <= len(parts):
            raise ToolError(f"This document has parts 1 to {len(parts)}.")
        reading = Reading(
            doc_id=args.doc_id,
            title=document.title,
            source=location,
            sha256=document.doc,
            retrieved=retrieved or None,
            part=args.part,
            parts=len(parts),
            passages=parts[args.part - 1],
        )
        return reading.model_dump()

    def answer(self, call: Call, args: ReadArguments, context: ToolContext) -> Json:
        """A lead that cannot be read is an answer and not a failure: the fault is the page's, not the model's."""
        try:
            result = super().answer(call, args, context)
            if context.memory:
                context.memory.refuse_if_unreliable(Reading(**result))
        except DeadLeadError as error:
            if args.doc_id not in context.notes.leads:
                raise
            return {"error": context.ledger.log.db.mask(str(error)), "unreadable": args.doc_id}
        return result

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        if unreadable := outcome.result.get("unreadable"):
            _drop_lead(notes, unreadable)
        elif outcome.reference not in notes.readings:
            reading = Reading(**outcome.result)
            notes.readings.append(outcome.reference)
            notes.documents_read.append(DocumentRead.model_validate(reading, from_attributes=True))
            notes.findings = _best_findings(notes.findings, reading, context.section.goal)


def _query_that_found(doc_id: str, context: ToolContext) -> str | None:
    lead = context.notes.leads.get(doc_id)
    return lead.query if lead else None


def _in_parts(passages: list[ReadPassage]) -> list[list[ReadPassage]]:
    """Split passages, in their order, into parts of up to `PART_TOKENS`."""
    parts: list[list[ReadPassage]] = []
    room = 0
    for passage in passages:
        size = tokens(passage.model_dump())
        if size > room:
            parts.append([])
            room = PART_TOKENS
        parts[-1].append(passage)
        room -= size
    return parts


def _drop_lead(notes: SectionNotes, doc_id: str) -> None:
    """Forget a page that cannot be read, so that the next best is measured against those that remain."""
    notes.leads.pop(doc_id, None)
    best = max((lead.relevance for lead in notes.leads.values()), default=0)
    for search in notes.searches:
        search.best_relevance = min(search.best_relevance, best)


def _best_findings(earlier: list[ReadPassage], reading: Reading, goal: str) -> list[ReadPassage]:
    """Add the gist of each passage to the findings, and keep the best.

    A finding's own relevance is to the query that found it. Its relevance to the goal counts too, so that a stray
    query does not push out the answer.
    """
    by_id = {finding.id: finding for finding in earlier}
    for passage in reading.passages:
        by_id[passage.id] = ReadPassage(id=passage.id, relevance=passage.relevance, text=_gist(passage.text, goal))
    findings = list(by_id.values())
    to_goal = dict(zip(by_id, Ranker().relevance(goal, [finding.text for finding in findings]), strict=True))
    findings.sort(key=lambda finding: -to_goal[finding.id] - finding.relevance)
    return findings[:_MOST_FINDINGS]


def _gist(passage: str, goal: str) -> str:
    """The two sentences of a passage that bear most on the goal, in their order."""
    found = sentences(passage, detect(passage))
    scores = Ranker().relevance(goal, found)
    best_two = sorted(range(len(found)), key=lambda position: -scores[position])[:2]
    return " ".join(found[position] for position in sorted(best_two))


TOOLS = [Read()]
