"""Sentences are checked before a section is accepted, with a language model as writer and as judge."""

import json

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain, tool_call
from labs.stand_ins.model_server import Fault
from magallanes.report.citations import Evidence
from magallanes.report.model import Citation
from magallanes.search.ranking import Ranker
from magallanes.tools.notes import TRIES

TRUE = "The Victoria reached Seville in 1522 with 18 men."
CARGO = "Her cargo of cloves paid for the whole expedition."
TEXT = f"Five ships had sailed. {TRUE} {CARGO} The king granted Juan Elcano a pension."
WRONG = "The Victoria reached Seville in 1522 with 81 men."
LOOSE = "Selling that spice covered every expense incurred."


@pytest.fixture
def run(server, tmp_path):
    """Hands in these drafts in turn, and the last one for ever. `@` stands for the passage's mark."""
    (tmp_path / "ships").mkdir()
    (tmp_path / "ships" / "victoria.md").write_text(f"# The Victoria\n\n{TEXT}\n")

    def run(*drafts, judge=None, summary=""):
        def brain(body):
            task = json.loads(body["messages"][1]["content"])
            if "sentence" in task:
                return judge(task) if judge else extractive_brain(body)
            reply = extractive_brain(body)
            call = reply["tool_calls"][0]["function"]
            if call["name"] == "escribir_seccion":
                run.mark = f"[{task['notes']['documents_read'][0]['doc_id']}#1]"
                draft = drafts[min(len(complaints(server)), len(drafts) - 1)]
                return tool_call(call["name"], {"titulo": "T", "contenido": draft.replace("@", run.mark)})
            if call["name"] == "submit_summary":
                return tool_call(call["name"], {"summary": summary.replace("@", run.mark)})
            return reply

        server.brain = brain
        return magallanes.research("When did the Victoria reach Seville?", ["ships"], model="gpt-4o-mini")

    return run


def complaints(server):
    said = [request.body["messages"][-1] for request in server.requests]
    return [it["content"] for it in said if it["role"] == "tool" and "Not accepted" in it["content"]]


def judged(server):
    tasks = [json.loads(request.body["messages"][1]["content"]) for request in server.requests]
    return [task["sentence"] for task in tasks if "sentence" in task]


def ruling(supported, reason=""):
    return lambda _: tool_call("submit_verdict", {"supported": supported, "reason": reason})


def test_a_wrong_number_goes_back_with_its_reason_and_is_mended(run, server):
    report = run(f"{WRONG} @", f"{TRUE} @").report.read_text()
    [complaint] = complaints(server)
    assert "81" in complaint.partition("not supported")[2]
    assert f"{TRUE}[^1]\n" in report
    assert "1 (1 quoted verbatim)" in report
    assert not judged(server)


def test_what_keeps_failing_is_marked_in_a_section_and_dropped_from_the_summary(run, server):
    draft = f"CONFLICT: {CARGO} @ {WRONG} @\n\nGAP: The day is not given."
    report = run(draft, judge=ruling(True), summary=f"{TRUE} @ {WRONG} @").report.read_text()
    assert len(complaints(server)) == TRIES - 1
    assert report.count(WRONG) == report.count("**(unsupported: ") == 1
    assert report.split("\n\n")[1] == f"{TRUE}[^1]"
    assert WRONG not in json.loads(server.requests[-1].body["messages"][1]["content"])["sections"][0]["sentences"][-1]
    ending = report.partition("\n---\n")[2]
    for line in ("— The day is not given.", "victoria.md\n", "1 failed and marked", "citation check: 1."):
        assert line in ending


def test_a_refusal_by_the_judge_is_asked_for_once_and_prints_no_link(run, server):
    report = run(f"{TRUE} @ {LOOSE} @", judge=ruling(False, "no sale https://made.example/x")).report.read_text()
    assert judged(server) == [LOOSE]
    assert "**(unsupported: no sale)**" in report


def test_the_judge_passes_a_paraphrase_after_a_pause_and_costs_no_turn(run, server, db):
    assert run(f"{LOOSE} @", judge=lambda _: Fault(401)).status == "paused"
    result = run(f"{LOOSE} @", judge=ruling(True))
    report = result.report.read_text()
    assert "1 passed by gpt-4o-mini as judge" in report
    assert CARGO in report.partition("[^1]:")[2]
    assert db.value("SELECT turns FROM runs") == len(server.requests) - len(judged(server))


def test_no_judge_can_pass_a_changed_first_name(run, server):
    report = run(f"{TRUE} @ The king granted Pedro Elcano a pension. @", judge=ruling(True)).report.read_text()
    assert "**(unsupported: the passage says “Juan Elcano”, not “Pedro Elcano”)**" in report
    assert not judged(server)


def test_a_judge_that_does_not_rule_passes_nothing(run):
    report = run(f"{LOOSE} @", judge=lambda _: tool_call("submit_verdict", {"supported": "maybe"})).report.read_text()
    assert LOOSE not in report
    assert "quoted by the extractive model" in report


def examine(claim, text=TEXT):
    passage = Citation(passage="a#1", source="a.md", title="A", quote=text, sha256="a")
    return Evidence({"a#1": passage}, Ranker()).examine(claim, [passage])


def test_a_quotation_is_as_wide_as_its_sentence_needs():
    assert examine(TRUE).citations[0].quote == TRUE
    assert (
        examine("The Victoria reached Seville in 1522 with a cargo of cloves.")
        .citations[0]
        .quote.count(f"{TRUE} {CARGO}")
    )


def test_words_cut_from_a_denial_are_not_a_quotation():
    assert not examine("Elcano led the mutiny.", "It is not true that Elcano led the mutiny.").verbatim
