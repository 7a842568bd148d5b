"""What a turn adds to its section's notes. Whatever leaves the window must be here."""

from magallanes.graph.context import TRIES
from magallanes.graph.notes import SectionNotes, Topic
from magallanes.graph.window import WINDOW_TURNS, pick
from magallanes.report.model import Section
from magallanes.search.language import detect
from magallanes.search.passages import sentences
from magallanes.search.ranking import Ranker
from magallanes.settings import EXTRACTIVE
from magallanes.storage.artifacts import Artifacts
from magallanes.text import Json, clip

WRITE = "escribir_seccion"
_KEPT = 12  # findings


def note_turn(notes: SectionNotes, topic: Topic, turn: Json, results: list[str], artifacts: Artifacts) -> None:
    """`turn` is the model's reply, and `results` are references to what each of its calls returned."""
    calls = [call | {"result": result} for call, result in zip(turn["calls"], artifacts.get(results), strict=True)]
    notes.turns = turn["number"]
    notes.failures = notes.failures + 1 if all("error" in call["result"] for call in calls) else 0
    for call, reference in zip(calls, results, strict=True):
        name, result = call["name"], call["result"]
        if result.get("unreadable") in notes.leads:
            _drop_lead(notes, result["unreadable"])
            notes.failures = 0  # the fault is the page's, not the model's
        elif "error" in result:
            notes.rejections += name == WRITE
        elif name == "buscar" and "hits" in result:
            note_search(notes, clip(call["args"]["query"], 400), result["hits"])
        elif name == "leer":
            _note_reading(notes, topic.goal, result, reference)
        elif name == WRITE and _all_failed(Section(**result["section"])) and turn["model"] != EXTRACTIVE:
            notes.rejections = TRIES  # "no evidence" would be untrue
        elif name == WRITE:
            notes.written = artifacts.put(result["section"] | {"title": topic.title, "written_by": turn["model"]})
    if turn["content"]:
        notes.decisions = [clip(turn["content"], 300), *notes.decisions][:WINDOW_TURNS]
    notes.window = [] if notes.written else [*notes.window, artifacts.put(turn | {"calls": calls})][-WINDOW_TURNS:]


def note_search(notes: SectionNotes, query: str, hits: list[Json]) -> None:
    best = max((hit["relevance"] for hit in hits), default=0)
    notes.searches.append({"query": query, "hits": len(hits), "best_relevance": best})
    for rank, hit in enumerate(hits):
        notes.leads[hit["doc_id"]] = {
            **pick(hit, "doc_id", "title", "relevance"),
            "query": query,
            "rank": rank,
        }


def _drop_lead(notes: SectionNotes, doc_id: str) -> None:
    """Forget a page that cannot be read, so that the next best is measured against those that remain."""
    notes.leads.pop(doc_id, None)
    best = max((lead["relevance"] for lead in notes.leads.values()), default=0)
    for search in notes.searches:
        search["best_relevance"] = min(search["best_relevance"], best)


def _note_reading(notes: SectionNotes, goal: str, reading: Json, reference: str) -> None:
    if reference in notes.readings:
        return
    notes.readings.append(reference)
    notes.documents_read.append(pick(reading, "doc_id", "title", "sha256", "part", "parts"))
    findings = {finding["id"]: finding for finding in notes.findings}
    for passage in reading["passages"]:
        findings[passage["id"]] = {**pick(passage, "id", "relevance"), "text": _gist(goal, passage["text"])}
    # A finding's own relevance is to the query that found it, and a stray query must not push out the answer.
    to_goal = Ranker().relevance(goal, [finding["text"] for finding in findings.values()])
    ranked = sorted(zip(to_goal, findings.values(), strict=True), key=lambda pair: -pair[0] - pair[1]["relevance"])
    notes.findings = [finding for _, finding in ranked[:_KEPT]]


def _gist(goal: str, passage: str) -> str:
    """The two sentences of a passage that bear most on the goal, in their order."""
    found = sentences(passage, detect(passage))
    scores = Ranker().relevance(goal, found)
    best = sorted(sorted(range(len(found)), key=lambda place: -scores[place])[:2])
    return " ".join(found[place] for place in best)


def _all_failed(section: Section) -> bool:
    return bool(section.removed or section.claims) and not section.supported
