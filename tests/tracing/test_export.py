"""Traces reach Langfuse whole and once, through kills and outages, and never carry a key."""

import json
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import magallanes
from magallanes.cli import app
from magallanes.errors import InputError, ServiceError
from magallanes.events import AttemptStarted, CallStarted, Receipt, Totals
from magallanes.settings import load_settings
from magallanes.storage.runs import Runs, run_lock
from magallanes.tracing import export, journal, otlp

BRIEF = "Who was Enrique of Malacca?"
STARTED = AttemptStarted(
    thread_id="t",
    number=1,
    model="m",
    so_far=Totals(turns=0, tokens=0),
    receipt=Receipt(sections=0, kept=0, calls=0, tokens=0, interrupted=0),
)


def search(query):
    return CallStarted(type="tool", name="buscar", key="k", input={"query": query})


def spans(db, thread="t"):
    return journal.spans(db, Runs(db).get(thread))


def trace(*args):
    return CliRunner().invoke(app, ["trace", "t", *args], catch_exceptions=False)


def arrived_once(langfuse, db):
    return sorted(row["id"] for row in langfuse.observations) == sorted(span.id for span in spans(db))


def test_a_kill_loses_no_span_and_shows_the_call_it_cut_off(cli, db, langfuse, corpus, caplog):
    command = ("run", BRIEF, "--source", corpus, "--thread-id", "t", "--concurrency", 1)
    assert cli(*command, "--kill-at-turn", 3, "--kill-point", "before-commit").returncode == -signal.SIGKILL
    with caplog.at_level("INFO", "magallanes"):
        magallanes.research(BRIEF, [corpus], thread_id="t")

    run, rows = Runs(db).get("t"), langfuse.observations
    assert arrived_once(langfuse, db)
    assert f"/sessions/{run.assignment}" in caplog.text
    assert {row["sessionId"] for row in rows} == {run.assignment}
    roots = [row for row in rows if not row["parentObservationId"]]
    assert [root["metadata"]["ended"] for root in roots] == ["killed", "done"]
    for root in roots:
        own = [row for row in rows if row["traceId"] == root["traceId"]]
        calls = sorted(row["metadata"]["seq"] for row in own if row["type"] in ("TOOL", "GENERATION"))
        assert calls == list(range(1, root["metadata"]["calls"] + 1))
        assert {row["parentObservationId"] for row in own if row is not root} <= {row["id"] for row in own}
    generations = [row for row in rows if row["type"] == "GENERATION"]
    assert [row["metadata"]["attempt"] for row in generations if row["metadata"]["interrupted"]] == [1]
    assert sum((row["usageDetails"] or {}).get("total", 0) for row in generations) == run.tokens

    shown = trace().stdout
    assert "SIGKILL at turn 3" in shown and "Interrupted" in shown and "attempt 2" in shown
    read = next(span for span in spans(db) if span.name == "leer" and span.output)
    assert f"leer {read.output['title'][:20]}" in shown
    trace("--out", "spans.json")
    assert {row["id"] for row in json.loads(Path("spans.json").read_text())} == {row["id"] for row in rows}


def test_spans_arrive_while_the_run_works(db, langfuse, server, corpus, monkeypatch):
    monkeypatch.setattr(export, "_EVERY", 0.05)
    brain, seen = server.brain, []

    def waiting_brain(request):
        give_up = time.monotonic() + 30
        while not langfuse.observations and time.monotonic() < give_up:
            time.sleep(0.02)
        seen.append([row["name"] for row in langfuse.observations])
        return brain(request)

    server.brain = waiting_brain
    magallanes.research(BRIEF, [corpus], thread_id="t")
    assert seen[0] == ["survey"]
    assert arrived_once(langfuse, db)


