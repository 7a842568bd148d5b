"""`leer`: read a document as citable passages, by relevance or in order."""

from pydantic import BaseModel, Field

from magallanes.calls.call import Call
from magallanes.errors import DeadLeadError, OutOfReachError, ToolError
from magallanes.search.apparatus import weighted
from magallanes.search.passages import Document
from magallanes.search.ranking import Ranker, coverage
from magallanes.search.vectors import labelled
from magallanes.sources.results import LONGEST_QUERY, About, Reading, ReadPassage, file_name
from magallanes.text import Json, omitting, one_line, tokens
from magallanes.tools.base import Outcome, Tool, ToolContext
from magallanes.tools.notes import DocumentRead, SectionNotes
from magallanes.tools.outline import outline

_OUTLINE_SHARE = 3  # beside its passages, a result has up to one part in this many for the outline
_HEADINGS_SUGGESTED = 5


class ReadArguments(BaseModel, title="leer"):
    """Read a document as citable passages. A long one comes in parts, the most relevant first, with its outline."""

    doc_id: str
    query: str = Field(default="", description="What you are looking for. Default: your goal.")
    part: int = Field(default=1, description="2, 3 and so on give the next passages.")
    heading: str = Field(default="", description="Read in order from this heading,")
    page: int = Field(default=0, description="or from this page,")
    start: int = Field(default=0, description="or from this passage number.")


