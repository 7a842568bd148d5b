"""Questions about a finished report."""

import json
import os
import signal
import subprocess
import sys

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes import InputError
from magallanes.runs.conversation import RECENT, SUMMARY_TOKENS, Exchange, History
from magallanes.text import tokens

BRIEF = "Who commanded the Victoria?"


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "elcano.md").write_text("# Elcano\n\nElcano commanded the Victoria. Elcano was born in Getaria.")
    (folder / "pigafetta.md").write_text("# Pigafetta\n\nPigafetta kept a diary. Pigafetta was born in Vicenza.")
    (folder / "fleet.md").write_text(
        "# The fleet\n\nThe fleet left with 270 men. Most men were lost, and 18 came home."
    )
    return folder


def task(body):
    return json.loads(body["messages"][1]["content"])


def results(body):
    return [json.loads(it["content"]) for it in body["messages"] if it["role"] == "tool"]


def offered(body):
    return {tool["function"]["name"] for tool in body["tools"]}


def test_answers_are_cited_follow_on_and_leave_the_run_alone(db, notes):
    run = magallanes.research(BRIEF, [notes]).thread_id
    state = "SELECT turns, tokens, (SELECT count(*) FROM events) FROM runs"
    before = db.rows(state)
    answer = magallanes.ask(run, "Who kept a diary?")
    assert answer.text.startswith("Pigafetta kept a diary. [1]")
    assert answer.citations[0].source.endswith("pigafetta.md")
    followed = magallanes.ask(run, "Where was he born?").text
    assert "Vicenza" in followed
    assert "Getaria" not in followed
    assert magallanes.ask(run, "What is the boiling point of mercury?").citations == []
    assert db.rows(state) == before
    for thread, question in [(run, " "), (run, "why " * 500), ("unknown", "Why?")]:
        with pytest.raises(InputError):
            magallanes.ask(thread, question)


def test_history_keeps_recent_turns_whole_and_a_bounded_summary():
    history = History()
    exchanges = [Exchange(question=f"Question {n}?", answer=f"Answer {n}. " * 50) for n in range(60)]
    for exchange in exchanges:
        history = history.after(exchange)
        assert tokens(history.summary) <= SUMMARY_TOKENS
    assert history.recent == exchanges[::-1][:RECENT]
    assert [line[:12] for line in history.summary[:5]] == [it.question for it in exchanges[::-1][RECENT:][:5]]


def test_a_killed_question_goes_on_and_the_model_sees_the_conversation(server, notes):
    run = magallanes.research(BRIEF, [notes], model="mock").thread_id
    magallanes.ask(run, "Where was Elcano born?")
    seen = []

    def brain(body):
        seen.append(body)
        if len(seen) == 2:
            os.kill(process.pid, signal.SIGKILL)
        return extractive_brain(body)

    server.brain = brain
    process = subprocess.Popen([sys.executable, "-m", "magallanes", "ask", run, "Who kept a diary?"])
    assert process.wait(60) == -signal.SIGKILL
    assert "Pigafetta kept a diary." in magallanes.ask(run, "Who kept a diary?").text
    assert seen.count(seen[0]) == 1
    assert seen[2] == seen[1]
    [earlier] = task(seen[-1])["conversation"]["recent"]
    assert earlier["question"] == "Where was Elcano born?"
    assert "Elcano was born in Getaria." in earlier["answer"]


def test_a_calculated_figure_is_cited_and_an_invented_one_is_dropped(server, notes):
    run = magallanes.research(BRIEF, [notes], model="mock").thread_id

    def brain(body):
        if "submit_verdict" in offered(body):
            rulings = [{"number": it["number"], "verdict": "fact"} for it in task(body)["sentences"]]
            return tool_call("submit_verdict", {"rulings": rulings})
        if not (read := [it for it in results(body) if "passages" in it]):
            return extractive_brain(body)
        if not (working := next((it["working"] for it in results(body) if "working" in it), None)):
            return tool_call("calculator", {"expression": "270 - 18"})
        mark = f"[{read[0]['doc_id']}#1]"
        draft = f"The fleet lost 252 men {working}. {mark} The fleet had 9 ships. {mark}"
        return tool_call("escribir_seccion", {"titulo": "Losses", "contenido": draft})

    server.brain = brain
    answer = magallanes.ask(run, "How many men of the fleet were lost?")
    assert answer.text == "The fleet lost 252 men (270 - 18 = 252). [1]"
    assert all(figure in answer.citations[0].quote for figure in ("270", "18"))
