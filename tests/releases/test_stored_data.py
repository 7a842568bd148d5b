"""What users stored with a release opens whole in every later one, and their unfinished work continues.

`dump.py` says what a dump holds. The documents are gone, as on a worker's machine, so the stored index must do.
"""

import gzip
import json
from pathlib import Path

import psycopg
import pytest

import magallanes
from tests.releases.voyage import GUIDANCE, ONE_QUESTION, RELEASES, RESUMABLE, Logbook, command

FIRST_DUMP = RELEASES / "0.1.0.sql.gz"  # it holds only three runs and their memory
DUMPS = sorted(RELEASES.glob("*.sql.gz"))

FIRST_STATES = {"finished": "done", "killed": "interrupted", "waiting": "waiting"}
LOGBOOK_RUN = "4889fed0a6f7"  # derived from the assignment
STATES = FIRST_STATES | {
    "corroborating": "done",
    "discussed": "done",
    LOGBOOK_RUN: "done",
    "paused": "paused",
    "language-model": "interrupted",
    "abandoned": "interrupted",
    "queued": "queued",
}
DEATH = "Magellan was killed at Mactan on 27 April 1521."
RETURN = "Elcano commanded the Victoria on the voyage home."

pytestmark = pytest.mark.empty_database


def load(dump, database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(gzip.decompress(dump.read_bytes()))
    return dump


@pytest.fixture(params=DUMPS, ids=lambda dump: dump.name)
def any_dump(request, database_url):
    return load(request.param, database_url)


@pytest.fixture(params=[dump for dump in DUMPS if dump != FIRST_DUMP], ids=lambda dump: dump.name)
def full_dump(request, database_url):
    return load(request.param, database_url)


def exported(thread_id, suffix=".md"):
    return Path(command("export", thread_id, "--out", f"exported{suffix}")["report"]).read_text()


def rework(thread_id):
    counts = command("rework", thread_id)
    return {name: counts[name] for name in ("complete", "attempts", "executed_again")}


def watch(server):
    """Return a list that gains each tool call with which the model answers.

    Prompts differ between releases, so the answers are what shows which work was asked for.
    """
    brain, calls = server.brain, []

    def watched(body):
        reply = brain(body)
        calls.extend(call["function"] for call in reply.get("tool_calls", []))
        return reply

    server.brain = watched
    return calls


def test_every_run_keeps_its_state_and_its_history(any_dump):
    states = {run["thread_id"]: run["status"] for run in command("status")}
    assert states == (FIRST_STATES if any_dump == FIRST_DUMP else STATES)

    for thread_id in states.keys() - {"queued"}:
        assert {"attempt", "plan", "call", "result"} <= {event["kind"] for event in command("log", thread_id)}
        assert {"AGENT", "GENERATION"} <= {span["type"] for span in command("trace", thread_id)}
        assert rework(thread_id) == {"complete": True, "attempts": 1, "executed_again": 0}


def test_the_log_and_the_trace_keep_what_was_read(any_dump):
    results = [event["data"] for event in command("log", "finished") if event["kind"] == "result"]
    assert DEATH in json.dumps(results)
    [reading] = [span for span in command("trace", "finished") if span["name"] == "leer"]
    assert DEATH in reading["output"]


def test_a_report_is_exported_in_every_format(any_dump):
    assert f"{DEATH}[^1]" in exported("finished")
    assert DEATH in exported("finished", ".html")
    report = json.loads(exported("finished", ".json"))
    assert [claim["text"] for section in report["sections"] for claim in section["claims"]] == [DEATH]
    assert [citation["quote"] for citation in report["citations"]] == [DEATH]


def test_a_killed_run_continues(any_dump):
    command("resume", "killed", "--out", "killed.md")
    assert all(answer in Path("killed.md").read_text() for answer in (DEATH, RETURN))
    assert rework("killed") == {"complete": True, "attempts": 2, "executed_again": 0}


def test_a_waiting_run_is_approved(any_dump):
    command("approve", "waiting", "--out", "approved.md")
    assert RETURN in Path("approved.md").read_text()


def test_a_paused_run_keeps_its_limit_until_it_is_raised(full_dump):
    partial = exported("paused")
    assert DEATH in partial and RETURN not in partial
    assert command("resume", "paused", "--out", "paused.md", exit_code=RESUMABLE)["status"] == "paused"

    command("resume", "paused", "--out", "paused.md", "--max-tokens", "1000000")
    assert all(answer in Path("paused.md").read_text() for answer in (DEATH, RETURN))
    assert rework("paused")["executed_again"] == 0


def test_a_worker_finishes_the_queued_job_and_that_of_a_dead_worker(full_dump, cli):
    worker = cli("worker", "--until-empty", "--json")  # in a process, whose time is limited, lest it wait for ever
    assert worker.returncode == 0, worker.stderr
    rested = {run["thread_id"]: run["status"] for run in map(json.loads, worker.stdout.splitlines())}
    assert rested.items() >= {"queued": "done", "abandoned": "done"}.items()

    assert DEATH in exported("queued")
    assert all(answer in exported("abandoned") for answer in (DEATH, RETURN))
    assert rework("abandoned") == {"complete": True, "attempts": 2, "executed_again": 0}


def test_a_language_model_is_asked_again_only_for_the_turn_in_progress(full_dump, server):
    calls = watch(server)
    command("resume", "language-model", "--out", "report.md")

    research = [call for call in calls if call["name"] in ("submit_plan", "buscar", "leer", "escribir_seccion")]
    assert len(research) <= 1, "none if the inbox has the reply to the same prompt"
    assert all(call["name"] == "escribir_seccion" and RETURN in call["arguments"] for call in research)
    assert all(answer in Path("report.md").read_text() for answer in (DEATH, RETURN))


@pytest.mark.parametrize(
    "dump", [dump for dump in DUMPS if not dump.name.startswith("0.1.")], ids=lambda dump: dump.name
)
def test_guidance_and_a_schedule_are_kept(dump, database_url):
    load(dump, database_url)
    assert command("status", "corroborating")["schedule"]
    assert [event["data"]["text"] for event in command("log", "queued") if event["kind"] == "steer"] == [GUIDANCE]


def test_the_same_assignment_finds_its_run(full_dump):
    result = magallanes.research(ONE_QUESTION, [Logbook()], out="again.md")
    assert (result.thread_id, result.status, result.attempt) == (LOGBOOK_RUN, "done", 1)


def test_a_conversation_remembers_whom_it_was_about(full_dump):
    answer = command("ask", "discussed", "When did he die?")["answer"]
    assert "Pigafetta died in 1531." in answer
    assert "1526" not in answer


def test_a_preference_is_still_served(any_dump):
    [hit, *_] = command("memory", "search", "distances")["hits"]
    assert (hit["kind"], hit["text"]) == ("preference", "Give distances in nautical miles.")


def test_each_memory_keeps_its_standing(full_dump):
    """No run ends before the records are read: it would sweep away the unconfirmed ones once the dump is weeks old."""
    records = command("memory", "export")
    stated = {it["text"]: it for it in records if it["kind"] in ("fact", "preference")}
    assert {text: it["standing"] for text, it in stated.items()} == {
        "Give distances in nautical miles.": "vouched",
        "The archive opens at nine.": "vouched",
        "The archive opens at ten.": "vouched",
        DEATH: "corroborated",
        RETURN: "unconfirmed",
        "Elcano was a Basque pilot.": "unconfirmed",
        "The strait has no tides.": "revoked",
        "The fleet had nine ships.": "unattested",
    }
    measured = {(it["kind"], it["standing"]) for it in records if it["kind"] in ("verdict", "episode")}
    assert measured == {("verdict", "measured"), ("episode", "measured")}
    assert stated["The archive opens at nine."]["superseded_by"] == stated["The archive opens at ten."]["id"]

    in_force = {it["text"] for it in command("memory", "list")} & stated.keys()
    assert in_force == {"Give distances in nautical miles.", "The archive opens at ten.", DEATH}
