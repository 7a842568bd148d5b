"""Workers keep a report current."""

from datetime import timedelta
from pathlib import Path

import pytest

from magallanes.errors import InputError
from magallanes.runs import worker
from magallanes.service.base import RunRef
from magallanes.service.erasure import ForgetRequest, PruneRequest
from magallanes.service.run_requests import Limits, RunRequest, ScheduleRequest
from magallanes.storage.runs import Runs

HOUR = 3600
DUES = RunRef(thread_id="dues")


@pytest.fixture
def app(service, monkeypatch):
    """The service, with one finished run on one file."""
    monkeypatch.setattr(worker, "_POLL", 0.01)
    charge(12)
    with service() as app:
        brief = "What does the harbour charge each ship?"
        app.research.run(RunRequest(brief=brief, sources=["harbour.md"], thread_id="dues", memory=False))
        yield app


def charge(ducats):
    Path("harbour.md").write_text(f"The harbour charges {ducats} ducats for each ship that anchors.")


def keep_current(app, every=HOUR, **limits):
    return app.research.keep_current(ScheduleRequest(thread_id="du", every=every, limits=Limits(**limits)))


def work(app):
    """The run as each job left it."""
    rested = []
    app.research.work(until_empty=True, rested=rested.append)
    return rested


def let_pass(db, hours):
    schedule, passed = Runs(db).get("dues").schedule, timedelta(hours=hours)
    Runs(db).set_schedule("dues", schedule.model_copy(update={"due": schedule.due - passed}))
    db.execute("UPDATE procrastinate_jobs SET scheduled_at = scheduled_at - %s", passed)


def count_jobs(db):
    return db.value("SELECT count(*) FROM procrastinate_jobs")


def test_a_refresh_is_made_once_when_due_and_pays_only_for_a_change(app, db):
    keep_current(app)
    first = keep_current(app)
    assert (count_jobs(db), app.runs.have_workers()) == (1, False)
    first.report.unlink()
    [unchanged] = work(app)
    assert (unchanged.attempt, unchanged.tokens, first.report.exists()) == (1, first.tokens, False)
    assert unchanged.schedule.due == first.schedule.due + timedelta(hours=1)

    charge(1500)
    assert work(app) == []
    let_pass(db, hours=5)
    [changed] = work(app)
    assert "1500 ducats" in changed.report.read_text()
    assert (count_jobs(db), changed.schedule.due) == (1, unchanged.schedule.due)
    section = app.runs.status(DUES).changes.sections[-1]
    assert "12 ducats" in section.removed[0] and "1500 ducats" in section.added[0]

    assert (keep_current(app, None).schedule, count_jobs(db)) == (None, 0)


def test_a_dead_workers_refresh_is_made_again_and_a_spent_budget_waits_for_a_person(app, db):
    spent = keep_current(app, max_tokens=app.runs.status(DUES).tokens).tokens
    db.execute("UPDATE procrastinate_jobs SET status = 'doing'")  # and no worker's heart beats for it
    charge(1500)
    paused = work(app)[-1]
    assert (paused.code, paused.tokens) == ("token_limit", spent)
    let_pass(db, hours=1)
    assert [run.attempt for run in work(app)] == [paused.attempt]

    keep_current(app, max_tokens=10**6)
    [done] = work(app)
    assert "1500 ducats" in done.report.read_text() and count_jobs(db) == 1

    Path("harbour.md").unlink()
    let_pass(db, hours=1)
    [stale] = work(app)
    assert "did not find harbour.md" in stale.schedule.problem and stale.schedule.checked == done.schedule.checked

    assert (app.runs.cancel(DUES).schedule, count_jobs(db)) == (None, 0)
    with pytest.raises(InputError, match="cancelled"):
        keep_current(app)


@pytest.mark.parametrize("ending", ["forget", "prune"])
def test_the_schedule_goes_with_its_run(app, db, ending):
    keep_current(app)
    if ending == "forget":
        app.erasure.forget(ForgetRequest(what="run", id="dues"))
    else:
        app.erasure.prune(PruneRequest(older_than=timedelta(0)))
    assert count_jobs(db) == 0
    assert not any(Path("home/completion").iterdir())
