"""A report follows its sources, and pays only for what changed."""

import logging
import signal
from pathlib import Path

import pytest

import magallanes
from labs.stand_ins.web_server import Answer, WebServer
from magallanes.service.run_requests import RefreshRequest
from magallanes.storage.runs import Runs
from magallanes.tracing import journal, rework

LAMP = "The Orvane lighthouse was first lit in 1871."
RELIT = LAMP.replace("1871", "1902")
FERRY = "The Tessaly ferry carries 240 passengers."
BRIEF = "1. When was the Orvane lighthouse first lit?\n2. How many passengers does the Tessaly ferry carry?"


@pytest.fixture
def notes(db):
    Path("notes").mkdir()
    Path("notes/lamp.md").write_text(f"# Orvane lighthouse\n\n{LAMP}")
    Path("notes/ferry.md").write_text(f"# Tessaly ferry\n\n{FERRY}")
    return Path("notes")


def research(brief=BRIEF, sources="notes", thread="t"):
    return magallanes.research(brief, sources, thread_id=thread).report.read_text()


@pytest.fixture
def refresh(service):
    return lambda: service().research.refresh(RefreshRequest(thread_id="t")).report.read_text()


def model_calls(db):
    return db.value(
        "SELECT count(*) FROM events WHERE kind = 'result' AND data->'output'->'calls' IS NOT NULL "
        "AND data->'reused' IS NULL"
    )


def edit(file):
    file.write_text(file.read_text().replace(LAMP, RELIT))


def test_an_edit_reopens_only_its_section_and_reaches_every_thread(db, notes, caplog):
    caplog.set_level(logging.INFO, "magallanes")
    research(), research(thread="other")
    edit(notes / "lamp.md")
    report = research()
    assert RELIT in report and LAMP not in report and FERRY in report
    assert {f"  - {LAMP}", f"  + {RELIT}"} <= set(caplog.messages)
    assert (
        len(db.column("SELECT DISTINCT data->>'section' FROM events WHERE attempt = 2 AND data->>'name' = 'think'"))
        == 1
    )
    assert LAMP in db.value("SELECT body::text FROM reports WHERE thread_id = 't' AND version = 1")
    counted = rework.count(journal.spans(db, Runs(db).get("t")))
    assert counted.complete and not counted.repeated
    assert research(thread="other") == report


def test_no_change_a_move_and_an_unrelated_file_cost_no_model_call(db, notes, refresh):
    first, calls = research(), model_calls(db)
    assert refresh() == first
    (notes / "lamp.md").rename(notes / "light.md")
    (notes / "soup.md").write_text("# Soup\n\nLentils simmer for an hour.")
    assert refresh() == first.replace("lamp.md", "light.md") != first
    assert model_calls(db) == calls > 0


def test_a_source_vanishes_and_another_answers(notes, refresh):
    research()
    (notes / "lamp.md").unlink()
    assert LAMP not in refresh()
    (notes / "new.md").write_text(RELIT)
    assert RELIT in refresh()


def test_a_correction_in_other_words_reopens_the_section_that_it_bears_on(notes, refresh, caplog):
    caplog.set_level(logging.INFO, "magallanes")
    research()
    (notes / "refit.md").write_text("Since its refit the Tessaly ferry takes 310 passengers.")
    refresh()
    assert "Compared with the sources: 1 of 2 sections to research again." in caplog.messages


def test_a_near_miss_goes_with_its_source(notes, refresh):
    for name in ("aqueduct", "windmill"):
        (notes / f"{name}.md").write_text(f"# The {name}\n\nThe {name} was built in 1801. It is painted every spring.")
    assert "The windmill was built" in research("When was the gondola built?")
    (notes / "windmill.md").unlink()
    assert "windmill" not in refresh()


def test_a_broad_brief_gains_a_section(notes, refresh):
    research("Summarize these documents")
    (notes / "mill.md").write_text("# Harn mill\n\nThe Harn mill ground barley for the whole valley until 1950.")
    assert "ground barley" in refresh()


def test_a_killed_refresh_ends_as_an_unbroken_run(db, notes, cli):
    research()
    edit(notes / "lamp.md")
    assert cli("refresh", "t", "--kill-at-turn", Runs(db).get("t").turns + 1).returncode == -signal.SIGKILL
    report = magallanes.resume("t").report.read_text()
    assert RELIT in report
    assert report == magallanes.research(BRIEF, "notes", fresh=True).report.read_text()


@pytest.mark.parametrize("searched", [None, "tavily"])
def test_only_refresh_reads_the_web_again(db, monkeypatch, refresh, searched):
    with WebServer({"Orvane lighthouse": LAMP, "Tessaly ferry": FERRY}) as web:
        for name, value in (web.environment | {"no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        sources = [searched] if searched else [web.link(title) for title in web.articles]
        first, calls = research(sources=sources), model_calls(db)
        assert refresh() == first and model_calls(db) == calls
        web.articles["Orvane lighthouse"] = RELIT
        assert research(sources=sources) == first
        assert RELIT in (report := refresh()) and LAMP not in report
        del web.articles["Tessaly ferry"]
        web.script["/wiki/Tessaly_ferry"] = lambda: Answer(status=404)
        assert FERRY not in refresh()
