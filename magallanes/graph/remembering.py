"""Where a run meets memory: what it is served, how verdicts sift its searches, and what it leaves behind."""

from magallanes.errors import DeadLeadError
from magallanes.graph.context import Context
from magallanes.graph.notes import Served, Topic
from magallanes.memory.consolidation import Use, consolidate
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
    """Skip what is unreliable or was of no use for this very goal, and put first what is known to serve it."""
    if not (context.memory and hits):
        return hits
    goal = _goal(context, topic)
    verdicts = context.memory.verdicts(hit["doc_id"] for hit in hits)  # a local document's id is its content's hash
    first, rest, used = list[Json](), list[Json](), list[str]()
    for hit in hits:
        verdict = verdicts.get(hit["doc_id"])
        if not verdict or _is_own(context, verdict):
            rest.append(hit)
        elif verdict.data.get("reliable") is False or goal in verdict.data.get("useless_for", []):
            used.append(verdict.id)
        elif verdict.data.get("reliable") and goal in verdict.data.get("useful_for", [goal]):
            used.append(verdict.id)
            first.append(hit | {"verdict": "reliable"})
        else:
            rest.append(hit)
    consulted(context, topic.id, used)
    return first + rest


def refuse_if_unreliable(context: Context, topic: Topic, reading: Json) -> None:
    """A web page's content is known only once it is fetched, and a model may name a document that was skipped."""
    for verdict in context.memory.verdicts([reading["sha256"]]).values() if context.memory else ():
        if verdict.data.get("reliable") is False:
            consulted(context, topic.id, [verdict.id])
            raise DeadLeadError("This document is remembered as unreliable. Read another.")


def reflect(context: Context) -> None:
    if not context.memory:
        return
    log, sections, uses = context.ledger.log, context.notebook.sections(), []
    for topic, notes in sections:
        [written, *readings] = context.artifacts.get([str(notes.written), *notes.readings])
        claims = Section(**written).supported
        for doc, it in {reading["doc_id"]: reading for reading in readings}.items():
            citing = [claim.text for claim in claims if any(c.passage.startswith(f"{doc}#") for c in claim.citations)]
            uses.append(Use(it["sha256"], it["source"], it["title"], _goal(context, topic), citing, bool(claims)))
    run = Provenance(origin="run", assignment=log.assignment, thread_id=log.thread_id)
    consolidate(context.memory, run, context.brief, len(sections), uses)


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
