"""Memory at work: keywords and vectors, a conversation, a swapped search tool, and a second assignment."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from langchain_core.tools import tool

from labs import CORPUS
from labs.harness import sandbox, show
from labs.stage import Actor, answers, called, listing, task_of
from labs.stand_ins.brain import extractive_brain, tool_call
from labs.stand_ins.model_server import ModelServer
from labs.trial import measured
from magallanes.memory.store import COLLECTION
from magallanes.runs.conversation import converse
from magallanes.runs.equipment import Options
from magallanes.search.index import Index
from magallanes.storage.events import EventLog
from magallanes.text import Json
from magallanes.tools.base import AtHand
from magallanes.tools.custom import own_tools
from magallanes.tools.research import describe

FACTS = [
    "The muster roll is in bundle PAT-3471.",
    "Bundle PAT-3417 is missing.",
    "Bundle PAT-3741 is on loan.",
    "Bundle PAT-4371 is being restored.",
    "Ana gets seasick on boats.",
    "The reading room closes at three on Fridays.",
    "The exhibition budget is 1200 euros for each panel.",
    "Captions are printed in Spanish and English.",
]
QUERIES = {"identifier": ("PAT-3471", FACTS[0]), "paraphrase": ("Who feels nauseous when sailing?", FACTS[4])}
FIRST = ["When did the Victoria reach Seville?", "How many Europeans returned to Spain aboard the Victoria?"]
QUESTION = "How many Europeans returned aboard the Victoria? Price an exhibition panel for each, and note the decision."

Step = tuple[str, str]


def retrieval(actor: Actor) -> Iterator[Step]:
    with actor.memory() as memory:
        for name, (query, wanted) in QUERIES.items():
            rankings = {"keywords": _found(Index(memory.db), query)}
            if cosines := memory.index.ranker.similarity(query, FACTS):
                rankings["vectors"] = [text for _, text in sorted(zip(cosines, FACTS, strict=True), reverse=True)]
                rankings["both"] = _found(memory.index, query)
            for method, texts in rankings.items():
                yield f"{name}, {method}", f"rank {texts.index(wanted) + 1}" if wanted in texts else "not found"


def _found(index: Index, query: str) -> list[str]:
    return [hit.passage.text for hit in index.search([COLLECTION], query, len(FACTS))]


def budgeting(body: Json) -> Json:
    """A script that takes its figures from the tools' results: recall, read, calculate, store, answer."""
    if task_of(body).get("your_section", {}).get("title") != QUESTION:
        return extractive_brain(body)
    last, result = (called(body) or [("", {})])[-1]
    seen = json.dumps(body["messages"][1:])
    price, people = re.search(r"(\d+) euros", seen), re.search(r"Only (\d+) Europeans", seen)
    match last:
        case "":
            return tool_call("memory_search", {"about": "budget for an exhibition panel"})
        case "memory_search":
            return tool_call("buscar", {"query": FIRST[1]})
        case "buscar":
            return tool_call("leer", {"doc_id": result["hits"][0]["doc_id"]})
        case "leer" if price and people:
            return tool_call("calculator", {"expression": f"{people[1]} * {price[1]}"})
        case "calculator":
            return tool_call("memory_store", {"text": f"The survivors' panels get {result['result']} euros."})
    return extractive_brain(body)


def conversation(actor: Actor) -> Iterator[Step]:
    run = actor.research(listing(FIRST), [CORPUS])
    actor.model.requests.clear()
    answer = converse(actor.workspace, run.thread_id, QUESTION)
    results = {name: result for request in actor.model.requests for name, result in called(request.body)}
    yield "recalled", next((fact for fact in FACTS if fact in json.dumps(results.get("memory_search"))), "nothing")
    yield "calculated", results.get("calculator", {}).get("working", "nothing")
    yield "cited", ", ".join(dict.fromkeys(it.title for it in answer.citations)) or "nothing"
    with actor.memory() as memory:
        for record in memory.quarantined():
            if "panels" in record.text:
                yield "stored, in quarantine", record.text
                memory.confirm(record.id)
                yield "in force once confirmed", "yes" if record.id in {it.id for it in memory.all()} else "no"


