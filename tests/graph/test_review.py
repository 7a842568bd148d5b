"""Sections that need others, rounds of review, and guidance."""

import json
import signal
from pathlib import Path

import pytest

import magallanes
from labs.lab_user import offered, task_of
from labs.stand_ins.analyst import CONCLUSION, REQUEST, SECOND_ACCOUNT, TOGETHER, analyst_brain
from labs.stand_ins.brain import extractive_brain, tool_call
from labs.stand_ins.model_server import Fault
from magallanes import InputError
from magallanes.events import SectionWritten
from magallanes.graph import briefing, prompts
from magallanes.plan import ProposedPlan, plan_from
from magallanes.plan_text import plan_as_markdown, plan_from_markdown
from magallanes.runs import publishing
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs

LAMP, FERRY, MILL = "When was the Orvane lighthouse lit?", "Who ran the Tessaly ferry?", "Who built the Harn mill?"
BRIEF = f"1. {LAMP}\n2. {FERRY}\n3. {MILL}"
MODEL = "gpt-5.4-mini"


@pytest.fixture
def run(server):
    Path("notes").mkdir()
    Path("notes/lamp.md").write_text("# Orvane lighthouse\n\nThe Orvane lighthouse was lit in 1871.")
    Path("notes/ferry.md").write_text("# Tessaly ferry\n\nIvo Brand ran the Tessaly ferry.")
    Path("notes/mill.md").write_text("# Harn mill\n\nAda Korr built the Harn mill.")
    server.brain = analyst_brain
    usual = {"model": MODEL, "thread_id": "t", "out": "r.md", "concurrency": 1}
    return lambda **options: magallanes.research(BRIEF, ["notes"], **usual | options)


def written(db, attempt=None):
    entries = EventLog(db, "t", Runs(db).get("t").assignment).entries(SectionWritten)
    return [entry.event.title for entry in entries if attempt in (None, entry.attempt)]


def tasks(server, tool):
    return [task_of(request.body) for request in server.requests if tool in offered(request.body)]


def test_a_section_builds_on_those_it_needs_and_follows_them_through_a_review(run, server, db):
    report = run(concurrency=4).report.read_text()
    assert written(db)[3:] == [TOGETHER, LAMP, TOGETHER]
    first, again = [task for task in tasks(server, "buscar") if task["your_section"]["title"] == TOGETHER]
    assert [section["title"] for section in first["finished_sections"]] == [LAMP, FERRY]
    assert SECOND_ACCOUNT in again["finished_sections"][0]["text"]
    [reopened] = [task for task in tasks(server, "buscar") if task["your_section"].get("requests") == [REQUEST]]
    assert "1871" in reopened["your_section"]["written_so_far"]
    assert "| Ivo Brand ran the Tessaly ferry.[^2] |" in report and f"{CONCLUSION}†[^1][^2]" in report
    [review] = tasks(server, "submit_revision")
    assert review["criteria"] == ["A table"] and review["today"] == str(Runs(db).get("t").created.date())


@pytest.mark.parametrize(("depth", "reviews"), [("quick", 0), ("deep", 2)])
def test_the_depth_bounds_the_rounds_and_they_stop_when_one_finds_nothing(run, server, cli, depth, reviews):
    done = cli("run", BRIEF, "--source", "notes", "--model", MODEL, "--depth", depth, "--words", 800)
    assert len(tasks(server, "submit_revision")) == reviews
    assert {task["your_section"]["words"] for task in tasks(server, "buscar")} == {200}
    before_research = done.stderr.partition("[1/4]")[0]
    assert ("A deep run: 4 sections, about 800 words" in before_research and "$" in before_research) == (
        depth == "deep"
    )


def test_a_second_round_is_not_rework_and_a_kill_in_it_repeats_nothing(run, server, cli, db):
    command = ("run", BRIEF, "--source", "notes", "--model", MODEL, "--thread-id", "t", "--concurrency", 1)
    review_turn = 1 + 3 * 3 + 1 + 1
    killed = cli(*command, "--kill-at-turn", review_turn, "--kill-point", "before-checkpoint")
    assert killed.returncode == -signal.SIGKILL and "submit_revision" in offered(server.requests[-1].body)
    assert run().status == "done" and written(db, attempt=2) == [LAMP, TOGETHER]
    assert len({request.key for request in server.requests}) == len(server.requests)
    counts = json.loads(cli("rework", "t", "--json").stdout)
    assert [counts[name] for name in ("searches", "reads", "sections", "executed_again")] == [0, 0, 0, 0]


@pytest.mark.parametrize("is_too_long", [False, True])
def test_a_second_round_loses_no_accepted_text(run, server, monkeypatch, is_too_long):
    monkeypatch.setattr(briefing, "earlier_text_tokens", lambda bound: 1 if is_too_long else bound)

    def brain(body):
        section = task_of(body).get("your_section", {})
        if REQUEST not in section.get("requests", []):
            return analyst_brain(body)
        assert (prompts.ONLY_ADD in section["requests"]) == is_too_long
        added = section["written_so_far"].replace("The Orvane lighthouse", "It") if is_too_long else "GAP: No other."
        return tool_call("escribir_seccion", {"contenido": added, "fixes": None})

    server.brain = brain
    lamp = run().report.read_text().split("## ")[1]
    assert "The Orvane lighthouse was lit in 1871." in lamp and ("It was lit" in lamp) == is_too_long


def test_a_review_neither_drops_a_section_nor_gives_two_one_title(run, server):
    replies = [{"change": [{"number": 1, "title": MILL, "goal": None}]}, {"drop": [1]}]

    def brain(body):
        is_review = "submit_revision" in offered(body)
        return tool_call("submit_revision", replies.pop(0)) if is_review else analyst_brain(body)

    server.brain = brain
    assert f"## {LAMP}" in run().report.read_text()
    assert "own title" in tasks(server, "submit_revision")[1]["your_last_reply_was_refused"]