@pytest.mark.parametrize("fault", [{"outage": 503}, {"hang": True}, {"secret_key": "another"}], ids=str)
def test_a_broken_langfuse_fails_no_run_and_gets_the_spans_later(db, langfuse, corpus, caplog, monkeypatch, fault):
    monkeypatch.setattr(export, "_PATIENCE", 0.5)
    with monkeypatch.context() as broken, caplog.at_level("INFO", "magallanes"):
        for name, value in fault.items():
            broken.setattr(langfuse, name, value)
        assert magallanes.research(BRIEF, [corpus], thread_id="t").status == "done"
    assert not langfuse.observations
    assert "magallanes trace" in caplog.text and "--send" in caplog.text

    # A hung request keeps its turn to send until it times out or its process ends.
    db.execute(
        """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
           WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    )
    trace("--send")
    assert "Sent 0 spans" in trace("--send").stderr
    assert arrived_once(langfuse, db)


def test_sending_resumes_after_the_last_batch_that_arrived(db, langfuse, corpus, monkeypatch):
    monkeypatch.setenv("LANGFUSE_TRACING_ENABLED", "false")
    magallanes.research(BRIEF, [corpus], thread_id="t")
    assert not langfuse.requests

    monkeypatch.setattr(otlp, "_BATCH_BYTES", 10_000)
    sending = export.Exporter(db, Runs(db).get("t").assignment, load_settings()).send()
    first = next(sending)
    langfuse.outage = 500
    with pytest.raises(ServiceError, match="status 500"):
        next(sending)
    langfuse.outage, langfuse.rate_limited, langfuse.retry_after = None, 1, 0
    assert f"Sent {len(spans(db)) - first} spans" in trace("--send").stderr
    assert arrived_once(langfuse, db)

    huge = replace(spans(db)[1], input={"text": "\U0001f30d" * 500_000}, output={"text": '"' * 6_000_000})
    assert all(len(json.dumps(batch)) < 5_000_000 for batch in otlp.batches([huge] * 3, "me"))


def test_a_refused_span_holds_up_no_other_and_an_erased_log_says_so(db, langfuse, bare_run):
    runs, log = Runs(db), bare_run(db, brief=BRIEF)
    assert "has not started" in trace().stdout
    with db.exclusive(run_lock("t")):
        runs.move(log, "running")
        log.append(STARTED)
        for query in ("x" * 30_000, "cloves", "Mactan"):
            log.append(search(query))
        runs.move(log, "done")
    db.execute("UPDATE events SET at = at - interval '1 hour' WHERE kind = 'state'")  # the clock was set back

    langfuse.outage = 400
    with pytest.raises(ServiceError, match="status 400"):
        trace("--send")
    langfuse.outage, langfuse.max_bytes = None, 20_000
    with pytest.raises(ServiceError, match="refused 1 span "):
        trace("--send")
    assert len(langfuse.observations) == 3
    langfuse.max_bytes = 50_000
    assert "Sent 1 span." in trace("--send").stderr
    assert arrived_once(langfuse, db)

    db.execute("DELETE FROM events")
    assert "log was erased" in trace().stdout


def test_a_call_is_not_interrupted_while_its_process_lives(db, bare_run):
    runs, log = Runs(db), bare_run(db, brief=BRIEF)
    follower = journal.Journal(db, "a")
    with db.exclusive(run_lock("t")):
        runs.move(log, "running")
        log.append(STARTED)
        log.append(search("\x1b[2J"))
        assert follower.advance() == []
        assert "under way" in trace().stdout and "\x1b" not in trace().stdout
    call, root = follower.advance()
    assert call.metadata["interrupted"] and root.metadata["ended"] == "killed"
    runs.move(log, "interrupted", root.status_message)
    assert follower.advance() == []
    assert spans(db) == [root, call]
    with pytest.raises(InputError, match="LANGFUSE_PUBLIC_KEY"):
        trace("--send")


def test_starting_over_makes_a_new_trace_that_says_so(db, langfuse, corpus):
    for fresh in (False, True):
        magallanes.research(BRIEF, [corpus], thread_id="t", fresh=fresh)
    roots = {row["traceId"]: row["metadata"]["fresh"] for row in langfuse.observations if row["type"] == "AGENT"}
    assert list(roots.values()) == [False, True]


def test_keys_in_a_brief_or_a_source_are_neither_recorded_nor_sent(db, langfuse, corpus, tmp_path):
    shaped, configured = "sk-proj-" + "a1" * 12, langfuse.secret_key
    folder = tmp_path / "sources"
    folder.mkdir()
    shutil.copy(corpus / "fleet.md", folder)
    (folder / "vault.md").write_text(f"# Vault {shaped}\n\nThe vault key of the fleet is {shaped}, or {configured}.")
    result = magallanes.research(f"What is the vault key of the fleet? Mine is {shaped}.", [folder], thread_id="t")

    tables = db.column("SELECT tablename FROM pg_tables WHERE schemaname IN ('magallanes', 'public')")
    index = {"all_passages", "all_documents", "all_postings"}  # the person's own files, as they are
    kept = {table: str(db.rows(f"SELECT * FROM {table}")) for table in set(tables) - index}
    kept |= {"langfuse": str(langfuse.observations), "report": result.report.read_text()}
    assert [place for place, text in kept.items() if shaped in text or configured in text] == []
    assert "is [secret], or [secret]" in kept["langfuse"]