@tool("buscar")
def best_only(query: str, desk: AtHand) -> Json:
    """Search the sources. Returns the one best document."""
    return {"hits": [describe(found) for found in desk.library.search(query, 1)]}


def swap(actor: Actor) -> Iterator[Step]:
    def tools() -> list[Any]:
        second = any(task_of(it.body).get("your_section", {}).get("goal") == FIRST[1] for it in actor.model.requests)
        return [best_only] if second else []

    actor.model.requests.clear()
    actor.research(listing(FIRST), [CORPUS], options=Options(tools=own_tools(tools)))
    hits = {
        task_of(request.body)["your_section"]["goal"]: len(result["hits"])
        for request in actor.model.requests
        for name, result in called(request.body)
        if name == "buscar"
    }
    yield "hits from the built-in search", str(hits[FIRST[0]])
    yield "hits after the swap", str(hits[FIRST[1]])


def thorough(body: Json) -> Json:
    """The extractive model, except that it reads the first three hits of its search, however weak."""
    if searches := [result for name, result in called(body) if name == "buscar"]:
        read = {it["doc_id"] for it in task_of(body)["notes"]["documents_read"]}
        if unread := [hit["doc_id"] for hit in searches[0]["hits"][:3] if hit["doc_id"] not in read]:
            return tool_call("leer", {"doc_id": unread[0]})
    return extractive_brain(body)


def second_assignment(actor: Actor, size: int = 6) -> Iterator[Step]:
    """A brief that asks again and one that asks anew, each with and without a first assignment on the topic."""
    known = answers(size * 2)
    first, others = list(known)[::2], list(known)[1::2]
    for name, brain, questions in (
        ("extractive, same questions", extractive_brain, first[::-1]),
        ("thorough, same questions", thorough, first[::-1]),
        ("thorough, new questions", thorough, others),
    ):
        actor.model.brain = brain
        veteran, newcomer = (replace(actor, user=f"{name} {it}") for it in ("veteran", "newcomer"))
        veteran.research(listing(first), [CORPUS])
        for history, user in {"no memory": newcomer, "after a first": veteran}.items():
            run = user.research(listing(questions), [CORPUS])
            with user.workspace.connect() as db:
                calls = [event.data for event in EventLog(db, run.thread_id, run.assignment).read("call")]
            models, reads = sum(it["type"] == "model" for it in calls), sum(it["name"] == "leer" for it in calls)
            report = Path(str(run.report)).read_text(encoding="utf-8")
            found = sum(known[it] in report for it in questions)
            yield (
                f"{name}, {history}",
                f"{models} model calls, {reads} reads, {run.tokens} tokens, {found} of {size} answers",
            )


PARTS: dict[str, Callable[[Actor], Iterator[Step]]] = {
    "retrieval": retrieval,
    "conversation": conversation,
    "swap": swap,
    "second-assignment": second_assignment,
}


def measure(server: str, embeddings: str) -> list[Json]:
    rows = []
    with sandbox(server) as box, ModelServer(budgeting) as model:
        for name, part in PARTS.items():
            actor = Actor(box, model, "museum", name, embeddings if part is retrieval else "none")
            if part in (retrieval, conversation):
                with actor.memory() as memory:
                    memory.add_many({"text": fact} for fact in FACTS)
            rows += [{"part": name, "step": step, "result": result} for step, result in part(actor)]
    return rows


def main() -> None:
    options = argparse.ArgumentParser(prog="python -m labs.hybrid_memory", description=__doc__)
    options.add_argument("--embeddings", choices=("local", "none"), default="local", help="default: %(default)s")
    options.add_argument("--json", action="store_true", help="print a list of rows")
    args = options.parse_args()
    show(measured(lambda server: measure(server, args.embeddings)), args.json)


if __name__ == "__main__":
    main()
