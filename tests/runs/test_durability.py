"""Runs that are killed, frozen, signalled and cut off from their database."""

import json
import os
import re
import signal
import threading
from pathlib import Path

import psycopg
import pytest

import magallanes
from labs import CORPUS
from labs.stand_ins.brain import extractive_brain
from magallanes.storage.runs import Runs
from magallanes.storage.server.launcher import EmbeddedServer

BRIEF = "1. Who led the mutiny at San Julián?\n2. How did Magellan die?\n3. Which ship returned to Spain?"
RUN = ("run", BRIEF, "--source", str(CORPUS), "--thread-id", "t", "--out", "report.md", "--json")


def research(**options):
    return magallanes.research(BRIEF, [CORPUS], **{"thread_id": "t", "out": "report.md"} | options)


def control(**options):
    """The report of a run that nothing disturbs. It starts over, so it owes nothing to earlier runs."""
    return research(thread_id="control", out="control.md", fresh=True, **options).report.read_bytes()


def report():
    return Path("report.md").read_bytes()


def paid(server):
    return [request.key for request in server.requests]


@pytest.fixture
def held(server, start):
    """Starts a run and returns its process, waiting for its fourth reply, and the event that lets it go on."""
    arrived, release = threading.Event(), threading.Event()

    def brain(body):
        if len(paid(server)) == 4:
            arrived.set()
            release.wait(60)
        return extractive_brain(body)

    def hold(**env):
        server.brain = brain
        process = start(*RUN, "--concurrency", 1, **env)
        assert arrived.wait(60)
        return process, release

    yield hold
    release.set()


@pytest.mark.parametrize("options", [("--concurrency", 1, "--fresh"), ("--concurrency", 4)])
def test_the_same_command_continues_a_killed_run(cli, db, options):
    command = (*RUN, *options, "--kill-at-turn", 6)
    assert cli(*command).returncode == -signal.SIGKILL
    assert not Path("report.md").exists()
    resumed = cli(*command)
    assert json.loads(resumed.stdout)["attempt"] == 2
    assert re.search(r"of 3 sections kept, [1-9]\d* calls and [1-9][\d,]* tokens reused", resumed.stderr)
    assert report() == control(concurrency=1)
    assert len({(run.turns, run.tokens) for run in Runs(db).all()}) == 1


@pytest.mark.parametrize("thread_id", ["t", "new"])
def test_notes_carry_a_run_to_another_graph_version_or_thread(held, server, db, thread_id):
    process, release = held()
    process.kill()
    process.wait()
    release.set()
    db.execute("UPDATE runs SET graph_version = 0")
    db.execute("UPDATE checkpoints SET checkpoint = '{}'")  # unreadable to this graph
    db.execute("DELETE FROM ledger")  # so that only the notes can save calls
    assert research(thread_id=thread_id).status == "done"
    assert not set(paid(server)[:3]) & set(paid(server)[4:])
    assert report() == control()


def test_a_finished_run_makes_no_calls_until_it_is_started_fresh(server):
    research()
    calls, first = len(paid(server)), report()
    Path("report.md").unlink()
    assert (research().attempt, report()) == (1, first)
    assert research(thread_id="new").status == "done"
    assert len(paid(server)) == calls
    research(fresh=True)
    assert (len(paid(server)), report()) == (2 * calls, first)
    with pytest.raises(magallanes.InputError, match="different brief"):
        magallanes.research("Who was Elcano?", [CORPUS], thread_id="t")
    with pytest.raises(magallanes.InputError, match="different model"):
        research(model="extractive")


def test_only_out_overwrites_what_a_person_wrote(database_url):
    first = research(out=None).report
    content = first.read_bytes()
    first.write_text("mine")
    assert research(out=None).report.read_bytes() == content
    assert first.read_text() == "mine"
    assert research(out=first).report.read_bytes() == content
    assert research(out=None).report == first
    first.write_text("edited")
    assert research(out=first).report.read_bytes() == content
    assert {copy.read_text() for copy in Path().glob("*.bak")} == {"mine", "edited"}
    first.write_text("mine again")
    assert research(out=None).report.read_bytes() == content
    assert first.read_text() == "mine again"


def test_sigterm_keeps_the_call_in_flight(held, server):
    process, release = held()
    with pytest.raises(magallanes.BusyError, match=f"Process {process.pid} on") as busy:
        research()
    assert busy.value.exit_code == 4
    process.terminate()
    assert any("Stopping" in line for line in process.stderr)
    release.set()
    assert "magallanes resume t" in process.stderr.read()
    assert process.wait(60) == 3
    assert research().status == "done"
    assert len(set(paid(server))) == len(paid(server))


def test_a_second_ctrl_c_abandons_the_call_in_flight(held):
    process, _ = held()
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.stdout.read())["reason"] == "Stopped by SIGINT."
    assert process.wait(60) == 3


def test_a_frozen_owner_loses_its_run_and_writes_nothing(held, db):
    process, release = held(MAGALLANES_LEASE="2")
    process.send_signal(signal.SIGSTOP)
    release.set()
    with db.exclusive("thread t", patience=30):
        pass
    assert research().attempt == 2
    everything = "SELECT (SELECT count(*) FROM events), (SELECT max(updated_at) FROM store) AS noted, * FROM runs"
    before = [row | {"spec": None} for row in db.rows(everything)], Path("report.md").stat().st_mtime_ns
    process.send_signal(signal.SIGCONT)
    assert "Lost the connection" in process.communicate(timeout=60)[1]
    assert before == ([row | {"spec": None} for row in db.rows(everything)], Path("report.md").stat().st_mtime_ns)


def test_a_run_outlives_its_database_server(held, monkeypatch, tmp_path):
    monkeypatch.delenv("MAGALLANES_DATABASE_URL")
    with EmbeddedServer(tmp_path / "home") as embedded:
        process, release = held()
        with psycopg.connect(embedded.url()) as connection:
            [pid_file] = connection.execute("SELECT pg_read_file('postmaster.pid')").fetchone()
        os.kill(int(pid_file.split()[0]), signal.SIGKILL)
        assert any("Lost the connection" in line for line in process.stderr)
        release.set()
        assert process.wait(60) == 0, process.stderr.read()
        assert report() == control()
