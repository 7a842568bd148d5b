"""`buscar` and `leer`."""

from langchain_core.tools import tool

from magallanes.errors import ToolError
from magallanes.search.vectors import labelled
from magallanes.sources.library import Found
from magallanes.text import Json, clip, tokens
from magallanes.tools.base import AtHand

HITS = 5
PAGE_TOKENS = 1300
_SNIPPET = 240
_LONGEST_QUERY = 400


@tool(parse_docstring=True)
def buscar(query: str, desk: AtHand) -> Json:
    """Search the sources. Returns the best documents, each with a snippet. A snippet cannot be cited.

    Args:
        query: One specific question or a few keywords, with names spelled out.
    """
    if not query.strip():
        raise ToolError("The query is empty.")
    if hits := [describe(found) for found in desk.library.search(query[:_LONGEST_QUERY], HITS)]:
        return {"hits": hits}
    return {
        "hits": [],
        "advice": "Try other words, in the language of these sample titles.",
        "sample_titles": [clip(document.title, 80) for document in desk.library.sample(HITS)],
    }


def describe(found: Found) -> Json:
    return {
        "doc_id": found.doc_id,
        "title": found.title,
        **({"heading": found.passage.heading} if found.passage.heading else {}),
        "relevance": round(found.relevance, 2),
        "snippet": clip(found.passage.text, _SNIPPET),
    }


@tool(parse_docstring=True)
def leer(doc_id: str, desk: AtHand, part: int = 1) -> Json:
    """Read a document as citable passages, those most relevant to your search first.

    Args:
        doc_id: A doc_id that buscar returned.
        part: 2, 3 and so on give the next passages of a long document.
    """
    location, document, retrieved = desk.library.open(doc_id)
    relevance = desk.library.index.ranker.relevance(
        desk.leads.get(doc_id, desk.goal),
        [labelled(document.title, it) for it in document.passages],
    )
    parts: list[list[Json]] = []
    room = 0
    for number in sorted(range(len(relevance)), key=lambda number: -relevance[number]):
        passage = document.passages[number]
        place = {"heading": passage.heading, "page": passage.page}
        entry: Json = {"id": f"{doc_id}#{number + 1}", **{key: value for key, value in place.items() if value}}
        entry |= {"relevance": round(relevance[number], 2), "text": passage.text}
        if (room := room - tokens(entry)) < 0:
            parts.append([])
            room = PAGE_TOKENS - tokens(entry)
        parts[-1].append(entry)
    if not 1 <= part <= len(parts):
        raise ToolError(f"This document has parts 1 to {len(parts)}.")
    return {
        "doc_id": doc_id,
        "title": document.title,
        "source": location,
        "sha256": document.doc,
        **({"retrieved": retrieved} if retrieved else {}),
        "part": part,
        "parts": len(parts),
        "passages": parts[part - 1],
    }
