"""No prompt outgrows its bound, however long the run and whatever the text."""

import json
import random
from functools import partial

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes.graph.window import WINDOW_TURNS, section_prompt, shown_notes, within
from magallanes.models.chat_completions import encode
from magallanes.models.messages import ToolCall, Turn
from magallanes.models.tasks import SectionGoal, SectionTask
from magallanes.sources.results import Hit
from magallanes.text import tokens
from magallanes.tools.catalogue import built_in_tools
from magallanes.tools.notes import SectionNotes
from magallanes.tools.search import note_search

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
        notes = SectionNotes(decisions=[text(300)])
        for number in range(20):
            note_search(notes, text(400), [Hit(doc_id=str(number), title=text(200), relevance=0.5)])
        brief, goal = text(20_000), SectionGoal(title=text(300), goal=text(400))
        task = SectionTask(brief=brief, language="en", your_section=goal, notes=shown_notes(notes, turns_left=1))
        turns = [
            Turn(number=n, model="m", content="", calls=[call() for _ in range(dice.randint(1, 4))])
            for n in range(WINDOW_TURNS)
        ]
        bound = dice.choice([2500, 6000])
        prompt = encode(within(bound, partial(section_prompt, task, turns, tools)))
        assert tokens(prompt) <= bound
        assert json.loads(prompt["messages"][1]["content"])["notes"]["turns_left"] == 1


def test_an_8k_model_reads_200_documents_and_still_cites_the_first(server, tmp_path, monkeypatch):
    (folder := tmp_path / "logs").mkdir()
    for number in range(DOCUMENTS):
        filler = " ".join(f"On day {day} the wind held and the watch was changed." for day in range(20))
        (folder / f"{number}.md").write_text(f"# Log {number}\n\nThe ship hull{number} carried cloves. {filler}")
    (folder / "0.md").write_text("# Log 0\n\nThe pilot of the ship hull0 was Francisco Albo.")
    unsearched, read = [f"hull{number}" for number in range(DOCUMENTS)], []

    def brain(body):
        """Each turn reads what the last one found, and searches for more."""
        if "your_section" not in body["messages"][1]["content"]:
            return extractive_brain(body)
        latest = [json.loads(it["content"]) for it in body["messages"][-4:] if it["role"] == "tool"]
        found = [hit["doc_id"] for result in latest for hit in result.get("hits", []) if hit["doc_id"] not in read]
        read.extend(found)
        wanted = [("leer", {"doc_id": doc_id}) for doc_id in found]
        if unsearched and not found:
            wanted.append(("buscar", {"query": " ".join(unsearched[:4])}))
            del unsearched[:4]
        calls = [tool_call(*it)["tool_calls"][0] | {"id": f"call_{place}"} for place, it in enumerate(wanted)]
        return {"tool_calls": calls} if calls else extractive_brain(body)

    server.brain, server.context_tokens = brain, 8192
    monkeypatch.setenv("MAGALLANES_SECTION_TURNS", "200")
    result = magallanes.research("Who was the pilot?", [folder], model="small")

    assert len(set(read)) == DOCUMENTS
    assert {request.status for request in server.requests} == {200}
    assert max(sizes(server)) <= 6000
    assert "Francisco Albo.[^1]" in result.report.read_text()


def test_every_prompt_of_a_run_keeps_to_a_small_bound(server, corpus, monkeypatch):
    monkeypatch.setenv("MAGALLANES_PROMPT_TOKENS", "2500")
    brief = "1. Who led the mutiny?\n2. Who commanded the Victoria?\n3. Where was Magellan killed?"
    assert magallanes.research(brief, [corpus], model="small").report.read_text().count("\n## ") == 3
    assert 2000 < max(sizes(server)) <= 2500
