"""The schema, the log's texts, locks, and Postgres servers that are not ours."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import magallanes
from magallanes.errors import BusyError
from magallanes.events import CallStarted
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs
from magallanes.storage.server import binaries, launcher
from magallanes.text import to_json


def test_a_newer_database_is_refused(db, database_url):
    db.execute("UPDATE version SET migration = 999")
    with pytest.raises(magallanes.MagallanesError, match="newer Magallanes"):
        Database(database_url, "default", "default")
    assert db.value("SELECT migration FROM version") == 999


@pytest.mark.empty_database
def test_first_connections_at_once_each_see_only_their_own_runs(database_url, bare_run):
    def create(user):
        with Database(database_url, "default", user) as db:
            bare_run(db, "t", user)
            return [run.assignment for run in Runs(db).all()]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(create, "abc")) == [["a"], ["b"], ["c"]]


@pytest.mark.process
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


def test_a_text_is_stored_again_after_a_rollback(db, bare_run):
    log = bare_run(db)
    with db.transaction(roll_back=True):
        log.artifacts.put("long " * 50)
    reference = log.artifacts.put("long " * 50)
    assert EventLog(db, "t", "a").artifacts.get_one(reference) == "long " * 50


def test_a_result_is_stored_once_however_many_prompts_hold_it(db, bare_run):
    log, result = bare_run(db), {"text": 'a "long" text\n' * 50}
    log.artifacts.put(result)
    prompts = [
        {"messages": [{"role": "tool", "content": content}], "tools": [{"description": "read " * 50}]}
        for content in (to_json(result), to_json(result), "{broken " * 50)
    ]
    for prompt in prompts:
        log.append(CallStarted(type="model", name="think", key="k", input=prompt))
    assert [event.input for event in EventLog(db, "t", "a").events(CallStarted)] == prompts
    assert db.value("SELECT count(*) FROM artifacts WHERE strpos(body, 'long') > 0") == 1


def test_an_owner_frozen_in_the_middle_of_a_pipeline_loses_its_lock(database_url):
    """LangGraph writes in pipelines, and Postgres times out no session that is inside one."""
    with Database(database_url, "a", "b", lease=0.5) as frozen, Database(database_url, "a", "b", lease=0.5) as db:
        frozen.execute("SELECT pg_advisory_lock(%s)", frozen._key("run"))
        with pytest.raises(BusyError), db.exclusive("run", patience=1):
            pass
        with closing(frozen), frozen.connection.lock:  # the lock also stops its heartbeat
            wire = frozen.connection.pgconn
            wire.enter_pipeline_mode()
            wire.send_query_params(b"SELECT 1", [])
            wire.flush()
            with db.exclusive("run", patience=10):
                assert db.holders(["run"])


def test_a_fraction_that_an_earlier_release_stored_is_rounded_up(db, bare_run):
    bare_run(db)
    db.execute("""UPDATE runs SET spec = (spec::jsonb || '{"max_tokens": 33333.3, "concurrency": 0.5}')::json""")
    assert [(run.spec.max_tokens, run.spec.concurrency) for run in Runs(db).all()] == [(33334, 1)]
