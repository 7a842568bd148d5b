"""Sentences are checked before a section is accepted, with a language model as writer and as judge."""

import json

import pytest

import magallanes
from labs.lab_user import called, offered, task_of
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
            if "submit_verdict" in offered(body):
                return judge(task_of(body)) if judge else extractive_brain(body)
            reply = extractive_brain(body)
            call = reply["tool_calls"][0]["function"]
            if call["name"] == "escribir_seccion":
                run.mark = f"[{called(body)[0][1]['hits'][0]['doc_id']}#1]"
                draft = drafts[min(len(complaints(server)), len(drafts) - 1)]
                given = json.dumps({"contenido": draft} if isinstance(draft, str) else {"fixes": draft})
                return tool_call(call["name"], given.replace("@", run.mark))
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
    """The sentences of each call to the judge."""
    tasks = [task_of(request.body) for request in server.requests if "submit_verdict" in offered(request.body)]
    return [[sentence["text"] for sentence in task["sentences"]] for task in tasks]


def ruling(verdict, reason=""):
    """A judge that says this of every sentence that cites something."""

    def judge(task):
        verdicts = {it["number"]: verdict if it["cites"] else "connective" for it in task["sentences"]}
        rulings = [{"number": number, "verdict": said, "reason": reason} for number, said in verdicts.items()]
        return tool_call("submit_verdict", {"rulings": rulings})

    return judge


def test_a_wrong_number_goes_back_with_its_reason_and_is_mended(run, server):
    report = run(f"{WRONG} @", f"{TRUE} @").report.read_text()
    [complaint] = complaints(server)
    assert "does not say “81”" in complaint
    assert f"{TRUE}[^1]\n" in report
    assert "1 (1 quoted verbatim)" in report
    assert not judged(server)


def test_what_keeps_failing_is_marked_in_a_section_and_dropped_from_the_summary(run, server):
    draft = f"CONFLICT: {CARGO} @ {WRONG} @\n\nGAP: The day is not given."
    report = run(draft, judge=ruling("fact"), summary=f"{TRUE} @ {WRONG} @").report.read_text()
    assert len(complaints(server)) == TRIES - 1
    assert report.count(WRONG) == report.count("**(unsupported: ") == 1
    assert report.split("\n\n")[1] == f"{TRUE}[^1]"
    assert (
        task_of(server.requests[-1].body)["sections"][0]["text"].count("(FAILED THE CHECK: the passage does not say")
        == 1
    )
    ending = report.partition("\n---\n")[2]
    for line in ("- The day is not given.", "victoria.md\n", "1 failed and marked", "citation check: 1."):
        assert line in ending


def test_a_refusal_by_the_judge_is_asked_for_once_and_prints_no_link(run, server):
    report = run(
        f"{TRUE} @ {LOOSE} @", judge=ruling("unsupported", "no sale https://made.example/x")
    ).report.read_text()
    assert judged(server) == [[LOOSE]]
    assert "**(unsupported: no sale)**" in report


def test_the_judge_passes_a_paraphrase_after_a_pause_and_costs_no_turn(run, server, db):
    assert run(f"{LOOSE} @", judge=lambda _: Fault(401)).status == "paused"
    result = run(f"{LOOSE} @", judge=ruling("fact"))
    report = result.report.read_text()
    assert "1 passed by gpt-4o-mini as judge" in report
    assert CARGO in report.partition("[^1]:")[2]
    assert db.value("SELECT turns FROM runs") == len(server.requests) - len(judged(server))


def test_no_judge_can_pass_a_changed_first_name(run, server):
    report = run(f"{TRUE} @ The king granted Pedro Elcano a pension. @", judge=ruling("fact")).report.read_text()
    assert "**(unsupported: the passage says “Juan Elcano”, not “Pedro Elcano”)**" in report
    assert not judged(server)


def test_a_judge_that_does_not_rule_passes_nothing(run):
    report = run(f"{LOOSE} @", judge=lambda _: tool_call("submit_verdict", {"supported": "maybe"})).report.read_text()
    assert LOOSE not in report
    assert "quoted by the extractive model" in report