class Read(Tool[ReadArguments]):
    arguments = ReadArguments
    position = 2
    reads_sources = True

    def depends_on(self, args: ReadArguments, context: ToolContext) -> object:
        library = context.library
        scanned = [library.scanned[args.doc_id]] if args.doc_id in library.scanned else []
        return _query(args, context), context.result_tokens, library.locations.get(args.doc_id), *scanned

    def run(self, args: ReadArguments, context: ToolContext) -> Json:
        opened = context.library.open(args.doc_id)
        document = opened.document
        passages = [ReadPassage.of(args.doc_id, number, found) for number, found in enumerate(document.passages, 1)]
        start = _starting_point(args, passages)
        ranker = context.library.index.ranker if start is None else Ranker()  # reading in order embeds nothing
        relevances = _relevances(document, _query(args, context), ranker)
        if start is None:
            order = sorted(range(len(passages)), key=lambda position: -relevances[position])
        else:
            order = list(range(start, len(passages)))
        parts = _in_parts([passages[position] for position in order], context.result_tokens)
        if not 1 <= args.part <= len(parts):
            raise ToolError(f"This document has parts 1 to {len(parts)}.")
        shown = sorted(parts[args.part - 1], key=lambda passage: passage.number)
        for passage in shown:
            passage.relevance = round(relevances[passage.number - 1], 2)
        is_whole = len(shown) == len(passages)
        reading = Reading(
            doc_id=args.doc_id,
            title=document.title,
            source=opened.location,
            sha256=document.doc,
            retrieved=opened.retrieved or None,
            about=About.of(document.details),
            part=args.part,
            parts=len(parts),
            outline=None if is_whole else outline(passages, context.result_tokens // _OUTLINE_SHARE),
            passages=shown,
        )
        reading.more = None if is_whole else _how_to_get_more(reading, passages, in_order=start is not None)
        return reading.model_dump()

    def answer(self, call: Call, args: ReadArguments, context: ToolContext) -> Json:
        """A lead that cannot be read is an answer and not a failure: the fault is the page's, not the model's."""
        try:
            result = super().answer(call, args, context)
        except DeadLeadError as error:
            if args.doc_id not in context.notes.leads:
                raise
            failure = {"error": context.ledger.log.db.mask(str(error)), "unreadable": args.doc_id}
            return failure | {"for_now": True} if isinstance(error, OutOfReachError) else failure
        if context.memory and context.memory.distrusts(Reading(**result)):
            error_text = "This document is remembered as unreliable. Read another."
            return {"error": error_text, "unreadable": args.doc_id, "distrusted": [result["source"]]}
        return result

    def shown(self, result: Json) -> Json:
        if "source" not in result:
            return omitting(result, "distrusted")
        passages = [omitting(passage, "relevance") for passage in result["passages"]]
        rest = omitting(result, "source", "sha256", "retrieved")
        return {"file": file_name(result["source"])} | rest | {"passages": passages}

    def record(self, outcome: Outcome, notes: SectionNotes, context: ToolContext) -> None:
        if unreadable := outcome.result.get("unreadable"):
            _drop_lead(notes, unreadable)
            if outcome.result.get("for_now"):
                notes.missed.append(unreadable)
            notes.distrusted += outcome.result.get("distrusted", [])
            return
        reading = context.artifacts.put(outcome.result)
        if reading not in notes.readings:
            notes.readings.append(reading)
            notes.documents_read.append(DocumentRead.model_validate(outcome.result))


def _query(args: ReadArguments, context: ToolContext) -> str:
    """What parts are ranked by. It never depends on other calls, so reading every part shows every passage."""
    return args.query.strip()[:LONGEST_QUERY] or context.section.goal


def _relevances(document: Document, query: str, ranker: Ranker) -> list[float]:
    scores = ranker.relevance(query, [labelled(document.title, passage) for passage in document.passages])
    scored = zip(scores, document.passages, strict=True)
    return [weighted(score, passage, query, document.title) for score, passage in scored]


def _starting_point(args: ReadArguments, passages: list[ReadPassage]) -> int | None:
    """The position from which to read in order, if the call names one."""
    if args.start:
        if not 1 <= args.start <= len(passages):
            raise ToolError(f"This document has passages 1 to {len(passages)}.")
        return args.start - 1
    if args.heading.strip():
        return _under_heading(one_line(args.heading), passages)
    if args.page:
        last = passages[-1].page
        if not (last and 1 <= args.page <= last):
            raise ToolError(f"This document has text on pages 1 to {last}." if last else "This document has no pages.")
        return next(position for position, passage in enumerate(passages) if (passage.page or 0) >= args.page)
    return None


def _under_heading(wanted: str, passages: list[ReadPassage]) -> int:
    """The first passage under the shortest heading that holds these words."""
    headings = [passage.heading or "" for passage in passages]
    distinct = list(dict.fromkeys(filter(None, headings)))
    if holding := [heading for heading in distinct if wanted.casefold() in heading.casefold()]:
        return headings.index(min(holding, key=len))
    if not distinct:
        raise ToolError("This document has no headings. Aim with query.")
    scores = dict(zip(distinct, coverage(wanted, distinct), strict=True))
    nearest = sorted(distinct, key=lambda heading: -scores[heading])[:_HEADINGS_SUGGESTED]
    raise ToolError(f"No heading says that. The nearest are: {'; '.join(nearest)}.")


def _in_parts(passages: list[ReadPassage], size: int) -> list[list[ReadPassage]]:
    """Split passages, in their order, into parts of up to `size` tokens."""
    parts: list[list[ReadPassage]] = []
    room = 0
    for passage in passages:
        needed = tokens(passage.model_dump())
        if needed > room:
            parts.append([])
            room = size
        parts[-1].append(passage)
        room -= needed
    return parts


def _how_to_get_more(reading: Reading, passages: list[ReadPassage], in_order: bool) -> str:
    pages = f", on {passages[-1].page} pages," if passages[-1].page else ""
    shown, last = f"{len(reading.passages)} of {len(passages)} passages{pages} are shown.", reading.passages[-1].number
    if reading.part == reading.parts:
        return f"{shown} This is the last part."
    if in_order:
        return f"{shown} Go on with start={last + 1}."
    return f"{shown} The next best are in part={reading.part + 1}. Or aim with query, heading, page or start."


def _drop_lead(notes: SectionNotes, doc_id: str) -> None:
    """Forget a page that cannot be read, so that the next best is measured against those that remain."""
    notes.leads.pop(doc_id, None)
    best = max((lead.relevance for lead in notes.leads.values()), default=0)
    for search in notes.searches:
        search.best_relevance = min(search.best_relevance, best)


TOOLS = [Read()]
