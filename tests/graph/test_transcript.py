"""A section's requests extend one another, and none outgrows its bound, however long the run and whatever the text."""

import itertools
import json
import random
from pathlib import Path

import pytest

import magallanes
from labs.lab_user import offered, task_of
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes.graph.model_calls import within
from magallanes.graph.transcript import Transcript
from magallanes.models.bounds import prompt_bound
from magallanes.models.messages import ToolCall, Turn
from magallanes.models.tasks import NeededSection, PastSearch, Recap, SectionGoal, SectionTask
from magallanes.settings import load_settings
from magallanes.sources.results import ReadPassage
from magallanes.text import tokens
from magallanes.tools.catalogue import built_in_tools

DOCUMENTS = 200


def sizes(server):
    return [tokens({key: request.body[key] for key in ("messages", "tools")}) for request in server.requests]


@pytest.mark.parametrize("alphabet", ["abc de", '"\\\n', "航海𠀀"], ids=["plain", "escapes", "wide"])
def test_any_section_prompt_fits(alphabet):
    dice = random.Random(1519)
    tools = [built_in_tools()[name].schema for name in ("buscar", "leer", "escribir_seccion")]

    def text(longest):
        return "".join(dice.choices(alphabet, k=dice.randint(1, longest)))

    def call():
        args = dice.choice([{"contenido": text(9000)}, {text(20): 1 for _ in range(200)}])
        return ToolCall(name="leer", args=args, result={"passages": [{"text": text(900)} for _ in range(6)]})

    for _ in range(6):
        recap = Recap(
            summary=text(8000),
            searches=[PastSearch(query=text(400), hits=1, best_relevance=0.5) for _ in range(20)],
            findings=[ReadPassage(id=f"a#{number}", text=text(900)) for number in range(20)],
        )
        task = SectionTask(
            brief=text(20_000),
            finished_sections=[NeededSection(title=text(300), text=text(9000)) for _ in range(dice.randint(0, 9))],
            language="en",
            your_section=SectionGoal(title=text(300), goal=text(400), written_so_far=text(9000)),
            notes=recap,
            turns_left=1,
        )
        turns = [
            Turn(number=n, model="m", content=text(3000), calls=[call() for _ in range(dice.randint(1, 4))])
            for n in range(4)
        ]
        bound = dice.choice([2500, 6000])
        prompt = within(bound, Transcript(task, turns, tools, bound).prompt).logged
        assert tokens(prompt) <= bound
        opening = json.loads(prompt["messages"][1]["content"])
        assert opening["turns_left"] == 1 and "left out" in opening["cut"]


def test_the_bound_follows_the_model():
    bounds = [prompt_bound(name, load_settings()) for name in ("gpt-5.4-mini", "gpt-4", "my-own-model")]
    assert bounds == [64_000, 4915, None]
    assert prompt_bound("gpt-5.4-mini", load_settings(prompt_tokens=3000)) == 3000


def test_each_request_extends_the_last_and_shows_a_passage_once(server, corpus):
    magallanes.research("Who commanded the Victoria on the voyage home?", [corpus], model="gpt-5.4-mini")
    bodies = [request.body for request in server.requests if "buscar" in offered(request.body)]
    assert len(bodies) >= 3
    for earlier, later in itertools.pairwise(bodies):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    assert bodies[1]["messages"][2]["tool_calls"][0]["id"] == "call_1"  # the provider's own
    assert str(bodies[-1]).count("Elcano commanded the Victoria") == 1 and "(as above)" in str(bodies[-1])


def test_the_fast_model_says_what_to_keep_and_the_rest_stays_citable(server, corpus, monkeypatch, cli):
    queries = ["mutiny San Julián", "cloves Tidore", "strait", "Mactan", "Pigafetta", "Tordesillas", "Urdaneta"]
    seen = []

    def brain(body):
        if "submit_notes" in offered(body):
            return tool_call("submit_notes", {"notes": "Nothing on pay yet.", "keep": [seen[1]["id"]]})
        if "buscar" not in offered(body):
            return extractive_brain(body)
        if len(body["messages"]) > 2:
            seen.append(json.loads(body["messages"][-1]["content"])["hits"][0]["passages"][0])
        if queries:
            return tool_call("buscar", {"query": queries.pop(0)})
        return tool_call("escribir_seccion", {"contenido": f"{seen[0]['text'].split('. ')[0]}. [{seen[0]['id']}]"})

    server.brain = brain
    done = cli("run", "What was paid?", "--source", corpus, "--model", "small", "--fast-model", "gpt-5.4-nano")
    assert "The context window of small is unknown" in done.stderr and "MAGALLANES_PROMPT_TOKENS" in done.stderr
    assert {it.body["model"] for it in server.requests if "submit_notes" in offered(it.body)} == {"gpt-5.4-nano"}
    notes = [task_of(it.body) for it in server.requests if "buscar" in offered(it.body)][-1]["notes"]
    assert (notes["summary"], notes["findings"]) == ("Nothing on pay yet.", [seen[1]])
    assert "1 (1 quoted verbatim)" in Path(done.stdout.strip()).read_text()


def test_an_8k_model_is_shown_200_documents_and_still_cites_the_first(server, tmp_path, monkeypatch):
    (folder := tmp_path / "logs").mkdir()
    for number in range(DOCUMENTS):
        filler = " ".join(f"On day {day} the wind held and the watch was changed." for day in range(20))
        (folder / f"{number}.md").write_text(f"# Log {number}\n\nThe ship hull{number} carried cloves. {filler}")
    (folder / "0.md").write_text("# Log 0\n\nThe pilot of the ship hull0 was Francisco Albo.")
    unsearched, read = [f"hull{number}" for number in range(DOCUMENTS)], []

    def brain(body):
        """It searches for four documents in each turn, and at last writes what its notes have kept."""
        if "buscar" not in offered(body):
            return extractive_brain(body)
        read.extend(hit["doc_id"] for hit in json.loads(body["messages"][-1]["content"]).get("hits", []))
        if unsearched:
            return tool_call("buscar", {"query": " ".join(unsearched.pop(0) for _ in unsearched[:4])})
        best = task_of(body)["notes"]["findings"][0]
        return tool_call("escribir_seccion", {"contenido": f"{best['text']} [{best['id']}]"})

    server.brain, server.context_tokens = brain, 8192
    monkeypatch.setenv("MAGALLANES_SECTION_TURNS", "200")
    result = magallanes.research("Who was the pilot?", [folder], model="small")

    assert len(set(read)) == DOCUMENTS
    assert [request.status for request in server.requests].count(400) <= 4  # to learn how long a reply may be
    assert max(sizes(server)) <= 6000
    assert "Francisco Albo.[^1]" in result.report.read_text()


def test_every_prompt_of_a_run_keeps_to_a_small_bound(server, corpus, monkeypatch):
    monkeypatch.setenv("MAGALLANES_PROMPT_TOKENS", "2500")
    brief = "1. Who led the mutiny?\n2. Who commanded the Victoria?\n3. Where was Magellan killed?"
    assert magallanes.research(brief, [corpus], model="small").report.read_text().count("\n## ") == 3
    assert 2000 < max(sizes(server)) <= 2500