@pytest.mark.parametrize("mending", [[{"number": 4, "text": f"{TRUE} @"}], f"{TRUE} @"], ids=["fixes", "text"])
def test_one_call_judges_a_draft_and_only_what_fails_goes_back(run, server, mending):
    also = "Third, the crown gave Juan Elcano an income."
    report = run(f"It ended so:\n\n1. {LOOSE} @\n2. {also} @\n3. {WRONG} @", mending, judge=ruling("fact")).report
    assert judged(server) == [["It ended so:", LOOSE, also]]
    [complaint] = complaints(server)
    assert "1 of 4 sentences failed" in complaint and LOOSE not in complaint
    assert f"It ended so:\n\n1. {LOOSE}[^1]\n2. {also}[^1]\n3. {TRUE}[^1]\n" in report.read_text()


@pytest.mark.parametrize(
    "slip",
    [
        "So the voyage made a profit of 4,000 ducats. [inference] @",
        "So Francisco Albo deserves the credit. [inference] @",
        "So the fleet lost 252 men (270 - 18 = 252). [inference] @",
        "So three ships had sailed. [inference] @",
        "So the voyage was a success. [inference]",
        "The voyage made a profit of 4,000 ducats.",
        "### The 4,000 ducats of profit",
        "| Ship | Men |\n|---|---|\n| Victoria | 81 |",
        "```\nships = 7\n```",
        "```\nSeville in 152\n```",
    ],
)
def test_no_kind_of_sentence_slips_in_a_fact_even_past_a_judge_that_agrees(run, server, slip):
    result = run(f"{TRUE} @\n\n{slip}", judge=ruling("inference"))
    assert "1 of " in complaints(server)[0]
    [section] = json.loads(magallanes.export(result.thread_id, "r.json").read_text())["sections"]
    assert {it["text"] for it in section["claims"] if it["check"] != "unsupported"} <= {
        TRUE,
        "Ship",
        "Men",
        "Victoria",
        "—",
    }


def test_an_inference_needs_the_judge_and_is_marked_as_the_writers_own(run, server):
    sound, event = "So the voyage was worth its cost.", "So the crew burned the ship afterwards."

    def judge(task):
        verdicts = [(it["number"], "fact" if it["text"] == sound else "unsupported") for it in task["sentences"]]
        return tool_call("submit_verdict", {"rulings": [{"number": n, "verdict": said} for n, said in verdicts]})

    draft = f"{CARGO} @ {sound} [inference] @ {event} [inference] @"
    report = run(draft, [{"number": 3, "text": ""}], judge=judge).report.read_text()
    assert f"{sound}†[^1]\n" in report and "† marks the writer's own inference" in report
    assert event not in report and len(judged(server)) == 1


def test_a_later_sentence_may_use_a_result_that_was_worked_out(run, server):
    draft = "That is 3.6 men (18 / 5 = 3.6) for each ship. @ So 3.6 men stand for a whole crew. [inference] @"
    report = run(draft, judge=ruling("fact")).report.read_text()
    assert "That is 3.6 men for each ship.[^1]" in report and "cited figures: 18 / 5 = 3.6." in report
    assert not complaints(server)


def test_a_text_that_mends_only_some_of_what_failed_keeps_the_rest(run):
    report = run(f"{CARGO} @ {WRONG} @ It had 99 guns. @", f"{TRUE} @").report.read_text()
    assert f"{CARGO}[^1] {TRUE}[^1]\n" in report


def test_a_cell_is_judged_with_its_row_and_column(run, server):
    report = run("| Ship | Men back |\n|---|---|\n| Victoria | 18 @ |", judge=ruling("fact")).report.read_text()
    [task] = [task_of(it.body) for it in server.requests if "submit_verdict" in offered(it.body)]
    assert task["sentences"][-1]["place"] == "row: Victoria; column: Men back"
    assert "| Ship | Men back |\n| --- | --- |\n| Victoria | 18[^1] |" in report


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


@pytest.mark.parametrize("marker", ["• ", "2. ", "(b) "])
def test_a_sentence_is_quoted_without_the_marker_of_its_item(marker):
    assert examine(TRUE, f"{marker}{TRUE} {CARGO}").verbatim


def test_words_cut_from_a_denial_are_not_a_quotation():
    assert not examine("Elcano led the mutiny.", "It is not true that Elcano led the mutiny.").verbatim
