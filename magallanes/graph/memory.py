"""Where a run meets memory: what it is served, how verdicts sift its searches, and what it leaves behind."""

from collections.abc import Iterator

from magallanes.errors import DeadLeadError
from magallanes.graph.context import Context
from magallanes.graph.notes import SectionNotes, Served, Topic
from magallanes.memory.consolidation import Use, consolidate, mark
from magallanes.memory.records import Kind, Provenance, Record, key_of
from magallanes.memory.selection import select
from magallanes.report.model import Section
from magallanes.text import Json, digest, one_line
from magallanes.tools.memory import shown

PLAN = "plan"
_FOR_SECTIONS: tuple[Kind, ...] = ("fact", "preference", "procedure", "verdict")
_FOR_PLANS: tuple[Kind, ...] = ("fact", "preference", "procedure", "episode")
_MOST = 5
_SHARE = 16  # of a prompt


def serve(context: Context, place: str, query: str) -> Json:
    """A prompt's memories. They are chosen once, so a resume sees the same ones, less any no longer in force."""
    if not (memory := context.memory):
        return {}
    if (served := context.notebook.served(place)) is None:
        kinds, room = _FOR_PLANS if place == PLAN else _FOR_SECTIONS, context.prompt_tokens // _SHARE
        found = select(memory, one_line(query)[:400], limit=_MOST, tokens=room, kinds=kinds)
        served = Served(shown=[record.id for record in found if not _is_own(context, record)])
        _note(context, place, served, served.shown)
    keys = [key_of(id) for id in served.shown]
    in_force = memory.servable(keys) if keys else {}
    return {"memories": [shown(in_force[key]) for key in keys if key in in_force]} if in_force else {}


def consulted(context: Context, place: str, ids: list[str]) -> None:
    """Note the memories that a tool's result rests on."""
    if ids:
        with context.ledger.log.db.transaction():  # a turn's calls run side by side
            served = context.notebook.served(place) or Served()
            if new := [id for id in ids if id not in served.ids]:
                _note(context, place, Served(shown=served.shown, consulted=served.consulted + new), new)


def sift(context: Context, topic: Topic, hits: list[Json]) -> list[Json]:
    """Skip what is unreliable, and put first what is known to serve this very goal.

    While all that was cited for the goal is found unchanged, also skip what was passed over in its favour.
    A new or changed document has another hash, so it is always offered.
    """
    if not (context.memory and hits):
        return hits
    goal = _goal(context, topic)
    known = context.memory.verdicts(hit["doc_id"] for hit in hits)  # a local document's id is its content's hash
    verdicts = {doc: it for doc, it in known.items() if not _is_own(context, it)}
    unreliable = {doc for doc, it in verdicts.items() if it.data.get("reliable") is False}
    measured = {doc: it.data.get("answers", {}) for doc, it in verdicts.items() if it.provenance.origin == "run"}
    answers = {doc: goals[goal] for doc, goals in measured.items() if goal in goals}
    vouched = {doc for doc, it in verdicts.items() if it.data.get("reliable") and it.provenance.origin == "person"}
    good = (answers.keys() | vouched) - unreliable
    at_hand = {mark(doc) for doc in good}
    passed = {doc for it in answers.values() if at_hand.issuperset(it["cited"]) for doc in it["passed"]}
    consulted(context, topic.id, [verdicts[doc].id for doc in sorted(good | unreliable)])
    first = [hit | {"verdict": "reliable"} for hit in hits if hit["doc_id"] in good]
    return first + [it for it in hits if it["doc_id"] not in good | unreliable and mark(it["doc_id"]) not in passed]


def refuse_if_unreliable(context: Context, topic: Topic, reading: Json) -> None:
    """A web page's content is known only once it is fetched, and a model may name a document that was skipped."""
    for verdict in context.memory.verdicts([reading["sha256"]]).values() if context.memory else ():
        if verdict.data.get("reliable") is False:
            consulted(context, topic.id, [verdict.id])
            raise DeadLeadError("This document is remembered as unreliable. Read another.")


def reflect(context: Context) -> None:
    if not context.memory:
        return
    log, sections = context.ledger.log, context.notebook.sections()
    uses = [use for topic, notes in sections for use in _uses(context, topic, notes)]
    run = Provenance(origin="run", assignment=log.assignment, thread_id=log.thread_id)
    consolidate(context.memory, run, context.brief, len(sections), uses)


def _uses(context: Context, topic: Topic, notes: SectionNotes) -> Iterator[Use]:
    [written, *readings] = context.artifacts.get([str(notes.written), *notes.readings])
    claims, read = Section(**written).supported, {reading["doc_id"]: reading for reading in readings}
    citing = {
        doc: [claim.text for claim in claims if any(it.passage.startswith(f"{doc}#") for it in claim.citations)]
        for doc in read
    }
    cited = [mark(it["sha256"]) for doc, it in read.items() if citing[doc]]
    passed = [mark(doc) for doc in (*notes.leads, *read) if doc in context.library.locations and not citing.get(doc)]
    for doc, it in read.items():
        yield Use(it["sha256"], it["source"], it["title"], _goal(context, topic), citing[doc], cited, passed)


def _goal(context: Context, topic: Topic) -> str:
    """What one model could not use, another might."""
    return digest(context.model.name, topic.goal.casefold(), length=12)


def _is_own(context: Context, record: Record) -> bool:
    """An assignment that starts over must not be steered by its own last try."""
    return record.provenance.origin == "run" and record.provenance.assignment == context.ledger.log.assignment


def _note(context: Context, place: str, served: Served, new: list[str]) -> None:
    with context.ledger.log.db.transaction():
        context.notebook.write_served(place, served)
        if new:
            context.ledger.log.append("memory", {"ids": new, "place": place})
