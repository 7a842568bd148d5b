"""Memory at work: keywords and vectors, a conversation, a swapped search tool, and a second assignment."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from labs import CORPUS
from labs.harness import sandbox, show
from labs.lab_user import LabUser, answers, called, goal_of, listing, offered, task_of
from labs.stand_ins.brain import extractive_brain, prompt_of, tool_call
from labs.stand_ins.model_server import ModelServer
from labs.trial import measured
from magallanes.events import CallStarted
from magallanes.memory.store import COLLECTION
from magallanes.models.extractive.work import work_so_far
from magallanes.models.tasks import SectionTask
from magallanes.search.index import Index
from magallanes.sources.results import Hits
from magallanes.storage.events import EventLog
from magallanes.text import Json
from magallanes.tools.base import Toolbox, ToolContext
from magallanes.tools.search import Search, SearchArguments, as_hit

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


def retrieval(person: LabUser) -> Iterator[Step]:
    with person.memory() as memory:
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


def conversation(person: LabUser) -> Iterator[Step]:
    run = person.research(listing(FIRST), [CORPUS])
    person.model.requests.clear()
    answer = person.ask(run, QUESTION)
    results = {name: result for request in person.model.requests for name, result in called(request.body)}
    yield "recalled", next((fact for fact in FACTS if fact in json.dumps(results.get("memory_search"))), "nothing")
    yield "calculated", results.get("calculator", {}).get("working", "nothing")
    yield "cited", ", ".join(dict.fromkeys(citation.title for citation in answer.citations)) or "nothing"
    with person.memory() as memory:
        for record in memory.quarantined():
            if "panels" in record.text:
                yield "stored, in quarantine", record.text
                memory.confirm(record.id)
                yield "in force once confirmed", "yes" if record.id in {kept.id for kept in memory.all()} else "no"


class BestOnly(Search):
    """A `buscar` that returns the one best document."""

    def identity(self, context: ToolContext) -> object:
        return "best only"

    def run(self, args: SearchArguments, context: ToolContext) -> Json:
        return Hits(hits=[as_hit(found) for found in context.library.search(args.query, 1)]).model_dump()


def swap(person: LabUser) -> Iterator[Step]:
    def tools() -> Toolbox:
        second = any(goal_of(request.body) == FIRST[1] for request in person.model.requests)
        return {"buscar": BestOnly()} if second else {}

    person.model.requests.clear()
    person.research(listing(FIRST), [CORPUS], tools=tools)
    hits = {
        goal_of(request.body): len(result["hits"])
        for request in person.model.requests
        for name, result in called(request.body)
        if name == "buscar"
    }
    yield "hits from the built-in search", str(hits[FIRST[0]])
    yield "hits after the swap", str(hits[FIRST[1]])


def thorough(body: Json) -> Json:
    """The extractive model, except that it reads the first three hits of its search, however weak."""
    if "buscar" in offered(body):
        prompt = prompt_of(body)
        work = work_so_far(SectionTask(**prompt.task), prompt.turns)
        unread = [lead for lead in work.leads if lead.doc_id not in work.read]
        if unread and len(work.read) < 3:
            return tool_call("leer", {"doc_id": unread[0].doc_id})
    return extractive_brain(body)


def second_assignment(person: LabUser, size: int = 6) -> Iterator[Step]:
    """A brief that asks again and one that asks anew, each with and without a first assignment on the topic."""
    known = answers(size * 2)
    first, others = list(known)[::2], list(known)[1::2]
    for name, brain, questions in (
        ("extractive, same questions", extractive_brain, first[::-1]),
        ("thorough, same questions", thorough, first[::-1]),
        ("thorough, new questions", thorough, others),
    ):
        person.model.brain = brain
        veteran, newcomer = (replace(person, user=f"{name} {role}") for role in ("veteran", "newcomer"))
        veteran.research(listing(first), [CORPUS])
        for history, user in {"no memory": newcomer, "after a first": veteran}.items():
            run = user.research(listing(questions), [CORPUS])
            with user.connect() as db:
                calls = EventLog(db, run.thread_id, run.assignment).events(CallStarted)
            models, reads = sum(call.type == "model" for call in calls), sum(call.name == "leer" for call in calls)
            report = Path(str(run.report)).read_text(encoding="utf-8")
            found = sum(known[question] in report for question in questions)
            yield (
                f"{name}, {history}",
                f"{models} model calls, {reads} reads, {run.tokens} tokens, {found} of {size} answers",
            )


PARTS: dict[str, Callable[[LabUser], Iterator[Step]]] = {
    "retrieval": retrieval,
    "conversation": conversation,
    "swap": swap,
    "second-assignment": second_assignment,
}


def measure(server: str, embeddings: str) -> list[Json]:
    rows = []
    with sandbox(server) as box, ModelServer(budgeting) as model:
        for name, part in PARTS.items():
            person = LabUser(box, model, "museum", name, embeddings if part is retrieval else "none")
            if part in (retrieval, conversation):
                with person.memory() as memory:
                    memory.add_many({"text": fact} for fact in FACTS)
            rows += [{"part": name, "step": step, "result": result} for step, result in part(person)]
    return rows


def main() -> None:
    options = argparse.ArgumentParser(prog="python -m labs.hybrid_memory", description=__doc__)
    options.add_argument("--embeddings", choices=("local", "none"), default="local", help="default: %(default)s")
    options.add_argument("--json", action="store_true", help="print a list of rows")
    args = options.parse_args()
    show(measured(lambda server: measure(server, args.embeddings)), args.json)


if __name__ == "__main__":
    main()