def test_a_pause_in_a_second_round_publishes_the_first(run, server):
    server.brain = lambda body: Fault(401) if "written_so_far" in str(task_of(body)) else analyst_brain(body)
    paused = run()
    assert paused.status == "paused" and "not been written" not in paused.report.read_text()


def test_a_section_waits_for_one_that_failed(run, server, db):
    def brain(body):
        fails = task_of(body).get("your_section", {}).get("title") == FERRY
        return Fault(400, "Refused.") if fails else analyst_brain(body)

    server.brain = brain
    assert (run().status, written(db)) == ("paused", [LAMP, MILL])


def test_a_changed_source_reopens_the_sections_that_need_its_section(run, db):
    run(depth="quick")
    Path("notes/ferry.md").write_text("# Tessaly ferry\n\nUna Vale ran the Tessaly ferry.")
    report = run(depth="quick").report.read_text()
    assert written(db, attempt=2) == [FERRY, TOGETHER]
    assert "| Una Vale ran" in report and "Ivo Brand" not in report


def test_an_approved_plan_stays_approved_through_its_review(run, db):
    assert f"- Needs: {LAMP}\n- Needs: {FERRY}" in run(approve="plan").awaiting
    assert magallanes.approve("t").status == "done"
    Path("notes/mill.md").write_text("# Harn mill\n\nEli Marsh built the Harn mill.")
    assert "Eli Marsh" in run().report.read_text()


def test_feedback_adds_a_section_that_builds_on_the_finished_ones(run, server, db):
    run(approve="report", depth="quick")
    added = {
        "add": [{"title": "Side by side", "needs": [1, 3], "before": 4}],
        "change": [{"number": 1, "title": "Lamp"}],
    }
    server.brain = lambda body: (
        tool_call("submit_revision", added) if "submit_revision" in offered(body) else analyst_brain(body)
    )
    report = magallanes.reject("t", "Set the lighthouse beside the mill.").awaiting
    assert written(db, attempt=2) == ["Side by side"]
    assert report.index("## Lamp") < report.index("| Ada Korr built") < report.index(f"## {TOGETHER}")


def test_a_gap_that_another_section_answers_is_not_listed(run, server):
    def brain(body):
        if "submit_summary" in offered(body):
            assert task_of(body)["sections"][0]["gaps"] == [{"number": 1, "text": SECOND_ACCOUNT}]
            return tool_call("submit_summary", {"closed_gaps": [{"gap": 1, "section": 2}]})
        return analyst_brain(body)

    server.brain = brain
    assert "No section reported a gap." in run().report.read_text()


def test_guidance_reaches_the_next_section_and_gets_a_review(run, server):
    def brain(body):
        if len(server.requests) == 2:
            assert magallanes.steer("t", "Be brief.").status == "running"
        return extractive_brain(body)

    server.brain = brain
    run(depth="quick")
    guided = {task["your_section"]["title"]: task.get("guidance") for task in tasks(server, "buscar")}
    assert guided == {LAMP: None, FERRY: ["Be brief."], MILL: ["Be brief."]}
    assert [task["feedback"] for task in tasks(server, "submit_revision")] == ["Be brief."]
    assert tasks(server, "submit_summary")[0]["guidance"] == ["Be brief."]
    with pytest.raises(InputError, match="no work left"):
        magallanes.steer("t", "More.")


def test_guidance_during_a_first_turn_does_not_make_a_resume_ask_for_it_again(run, server):
    def steer_and_fail() -> str:
        """Fail, as a kill would, between a reply and its notes."""
        magallanes.steer("t", "Mind the dates.")
        raise InputError("Stopped here.")

    def brain(body):
        is_first = "buscar" in offered(body) and len(tasks(server, "buscar")) == 1
        return tool_call("steer_and_fail", {}) if is_first else analyst_brain(body)

    server.brain = brain
    for _ in range(2):
        with pytest.raises(InputError, match="Stopped here"):
            run(tools=[steer_and_fail])
    assert [task["your_section"]["title"] for task in tasks(server, "buscar")].count(LAMP) == 1


def test_guidance_that_comes_as_the_report_is_published_is_not_lost(run, monkeypatch):
    release = publishing.release

    def steered(*args):
        magallanes.steer("t", "Drop the Tessaly ferry.")
        release(*args)

    monkeypatch.setattr(publishing, "release", steered)
    report = run(model="extractive").report.read_text()
    assert "Ada Korr" in report and "Ivo Brand" not in report


def test_the_steer_command_keeps_guidance_for_a_run_that_waits(run, cli):
    run(model="extractive", approve="report")
    steered = cli("steer", "t", "Drop the Harn mill.", "--json")
    assert json.loads(steered.stdout)["status"] == "waiting" and "when it continues" in steered.stderr
    assert "Ada Korr" not in magallanes.approve("t").awaiting


def test_a_plan_is_read_back_from_its_text_and_cannot_need_in_a_circle():
    sections = [{"title": "A", "needs": [2, 9]}, {"title": "B", "goal": "- Needs: C", "needs": [1, 2]}]
    plan = plan_from(ProposedPlan(title="T", assumptions=["Europe only."], criteria=["A table"], sections=sections))
    assert [section.needs for section in plan.sections] == [(), ("A",)]
    assert "- Assumes: Europe only." in plan_as_markdown(plan)
    assert plan_from(plan_from_markdown(plan_as_markdown(plan))) == plan
    with pytest.raises(InputError, match="no section has that title"):
        plan_from_markdown("# T\n\n## A\n- Needs: Z")
