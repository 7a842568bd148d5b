"""`buscar`: search the sources."""

from pydantic import BaseModel, Field

from magallanes.calls.call import Call
from magallanes.errors import ToolError
from magallanes.models.tasks import PastSearch
from magallanes.sources.library import Found
from magallanes.sources.results import Hit, Hits
from magallanes.text import Json, clip
from magallanes.tools.base import Outcome, Tool, ToolContext
from magallanes.tools.notes import Lead, SectionNotes

HITS = 5
LONGEST_QUERY = 400
_SNIPPET = 240


class SearchArguments(BaseModel, title="buscar"):
    """Search the sources. Returns the best documents, each with a snippet. A snippet cannot be cited."""

    query: str = Field(description="One specific question or a few keywords, with names spelled out.")


class Search(Tool[SearchArguments]):
    arguments = SearchArguments
    position = 1
    reads_sources = True

    def is_offered(self, context: ToolContext) -> bool:
        """The last turn of research goes to reading, if there are leads and nothing has been read."""
        must_read = context.notes.leads and not context.notes.readings
        return context.turns_left > (1 if must_read else 0)

    def depends_on(self, args: SearchArguments, context: ToolContext) -> object:
        return context.library.version

    def run(self, args: SearchArguments, context: ToolContext) -> Json:
        if not args.query.strip():
            raise ToolError("The query is empty.")
        if found := context.library.search(args.query[:LONGEST_QUERY], HITS):
            return Hits(hits=[as_hit(match) for match in found]).model_dump()
        titles = [clip(document.title, 80) for document in context.library.sample(HITS)]
        advice = "Try other words, in the language of these sample titles."
        return {"hits": [], "advice": advice, "sample_titles": titles}

    def answer(self, call: Call, args: SearchArguments, context: ToolContext) -> Json:
        """Apply memory's verdicts after the ledger, since they may change while the result stays."""
        result = Hits(**super().answer(call, args, context))
        if context.memory:
            result.hits = context.memory.filter_hits(result.hits)
        return result.model_dump()

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        note_search(notes, clip(outcome.args["query"], LONGEST_QUERY), Hits(**outcome.result).hits)


def as_hit(found: Found) -> Hit:
    return Hit(
        doc_id=found.doc_id,
        title=found.title,
        heading=found.passage.heading or None,
        relevance=round(found.relevance, 2),
        snippet=clip(found.passage.text, _SNIPPET),
    )


def note_search(notes: SectionNotes, query: str, hits: list[Hit]) -> None:
    best = max((hit.relevance for hit in hits), default=0)
    notes.searches.append(PastSearch(query=query, hits=len(hits), best_relevance=best))
    for rank, hit in enumerate(hits):
        notes.leads[hit.doc_id] = Lead(
            doc_id=hit.doc_id, title=hit.title, relevance=hit.relevance, query=query, rank=rank
        )


TOOLS = [Search()]
