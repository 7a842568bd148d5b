"""The queue and its workers: takeover, draining, dead runs, tenants."""

import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import HANG, Fault
from magallanes.calls.kill_switch import Kill
from magallanes.errors import InputError
from magallanes.runs import job, worker
from magallanes.runs.forget import Eraser
from magallanes.service.reports import ExportRequest
from magallanes.service.run_requests import Limits, RetryRequest, RunRequest
from magallanes.settings import load_settings
from magallanes.storage.database import Database
from magallanes.storage.runs import Runs, run_lock

BRIEF = "Who commanded the Victoria on the voyage home?"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(job, "_LONGEST_DELAY", 0)
    monkeypatch.setattr(worker, "_POLL", 0.05)


@pytest.fixture
def submit(service, corpus):
    def submit(thread, model="extractive", source=corpus, tenant=None, brief=BRIEF, approve=None, kill=None, **limits):
        request = RunRequest(
            brief=brief,
            sources=[source],
            model=model,
            thread_id=thread,
            memory=False,
            approve=approve,
            kill=kill,
            limits=Limits(**limits),
        )
        return service(tenant=tenant).research.submit(request)

    return submit


@pytest.fixture
def work(service):
    return lambda **settings: service(**settings).research.work(until_empty=True, rested=lambda run: None)


@pytest.fixture
def retry(service):
    return lambda thread: service().research.retry(RetryRequest(thread_id=thread))


def jobs(db):
    return db.value("SELECT count(*) FROM procrastinate_jobs")


def test_a_worker_needs_neither_the_files_nor_the_folder_of_the_report(
    submit, work, service, db, database_url, corpus, tmp_path
):
    papers = shutil.copytree(corpus, tmp_path / "papers")
    control = magallanes.research(BRIEF, [papers], memory=False, thread_id="control")
    for _ in range(2):
        submit("far", source=papers, tenant="far", out=str(tmp_path / "desk" / "report.md"))
    assert jobs(db) == 1
    shutil.rmtree(papers)
    papers.mkdir()  # the same path holds something else on the worker's machine
    (tmp_path / "desk").rmdir()
    work()
    assert Runs(db).find("far") is None
    assert not (tmp_path / "desk").exists()
    with Database(database_url, "far", "default") as theirs:
        assert Runs(theirs).get("far").status == "done"
    service(tenant="far").reports.export(ExportRequest(thread_id="far", out="fetched.md"))
    assert (tmp_path / "fetched.md").read_bytes() == control.report.read_bytes()


def test_a_run_that_keeps_failing_dies_without_blocking_the_queue_and_can_be_retried(submit, work, retry, db, server):
    server.brain = lambda _: Fault(503, "Overloaded")
    submit("failing", "gpt-4o-mini")
    submit("sound")
    work(retries=0, worker_tries=2)
    dead = Runs(db).get("failing")
    assert (dead.status, dead.attempt, Runs(db).get("sound").status) == ("dead", 2, "done")
    assert "Overloaded" in dead.reason
    server.brain = extractive_brain
    retry("failing")
    assert Runs(db).get("failing").failures == 0
    work()
    assert Runs(db).get("failing").status == "done"
    with pytest.raises(InputError, match="nothing to retry"):
        retry("failing")


def test_what_needs_a_person_is_not_tried_again_and_an_approval_queues_the_run(submit, work, db, server):
    server.brain = lambda _: Fault(401, "Incorrect API key")
    submit("thrifty", max_tokens=1)
    submit("refused", "gpt-4o-mini")
    submit("unwanted")
    submit("asking", approve="plan", brief="Where did Magellan die?")
    db.execute("UPDATE runs SET cancel_requested = true WHERE thread_id = 'unwanted'")
    work()
    states = [(run.status, run.attempt) for run in Runs(db).all()]
    assert states == [("paused", 1), ("paused", 1), ("cancelled", 0), ("waiting", 1)]
    magallanes.approve("asking")
    work()
    assert Runs(db).get("asking").status == "done"


