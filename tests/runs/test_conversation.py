"""Questions about a finished report."""

import json
import os
import signal

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes import InputError, ServiceError
from magallanes.runs.conversation import RECENT, SUMMARY_TOKENS, Exchange, History
from magallanes.service.run_requests import AskRequest
from magallanes.service.traces import TraceRequest
from magallanes.storage.runs import Runs
from magallanes.text import tokens
from magallanes.tracing import journal
from magallanes.tracing.rework import count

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


def test_answers_are_cited_and_follow_on(db, notes):
    run = magallanes.research(BRIEF, [notes]).thread_id
    answer = magallanes.ask(run, "Who kept a diary?")
    assert answer.text.startswith("Pigafetta kept a diary. [1]")
    assert answer.citations[0].source.endswith("pigafetta.md")
    followed = magallanes.ask(run, "Where was he born?").text
    assert "Vicenza" in followed
    assert "Getaria" not in followed
    assert magallanes.ask(run, "What is the boiling point of mercury?").citations == []
    for thread, question in [(run, " "), (run, "why " * 500), ("unknown", "Why?")]:
        with pytest.raises(InputError):
            magallanes.ask(thread, question)


def test_a_question_is_budgeted_counted_traced_and_paid_for_once(server, langfuse, service, db, notes):
    thread = magallanes.research(BRIEF, [notes], model="gpt-4o-mini").thread_id
    before = Runs(db).get(thread)

    def ask(**limits):
        return service().research.ask(AskRequest(thread_id=thread, question="Who kept a diary?", limits=limits))

    with pytest.raises(ServiceError) as refused:
        ask(max_tokens=before.tokens + 3000)
    assert refused.value.code == "token_limit"
    answer, sent = ask(max_tokens=10**6), len(server.requests)
    assert (ask(), len(server.requests)) == (answer, sent)

    run = Runs(db).get(thread)
    assert (run.status, run.attempt) == ("done", 1)
    assert run.tokens == sum(request.billed for request in server.requests) > before.tokens
    assert sum(row["costDetails"].get("total", 0) for row in langfuse.observations) == pytest.approx(run.cost)
    traces = {row["traceName"].partition(", ")[2] for row in langfuse.observations}
    assert traces == {"attempt 1", "question 1", "question 2", "question 3"}
    rework = count(journal.spans(db, run))
    assert (rework.attempts, rework.complete, rework.model_calls) == (1, True, 0)

    langfuse.plan_spent = True
    db.execute("DELETE FROM sent_spans")
    with pytest.raises(ServiceError, match="plan is used up"):
        service().traces.trace(TraceRequest(thread_id=thread, send=True))


def test_history_keeps_recent_turns_whole_and_a_bounded_summary():
    history = History()
    exchanges = [Exchange(question=f"Question {n}?", answer=f"Answer {n}. " * 50) for n in range(60)]
    for exchange in exchanges:
        history = history.after(exchange)
        assert tokens(history.summary) <= SUMMARY_TOKENS
    assert history.recent == exchanges[::-1][:RECENT]
    assert [line[:12] for line in history.summary[:5]] == [it.question for it in exchanges[::-1][RECENT:][:5]]


def test_a_killed_question_goes_on_and_the_model_sees_the_conversation(server, db, notes, start):
    run = magallanes.research(BRIEF, [notes], model="mock").thread_id
    magallanes.ask(run, "Where was Elcano born?")
    seen = []

    def brain(body):
        seen.append(body)
        if len(seen) == 2:
            os.kill(process.pid, signal.SIGKILL)
        return extractive_brain(body)

    server.brain = brain
    process = start("ask", run, "Who kept a diary?")
    assert process.wait(60) == -signal.SIGKILL
    assert "Pigafetta kept a diary." in magallanes.ask(run, "Who kept a diary?").text
    assert seen.count(seen[0]) == 1
    assert seen[2] == seen[1]
    roots = [span for span in journal.spans(db, Runs(db).get(run)) if span.parent_id is None]
    assert [root.metadata["ended"] for root in roots] == ["done", "done", "killed", "done"]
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
