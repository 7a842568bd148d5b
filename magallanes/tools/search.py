"""`buscar`: search the sources."""

from dataclasses import replace

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from magallanes.calls.call import Call
from magallanes.errors import ToolError
from magallanes.models.tasks import PastSearch
from magallanes.sources.library import Found, Library
from magallanes.sources.results import LONGEST_QUERY, About, Hit, Hits, PassageHit, Reading, ReadPassage, file_name
from magallanes.text import Json, clip, omitting, tokens
from magallanes.tools.base import Outcome, Tool, ToolContext
from magallanes.tools.notes import Lead, SectionNotes

HITS = 5
_PASSAGES, _MOST_PASSAGES = 8, 30  # of the best, beside each document's own best
_FAIR = 0.5  # of the best relevance: below this, a further passage is shown only if more were asked for
_MOST_DOCUMENTS = 0.6
_SNIPPET = 240
_DOWN = "services_that_did_not_answer"


class SearchArguments(BaseModel, title="buscar"):
    """Search the sources. Returns the best documents with citable passages. A snippet cannot be cited."""

    query: str = Field(description="One specific question or a few keywords, with names spelled out.")
    # Left out of the schema: the extractive model reads for free and sets it, but another would pay for each passage.
    limit: SkipJsonSchema[int] = _PASSAGES


class Search(Tool[SearchArguments]):
    arguments = SearchArguments
    position = 1
    reads_sources = True

    def objection(self, context: ToolContext) -> str | None:
        if context.turns_left == 1 and context.notes.leads and not context.notes.readings:
            return "Nothing that you have seen can be cited yet. Use your last turn on leer."
        return super().objection(context)

    def depends_on(self, args: SearchArguments, context: ToolContext) -> object:
        return context.library.version, context.result_tokens

    def run(self, args: SearchArguments, context: ToolContext) -> Json:
        if not args.query.strip():
            raise ToolError("The query is empty.")
        query = args.query[:LONGEST_QUERY]
        found = _search(query, args.limit, context.library)
        down = list(context.library.unanswered(query))
        caveat = ({_DOWN: down} if down else {}) | _idle_words(query, context.library)
        if found:
            return {"hits": [hit.model_dump() for hit in _as_hits(found, context.result_tokens)]} | caveat
        titles = [clip(document.title, 80) for document in context.library.sample(HITS)]
        advice = "Try other words, in the language of these sample titles."
        return {"hits": [], "advice": advice, "sample_titles": titles} | caveat

    def answer(self, call: Call, args: SearchArguments, context: ToolContext) -> Json:
        """Apply memory's verdicts after the ledger, since they may change while the result stays."""
        call = replace(call, is_lasting=lambda result: _DOWN not in result)
        result = Hits(**super().answer(call, args, context))
        if not context.memory:
            return result.model_dump()
        result.hits, unreliable = context.memory.filter_hits(result.hits)
        sources = [context.library.locations.get(hit.doc_id, hit.title) for hit in unreliable]
        return result.model_dump() | ({"distrusted": sources} if sources else {})

    def shown(self, result: Json) -> Json:
        """Passages make a snippet needless."""
        if "hits" not in result:
            return result
        hits = [omitting(hit, "heading", "snippet") if "passages" in hit else hit for hit in result["hits"]]
        return omitting(result, "distrusted") | {"hits": hits}

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        note_search(outcome, notes)
        notes.missed += [name for name in outcome.result.get(_DOWN, []) if name not in notes.missed]
        notes.distrusted += outcome.result.get("distrusted", [])
        hits = [PassageHit(**hit) for hit in outcome.result["hits"] if "passages" in hit]
        readings = [_as_reading(hit, context.library).model_dump() for hit in hits]
        notes.readings = list(dict.fromkeys(notes.readings + context.artifacts.put_all(readings)))


def as_hit(found: Found) -> Hit:
    hit = Hit(
        doc_id=found.doc_id,
        title=found.title,
        heading=found.passage.heading or None,
        relevance=round(found.relevance, 2),
        snippet=clip(found.passage.text, _SNIPPET),
    )
    about = About.of(found.details)
    return hit.model_copy(update={"about": about.model_dump()}) if about else hit


def note_search(outcome: Outcome, notes: SectionNotes) -> None:
    hits, query = Hits(**outcome.result).hits, clip(outcome.args["query"], LONGEST_QUERY)
    best = max((hit.relevance for hit in hits), default=0)
    notes.searches.append(PastSearch(query=query, hits=len(hits), best_relevance=best))
    for rank, hit in enumerate(hits):
        notes.leads[hit.doc_id] = Lead(doc_id=hit.doc_id, title=hit.title, relevance=hit.relevance, rank=rank)


def _search(query: str, limit: int, library: Library) -> list[Found]:
    """Find about `limit` passages. Asking for more than usual also brings more documents, and weaker passages."""
    passages = min(max(limit, 1), _MOST_PASSAGES)
    documents = max(min(HITS, passages), passages // 2)
    return library.search_in_depth(query, documents, passages, fair=_FAIR if passages <= _PASSAGES else 0)


def _idle_words(query: str, library: Library) -> Json:
    """The words that could not narrow a search, so that the next one can do without them."""
    spread = library.spread(query)
    is_many = len(library.locations) > HITS
    idle = {
        "words_in_no_document": [word for word, share in spread.items() if not share],
        "words_in_most_documents": [word for word, share in spread.items() if is_many and share >= _MOST_DOCUMENTS],
    }
    return {name: listed for name, listed in idle.items() if listed}


def _as_hits(found: list[Found], size: int) -> list[Hit]:
    """A hit for each document. The best passages that fit are shown whole, and other documents get a snippet."""
    best: dict[str, Found] = {}
    for match in found:
        best.setdefault(match.doc_id, match)
    hits = {doc_id: as_hit(match) for doc_id, match in best.items()}
    room = size - tokens([hit.model_dump(exclude={"snippet"}) for hit in hits.values()])
    whole: list[ReadPassage] = []
    for match in sorted(found, key=lambda match: -match.relevance):
        passage = ReadPassage.of(match.doc_id, match.number, match.passage) if match.number else None
        if passage and (needed := tokens(passage.model_dump())) <= room:
            whole.append(passage)
            room -= needed
    for doc_id, match in best.items():
        if passages := [passage for passage in whole if passage.doc_id == doc_id]:
            hits[doc_id] = PassageHit(**hits[doc_id].model_dump(), file=file_name(match.location), passages=passages)
    return list(hits.values())


def _as_reading(hit: PassageHit, library: Library) -> Reading:
    """An indexed document's id is the hash of its content."""
    source, retrieved = library.locations.get(hit.doc_id, hit.file), library.retrieved(hit.doc_id)
    return Reading(**hit.model_dump(), source=source, sha256=hit.doc_id, retrieved=retrieved)


TOOLS = [Search()]
