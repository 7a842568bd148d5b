"""The schema, the ledger, and Postgres servers that are not ours."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import magallanes
from magallanes.calls.ledger import Call, Ledger
from magallanes.calls.stop import StopSignal
from magallanes.errors import BusyError
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.lease import lease
from magallanes.storage.runs import Runs
from magallanes.storage.server import binaries, launcher
from magallanes.text import to_json


def test_a_newer_database_is_refused(db, database_url):
    db.execute("UPDATE version SET migration = 999")
    with pytest.raises(magallanes.MagallanesError, match="newer Magallanes"):
        Database(database_url, "default", "default")
    assert db.value("SELECT migration FROM version") == 999


@pytest.mark.empty_database
def test_first_connections_at_once_each_see_only_their_own_runs(database_url):
    def create(user):
        with Database(database_url, "default", user) as db:
            Runs(db).create("t", user, {})
            return [run.assignment for run in Runs(db).all()]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(create, "abc")) == [["a"], ["b"], ["c"]]


def test_the_ledger_records_results_and_not_failures(db):
    Runs(db).create("t", "a", {})
    ledger = Ledger(EventLog(db, "t", "a"), StopSignal(), lambda *_: None, retries=0)
    call, result = Call("tool", "buscar", {"query": "clavo"}), {"text": "ñ" * 500}
    with pytest.raises(ZeroDivisionError):
        ledger.call(call, lambda: 1 / 0)
    assert ledger.call(call, lambda: result) == result
    assert ledger.call(call, lambda: 1 / 0) == result


def test_the_oldest_supported_postgres_works_by_url(monkeypatch, tmp_path, corpus):
    if not (programs := binaries.system_binaries().get(15)):
        pytest.skip("Postgres 15 is not installed")
    monkeypatch.setattr(launcher, "find_binaries", lambda *_: programs)
    with launcher.EmbeddedServer(tmp_path / "fifteen") as server:
        monkeypatch.setenv("MAGALLANES_DATABASE_URL", server.url())
        assert "[^1]:" in magallanes.research("Where was Magellan killed?", [corpus]).report.read_text()
        with Database(server.url(), "default", "default") as db:
            assert db.connection.info.server_version // 10_000 == 15
            assert [run.status for run in Runs(db).all()] == ["done"]


def test_a_result_is_stored_once_however_many_prompts_hold_it(db):
    Runs(db).create("t", "a", {})
    log, result = EventLog(db, "t", "a"), {"text": 'a "long" text\n' * 50}
    log.artifacts.put(result)
    prompts = [
        {"messages": [{"role": "tool", "content": content}], "tools": [{"description": "read " * 50}]}
        for content in (to_json(result), to_json(result), "{broken " * 50)
    ]
    for prompt in prompts:
        log.append("call", {"type": "model", "input": prompt})
    assert [event.data["input"] for event in EventLog(db, "t", "a").read()] == prompts
    assert db.value("SELECT count(*) FROM artifacts WHERE strpos(body, 'long') > 0") == 1


def test_an_owner_frozen_in_the_middle_of_a_pipeline_loses_its_lock(db, database_url):
    """LangGraph writes in pipelines, and Postgres times out no session that is inside one."""
    with Database(database_url, "default", "default") as frozen, lease(frozen, 0.5), lease(db, 0.5):
        frozen.execute("SELECT pg_advisory_lock(%s)", frozen._key("run"))
        with pytest.raises(BusyError), db.exclusive("run", patience=1):
            pass
        with frozen.lock, closing(frozen):  # the lock also stops its heartbeat
            wire = frozen.connection.pgconn
            wire.enter_pipeline_mode()
            wire.send_query_params(b"SELECT 1", [])
            wire.flush()
            with db.exclusive("run", patience=10):
                assert db.holders(["run"])
