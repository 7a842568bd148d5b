"""Cancelling, and what the log says of a run that is paused, done and cancelled."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

import magallanes
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import HANG, Fault
from magallanes.cli import app
from magallanes.events import Undone
from magallanes.memory.memory import Memory
from magallanes.runs import report_file
from magallanes.search.index import Index
from magallanes.storage import owner_data
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs

BRIEF = "Which ship deserted in the strait?\nWhere did cloves grow?"
REPORT = Path("report.md")


@pytest.fixture(autouse=True)
def sources(database_url):
    Path("sources").mkdir()
    Path("sources/strait.md").write_text("# The passage\n\nThe ship that deserted in the strait was the San Antonio.\n")
    Path("sources/spices.md").write_text("# Spices\n\nCloves grew on five islands of the Moluccas.\n")


@pytest.fixture
def memory(db):
    return Memory(db, Index(db))


def research(brief=BRIEF, **options):
    return magallanes.research(brief, ["sources"], **{"thread_id": "t", "out": REPORT} | options)


def invoke(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


def command(*args):
    return json.loads(invoke(*args, "--json").stdout)


def log_of(db):
    return EventLog(db, "t", Runs(db).get("t").assignment)


def test_cancel_from_another_process_reaches_a_hung_call_and_a_backoff(server, cli, db):
    stuck, replies = threading.Semaphore(0), [HANG, Fault(429, retry_after=100)]

    def brain(body):
        if not any(tool["function"]["name"] == "buscar" for tool in body.get("tools", [])):
            return extractive_brain(body)
        stuck.release()
        return replies.pop()

    server.brain = brain
    with ThreadPoolExecutor() as pool:
        running = pool.submit(research, model="gpt-4o-mini")
        assert stuck.acquire(timeout=60) and stuck.acquire(timeout=60)
        calls = len(server.requests)
        cancelled = cli("cancel", "t", "--json")
        assert (cancelled.returncode, json.loads(cancelled.stdout)["status"]) == (0, "cancelled")
        assert running.result().status == "cancelled"
    assert research(model="gpt-4o-mini").status == "cancelled"
    assert len(server.requests) == calls
    assert not REPORT.exists()
    assert not owner_data.census(db)["checkpoints"]


def test_effects_are_undone_newest_first_even_if_cancelling_is_cut_short(db, memory, monkeypatch):
    REPORT.write_bytes(mine := b"mine \xff\x00" * 50)
    kept = memory.add("Write briefly.", "preference")
    research()
    research(out="edited.md").report.write_text("edited")
    research(out="copy.html")
    assert len(memory.entries()) > 1

    def retract_and_die(*args, retract=report_file.retract):
        if (outcome := retract(*args)).startswith("Left"):
            raise KeyboardInterrupt
        return outcome

    with monkeypatch.context() as patch:
        patch.setattr(report_file, "retract", retract_and_die)
        invoke("cancel", "t")
    assert command("status", "t")["status"] == "done"
    assert magallanes.resume("t").status == "cancelled"
    assert command("cancel", "t")["report"] is None
    outcomes = [event.outcome.split()[0] for event in log_of(db).events(Undone)]
    assert outcomes == ["Withdrew", "Removed", "Left", "Restored"]
    assert (REPORT.read_bytes(), Path("edited.md").read_text(), Path("copy.html").exists()) == (mine, "edited", False)
    assert [entry.record for entry in memory.entries()] == [kept]
    assert research(fresh=True).status == "done"


def test_a_cancelled_refresh_goes_back_to_the_finished_report(db, memory, monkeypatch):
    research()
    first, learnt = REPORT.read_text(), {entry.record.id for entry in memory.entries()}
    Path("sources/spices.md").write_text("# Spices\n\nCloves grew on Ternate and Tidore.\n")

    def publish_and_cancel(*args, publish=report_file.write):
        publish(*args)
        assert "Ternate" in REPORT.read_text()
        Runs(db).request_cancel(log_of(db))

    monkeypatch.setattr(report_file, "write", publish_and_cancel)
    result = research()
    assert (result.status, result.report.read_text()) == ("cancelled", first)
    assert {entry.record.id for entry in memory.entries()} == learnt


def test_the_log_alone_gives_status_and_usage(server):
    def check(status):
        events, shown = command("log", "t"), command("status", "t")
        states, results = ([it["data"] for it in events if it["kind"] == kind] for kind in ("state", "result"))
        assert (shown["status"], shown["reason"]) == (status, states[-1]["reason"])
        assert states[-1]["status"] == status
        assert shown["attempt"] == sum(state["status"] == "running" for state in states)
        for total, part in {"turns": "turn", "tokens": "tokens", "cost": "cost"}.items():
            assert 0 < shown[total] == pytest.approx(sum(result.get(part, 0) for result in results), abs=1e-6)
        assert len(invoke("log", "t").stdout.splitlines()) == len(events)

    server.brain = lambda body: Fault(401) if len(server.requests) > 3 else extractive_brain(body)
    research(model="gpt-4o-mini")
    check("paused")
    server.brain = extractive_brain
    magallanes.resume("t")
    check("done")
    command("cancel", "t")
    check("cancelled")


def test_a_publication_that_kept_no_copy_is_left_alone(db):
    research()
    db.execute("UPDATE events SET data = (data::jsonb - 'before')::json WHERE kind = 'publish'")
    written = REPORT.read_text()
    assert command("cancel", "t")["status"] == "cancelled"
    assert REPORT.read_text() == written
