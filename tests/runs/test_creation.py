"""How a run gets its row, and where it may write."""

from pathlib import Path
from unittest.mock import Mock

import pytest

import magallanes
from magallanes.errors import InputError, ServiceError
from magallanes.runs import publishing, queue
from magallanes.service.run_requests import RunRequest
from magallanes.sources.library import Library
from magallanes.storage.runs import Runs

BRIEF, TEXT = "Where was Elcano born?", "Elcano was born in Getaria."
SOURCE = Path("notes/elcano.md")


@pytest.fixture(autouse=True)
def sources(database_url):
    SOURCE.parent.mkdir()
    SOURCE.write_text(TEXT)


def research(**options):
    return magallanes.research(BRIEF, ["notes"], thread_id="t", **options)


def die(*_, **__):
    raise KeyboardInterrupt


def test_a_refused_destination_is_not_kept():
    report = research().report
    with pytest.raises(InputError, match="one of the run's sources"):
        research(out=SOURCE)
    assert research().report == report


def test_a_run_that_pauses_before_it_has_seen_its_sources_overwrites_none(db, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publishing, "release", die)
        research()
    monkeypatch.setattr(Library, "sync", Mock(side_effect=ServiceError("The site is down.")))
    assert research(out=SOURCE).status == "paused"
    assert SOURCE.read_text() == TEXT


def test_starting_over_does_not_take_the_last_report_for_a_source():
    first = research(out="notes/report.md").report.read_text()
    assert research(out="notes/report.md", fresh=True).report.read_text() == first


def test_a_run_is_never_saved_without_its_limits(db, monkeypatch):
    monkeypatch.setattr(Runs, "amend", die)
    with pytest.raises(KeyboardInterrupt):
        research(max_tokens=10)
    assert not Runs(db).all()


def test_a_submitted_run_is_never_saved_without_its_job(db, service, monkeypatch):
    monkeypatch.setattr(queue, "enqueue", die)
    with pytest.raises(KeyboardInterrupt):
        service().research.submit(RunRequest(brief=BRIEF, sources=["notes"]))
    assert not Runs(db).all()


def test_a_source_that_has_a_twin_is_not_overwritten():
    (twin := SOURCE.with_name("twin.md")).write_text(TEXT)
    with pytest.raises(InputError, match="one of the run's sources"):
        research(out=twin)
    assert twin.read_text() == TEXT