def test_erasure_removes_the_job(submit, db):
    submit("secret")
    assert jobs(db)
    Eraser(db, load_settings()).user()
    assert not jobs(db)


def test_a_run_that_crashes_its_worker_dies_and_keeps_its_work(submit, work, retry, db, cli):
    submit("poison", kill=Kill(2))
    assert cli("worker").returncode == -signal.SIGKILL
    work(worker_tries=1)
    run = Runs(db).get("poison")
    assert (run.status, run.reason, run.turns) == ("dead", "Its worker died or froze.", 1)
    retry("poison")
    work()
    assert Runs(db).get("poison").status == "done"
    assert db.value("SELECT count(*) FROM events WHERE kind = 'result'") == db.value("SELECT count(*) FROM ledger")


def test_a_frozen_worker_is_replaced_then_writes_nothing_and_drains_on_sigterm(
    submit, work, db, server, monkeypatch, start
):
    asked, answer = threading.Event(), threading.Event()

    def hang(_):
        asked.set()
        return HANG

    def slow(body):
        asked.set()
        answer.wait(60)
        return extractive_brain(body)

    server.brain = hang
    submit("frozen", "gpt-4o-mini")
    monkeypatch.setenv("MAGALLANES_LEASE", "2")
    process = start("worker")
    assert asked.wait(60)
    process.send_signal(signal.SIGSTOP)
    server.brain = extractive_brain
    work(lease=30)
    taken_over = Runs(db).get("frozen")
    assert (taken_over.status, taken_over.attempt) == ("done", 2)
    events = db.column("SELECT id FROM events ORDER BY id")

    asked.clear()
    server.brain = slow
    submit("drained", "gpt-4o-mini", brief="Where did Magellan die?")
    process.send_signal(signal.SIGCONT)
    assert asked.wait(60)
    process.terminate()
    assert any("Stopping" in line for line in process.stderr)
    answer.set()
    assert process.wait(60) == 0
    assert Runs(db).get("frozen") == taken_over
    assert db.column("SELECT id FROM events WHERE thread_id = 'frozen' ORDER BY id") == events
    drained = Runs(db).get("drained")
    assert (drained.status, drained.turns, drained.failures) == ("queued", 1, 0)
    assert jobs(db)


def test_a_job_waits_while_a_person_holds_its_run(submit, work, db):
    submit("held")
    with ThreadPoolExecutor() as pool:
        with db.exclusive(run_lock("held")):
            working = pool.submit(work)
            while not (working.done() or db.value("SELECT attempts FROM procrastinate_jobs")):
                time.sleep(0.05)
            assert Runs(db).get("held").status == "queued"
        working.result(timeout=60)
    run = Runs(db).get("held")
    assert (run.status, run.failures, jobs(db)) == ("done", 0, 0)


def test_a_job_that_was_concluded_before_its_worker_died_changes_nothing(submit, work, db):
    submit("thrifty", max_tokens=1)
    db.execute("CREATE TEMPORARY TABLE taken AS SELECT * FROM procrastinate_jobs")
    work()
    paused = Runs(db).get("thrifty")
    db.execute("UPDATE taken SET status = 'doing'")
    db.execute("INSERT INTO procrastinate_jobs SELECT * FROM taken")
    work()
    assert (Runs(db).get("thrifty"), paused.status, jobs(db)) == (paused, "paused", 0)


def test_a_worker_that_cannot_conclude_a_job_stops_and_loses_none(submit, work, db, server):
    def upgrade_meanwhile(body):
        db.execute("UPDATE version SET migration = 999")
        return extractive_brain(body)

    server.brain = upgrade_meanwhile
    submit("first", "gpt-4o-mini")
    submit("second")
    with pytest.raises(magallanes.MagallanesError, match="newer Magallanes"):
        work()
    assert jobs(db) == 2
